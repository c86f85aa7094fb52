"""A minute on a slope, with the handbrake on."""

import jax.numpy as jnp
from jax import Array

from diffcar.base.dial import setting
from diffcar.base.safe_math import Real, at_least, floats
from diffcar.battery.maneuver import Entry, Maneuver, Memory, Metric, Score, columns
from diffcar.physics.controls.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.world.model import World

_SECONDS = 60.0
# The body leans back on its springs at first, which is no creep.
_FROM_S = 2.0
# A car that stays this slow for a second has under a millimeter left to go, so the run ends.
_STILL_M_PER_S = 1e-5
_STILL_S = 1.0
_AWAY_M = 20.0
_FAR_M = 2000.0


class Park(Maneuver):
    """The car stands on a slope for 60 s, with the handbrake on.

    The first 2 s, in which the body leans on its springs, do not count as creep. The run is
    unfinished if the car rolls 20 m.
    """

    kind = "park"
    purpose = "Whether the handbrake holds the car still on a slope."
    metrics = {"creep_m": Metric("m", "Distance moved after the first 2 s", felt=0.005)}
    _order = 250
    _duration_s = _SECONDS
    _unfinished = "rolled away"

    grade_pct: Real = setting(20, "%", (-100, 100), "Slope, uphill ahead", fit=(0, 60))

    def _start(self, rig: Rig, world: World, earlier: Memory) -> Entry:
        memory: Memory = dict.fromkeys(("from_m", "x_m", "time_s", "still_s"), floats(0))
        return Entry(0.0, memory, grade_pct=self.grade_pct)

    def _pilot(
        self, rig: Rig, world: World, memory: Memory, seen: Observation
    ) -> tuple[Inputs, Memory]:
        still = jnp.abs(seen["x_m"] - memory["x_m"]) < _STILL_M_PER_S * rig.tick_s
        return Inputs(handbrake=1.0), {
            "from_m": jnp.where(memory["time_s"] < _FROM_S, seen["x_m"], memory["from_m"]),
            "still_s": jnp.where(still, memory["still_s"] + rig.tick_s, 0.0),
            **columns(seen, "x_m", "time_s"),
        }

    def _done(self, memory: Memory, seen: Observation) -> Array:
        still = (memory["still_s"] > _STILL_S) & (seen["time_s"] > _FROM_S)
        return still | (jnp.abs(seen["x_m"]) > _AWAY_M)

    def _score(self, rig: Rig, memory: Memory, trace: Observation) -> Score:
        moved, time_s = jnp.abs(memory["x_m"]), at_least(memory["time_s"], rig.tick_s)
        away = moved > _AWAY_M
        # Carried on to the end at its mean acceleration, wherever in a tick it left.
        whole = moved * (_SECONDS / time_s) ** 2
        creep = jnp.where(away, whole, jnp.abs(memory["x_m"] - memory["from_m"]))
        along = jnp.hypot(1, self.grade_pct / 100)
        return {"creep_m": creep * along}, jnp.where(away, whole / _FAR_M, 0.0)
