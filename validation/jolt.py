"""A log of a model that is not ours: Jolt's wheeled vehicle, through culverin (Python 3.12 up)."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from diffcar.car.build import build_car
from diffcar.car.model import Car
from harness.peers import Wheel

TICK_HZ = 60
_MASS_KG, _HALF_SIZE_M, _RADIUS_M = 1150.0, (0.85, 0.25, 1.9), 0.3
_WHEELBASE_M, _TRACK_M = 2.6, 1.5
# The defaults of Jolt's VehicleTransmissionSettings.
_RATIOS = [2.66, 1.78, 1.3, 1.0, 0.74]
# At no throttle at all, culverin selects neutral and drags the brakes, which no pedal would show.
_IDLE_THROTTLE = 0.02


def first_guess(layout: str) -> Car:
    """What `identify` takes as known: mass, sizes, layout and gearbox. All else is our default."""
    width, height, length = (2 * half for half in _HALF_SIZE_M)
    sizes = {"length_m": length, "width_m": width, "height_m": height, "mass_kg": _MASS_KG}
    sizes |= {"wheelbase_m": _WHEELBASE_M, "track_m": _TRACK_M}
    rest = {"tire.radius_m": _RADIUS_M, "gearbox.layout": layout, "assists.level": "sim"}
    # Jolt shifts up at one rpm, whatever the throttle.
    rest |= {"gearbox.ratios": _RATIOS, "gearbox.cruise_share": 0}
    return build_car([*((f"chassis.{k}", v) for k, v in sizes.items()), *rest.items()])


def record(layout: str, seconds: float, seed: int = 0) -> dict[str, np.ndarray]:
    """What a game would log: the inputs that it set, and the body's speed and yaw rate."""
    import culverin

    world = culverin.PhysicsWorld(settings={"num_threads": 1})
    world.create_body(
        pos=(0, -1, 0), size=(9000, 1, 9000), motion=culverin.MOTION_STATIC, friction=1.0
    )
    body = world.create_body(pos=(0, 0.7, 0), size=_HALF_SIZE_M, mass=_MASS_KG)
    world.step(0)
    places = [(x * _TRACK_M, -0.2, z * _WHEELBASE_M) for z in (0.5, -0.5) for x in (0.5, -0.5)]
    wheels = [Wheel(pos=place, radius=_RADIUS_M) for place in places]
    vehicle = world.create_vehicle(body, wheels, layout.upper())

    random, rows = np.random.default_rng(seed), []
    speed = target = pedal = turn_g = steer = until = 0.0
    for tick in range(round(seconds * TICK_HZ)):
        time = tick / TICK_HZ
        if time >= until + 8 or ((target - speed) * pedal <= 0 and time >= until):
            target, until = random.uniform(8, 30), time + 1
            pedal = random.uniform(0.2, 0.7) if target > speed else -random.choice([0, 0.1, 0.3])
        if tick % TICK_HZ == 0 and random.random() < 0.6:
            turn_g = random.uniform(-0.7, 0.7)
        # Jolt's wheels turn 30° at full input.
        wanted = turn_g * 9.81 * _WHEELBASE_M / max(speed, 8) ** 2 / math.radians(30)
        steer += 0.1 * (wanted - steer)
        held = pedal if speed > 5 else 0.4
        throttle, brake = max(held, _IDLE_THROTTLE), max(-held, 0)
        vehicle.set_input(forward=throttle, right=-steer, brake=brake)
        world.step(1 / TICK_HZ)
        velocity, spin = world.get_velocity(body), world.get_angular_velocity(body)
        speed = math.hypot(*velocity)
        if Rotation.from_quat(world.get_rotation(body)).apply((0, 1, 0))[1] < 0.5:
            raise RuntimeError(f"Jolt's car tipped over at {time:.0f} s")
        rows.append((time + 1 / TICK_HZ, throttle, brake, steer, speed, spin[1]))
    names = "time_s", "throttle", "brake", "steer", "speed_m_per_s", "yaw_rate_rad_per_s"
    return dict(zip(names, np.array(rows).T, strict=True))
