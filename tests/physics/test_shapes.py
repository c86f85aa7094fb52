import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

# The checker must be in place before the modules are imported, so this runs in its own process.
TRACE = """
import jaxtyping

checked = ["diffcar.physics", "diffcar.world", "diffcar.base.vectors"]
jaxtyping.install_import_hook(checked, "typeguard.typechecked")

import jax
import jax.numpy as jnp

import diffcar
from diffcar import terrain
from diffcar.physics.wheels import total

car = diffcar.load_car("hatch")
rough = terrain.Heightfield(heights_m=jnp.ones((5, 6))) + terrain.Wall()
rough += terrain.Patch(surface="mud")
for world in (diffcar.World(), diffcar.World(terrain=rough)):

    def tick():
        state = diffcar.step(car, world, diffcar.spawn(car, world), diffcar.Inputs())
        return diffcar.observe(car, world, state)

    jax.eval_shape(tick)

try:
    total(jnp.zeros(()))
except jaxtyping.TypeCheckError:
    print("checked")
"""


def test_the_annotated_shapes_are_true():
    run = subprocess.run([sys.executable, "-B", "-c", TRACE], capture_output=True, text=True)
    assert run.stdout.strip() == "checked", run.stderr
