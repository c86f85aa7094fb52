import gc
import os
from pathlib import Path

import jax
import pytest

from diffcar.battery import programs
from diffcar.cli.main import dispatch
from diffcar.runtime import cache
from validation.driving import reference_car

DATA = Path(__file__).parent / "data"

# As the command line does, because tracing makes millions of small objects.
gc.set_threshold(200_000)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """One folder of compiled programs for the whole run, child processes included."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    folder = Path(os.environ.get("DIFFCAR_TEST_CACHE_DIR", folder))
    os.environ["DIFFCAR_CACHE_DIR"] = str(folder)
    cache.use_folder(folder)
    # The run compiles more programs than a user's cache keeps.
    cache.MAX_ENTRIES = 1000


@pytest.fixture(scope="session")
def reference():
    return reference_car()


@pytest.fixture
def float64():
    with jax.enable_x64(True):
        yield


@pytest.fixture
def unjoined(monkeypatch):
    """For programs that few tests use: joining their kernels costs more time than it saves."""
    usual = programs._program
    monkeypatch.setattr(programs, "_program", lambda work, _, foreign: usual(work, False, foreign))


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder: (status, standard output, standard error)."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = dispatch([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
