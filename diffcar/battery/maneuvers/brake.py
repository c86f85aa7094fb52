"""Full brake to rest."""

import jax.numpy as jnp
from jax import Array

from diffcar.base.dial import setting
from diffcar.base.safe_math import Real, floats
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.battery.maneuver import Entry, Maneuver, Memory, Metric, Score, columns
from diffcar.battery.pilot import hold_lane, tires_forward_g
from diffcar.battery.signals import first_reaching, slope_through_zero, sum_until
from diffcar.physics.controls.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.world.model import World

_SECONDS = 40.0
# What is left to go from here is under a millimeter.
_STOPPED_M_PER_S = 0.1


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
    _order = 30
    _core = True
    _duration_s = _SECONDS
    _unfinished = f"did not stop in {_SECONDS:g} s"

    from_kmh: Real = setting(100, "km/h", (1, 500), "Entry speed")

    def _start(self, rig: Rig, world: World, earlier: Memory) -> Entry:
        return Entry(floats(self.from_kmh * M_PER_S_PER_KMH))

    def _pilot(
        self, rig: Rig, world: World, memory: Memory, seen: Observation
    ) -> tuple[Inputs, Memory]:
        return Inputs(brake=1.0, steer=hold_lane(seen), selector="N"), {}

    def _done(self, memory: Memory, seen: Observation) -> Array:
        return _speed_left(seen) <= _STOPPED_M_PER_S

    def _record(self, rig: Rig, seen: Observation) -> Observation:
        more = {"left_m_per_s": _speed_left(seen), "braking_g": -tires_forward_g(rig, seen)}
        return columns(seen, "speed_m_per_s", "pitch_deg") | more

    def _score(self, rig: Rig, memory: Memory, trace: Observation) -> Score:
        speed, left = trace["speed_m_per_s"], trace["left_m_per_s"]
        end = first_reaching(-left, -_STOPPED_M_PER_S)
        shortfall = jnp.where(left.min() > _STOPPED_M_PER_S, speed[-1] / speed[0], 0.0)
        distance = sum_until((speed[:-1] + speed[1:]) / 2, end) * rig.tick_s
        dive = slope_through_zero(
            trace["pitch_deg"] - trace["pitch_deg"][0], trace["braking_g"], end
        )
        return {"distance_m": distance * (1 + shortfall), "dive_deg_per_g": dive}, shortfall


def _speed_left(seen: Observation) -> Array:
    # Forward speed passes through zero as the body rocks back, where speed may skip it.
    speed = seen["speed_m_per_s"]
    return jnp.where(speed < 10 * _STOPPED_M_PER_S, seen["forward_m_per_s"], speed)
