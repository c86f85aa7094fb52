"""Jolt's and Bullet's vehicles, driven as `benchmarks.speed` drives ours.

Each input is set once, so that a peer is not charged for a Python call per car and tick.
"""

import math
import sys
import time
from collections.abc import Callable, Mapping

import numpy as np

TICK_HZ = 60
THROTTLE, STEER = 0.6, 0.02
_MASS_KG, _SPACING_M = 1150.0, 20.0
# Runs once, and returns the seconds that it took and how far the cars went.
Timed = Callable[[], tuple[float, float]]
# A contender's name, its number of cars, and its ticks.
Case = tuple[str, int, int]


def best_rates(runs: Mapping[Case, Timed], rounds: int) -> dict[Case, float]:
    """Car-ticks a second. In turns, so that a busy moment slows every contender alike."""
    rates = dict.fromkeys(runs, 0.0)
    for _ in range(rounds):
        for (name, count, ticks), run in runs.items():
            for seconds, went_m in (run() for _ in range(5 if count == 1 else 1)):
                if not went_m > 3:
                    sys.exit(f"{name}: cars went {went_m:.1f} m, so the timing means nothing.")
                rates[name, count, ticks] = max(rates[name, count, ticks], count * ticks / seconds)
    return rates


def places(count: int) -> np.ndarray:
    """On a square grid."""
    return _SPACING_M * np.stack(np.divmod(np.arange(count), math.ceil(math.sqrt(count))), axis=1)


def distance(ends: np.ndarray) -> float:
    """That 19 in 20 cars went, at least. On ragged ground, a few start in a hole."""
    return np.quantile(np.linalg.norm(ends - places(len(ends)), axis=1), 0.05)


class Wheel(dict):
    """culverin reads some of a wheel's settings as keys, and some as attributes."""

    def __init__(self, **settings: object) -> None:
        super().__init__(settings)
        self.__dict__.update(settings)


def jolt(count: int, ticks: int) -> Timed:
    import culverin

    def run() -> tuple[float, float]:
        world, starts = culverin.PhysicsWorld(settings={"num_threads": 1}), places(count)
        world.create_body(
            pos=(0, -1, 0), size=(2000, 1, 2000), motion=culverin.MOTION_STATIC, friction=1.0
        )
        bodies = [
            world.create_body(pos=(x, 0.9, z), size=(0.85, 0.25, 1.9), mass=_MASS_KG)
            for x, z in starts.tolist()
        ]
        world.step(0)
        wheels = [Wheel(pos=(x, -0.2, z), radius=0.3) for z in (1.3, -1.3) for x in (0.75, -0.75)]
        vehicles = [world.create_vehicle(body, wheels, "FWD") for body in bodies]
        for vehicle in vehicles:
            vehicle.set_input(forward=THROTTLE, right=STEER)
        began = time.perf_counter()
        for _ in range(ticks):
            world.step(1 / TICK_HZ)
        seconds = time.perf_counter() - began
        return seconds, distance(np.array([world.get_position(body) for body in bodies])[:, ::2])

    return run


def bullet(count: int, ticks: int) -> Timed:
    from panda3d import bullet, core

    def add_car(world: bullet.BulletWorld, x: float, y: float) -> bullet.BulletRigidBodyNode:
        body = bullet.BulletRigidBodyNode("car")
        body.add_shape(bullet.BulletBoxShape(core.Vec3(0.85, 1.9, 0.25)))
        body.mass, body.deactivation_enabled = _MASS_KG, False
        body.set_transform(core.TransformState.make_pos((x, y, 0.9)))
        world.attach(body)
        vehicle = bullet.BulletVehicle(world, body)
        vehicle.set_coordinate_system(bullet.Z_up)
        world.attach(vehicle)
        for index, at in enumerate([(0.75, 1.3), (-0.75, 1.3), (0.75, -1.3), (-0.75, -1.3)]):
            wheel, front = vehicle.create_wheel(), index < 2
            wheel.chassis_connection_point_cs, wheel.front_wheel = (*at, -0.2), front
            wheel.wheel_direction_cs, wheel.wheel_axle_cs = (0, 0, -1), (1, 0, 0)
            wheel.wheel_radius, wheel.suspension_stiffness, wheel.friction_slip = 0.3, 30, 1
            wheel.wheels_damping_relaxation = wheel.wheels_damping_compression = 3
            vehicle.apply_engine_force(front * THROTTLE * 3000, index)
            vehicle.set_steering_value(front * STEER * 30, index)
        return body

    def run() -> tuple[float, float]:
        world, ground = bullet.BulletWorld(), bullet.BulletRigidBodyNode("ground")
        world.set_gravity((0, 0, -9.81))
        ground.add_shape(bullet.BulletPlaneShape(core.Vec3(0, 0, 1), 0))
        world.attach(ground)
        starts = places(count)
        bodies = [add_car(world, x, y) for x, y in starts.tolist()]
        began = time.perf_counter()
        for _ in range(ticks):
            world.do_physics(1 / TICK_HZ, 0)
        seconds = time.perf_counter() - began
        ends = np.array([tuple(body.get_transform().get_pos())[:2] for body in bodies])
        return seconds, distance(ends)

    return run
