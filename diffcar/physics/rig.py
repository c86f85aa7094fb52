"""A car's dials as the step uses them: in SI, per wheel, worked out once for a tick length."""

import equinox as eqx
from jax import Array

from diffcar.base.fusion import once
from diffcar.base.safe import Real, clip
from diffcar.car.model import Car
from diffcar.physics.assists import Assists
from diffcar.physics.brakes import Brakes
from diffcar.physics.chassis import Chassis
from diffcar.physics.engine import Engine
from diffcar.physics.gearbox import Gearbox
from diffcar.physics.steering import Steering
from diffcar.physics.suspension import Suspension
from diffcar.physics.tire import Tire
from diffcar.physics.wheels import by_axle


class Rig(eqx.Module):
    chassis: Chassis
    suspension: Suspension
    tire: Tire
    engine: Engine
    gearbox: Gearbox
    drive_share: Array  # of the drive torque, per wheel: the differentials are open
    brakes: Brakes
    steering: Steering
    assists: Assists
    tick_s: float = eqx.field(static=True)
    substeps: int = eqx.field(static=True)

    @staticmethod
    def of(car: Car, gravity: Real, tick_s: float, substeps: int) -> "Rig":
        chassis, front = once(Chassis.of(car)), clip(car.gearbox.layout)
        return Rig(
            chassis=chassis,
            suspension=Suspension.of(car, chassis, gravity),
            tire=Tire.of(car, chassis, tick_s),
            engine=Engine.of(car),
            gearbox=Gearbox.of(car),
            drive_share=by_axle(front, 1 - front) / 2,
            brakes=Brakes.of(car),
            steering=Steering.of(car, tick_s),
            assists=Assists.of(car),
            tick_s=tick_s,
            substeps=substeps,
        )
