"""Exports a car to C, compiles it, and drives it in Bullet. It needs `cc`, and opens no window.

uv run python -m examples.bullet [CAR]
"""

import argparse
import math
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from examples.bullet.car import Car, vector
from examples.bullet.library import Library
from examples.bullet.scene import Scene

ORIGIN, UP, AHEAD = (0, 0, 0), (0, 0, 1), (1, 0, 0)
KMH = 1 / 3.6
LIMIT_S = 60


def drive(car: Car, seconds: float = LIMIT_S, until: Callable[[], bool] = lambda: False) -> float:
    """The time that it took."""
    ticks = 0
    while ticks < seconds * car.world.tick_hz and not until():
        car.tick()
        ticks += 1
    return ticks / car.world.tick_hz


def speed(car: Car) -> float:
    return vector(car.body.velocity).length()


def flying(car: Car) -> bool:
    return not any(wheel.load_n for wheel in car.forces.wheel)


def main(source: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        export = "-m", "diffcar", "export", source, "--to", "c", "--out", folder
        if status := subprocess.run([sys.executable, *export]).returncode:
            sys.exit(status)
        library = Library(Path(folder))
    dials, world = library.dials(), library.world()

    car = Car(library, Scene(), dials, world)
    car.spawn(ORIGIN, UP, AHEAD)
    car.inputs.throttle = 1
    seconds = drive(car, until=lambda: speed(car) > 60 * KMH)
    print(f"Launch: {speed(car) / KMH:.0f} km/h in {seconds:.2f} s, in gear {car.forces.gear}.")
    start, car.inputs.throttle, car.inputs.brake = car.body.position.x, 0, 1
    drive(car, until=lambda: car.body.velocity.x < 0.1)
    print(f"Brake: at rest after {car.body.position.x - start:.1f} m.")

    car = Car(library, scene := Scene(), dials, world)
    scene.add_profile([(5 + x / 4, (x / 4) ** 2 / 72) for x in range(25)] + [(11.01, 0)])
    car.spawn(ORIGIN, UP, AHEAD, 65 * KMH)
    drive(car, until=lambda: car.body.position.x > 11 and flying(car))
    print(f"Jump: {drive(car, until=lambda: not flying(car)):.2f} s in the air.")

    car = Car(library, scene := Scene(), dials, world)
    scene.add_wall((0, 6, 0), (200, 2, 10))
    car.spawn(ORIGIN, UP, (1, math.tan(math.radians(20)), 0), 70 * KMH)
    drive(car, until=lambda: car.hits.impulse > 0)
    drive(car, 0.3)
    print(f"Wall: in at 70 km/h and 20 degrees, and off at {speed(car) / KMH:.0f} km/h.")

    car = Car(library, Scene(slope := (-0.2, 0, 1)), dials, world)
    car.spawn(ORIGIN, slope, AHEAD)
    car.inputs.handbrake = 1
    drive(car, 2)
    start = vector(car.body.position)
    drive(car, 20)
    print(f"Park: {(vector(car.body.position) - start).length() * 1000:.2f} mm in 20 s, on 20%.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("car", nargs="?", default="hatch-tuned", help="a file or a bundled name")
    main(parser.parse_args().car)
