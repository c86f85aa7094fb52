import jax.numpy as jnp
from jax import Array

from diffcar.base.safe_math import Real, at_least, floats
from diffcar.battery import Entry, Inputs, Maneuver, Memory, Metric, Run, Score, setting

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
    _duration_s = 60.0
    _unfinished = "rolled away"

    grade_pct: Real = setting(20, "%", (-100, 100), "Slope, uphill ahead", fit=(0, 60))

    def _start(self, run: Run, earlier: Memory) -> Entry:
        memory: Memory = dict.fromkeys(("from_m", "x_m", "time_s", "still_s"), floats(0))
        return Entry(0.0, memory, grade_pct=self.grade_pct)

    def _pilot(self, run: Run, memory: Memory) -> tuple[Inputs, Memory]:
        still = jnp.abs(run["x_m"] - memory["x_m"]) < _STILL_M_PER_S * run.tick_s
        return Inputs(handbrake=1.0), {
            "from_m": jnp.where(memory["time_s"] < _FROM_S, run["x_m"], memory["from_m"]),
            "still_s": jnp.where(still, memory["still_s"] + run.tick_s, 0.0),
            **run.select("x_m", "time_s"),
        }

    def _done(self, run: Run, memory: Memory) -> Array:
        still = (memory["still_s"] > _STILL_S) & (run["time_s"] > _FROM_S)
        return still | (jnp.abs(run["x_m"]) > _AWAY_M)

    def _score(self, trace: Run, memory: Memory) -> Score:
        moved, time_s = jnp.abs(memory["x_m"]), at_least(memory["time_s"], trace.tick_s)
        away = moved > _AWAY_M
        # Carried on to the end at its mean acceleration, wherever in a tick it left.
        whole = moved * (self._duration_s / time_s) ** 2
        creep = jnp.where(away, whole, jnp.abs(memory["x_m"] - memory["from_m"]))
        along = jnp.hypot(1, self.grade_pct / 100)
        return {"creep_m": creep * along}, jnp.where(away, whole / _FAR_M, 0.0)
