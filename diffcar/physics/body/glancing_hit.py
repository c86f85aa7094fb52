"""The glancing hit: a wall met at a shallow angle turns the car along it, and does not stop it."""

import dataclasses

import equinox as eqx
import jax.numpy as jnp
from jax import lax

from diffcar.base.safe_math import angle, at_least, at_most, floats, lerp, pick, root, smoothstep
from diffcar.base.shapes import Scalar
from diffcar.base.units import RAD_PER_DEG
from diffcar.base.vectors import Quaternion, Vec3
from diffcar.car.model import Car
from diffcar.physics.body.chassis import Body

# A face whose normal rises more than this is ground, and no wall.
_STEEPEST_NORMAL = 0.5
# The turn follows its target this many times as fast as it closes the angle: critical damping.
_FOLLOW = 4


class WallAlignment(eqx.Module):
    """The turn along the wall that follows a glance."""

    wall: Vec3  # its normal
    share: Scalar
    left_s: Scalar

    @staticmethod
    def none() -> "WallAlignment":
        zero = floats(0)
        return WallAlignment(Vec3(zero, zero, zero), zero, zero)


class Deflection(eqx.Module):
    """Where a glance sends the car, in the world frame."""

    share: Scalar  # how far this takes the place of the hit's own outcome
    velocity_m_per_s: Vec3
    yaw_rate_rad_per_s: Scalar
    wall: Vec3


class GlancingHit(eqx.Module):
    strength: Scalar
    retention: Scalar
    graze_rad: Scalar
    full_rad: Scalar
    head_on_rad: Scalar
    turn_per_s: Scalar
    turn_s: Scalar
    restitution: Scalar
    bounce_m_per_s: Scalar

    @staticmethod
    def of(car: Car) -> "GlancingHit":
        dials = car.collision
        return GlancingHit(
            strength=dials.glance_strength,
            retention=dials.glance_retention,
            graze_rad=dials.graze_deg * RAD_PER_DEG,
            full_rad=dials.glance_deg * RAD_PER_DEG,
            head_on_rad=dials.head_on_deg * RAD_PER_DEG,
            turn_per_s=dials.glance_turn_per_s,
            turn_s=dials.glance_s,
            restitution=dials.restitution,
            bounce_m_per_s=dials.bounce_m_per_s,
        )

    def deflect(self, velocity: Vec3, forward: Vec3, normal: Vec3) -> Deflection:
        """For a car that came in at this velocity, with its nose along `forward`."""
        zero = jnp.zeros_like(normal.z)
        out = Vec3(normal.x, normal.y, zero).unit()
        along = Vec3(-out.y, out.x, zero)
        closing, sliding = -velocity.dot(out), velocity.dot(along)
        incidence = angle(closing, jnp.abs(sliding))

        share = self.strength * smoothstep(closing / self.bounce_m_per_s - 1)
        share *= smoothstep(2 - 2 * jnp.abs(normal.z) / _STEEPEST_NORMAL)
        fade = at_least(self.head_on_rad - self.full_rad, 1e-3)
        share *= smoothstep((self.head_on_rad - incidence) / fade)

        kept = lerp(1.0, self.retention, smoothstep(incidence / self.graze_rad))
        rebound = self.restitution * closing
        scale = kept * root(closing**2 + sliding**2) * lax.rsqrt(rebound**2 + sliding**2 + 1e-6)
        leaving = (out * rebound + along * sliding) * scale
        leaving = Vec3(leaving.x, leaving.y, velocity.z)
        return Deflection(share, leaving, self._yaw_rate(forward, out), out)

    def glanced(
        self, free: Body, turning: WallAlignment, hit: Body, normal: Vec3, since_s: Scalar
    ) -> tuple[Body, WallAlignment]:
        """What takes the place of a `hit`, which the `free` body had this long ago."""
        frame = free.orientation.frame()
        to = self.deflect(free.velocity_m_per_s, frame.forward, normal)
        spin = frame.to_world(free.spin_rad_per_s)
        spin = frame.to_body(Vec3(spin.x, spin.y, to.yaw_rate_rad_per_s))
        kick = (to.velocity_m_per_s - hit.velocity_m_per_s) * to.share
        twist = (spin - hit.spin_rad_per_s) * to.share
        turn = Quaternion(jnp.ones_like(since_s), twist * (since_s / 2))
        harder = to.share > jnp.where(turning.left_s > 0, turning.share, 0.0)
        return Body(
            position_m=hit.position_m + kick * since_s,
            orientation=(hit.orientation @ turn).unit(),
            velocity_m_per_s=hit.velocity_m_per_s + kick,
            spin_rad_per_s=hit.spin_rad_per_s + twist,
        ), pick(harder, WallAlignment(to.wall, to.share, self.turn_s - since_s), turning)

    def turned(self, body: Body, turning: WallAlignment, dt: float) -> tuple[Body, WallAlignment]:
        """A tick of the turn that an earlier glance began. Without it, the turn would be a spin."""
        frame, spin = body.orientation.frame(), body.spin_rad_per_s
        share = turning.share * smoothstep(2 * turning.left_s / self.turn_s)
        gain = at_most(_FOLLOW * self.turn_per_s * dt, 1.0)
        lacking = self._yaw_rate(frame.forward, turning.wall) - frame.to_world(spin).z
        spin += Vec3(frame.forward.z, frame.left.z, frame.up.z) * (share * gain * lacking)
        turning = dataclasses.replace(turning, left_s=at_least(turning.left_s - dt, 0.0))
        return dataclasses.replace(body, spin_rad_per_s=spin), turning

    def _yaw_rate(self, forward: Vec3, wall: Vec3) -> Scalar:
        # Toward the nearer of nose first and tail first.
        return self.turn_per_s * forward.dot(wall) * wall.cross(forward).z
