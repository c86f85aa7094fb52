"""The gearbox. By itself it shifts on ground speed, at a moment found inside the tick."""

from collections.abc import Mapping

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from diffcar.base.fusion import once
from diffcar.base.safe import at_least, at_most, clip, floats, lerp, mean_smoothstep, smoothstep
from diffcar.base.units import RAD_PER_S_PER_RPM
from diffcar.car.hardware import MODES
from diffcar.car.model import Car

# A shift point that is never reached.
NEVER_M_PER_S = 1e6
# The shift clock stops here, past any lockout or shift time.
_SETTLED_S = 10.0
# A clock this far before its shift never sees the lockout end.
_HELD_S = -1e4
# Selects vectorize across cars, where a lookup does not. So only a longer table is looked up.
SHORT_TABLE = 16


class GearState(eqx.Module):
    gear: Array  # the forward gear, from 1; kept up to date in neutral and reverse too
    from_ratio: Array  # of the gear before the last shift
    since_shift_s: Array  # negative until the shift begins
    speed_m_per_s: Array  # last tick's, to find when a shift point was passed
    toggled: Array  # 1 while the mode is the opposite of the dial's
    asked: Array  # 1 or -1 while a manual shift waits for the last one's torque cut to end


class Coupling(eqx.Module):
    """How the engine is joined to the wheels during one tick."""

    ratio: Array  # engine speed over wheel speed, negative in reverse
    engaged: Array  # 0 in neutral and in a shift's torque cut
    launching: Array  # 1 in first and reverse, where the clutch may hold the launch rpm


class Gearbox(eqx.Module):
    ratios: Array  # with the final drive, like the next
    reverse_ratio: Array
    up_m_per_s: Array
    down_m_per_s: Array
    redline_m_per_s: Array
    manual: Array
    shiftable: Array  # the highest gear that the driver can ask for
    shift_s: Array
    fade_s: Array
    lockout_s: Array

    @staticmethod
    def of(car: Car) -> "Gearbox":
        dials, direct = car.gearbox, is_direct(car)
        ratios = jnp.where(direct, dials.direct_ratio, dials.ratios) * dials.final_drive
        reverse = jnp.where(direct, dials.direct_ratio, dials.reverse_ratio) * dials.final_drive
        speed_per_rpm = RAD_PER_S_PER_RPM * car.tire.radius_m / ratios
        latest_rpm = dials.latest_shift_share * car.engine.redline_rpm
        up = (at_most(dials.shift_up_rpm, latest_rpm) * speed_per_rpm)[:-1]
        down = (dials.shift_down_rpm * speed_per_rpm)[1:]
        down = at_most(down, up * (1 - dials.shift_margin_share))
        never = floats([NEVER_M_PER_S])
        # A table of fixed length is filled with repeats of the top ratio, which are no gears.
        below_top = (dials.ratios[:-1] != dials.ratios[-1]) & ~direct
        return Gearbox(
            ratios=ratios,
            reverse_ratio=reverse,
            up_m_per_s=jnp.concatenate([jnp.where(below_top, up, never), never]),
            down_m_per_s=jnp.concatenate([-never, down]),
            redline_m_per_s=car.engine.redline_rpm * speed_per_rpm,
            manual=floats(jnp.round(dials.mode) == MODES["manual"]),
            shiftable=1 + jnp.sum(floats(below_top)),
            shift_s=dials.shift_time_s,
            fade_s=dials.shift_fade_s,
            lockout_s=at_least(dials.shift_lockout_s, dials.shift_time_s + dials.shift_fade_s),
        )

    def settled(self, speed: Array, reach: Array, held: Array | bool = False) -> GearState:
        """At this speed, in the lowest gear that goes as fast as `reach`. A held gear stays in."""
        gear = 1 + jnp.sum(floats(reach >= self.up_m_per_s), axis=0)
        since = floats(jnp.where(held, _HELD_S, _SETTLED_S))
        zero = jnp.zeros_like(gear)
        return GearState(gear, in_gear(self.ratios, gear), since, speed, zero, zero)

    def is_manual(self, state: GearState) -> Array:
        return (state.toggled != self.manual) & (self.shiftable > 1)

    def shift(
        self, last: GearState, speed: Array, pressed: Mapping[str, Array], dt: float
    ) -> GearState:
        """Start a shift if one is due, or asked for.

        An automatic one begins one tick after its speed was passed or its lockout ended, at the
        same fraction of the tick. So its timing moves smoothly with the dials, and has a gradient.
        """
        since = at_most(last.since_shift_s + dt, _SETTLED_S)
        over = once(speed - in_gear(self.up_m_per_s, last.gear))
        under = once(in_gear(self.down_m_per_s, last.gear) - speed)
        past, unlocked = at_least(over, under), since + dt - self.lockout_s
        due = (past >= 0) & (unlocked >= dt)
        change = at_least(jnp.abs(speed - last.speed_m_per_s), 1e-6)
        late = at_most(clip(at_least(past, 0.0) / change) * dt, unlocked - dt)
        automatic = jnp.where(due, jnp.where(over >= 0, 1.0, -1.0), 0.0)

        toggled = jnp.where(pressed["shift_mode"], 1 - last.toggled, last.toggled)
        manual = toggled != self.manual
        asked = clip(last.asked + floats(pressed["shift_up"]) - floats(pressed["shift_down"]), -1.0)
        free = since >= self.shift_s + self.fade_s
        room = jnp.abs(speed) <= in_gear(self.redline_m_per_s, last.gear - 1)
        allowed = jnp.where(asked > 0, last.gear < self.shiftable, (last.gear > 1) & room)
        move = once(jnp.where(manual, jnp.where(free & allowed, asked, 0.0), automatic))
        return GearState(
            gear=last.gear + move,
            from_ratio=once(jnp.where(move != 0, in_gear(self.ratios, last.gear), last.from_ratio)),
            since_shift_s=once(jnp.where(move != 0, jnp.where(manual, 0.0, late - dt), since)),
            speed_m_per_s=speed,
            toggled=toggled,
            asked=jnp.where(manual & ~free, asked, 0.0),
        )

    def coupling(self, state: GearState, selector: Array, dt: float) -> Coupling:
        since, tick = state.since_shift_s, dt / self.fade_s
        cut = mean_smoothstep(since / self.fade_s, tick)
        cut -= mean_smoothstep((since - self.shift_s) / self.fade_s, tick)
        progress = smoothstep((since + dt / 2) / (self.shift_s + self.fade_s))
        ratio = lerp(state.from_ratio, in_gear(self.ratios, state.gear), progress)
        left_first = floats(state.from_ratio == self.ratios[0])
        reverse = selector < 0
        return Coupling(
            ratio=once(jnp.where(reverse, -self.reverse_ratio, ratio)),
            engaged=once(jnp.where(selector > 0, 1 - cut, -selector)),
            launching=jnp.where(reverse, 1.0, lerp(left_first, floats(state.gear < 1.5), progress)),
        )


def is_direct(car: Car) -> Array:
    return jnp.round(car.gearbox.mode) == MODES["direct"]


def in_gear(table: Array, gear: Array) -> Array:
    """A gear's entry in a table."""
    if len(table) > SHORT_TABLE:
        return jnp.take(table, gear.astype(jnp.int32) - 1, mode="clip")
    value = table[0]
    for index in range(1, len(table)):
        value = jnp.where(gear > index + 0.5, table[index], value)
    return value
