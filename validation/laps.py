"""Fastest laps against closed forms, a point mass on real circuits, and each other.

The closed forms are for a simple car: a flat torque curve, no air, no load sensitivity, and a low
center of mass. Its tracks are 0.2 m wide, since a wider one has a quicker line. It corners at the
tires' grip, and gains and loses speed at the rates of its torque and its brakes.

The real circuits are those of TUMFTM/racetrack-database, whose folder DIFFCAR_RACETRACKS names. The
point mass here shares no code with the search. It drives the published race line with the car's
skidpad figure, and with its acceleration and braking at each speed from a straight run. It turns
and changes speed within the ellipse through those limits. The stricter one keeps its whole
acceleration until the ellipse of its braking cuts that off, as if all four wheels were driven.
"""

import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import jax
import numpy as np

import diffcar
from diffcar import Car, Inputs, World, fastest_lap
from diffcar.base.units import STANDARD_GRAVITY_M_PER_S2 as G
from diffcar.maneuvers import Lap
from diffcar.world import Line, Track
from validation.figures import Figure, Unavailable, at_most, near, verdict

CIRCUITS = "Norisring", "Oschersleben", "BrandsHatch", "Zandvoort", "Monza"
CARS = "hatch-tuned", "coupe-tuned"
SLOWER_SHARE = 0.03
_GRIP, _DRIVING, _BRAKING = 1.0, 3.0, 7.0
_MASS_KG, _WHEEL_M, _RATIO = 1200.0, 0.3, 5.0
# What each gives more of, by these shares in turn.
_MORE = {"grip": "tire.grip_scale", "power": "engine.peak_torque_nm"}
_SHARES = 1, 1.02, 1.05, 1.1, 1.3
_DOWNFORCES_M2 = 0, 0.2, 0.5, 1, 2
_SLOPES = "tire.lateral.peak_grip", "engine.peak_torque_nm", "chassis.mass_kg"
_SLOPE_STEP, _SLOPE_SHARE = 0.05, 0.15


def simple_car() -> Car:
    torque = _MASS_KG * _WHEEL_M
    dials = {
        "chassis.mass_kg": _MASS_KG,
        "chassis.com_height_m": 0.2,
        "chassis.drag_area_m2": 0,
        "tire.radius_m": _WHEEL_M,
        "tire.inertia_kg_m2": 0.1,
        "tire.load_sensitivity": 0,
        "tire.rolling_resistance": 0,
        "tire.grip_scale": [1, 1],
        "tire.cornering_stiffness_scale": [1, 1],
        "tire.lateral.peak_grip": _GRIP,
        "tire.lateral.peak_slip_deg": 4,
        "tire.longitudinal.peak_grip": _GRIP,
        "engine.peak_torque_nm": torque * _DRIVING / _RATIO,
        "engine.torque_curve": [[share / 4, 1] for share in range(5)],
        "engine.braking_nm": 0,
        "engine.inertia_kg_m2": 0,
        "gearbox.final_drive": _RATIO,
        "gearbox.efficiency": 1,
        "regen.torque_nm": 0,
        "brakes.torque_nm": torque * _BRAKING,
        "brakes.front_share": 0.58,
        "steering.fast_lock_deg": 15,
    }
    return diffcar.set_dials(diffcar.load_car("ev-tuned"), dials)


def oval(radius_m: float, straight_m: float, width_m: float = 0.2) -> Track:
    """With no straights, a circle."""
    arc = radius_m * np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 90)) + straight_m / 2
    points = np.append(arc, -arc)
    return Track(
        line=Line(
            points_m=np.c_[points.real, points.imag],
            closed=True,
            corner_m=radius_m,
            width_m=width_m,
        )
    )


def oval_s(radius_m: float, straight_m: float) -> float:
    corner, rate = math.sqrt(_GRIP * G * radius_m), 1 / (1 / _DRIVING + 1 / _BRAKING)
    peak = math.sqrt(corner**2 + 2 * rate * straight_m)
    return 2 * math.pi * radius_m / corner + 2 * (peak - corner) / rate


def closed_forms() -> Iterator[Figure]:
    for shape in (50, 0), (40, 200), (100, 400):
        name = "Radius of {} m, and straights of {} m".format(*shape)
        lap = fastest_lap(simple_car(), oval(*shape))
        yield near(name, lap.time_s, oval_s(*shape), "s")
        yield at_most(f"{name}, off the track", lap.off_track_m, 0, "m")
    for name in CARS:
        held = diffcar.measure(diffcar.load_car(name), diffcar.maneuvers.Skidpad(radius_m=50))
        expected = 2 * math.pi * math.sqrt(50 / (G * float(held["skidpad.lateral_g"])))
        time_s = fastest_lap(name, oval(54, 0, width_m=8)).time_s
        yield near(f"{name} on a wide circle, against its skidpad", time_s, expected, "s")


def _rates(car: Car) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Speeds up to the top, and the mean acceleration and deceleration about each."""
    world, speed = World(), "forward_m_per_s"
    top, up = diffcar.rollout(car, world, diffcar.spawn(car, world), Inputs(throttle=1), 6000)
    down = diffcar.rollout(car, world, top, Inputs(brake=1), 6000)[1]
    edges = np.linspace(1, 0.99 * float(up[speed].max()), 30)
    rising, falling = np.maximum.accumulate(up[speed]), np.minimum.accumulate(down[speed])[::-1]
    ticks = (np.diff(np.interp(edges, x, np.arange(len(x)))) for x in (rising, falling))
    driving, braking = (np.diff(edges) * world.tick_hz / x for x in ticks)
    return (edges[1:] + edges[:-1]) / 2, driving, braking


def point_mass_s(car: Car, points: np.ndarray, strict: bool) -> float:
    speeds, driving, braking = _rates(car)
    turning = G * float(diffcar.measure(car, "skidpad")["skidpad.lateral_g"])
    sides = np.diff(path := points @ [1, 1j], append=path[0])
    bends = np.abs(np.angle(sides / np.roll(sides, 1))) / np.abs(sides)
    most = np.minimum(np.sqrt(turning / (bends + 1e-9)), 1.5 * speeds[-1] - 0.5 * speeds[-2])
    for way, rates in ((1, driving), (-1, braking)):
        for i in np.tile(np.arange(len(path))[::way], 2):
            spare = math.sqrt(max(1 - (most[i] ** 2 * bends[i] / turning) ** 2, 0))
            rate, grip = (np.interp(most[i], speeds, x) for x in (rates, braking))
            rate = min(rate, grip * spare) if strict else rate * spare
            to = (i + way) % len(path)
            most[to] = min(most[to], math.sqrt(most[i] ** 2 + 2 * rate * abs(path[to] - path[i])))
    return float(np.sum(2 * np.abs(sides) / (most + np.roll(most, -1))))


def circuit_rows() -> Iterator[Sequence[str]]:
    """Real circuits, against a point mass on the published race line."""
    if not (folder := os.environ.get("DIFFCAR_RACETRACKS")):
        raise Unavailable("DIFFCAR_RACETRACKS names no clone of TUMFTM/racetrack-database")
    yield (
        "Circuit",
        "Car",
        "Lap, s",
        "Off, m",
        "Over the point mass",
        "",
        "Over the stricter",
        "Over its own estimate",
    )
    for circuit in CIRCUITS:
        line = np.loadtxt(Path(folder, "racelines", f"{circuit}.csv"), delimiter=",")
        for name in CARS:
            lap = fastest_lap(
                car := diffcar.load_car(name), Path(folder, "tracks", f"{circuit}.csv")
            )
            others = *(point_mass_s(car, line, strict) for strict in (False, True)), lap.estimate_s
            first, *rest = (f"{100 * (lap.time_s / x - 1):+.1f}%" for x in others)
            said = verdict(not lap.off_track_m and lap.time_s <= others[0] * (1 + SLOWER_SHARE))
            yield circuit, name, f"{lap.time_s:.2f}", f"{lap.off_track_m:g}", first, said, *rest


def _scaled(car: Car, path: str, share: float) -> Car:
    return diffcar.set_dials(car, {path: diffcar.get_dial(car, path) * share})


def more_rows() -> Iterator[Sequence[str]]:
    """A car with more grip, power or downforce, in four steps, is never slower."""
    yield "Car", "Circuit", "More", "Laps, s", ""
    for name, circuit in zip(CARS, ("tight", "fast"), strict=True):
        car, down = diffcar.load_car(name), "chassis.downforce_area_m2"
        cars = {what: [_scaled(car, path, x) for x in _SHARES] for what, path in _MORE.items()}
        own = diffcar.get_dial(car, down)
        cars["downforce"] = [diffcar.set_dials(car, {down: own + x / 2}) for x in _DOWNFORCES_M2]
        for what, each in cars.items():
            times = [fastest_lap(one, circuit).time_s for one in each]
            said = verdict(max(np.diff(times)) <= 0)
            yield name, circuit, what, ", ".join(f"{x:.2f}" for x in times), said


def slopes() -> Iterator[Figure]:
    """The gradient of the lap's time, against two more searches with the dial 5% up and down."""
    for name, circuit in zip(CARS, ("tight", "fast"), strict=True):
        car, run = diffcar.load_car(name), Lap(track=diffcar.load_track(circuit))

        def time_s(car: Car, run: Lap = run) -> jax.Array:
            return diffcar.measure(car, run)["lap.time_s"]

        gradient = jax.grad(time_s)(car)
        for path in _SLOPES:
            slope = float(diffcar.get_dial(gradient, path) * diffcar.get_dial(car, path))
            low, high = (float(time_s(_scaled(car, path, 1 + x * _SLOPE_STEP))) for x in (-1, 1))
            central = (high - low) / (2 * _SLOPE_STEP)
            yield near(
                f"{name} on {circuit}, to the log of {path}", slope, central, "s", _SLOPE_SHARE
            )
