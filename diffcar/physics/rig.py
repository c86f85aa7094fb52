"""A car's dials as the step uses them: in SI, per wheel, worked out once for a tick length.

A part that uses several dials just as they are given keeps their table, as `dials`.
"""

import equinox as eqx

from diffcar.base.fusion import materialize
from diffcar.base.safe_math import Real
from diffcar.base.shapes import PerWheel
from diffcar.base.vectors import Vec3
from diffcar.car import Car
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
from diffcar.physics.powertrain.engine import Engine, Governor
from diffcar.physics.powertrain.gearbox import Gearbox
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
    input_mapping: InputMapping
    assists: Assists
    arcade: Arcade
    air_control: AirControl
    hull: Hull
    glance: GlancingHit
    damage: Damage
    tick_s: float = eqx.field(static=True)
    substeps: int = eqx.field(static=True)

    def __init__(
        self, car: Car, gravity: Real, density: Real, tick_s: float, substeps: int, curve: Real
    ) -> None:
        car = blended(car)
        self.chassis = materialize(Chassis(car))
        self.engine = Engine(car)
        self.gearbox = Gearbox(car, density)
        self.tire = Tire(car, self.chassis, tick_s, curve)
        self.suspension = Suspension(car, self.chassis, gravity, tick_s)
        self.stiction = Stiction(car, self.tire, gravity)
        self.differential = Differential(car)
        self.governor = Governor(car)
        self.brakes = Brakes(car)
        self.steering = Steering(car, self.chassis, tick_s)
        self.input_mapping = InputMapping(car, tick_s)
        self.assists = Assists(car)
        self.arcade = Arcade(car, self.chassis)
        self.air_control = AirControl(car, gravity, tick_s)
        self.hull = Hull(car, self.chassis)
        self.glance = GlancingHit(car)
        self.damage = Damage(car, self.engine, self.gearbox, density)
        self.tick_s = tick_s
        self.substeps = substeps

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
