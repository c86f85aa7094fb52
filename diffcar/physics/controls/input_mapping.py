"""From inputs to what the car's parts get: presses, the pedal mapping, and the unflip's hold."""

import equinox as eqx
import jax.numpy as jnp

from diffcar.base.fusion import materialize
from diffcar.base.safe_math import at_least, clip, floats, smoothstep
from diffcar.base.shapes import Flag, Scalar
from diffcar.car import Car
from diffcar.physics.controls.inputs import REQUESTS, Controls, Inputs, is_set, requests_of

# A car goes forward or back, and not sideways, with this share of its speed along its length.
_ALONG_SHARE = 0.7


class InputState(eqx.Module):
    controls: Controls  # as given in the last tick, like the next
    requests: Scalar
    direction: Scalar  # of the two-key mapping: 1, -1, or in between as it changes over
    hold_s: Scalar  # what was left of the unflip's hold as the last tick began

    @staticmethod
    def idle(forward: Scalar) -> "InputState":
        direction = floats(jnp.where(forward < 0, -1, 1))
        return InputState(Controls.of(Inputs()), requests_of(Inputs()), direction, floats(0))


class InputMapping(eqx.Module):
    two_key: Scalar
    per_stopped: Scalar
    changeover_per_tick: Scalar
    hold_s: Scalar

    def __init__(self, car: Car, dt: float) -> None:
        dials = car.pedals
        self.two_key = floats(dials.mapping > 0.5)
        self.per_stopped = 1 / dials.stopped_m_per_s
        self.changeover_per_tick = 2 * dt / dials.changeover_s
        self.hold_s = car.recovery.hold_s

    def update(
        self, last: InputState, inputs: Inputs, forward: Scalar, speed: Scalar, dt: float
    ) -> tuple[InputState, dict[str, Flag]]:
        """The state with these inputs in it, and which requests have just been pressed."""
        controls, requests = Controls.of(inputs), requests_of(inputs)
        pressed = {name: is_set(requests, name) & ~is_set(last.requests, name) for name in REQUESTS}
        hold = jnp.where(pressed["unflip"], self.hold_s, at_least(last.hold_s - dt, 0.0))
        direction = self._direction(last, controls, forward, speed)
        return InputState(controls, requests, direction, hold), pressed

    def _direction(
        self, state: InputState, controls: Controls, forward: Scalar, speed: Scalar
    ) -> Scalar:
        push, last = controls.throttle - controls.brake, state.direction
        wanted = jnp.where(jnp.where(push == 0, last, push) < 0, -1.0, 1.0)
        # A key pressed for the way that the car already goes has nothing to brake. One that was
        # held as the car spun round is still meant as a brake.
        fresh = (push != 0) & (wanted * (state.controls.throttle - state.controls.brake) <= 0)
        along = wanted * forward > _ALONG_SHARE * speed
        last = jnp.where(fresh & along & (wanted * last < 0), 0.0, last)
        stopped = smoothstep(2 - 2 * speed * self.per_stopped)
        # Once the brake has begun to let go, the change goes through.
        begun = smoothstep(2 - 2 * jnp.abs(last))
        # A key that agrees with the gear always settles it there.
        going = jnp.where(wanted * last > 0, 1.0, at_least(stopped, begun))
        moved = clip(last + wanted * self.changeover_per_tick * going, -1.0)
        return jnp.where(self.two_key > 0, moved, 1.0)

    def controls(self, state: InputState, dt: float) -> Controls:
        given, held = state.controls, held_share(state, dt)
        back, settled = state.direction < 0, smoothstep(2 * jnp.abs(state.direction))
        throttle = settled * jnp.where(back, given.brake, given.throttle)
        brake = settled * jnp.where(back, given.throttle, given.brake)
        mapped = jnp.where(back, -1.0, 1.0) * jnp.abs(given.selector)
        return Controls(
            throttle=materialize(throttle * (1 - held)),
            brake=materialize(jnp.where(held == 1, 1.0, brake)),
            steer=given.steer,
            handbrake=given.handbrake,
            selector=jnp.where(self.two_key > 0, mapped, given.selector),
        )


def held_share(state: InputState, dt: float) -> Scalar:
    """How much of this tick an unflip holds the car for."""
    return clip(state.hold_s / dt)
