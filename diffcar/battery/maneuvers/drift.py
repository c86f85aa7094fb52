"""A drift to the left, begun with the handbrake and held with countersteer and throttle."""

from jax import Array

from diffcar.base.dial import setting
from diffcar.base.safe_math import Real, angle, at_least, at_most, clip, floats, lerp, smoothstep
from diffcar.base.units import M_PER_S_PER_KMH, RAD_PER_DEG
from diffcar.battery.maneuver import Entry, Memory, Metric, Score, Unassisted
from diffcar.battery.pilot import (
    SLIDING_DEG,
    axle_peaks,
    driven_slip,
    rear_slip_deg,
    released,
    side_speed_m_per_s,
    steer_to,
)
from diffcar.battery.signals import share_above, shortfall_to
from diffcar.physics.controls.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.world.model import World

_FLICK_S = 2.0
_HELD_S = 6.0
# The wheels must spin without meeting the limiter.
_HEADROOM = 1.6
# The drift ends over this much of slip angle: below a slide, or past a spin.
_FADE_DEG = 4.0
_SPUN_DEG = 75.0
_MOVING_M_PER_S = 3.0
# The front tires' slip in shares of their peak: on the aim, and less for each radian past it.
_FRONT_SLIP, _FRONT_GAIN = 0.6, 3.0
_LEAD_S = 0.35
# The driven wheels' slip ratio, in the same way, and the force per weight that corrects it.
_SPIN, _SPIN_GAIN = 0.25, 1.0
_THROTTLE_G, _THROTTLE_GAIN_G = 0.25, 1.0


class Drift(Unassisted):
    """The pilot flicks the handbrake, and holds a drift with countersteer and throttle for 6 s.

    The drift is to the left, and aims at `aim_deg` of slip at the rear axle. It tests the chassis,
    so the assists are off unless `assist` says otherwise. The run is unfinished if the car does not
    slide within 2 s.
    """

    kind = "drift"
    purpose = "Whether countersteer and throttle can hold the car in a drift."
    metrics = {
        "held_s": Metric(
            "s", f"Time that it stays in the drift, up to {_HELD_S:g} s", label="Time held"
        ),
        "slip_deg": Metric(
            "°", "Mean slip angle of the rear axle in that time", label="Drift angle"
        ),
    }
    _order = 170
    _duration_s = _FLICK_S + _HELD_S
    _unfinished = f"the handbrake did not make it slide in {_FLICK_S:g} s"

    speed_kmh: Real = setting(50, "km/h", (20, 200), "Entry speed")
    aim_deg: Real = setting(30, "°", (20, 60), "Rear slip angle that the pilot aims for")

    def _start(self, rig: Rig, world: World, earlier: Memory) -> Entry:
        names = ("slip_deg", "most_deg", "past_s", "held_s", "sum_deg_s")
        memory = dict.fromkeys(names, floats(0)) | {"holding": floats(1)}
        return Entry(self.speed_kmh * M_PER_S_PER_KMH, memory, _HEADROOM, hold_gear=True)

    def _pilot(
        self, rig: Rig, world: World, memory: Memory, seen: Observation
    ) -> tuple[Inputs, Memory]:
        dt, slip = rig.tick_s, rear_slip_deg(rig, seen)
        most = at_least(memory["most_deg"], slip)
        begun = share_above(memory["most_deg"], most, SLIDING_DEG, 0.01)
        past = memory["past_s"] + dt * begun
        inside = smoothstep(at_most(slip - SLIDING_DEG + _FADE_DEG, _SPUN_DEG - slip) / _FADE_DEG)
        inside *= smoothstep(seen["speed_m_per_s"] / _MOVING_M_PER_S)
        holding = at_most(memory["holding"], lerp(1.0, inside, begun))
        counted = holding * (at_most(past, _HELD_S) - at_most(memory["past_s"], _HELD_S))

        over = (slip + _LEAD_S * (slip - memory["slip_deg"]) / dt - self.aim_deg) * RAD_PER_DEG
        front = side_speed_m_per_s(seen, rig.chassis.wheel_x_m[0])
        turn_in = axle_peaks(rig)[0] * clip(_FRONT_SLIP - _FRONT_GAIN * over, -1.0)
        steer = steer_to(seen, angle(front, seen["forward_m_per_s"]) + turn_in)
        spin = at_least(_SPIN - _SPIN_GAIN * over, 0.0) - driven_slip(rig, seen)
        weight = 4 * rig.tire.quarter_weight_n
        throttle = clip((_THROTTLE_G + _THROTTLE_GAIN_G * spin) * weight / seen["throttle_n"])
        let_go = released(past)
        inputs = Inputs(
            throttle=throttle * let_go, steer=lerp(1.0, steer, let_go), handbrake=1 - let_go
        )
        return inputs, {
            "slip_deg": slip,
            "most_deg": most,
            "past_s": past,
            "holding": holding,
            "held_s": memory["held_s"] + counted,
            "sum_deg_s": memory["sum_deg_s"] + counted * slip,
        }

    def _done(self, memory: Memory, seen: Observation) -> Array:
        never = (memory["past_s"] == 0) & (seen["time_s"] > _FLICK_S)
        return never | (memory["holding"] == 0) | (memory["past_s"] > _HELD_S)

    def _score(self, rig: Rig, memory: Memory, trace: Observation) -> Score:
        held = memory["held_s"]
        metrics = {"held_s": held, "slip_deg": memory["sum_deg_s"] / at_least(held, 1e-6)}
        return metrics, shortfall_to(memory["most_deg"], SLIDING_DEG)
