"""A car's dials as the step uses them: in SI, per wheel, worked out once for a tick length."""

from typing import Self

import equinox as eqx

from diffcar.base.fusion import materialize
from diffcar.base.safe_math import Real
from diffcar.base.shapes import PerWheel
from diffcar.base.vectors import Vec3
from diffcar.car.model import Car
from diffcar.car.profile import blended
from diffcar.physics.body.chassis import Chassis
from diffcar.physics.body.damage import Damage
from diffcar.physics.body.glancing_hit import GlancingHit
from diffcar.physics.body.hull import Hull
from diffcar.physics.controls.air_control import AirControl
from diffcar.physics.controls.arcade import Arcade
from diffcar.physics.controls.assists import Assists
from diffcar.physics.controls.input_mapping import InputMapping
from diffcar.physics.controls.steering import Steering
from diffcar.physics.powertrain.differential import Differential
from diffcar.physics.powertrain.engine import Engine
from diffcar.physics.powertrain.gearbox import Gearbox
from diffcar.physics.powertrain.governor import Governor
from diffcar.physics.suspension.struts import Suspension
from diffcar.physics.tires.brakes import Brakes
from diffcar.physics.tires.stiction import Stiction
from diffcar.physics.tires.tire import Tire


class Rig(eqx.Module):
    chassis: Chassis
    suspension: Suspension
    tire: Tire
    stiction: Stiction
    engine: Engine
    gearbox: Gearbox
    differential: Differential
    governor: Governor
    brakes: Brakes
    steering: Steering
    driver: InputMapping
    assists: Assists
    arcade: Arcade
    air: AirControl
    hull: Hull
    glance: GlancingHit
    damage: Damage
    tick_s: float = eqx.field(static=True)
    substeps: int = eqx.field(static=True)

    @classmethod
    def of(
        cls, car: Car, gravity: Real, density: Real, tick_s: float, substeps: int, curve: Real
    ) -> Self:
        car = blended(car)
        chassis, engine, gearbox = (
            materialize(Chassis.of(car)),
            Engine.of(car),
            Gearbox.of(car, density),
        )
        tire = Tire.of(car, chassis, tick_s, curve)
        return cls(
            chassis=chassis,
            suspension=Suspension.of(car, chassis, gravity, tick_s),
            tire=tire,
            stiction=Stiction.of(car, tire, gravity),
            engine=engine,
            gearbox=gearbox,
            differential=Differential.of(car),
            governor=Governor.of(car),
            brakes=Brakes.of(car),
            steering=Steering.of(car, chassis, tick_s),
            driver=InputMapping.of(car, tick_s),
            assists=Assists.of(car, chassis),
            arcade=Arcade.of(car),
            air=AirControl.of(car, gravity, tick_s),
            hull=Hull.of(car, chassis),
            glance=GlancingHit.of(car),
            damage=Damage.of(car, engine, gearbox, density),
            tick_s=tick_s,
            substeps=substeps,
        )

    def mounts_m(self) -> Vec3:
        """Where each wheel's cast starts, from the center of mass in the body frame."""
        return Vec3(self.chassis.wheel_x_m, self.chassis.wheel_y_m, self.suspension.mount_z_m)

    def touch_m(self, distance: PerWheel, sinkage: Real, normal: Vec3) -> Vec3:
        """Where a cast that went this far meets the ground, in the same frame."""
        # From the mount, not from the world point, which far from the origin has lost its digits.
        mounts = self.mounts_m()
        center = Vec3(mounts.x, mounts.y, mounts.z - distance - sinkage)
        return center - normal * self.suspension.cast_radius_m

    def droop_m(self) -> PerWheel:
        """How high each wheel's center hangs in the air."""
        struts = self.suspension
        return struts.mount_z_m - struts.reach_m + self.tire.radius_m - struts.cast_radius_m
