import jax.numpy as jnp
from jax import Array

from diffcar.base.safe_math import Real, floats
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.battery import Entry, Inputs, Maneuver, Memory, Metric, Run, Score, pilot, setting
from diffcar.battery.signals import first_reaching, slope_through_zero, sum_until

# What is left to go from here is under a millimeter.
_STOPPED_M_PER_S = 0.1


def _speed_left(run: Run) -> Array:
    # Forward speed passes through zero as the body rocks back, where speed may skip it.
    speed = run["speed_m_per_s"]
    return jnp.where(speed < 10 * _STOPPED_M_PER_S, run["forward_m_per_s"], speed)


class Brake(Maneuver):
    """The car brakes fully until it stops. It is in neutral, so that the gear plays no part.

    Dive is the slope of the pitch against the tires' force, in g, over the whole stop. The run is
    unfinished if the car is still moving after 40 s.
    """

    kind = "brake"
    purpose = "How soon the car stops at full brake, and how far its nose dips."
    metrics = {
        "distance_m": Metric("m", "Distance to rest", label="$from_kmh–0 km/h"),
        "dive_deg_per_g": Metric(
            "°/g", "How far the nose dips, per g of braking", felt=0.5, label="Nose dive"
        ),
    }
    _duration_s = 40.0
    _columns = ("speed_m_per_s", "pitch_deg")
    _signals = {"left_m_per_s": _speed_left, "drive_g": pilot.tires_forward_g}
    _unfinished = f"did not stop in {_duration_s:g} s"

    from_kmh: Real = setting(100, "km/h", (1, 500), "Entry speed")

    def _start(self, run: Run, earlier: Memory) -> Entry:
        return Entry(floats(self.from_kmh * M_PER_S_PER_KMH))

    def _pilot(self, run: Run, memory: Memory) -> tuple[Inputs, Memory]:
        return Inputs(brake=1.0, steer=pilot.hold_lane(run), selector="N"), {}

    def _done(self, run: Run, memory: Memory) -> Array:
        return _speed_left(run) <= _STOPPED_M_PER_S

    def _score(self, trace: Run, memory: Memory) -> Score:
        speed, left = trace["speed_m_per_s"], trace["left_m_per_s"]
        end = first_reaching(-left, -_STOPPED_M_PER_S)
        shortfall = jnp.where(left.min() > _STOPPED_M_PER_S, speed[-1] / speed[0], 0.0)
        distance = sum_until((speed[:-1] + speed[1:]) / 2, end) * trace.tick_s
        dipped = trace["pitch_deg"] - trace["pitch_deg"][0]
        dive = slope_through_zero(dipped, -trace["drive_g"], end)
        return {"distance_m": distance * (1 + shortfall), "dive_deg_per_g": dive}, shortfall
