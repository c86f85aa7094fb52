"""What diffcar assumes of the insides of JAX and XLA, and when it first touches them."""

import shutil
import subprocess

import jax
import pytest

from diffcar.base.jax_internals import FFI_OFFSETS
from tests.runtime.test_backends import child

IMPORTING = """
import importlib, pkgutil
import equinox.internal, jax, optax
from jax._src import xla_bridge
from jax.extend.core import Primitive

def refuse(*args, **_):
    made.append(args)

made, settings = [], dict(jax.config.values)
Primitive.__init__ = jax.ffi.register_ffi_target = refuse
import diffcar
for module in pkgutil.walk_packages(diffcar.__path__, "diffcar."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
assert not made, made
assert not xla_bridge.backends_are_initialized()
assert settings == {name: jax.config.values[name] for name in settings}
"""


def test_importing_registers_nothing_and_opens_no_device_and_changes_no_setting():
    child(IMPORTING)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_ffi_offsets_are_those_of_xlas_own_header(tmp_path):
    lines = ['#include "xla/ffi/api/c_api.h"']
    for name, offset in FFI_OFFSETS.items():
        struct, _, field = name.partition(".")
        lines.append(f'_Static_assert(offsetof(XLA_FFI_{struct}, {field}) == {offset}, "{name}");')
    (source := tmp_path / "offsets.c").write_text("\n".join(lines))
    subprocess.run(["cc", "-fsyntax-only", "-I", jax.ffi.include_dir(), source], check=True)
