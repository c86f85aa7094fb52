import jax.numpy as jnp
from jax import Array

from diffcar.base.dial import MAX_LIST_LENGTH
from diffcar.base.safe_math import Real, at_least, at_most, clip, floats
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.battery import Entry, Inputs, Maneuver, Memory, Metric, Run, Score, pilot, setting
from diffcar.battery.maneuvers.top_speed import TopSpeed
from diffcar.physics.powertrain.gearbox import in_gear

_USUAL = {"usual": -1.0}
_FROM_KMH, _TO_KMH = 80.0, 120.0
# Closer to its top speed than this, a car hardly gains.
_TOP_SHARE = 0.85


class Overtake(Maneuver):
    """The car enters at one speed, and is timed at full throttle until it reaches a higher one.

    The usual `to_kmh` is 120, or 85% of the top speed if that is less, so that a kart finishes too.
    `end_kmh` tells which it was. The usual `from_kmh` is two thirds of `to_kmh`. A speed that you
    give is never lowered, so give `to_kmh` for a band, or to compare slow cars.

    The car enters in the lowest gear that goes that fast, and shifts by itself. For the in-gear
    time of a road test, set `gear`. A car that has fewer gears holds its top one. The run is
    unfinished if the car is short of `to_kmh` after 60 s, or if `from_kmh` is above it.
    """

    kind = "overtake"
    purpose = "How hard the car pulls when it is already at speed, as from 80 to 120 km/h."
    metrics = {
        "time_s": Metric("s", "Time from the entry speed to the target", label="Time to pass"),
        "distance_m": Metric("m", "Distance covered in that time"),
        "end_kmh": Metric("km/h", "The target speed that was used", label="Timed up to"),
    }
    _duration_s = 60.0
    _unfinished = f"did not reach to_kmh in {_duration_s:g} s, or started above it"

    from_kmh: Real | str = setting("usual", "km/h", (1, 500), "Entry speed", choices=_USUAL)
    to_kmh: Real | str = setting("usual", "km/h", (1, 500), "Target speed", choices=_USUAL)
    gear: Real | str = setting(
        "auto", "", (1, MAX_LIST_LENGTH), "Gear to hold", shape="count", choices={"auto": 0.0}
    )

    def _prelude(self) -> Maneuver:
        return TopSpeed(assist=self.assist, input=self.input)

    def _start(self, run: Run, earlier: Memory) -> Entry:
        low, high, gear = floats(self.from_kmh), floats(self.to_kmh), floats(self.gear)
        high = jnp.where(high > 0, high, clip(_TOP_SHARE * earlier["speed_kmh"], 1.0, _TO_KMH))
        low = jnp.where(low > 0, low, high * _FROM_KMH / _TO_KMH)
        speed, box = low * M_PER_S_PER_KMH, run.rig.gearbox
        memory = dict.fromkeys(("time_s", "distance_m"), floats(0))
        memory |= {"speed": speed, "end_kmh": high, "above": at_least(low / high - 1, 0.0)}
        # A gear is the lowest one that goes just faster than the shift point below it.
        below = in_gear(jnp.append(0.0, box.up_m_per_s[:-1]), at_most(gear, box.shiftable))
        return Entry(speed, memory, jnp.where(gear > 0, 1.001 * below / speed, 1.0), gear > 0)

    def _pilot(self, run: Run, memory: Memory) -> tuple[Inputs, Memory]:
        before, speed = memory["speed"], run["forward_m_per_s"]
        # The last tick counts only up to the moment at which the speed passed the target.
        share = clip((_target(memory) - before) / at_least(speed - before, 1e-6))
        counted_s = run.tick_s * share * (run["time_s"] > 0)
        return Inputs(throttle=1.0, steer=pilot.hold_lane(run)), {
            "speed": speed,
            "time_s": memory["time_s"] + counted_s,
            "distance_m": memory["distance_m"] + counted_s * (before + speed) / 2,
        }

    def _done(self, run: Run, memory: Memory) -> Array:
        return run["forward_m_per_s"] >= _target(memory)

    def _score(self, trace: Run, memory: Memory) -> Score:
        shortfall = at_least(1 - memory["speed"] / _target(memory), 0.0) + memory["above"]
        return {
            "time_s": memory["time_s"] + shortfall * self._duration_s,
            "distance_m": memory["distance_m"] + shortfall * self._duration_s * _target(memory),
            "end_kmh": memory["end_kmh"],
        }, shortfall


def _target(memory: Memory) -> Array:
    return memory["end_kmh"] * M_PER_S_PER_KMH
