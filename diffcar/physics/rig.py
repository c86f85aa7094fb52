"""A car's dials as the step uses them: in SI, per wheel, worked out once for a tick length."""

import equinox as eqx

from diffcar.base.fusion import once
from diffcar.base.safe import Real
from diffcar.car.model import Car
from diffcar.car.profile import blended
from diffcar.physics.air import Air
from diffcar.physics.arcade import Arcade
from diffcar.physics.assists import Assists
from diffcar.physics.brakes import Brakes
from diffcar.physics.chassis import Chassis
from diffcar.physics.damage import Damage
from diffcar.physics.differential import Differential
from diffcar.physics.driver import Driver
from diffcar.physics.engine import Engine
from diffcar.physics.gearbox import Gearbox
from diffcar.physics.glance import Glance
from diffcar.physics.governor import Governor
from diffcar.physics.hull import Hull
from diffcar.physics.steering import Steering
from diffcar.physics.stiction import Stiction
from diffcar.physics.suspension import Suspension
from diffcar.physics.tire import Tire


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
    driver: Driver
    assists: Assists
    arcade: Arcade
    air: Air
    hull: Hull
    glance: Glance
    damage: Damage
    tick_s: float = eqx.field(static=True)
    substeps: int = eqx.field(static=True)

    @staticmethod
    def of(car: Car, gravity: Real, density: Real, tick_s: float, substeps: int) -> "Rig":
        car = blended(car)
        chassis, engine, gearbox = once(Chassis.of(car)), Engine.of(car), Gearbox.of(car)
        tire = Tire.of(car, chassis, tick_s)
        return Rig(
            chassis=chassis,
            suspension=Suspension.of(car, chassis, gravity),
            tire=tire,
            stiction=Stiction.of(car, tire, gravity),
            engine=engine,
            gearbox=gearbox,
            differential=Differential.of(car),
            governor=Governor.of(car),
            brakes=Brakes.of(car),
            steering=Steering.of(car, tick_s),
            driver=Driver.of(car, tick_s),
            assists=Assists.of(car),
            arcade=Arcade.of(car),
            air=Air.of(car, gravity, tick_s),
            hull=Hull.of(car, chassis),
            glance=Glance.of(car),
            damage=Damage.of(car, engine, gearbox, density),
            tick_s=tick_s,
            substeps=substeps,
        )
