"""The torque split between the axles, and an open, limited-slip or locked differential on each."""

import equinox as eqx
import jax.numpy as jnp

from diffcar.base.safe_math import at_least, clip
from diffcar.base.shapes import PerWheel, Scalar
from diffcar.car import Car
from diffcar.physics.wheels import across, by_axle, per_wheel


class Differential(eqx.Module):
    share: PerWheel
    # The most that a wheel passes to its neighbor: this force, and this share of its drive.
    preload_n: PerWheel
    lock_share: PerWheel
    inertia_share: Scalar

    def __init__(self, car: Car) -> None:
        dials, front = car.differential, clip(car.gearbox.layout)
        self.share = by_axle(front, 1 - front) / 2
        preload = per_wheel(dials.preload_nm) / (2 * car.tire.radius_m)
        self.preload_n = jnp.where(self.share > 0, preload, 0.0)
        self.lock_share = per_wheel(dials.lock_share)
        self.inertia_share = dials.inertia_share

    def drag_passed_n(self, drag: PerWheel, forward: PerWheel) -> PerWheel:
        """What a pair passes to even out its drag. With the engine on each, that hardly shows."""
        drag = drag * clip(forward, -1.0)
        return (across(drag) - drag) * ((1 - self.inertia_share) / 2)

    def locking_force_n(
        self, speed: PerWheel, per_speed: PerWheel, for_drag: PerWheel, drive: PerWheel
    ) -> PerWheel:
        """The force that would bring each pair to one speed, as far as the plates can hold it.

        P = m (u - u_across) / 2h, within ±(preload + lock_share · drive). `per_speed` is m / h.
        It is one-way: on the overrun, only the preload locks.
        """
        most = self.preload_n + self.lock_share * at_least(drive, 0.0)
        return clip((speed - across(speed)) * (per_speed / 2) + for_drag, -most, most)
