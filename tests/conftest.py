import gc
import os
import signal
import uuid
from pathlib import Path

import jax
import pytest

from diffcar.cli.dispatch import dispatch
from diffcar.runtime import cache
from harness.browser import chromium, chromium_path
from harness.driving import reference_car

DATA = Path(__file__).parent / "data"

# As the command line does, because tracing makes millions of small objects.
gc.set_threshold(200_000)
# A run in the background ignores Ctrl+C, and so would the children that tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """One folder of compiled programs for the whole run, child processes included."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    folder = Path(os.environ.get("DIFFCAR_TEST_CACHE_DIR", folder))
    os.environ["DIFFCAR_CACHE_DIR"] = str(folder)
    cache.use_cache(folder)


@pytest.fixture(scope="session")
def reference():
    return reference_car()


@pytest.fixture(scope="module")
def browser():
    if not chromium_path() and not os.environ.get("CI"):
        pytest.skip("Chromium is not on the PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def float64():
    with jax.enable_x64(True):
        yield


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder: (status, standard output, standard error)."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = dispatch([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture(autouse=True)
def private_drafts(tmp_path_factory, monkeypatch):
    """No test finds the work of another, or of whoever runs them."""
    folder = tmp_path_factory.getbasetemp() / "drafts" / uuid.uuid4().hex
    monkeypatch.setenv("DIFFCAR_DRAFTS_DIR", str(folder))
    return folder
