"""A steady turn to the left, and then the brake (ISO 7975) or the throttle with the wheel held."""

import abc

import jax.numpy as jnp
from jax import Array

from diffcar.base.dial import setting
from diffcar.base.safe_math import Real, at_least, at_most, clip, floats, lerp
from diffcar.base.units import M_PER_S_PER_KMH, RAD_PER_DEG, STANDARD_GRAVITY_M_PER_S2
from diffcar.battery.maneuver import (
    CORNER_HEADROOM,
    SPUN_DEG,
    Entry,
    Memory,
    Metric,
    Score,
    Unassisted,
    columns,
)
from diffcar.battery.pilot import (
    cornering_speed,
    hold_speed,
    hold_turn,
    pedal_n,
    steer_to,
    until,
    within_grip,
)
from diffcar.battery.signals import shortfall_to, spin_shortfall, value_at
from diffcar.physics.controls.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.world.model import World

_TURN_S = 2.0
_READ_AFTER_S = 1.0
# A turn or a stop with less than this share of what was asked for is not that test.
_REACHED = 0.8
_TRIM_PER_S = 2.5
_PEDAL_PER_S = 8.0
_END_SHARE = 0.35
# On a radius of fewer, a slow vehicle has much sideslip with no slide at all.
_LEAST_WHEELBASES = 8.0

_YAW_RATE_RATIO = Metric("", "Yaw rate 1 s later, over that of the circle; over 1 it tucks in")


class _FromTurn(Unassisted):
    speed_kmh: Real = setting(80, "km/h", (10, 400), "Speed in the turn, if the gearing allows it")
    turn_g: Real = setting(0.4, "g", (0.05, 2), "Lateral acceleration, if the grip allows it")

    @abc.abstractmethod
    def _pedals(self, rig: Rig, memory: Memory, seen: Observation) -> tuple[Real, Real]:
        """Throttle and brake, once the turn is steady."""

    def _start(self, rig: Rig, world: World, earlier: Memory) -> Entry:
        speed = cornering_speed(rig, self.speed_kmh * M_PER_S_PER_KMH)
        memory = dict.fromkeys(("trim", "angle", "brake"), floats(0))
        tightest = speed**2 / (_LEAST_WHEELBASES * rig.chassis.wheelbase_m())
        turning = at_most(within_grip(rig, world, speed, self.turn_g), tightest)
        memory |= {"speed": speed, "turning": turning}
        return Entry(speed, memory, CORNER_HEADROOM, hold_gear=True)

    def _pilot(
        self, rig: Rig, world: World, memory: Memory, seen: Observation
    ) -> tuple[Inputs, Memory]:
        entering, lock = until(_TURN_S, rig, seen), seen["lock_rad"]
        angle, lacking = hold_turn(rig, seen, memory["speed"], memory["turning"])
        trim = clip(memory["trim"] + _TRIM_PER_S * rig.tick_s * lacking, -lock, lock)
        angle = lerp(memory["angle"], clip(angle + trim, -lock, lock), entering)
        throttle, brake = self._pedals(rig, memory, seen)
        inputs = Inputs(
            throttle=lerp(throttle, hold_speed(rig, seen, memory["speed"]), entering),
            brake=brake * (1 - entering),
            steer=steer_to(seen, angle),
        )
        return inputs, {"trim": trim, "angle": angle, "brake": inputs.brake}

    def _record(self, rig: Rig, seen: Observation) -> Observation:
        bend = seen["yaw_rate_deg_per_s"] * RAD_PER_DEG / at_least(seen["speed_m_per_s"], 0.5)
        return columns(seen, "sideslip_deg", "longitudinal_g") | {"bend_per_m": bend}

    def _score(self, rig: Rig, memory: Memory, trace: Observation) -> Score:
        circle, later = (
            value_at(trace["bend_per_m"], floats(time_s / rig.tick_s))
            for time_s in (_TURN_S, _TURN_S + _READ_AFTER_S)
        )
        wanted = memory["turning"] / memory["speed"] ** 2
        return {
            "yaw_rate_ratio": later / at_least(circle, _REACHED * wanted),
            "sideslip_deg": jnp.abs(trace["sideslip_deg"]).max(),
        }, shortfall_to(circle, _REACHED * wanted)


class BrakeInTurn(_FromTurn):
    """The car takes a steady turn to the left, and then brakes with the wheel held (ISO 7975).

    On a slippery road, the turn and the stop each take at most 62% of the grip. It tests the
    chassis, so the assists are off unless `assist` says otherwise. The run is unfinished if the car
    spins, or cannot turn or brake that hard.
    """

    kind = "brake_in_turn"
    purpose = "Whether braking in a corner makes the car tuck in or run wide."
    metrics = {"yaw_rate_ratio": _YAW_RATE_RATIO, "sideslip_deg": Metric("°", "Largest sideslip")}
    _order = 80
    _duration_s = _TURN_S + 4
    _unfinished = "spun, or could not turn or brake as hard as asked"

    brake_g: Real = setting(0.4, "g", (0.05, 2), "Deceleration, if the grip allows it")

    def _start(self, rig: Rig, world: World, earlier: Memory) -> Entry:
        entry = super()._start(rig, world, earlier)
        entry.memory["slowing"] = within_grip(rig, world, entry.memory["speed"], self.brake_g)
        return entry

    def _pedals(self, rig: Rig, memory: Memory, seen: Observation) -> tuple[Real, Real]:
        lacking = memory["slowing"] + seen["longitudinal_g"] * STANDARD_GRAVITY_M_PER_S2
        more = _PEDAL_PER_S * rig.tick_s * lacking * rig.chassis.mass_kg / pedal_n(rig)
        return 0.0, clip(memory["brake"] + more)

    def _done(self, memory: Memory, seen: Observation) -> Array:
        slow = seen["speed_m_per_s"] < _END_SHARE * memory["speed"]
        read = seen["time_s"] > _TURN_S + _READ_AFTER_S
        return (slow & read) | (jnp.abs(seen["sideslip_deg"]) > SPUN_DEG)

    def _score(self, rig: Rig, memory: Memory, trace: Observation) -> Score:
        metrics, shortfall = super()._score(rig, memory, trace)
        slowing = -trace["longitudinal_g"] * STANDARD_GRAVITY_M_PER_S2
        shortfall += shortfall_to(slowing, _REACHED * memory["slowing"])
        return metrics, spin_shortfall(jnp.abs(trace["sideslip_deg"]), shortfall)


class PowerOversteer(_FromTurn):
    """The car turns steadily left, and then gets full throttle for 1.5 s with the wheel held.

    On a slippery road, the turn takes at most 62% of the grip. It tests the chassis, so the assists
    are off unless `assist` says otherwise. The run is unfinished if the car cannot turn that hard.
    """

    kind = "power_oversteer"
    purpose = "Whether full throttle in a corner brings the tail out or pushes the nose wide."
    metrics = {
        "yaw_rate_ratio": _YAW_RATE_RATIO,
        "sideslip_deg": Metric("°", "Largest sideslip, in 1.5 s of full throttle"),
    }
    _order = 90
    _duration_s = _TURN_S + 1.5
    _unfinished = "could not turn as hard as asked"

    speed_kmh: Real = setting(40, "km/h", (10, 400), "Speed in the turn, if the gearing allows it")

    def _pedals(self, rig: Rig, memory: Memory, seen: Observation) -> tuple[Real, Real]:
        return 1.0, 0.0
