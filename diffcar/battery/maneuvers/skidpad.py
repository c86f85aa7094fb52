"""A circle to the left, at a speed that rises slowly until the car leaves the line.

It holds one gear: a shift at the limit would make this a test of the gearbox.
"""

import jax.numpy as jnp
from jax import Array

from diffcar.base.dial import setting
from diffcar.base.fusion import once
from diffcar.base.safe import Real, at_least, at_most, clip, floats, lerp, root, smoothstep
from diffcar.base.units import RAD_PER_DEG, STANDARD_GRAVITY_M_PER_S2
from diffcar.battery.maneuver import (
    CORNER_HEADROOM,
    Entry,
    Maneuver,
    Memory,
    Metric,
    Score,
    columns,
)
from diffcar.battery.pilot import YAW_GAIN_S, hold_speed, side_grip, steer_to
from diffcar.physics.chassis import downforce_n
from diffcar.physics.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.physics.wheels import total
from diffcar.world.model import World

_SECONDS = 22.0
_SETTLE_S = 2.0
# Long enough after leaving the line to see whether the car rolls over.
_AFTER_S = 1.5
# Lateral acceleration in shares of what the tires should give: the ramp, the part of it that
# the gradients per g are read from, and the least that counts as having held the circle.
_RAMP = (0.15, 1.1)
_LINEAR = (0.2, 0.55)
_HELD = 0.25
_LINE_M = 1.0
_LINE_FADE_M = 0.4
_HOLD_S = 0.5
# The line follower: a spring and damper toward the line, and an integrator for understeer.
_SPRING_PER_S2 = 2.0
_DAMPER_PER_S = 2.4
_TRIM_PER_S = 2.5


class Skidpad(Maneuver):
    kind = "skidpad"
    metrics = {
        "lateral_g": Metric("g", "Most lateral acceleration held within 1 m of the line"),
        "understeer_deg_per_g": Metric("°/g", "Added steering per g, well below the limit"),
        "roll_deg_per_g": Metric("°/g", "Body roll per g, well below the limit"),
    }

    radius_m: Real = setting(20, "m", (3, 300), "Radius of the circle")

    def _seconds(self) -> float:
        return _SECONDS

    def _start(self, rig: Rig, world: World, earlier: Memory) -> Entry:
        grip = total(side_grip(rig, world) * rig.chassis.weight_share)
        lift = total(downforce_n(rig.chassis, floats(1), world.air_density_kg_per_m3))
        gain = 1 / at_least(1 - grip * lift * self.radius_m / rig.chassis.mass_kg, 0.3)
        limit = grip * at_least(world.gravity_m_per_s2, 0.1) * gain
        memory = dict.fromkeys(("off_m", "trim", "held", "best", "left_s"), floats(0))
        memory |= {"limit": limit, "on_line": floats(1)}
        speed = jnp.sqrt(_RAMP[0] * limit * self.radius_m)
        return Entry(speed, memory, CORNER_HEADROOM / _RAMP[0] ** 0.5, hold_gear=True)

    def _pilot(
        self, rig: Rig, world: World, memory: Memory, seen: Observation
    ) -> tuple[Inputs, Memory]:
        dt, speed = rig.tick_s, at_least(seen["speed_m_per_s"], 1.0)
        off = root(seen["x_m"] ** 2 + (seen["y_m"] - self.radius_m) ** 2) - self.radius_m
        inside = smoothstep((_LINE_M - jnp.abs(off)) / _LINE_FADE_M)
        on_line = once(at_most(memory["on_line"], inside))
        held = once(lerp(memory["held"], _turning_g(seen), floats(dt / _HOLD_S)))

        pull = _SPRING_PER_S2 * off + _DAMPER_PER_S * (off - memory["off_m"]) / dt
        yaw_rate = speed / self.radius_m + pull / speed
        error = once(yaw_rate - seen["yaw_rate_deg_per_s"] * RAD_PER_DEG)
        geometry = rig.chassis.wheelbase_m() / speed / (1 - rig.steering.wheel_share[2])
        lock = seen["lock_rad"]
        trim = clip(memory["trim"] + _TRIM_PER_S * dt * geometry * error, -lock, lock)
        steer = steer_to(seen, geometry * yaw_rate + YAW_GAIN_S * error + trim)
        target = jnp.sqrt(_demand(seen["time_s"]) * memory["limit"] * self.radius_m)
        throttle = hold_speed(rig, seen, target)
        return Inputs(throttle=throttle * on_line, steer=steer * on_line), {
            "off_m": off,
            "trim": trim,
            "held": held,
            "on_line": on_line,
            "left_s": memory["left_s"] + dt * (on_line == 0),
            "best": at_least(memory["best"], held * on_line),
        }

    def _done(self, memory: Memory, seen: Observation) -> Array:
        return memory["left_s"] > _AFTER_S

    def _record(self, rig: Rig, seen: Observation) -> Observation:
        return columns(seen, "steer_angle_deg", "roll_deg") | {"turning_g": _turning_g(seen)}

    def _score(self, rig: Rig, memory: Memory, trace: Observation) -> Score:
        turning, limit_g = trace["turning_g"], memory["limit"] / STANDARD_GRAVITY_M_PER_S2
        demand = _demand(jnp.arange(len(turning)) * rig.tick_s)
        window = at_least((demand - _LINEAR[0]) * (_LINEAR[1] - demand), 0.0)
        window *= smoothstep(10 * (memory["best"] / limit_g - demand))

        def per_g(signal: Array) -> Array:
            weight = window / (window.sum() + 1e-9)
            spread = jnp.where(window > 0, turning, 0.0)
            spread -= (weight * spread).sum()
            signal = jnp.where(window > 0, signal, 0.0)
            return (weight * spread * signal).sum() / ((weight * spread**2).sum() + 1e-7)

        return {
            "lateral_g": memory["best"],
            "understeer_deg_per_g": per_g(trace["steer_angle_deg"])
            * (1 - rig.steering.wheel_share[2]),
            "roll_deg_per_g": per_g(trace["roll_deg"]),
        }, self._shortfall(rig, memory["best"] / limit_g)

    def _shortfall(self, rig: Rig, held: Array) -> Array:
        # A car that leaves the line at once lacks lock, and its g alone would not say so.
        needed = rig.chassis.wheelbase_m() / self.radius_m
        lacking = needed / at_least(rig.steering.lock_rad + rig.steering.fast_lock_rad, 1e-3)
        return jnp.where(held < _HELD, 1 - held / _HELD + lacking, 0.0)

    def _why_unfinished(self) -> str:
        return f"could not hold the {self.radius_m:g} m circle"


def _demand(time_s: Array) -> Array:
    return lerp(*_RAMP, clip((time_s - _SETTLE_S) / (_SECONDS - _SETTLE_S)))


def _turning_g(seen: Observation) -> Array:
    """Acceleration across the path, in the ground's plane."""
    slip = seen["sideslip_deg"] * RAD_PER_DEG
    lateral = seen["lateral_g"] / at_least(jnp.cos(seen["roll_deg"] * RAD_PER_DEG), 0.5)
    return lateral * jnp.cos(slip) - seen["longitudinal_g"] * jnp.sin(slip)
