"""Faults that vehicle engines are known for, each as a case whose answer follows from physics.

The car is harness/reference.toml: 1200 kg, rear drive, even weight, and no drag, load sensitivity
or assists. Stopping distances include the half tick that semi-implicit Euler leaves out.
"""

from collections.abc import Iterator

import numpy as np

import diffcar
from diffcar import Car, World, get_dial, set_dials
from diffcar.terrain import Heightfield
from harness.driving import KMH, G, Trace, at, drive, first, hasty_jit, reference_car, wheels
from validation.figures import Figure, at_least, at_most, between, near
from validation.gradients import dead_dials

Figures = Iterator[Figure]

# The reference car's mass, and that with its wheels' spin inertia at their rims.
_MASS_KG = 1200
_ROLLING_KG = _MASS_KG + 4 * 1.0 / 0.3**2
_HUNDRED = 100 * KMH
_BEST_STOP_M = _HUNDRED**2 / (2 * G)
_TIMED = ("launch", "brake", "skidpad")
_NO_ROLLING = {"tire.rolling_resistance": 0}

X, Y = np.meshgrid(np.arange(240) * 0.25 - 10, np.arange(80) * 0.25 - 10, indexing="ij")


def field(heights: np.ndarray) -> Heightfield:
    return Heightfield(heights_m=heights, cell_m=0.25, x_m=-10, y_m=-10)


def at_rest() -> Figures:
    for mass in (1200, 2400):
        trace = drive(reference_car({"chassis.mass_kg": mass}), 2)
        sag = 1000 * wheels(trace, "compression_{}_m")
        expected = 1000 * mass * G / 4 / 30_000
        worst = sag.flat[np.argmax(np.abs(sag - expected))]
        yield near(f"At rest, {mass} kg: spring compression", worst, expected, "mm")
        yield at_most(f"At rest, {mass} kg: bounce", 1000 * np.ptp(trace["z_m"]), 0.1, "mm")


def spawned_at_speed() -> Figures:
    trace = drive(reference_car(_NO_ROLLING), 3, start=at(30), selector="N")
    spin = np.abs(wheels(trace, "spin_{}_rad_per_s") - 100).max()
    yield near("Spawned at 30 m/s: speed", trace["speed_m_per_s"][-1], 30, "m/s", 0.0001)
    yield at_most("Spawned at 30 m/s: pitch", np.abs(trace["pitch_deg"]).max(), 0.001, "°")
    yield at_most("Spawned at 30 m/s: change in wheel spin", spin, 0.01, "rad/s")


def rolling_downhill() -> Figures:
    trace, slope = drive(reference_car(), 6, World(grade_pct=5), selector="N"), np.arctan(0.05)
    expected = _MASS_KG * G * (np.sin(slope) - 0.012 * np.cos(slope)) / _ROLLING_KG
    rate = -np.polyfit(trace["time_s"], trace["forward_m_per_s"], 1)[0]
    yield near("Neutral on a 5% slope", rate, expected, "m/s²")


def parked() -> Figures:
    for way, yaw in (("uphill", 0), ("downhill", 180), ("across", 90)):
        trace = drive(reference_car(), 60, World(grade_pct=20), {"yaw_deg": yaw}, handbrake=1)
        moved = 1000 * np.hypot(trace["x_m"], trace["y_m"]).max()
        yield at_most(f"Handbrake on a 20% slope for 60 s, {way}", moved, 10, "mm")
    for way, yaw in (("along", 0), ("across", 90)):
        ice = World(grade_pct=20, friction=0.1)
        trace = drive(reference_car(), 4, ice, {"yaw_deg": yaw}, handbrake=1)
        # No tire can hold back more than friction times its load.
        least = G * (0.2 - 0.1) / np.hypot(1, 0.2) * 4**2 / 2 * np.cos(np.arctan(0.2))
        yield at_least(f"The same on ice, {way}: slide in 4 s", -trace["x_m"][-1], least, "m")


def braked_to_a_stop() -> Figures:
    trace = drive(reference_car(), 8, start=at(15), brake=1)
    later = first(trace["forward_m_per_s"] <= 0.05) + 150
    speed = 1000 * trace["speed_m_per_s"][later:].max()
    yield at_most("Braked to a stop: speed from 3 s later", speed, 1, "mm/s")
    yield at_most("Braked to a stop: heading", np.abs(trace["yaw_deg"]).max(), 0.001, "°")


def stop_m(changes: dict[str, object], speed: float, world: World | None = None) -> float:
    trace = drive(reference_car(_NO_ROLLING | changes), 10, world, at(speed), brake=1, selector="N")
    # Semi-implicit Euler moves by the speed that a tick ends with: half a tick's travel less.
    return trace["x_m"].max() + speed * trace["time_s"][0] / 2


def stopping() -> Figures:
    expected = 5**2 * _ROLLING_KG / (2 * 600 / 0.3)
    yield near("600 N·m of brakes from 5 m/s", stop_m({"brakes.torque_nm": 600}, 5), expected, "m")
    stops = {
        (level, torque): stop_m({"brakes.torque_nm": torque, "assists.level": level}, _HUNDRED)
        for level in ("sim", "sport")
        for torque in (3000, 3600, 4200, 6000, 1e6)
    }
    yield at_least(
        "Shortest stop from 100 km/h, any brakes", min(stops.values()), _BEST_STOP_M, "m"
    )
    yield near("Unlimited brakes with ABS", stops["sport", 1e6], _BEST_STOP_M, "m", 0.1)
    yield near("Unlimited brakes, locked", stops["sim", 1e6], _BEST_STOP_M / 0.8, "m", 0.04)


def unlimited_torque() -> Figures:
    for layout, limit in (("rwd", 0.5 / (1 - 0.5 / 2.6)), ("fwd", 0.5 / (1 + 0.5 / 2.6))):
        car = reference_car(_NO_ROLLING | {"gearbox.layout": layout, "gearbox.ratios": [1.4]})
        most = max(
            drive(
                set_dials(car, {"engine.peak_torque_nm": torque, "assists.level": level}),
                3,
                throttle=1,
            )["longitudinal_g"][75:].max()
            for level in ("sim", "sport")
            for torque in (900, 20_000)
        )
        name = f"Unlimited torque, {layout.upper()}: most acceleration"
        yield between(name, most, 0.9 * limit, 1.02 * limit, "g")


def steady_throttle() -> Figures:
    returns, gaps = [], []
    for grade in (0, 2, 5):
        for throttle in (0.2, 0.35, 0.6, 1):
            trace = drive(reference_car(), 60, World(grade_pct=grade), throttle=throttle)
            changes = np.diff(trace["gear"])
            returns.append(np.sum(changes < 0))
            gaps += list(np.diff(trace["time_s"][1:][changes != 0]))
    trace = drive(reference_car(), 8, start=at(55), brake=1)
    gaps += list(np.diff(trace["time_s"][1:][np.diff(trace["gear"]) != 0]))
    yield at_most("Steady throttle on slopes to 5%: most shifts back", max(returns), 1)
    yield at_least("Least time between shifts, hard braking too", round(min(gaps), 3), 0.8, "s")


def tall_car() -> Figures:
    car = reference_car({"chassis.com_height_m": 1.0})
    trace = drive(car, 10, start=at(22), steer=lambda t: t / 25, throttle=0.2)
    lifts = trace["lateral_g"][first(wheels(trace, "load_{}_n").min(axis=0) <= 0)]
    yield between("Center of mass 1 m high: a wheel lifts at", lifts, 0.55, 0.75, "g")


def gentle_turn() -> Figures:
    for kind, rear_grip in (("neutral", 1.0), ("understeering", 1.25)):
        car = reference_car(_NO_ROLLING | {"tire.grip_scale.rear": rear_grip})
        trace = drive(car, 4, start=at(20), steer=0.02, selector="N")
        speed, angle = trace["speed_m_per_s"][-1], trace["steer_angle_deg"][-1]
        understeer = (1 - 1 / rear_grip) * np.tan(np.radians(8)) / 2
        expected = speed * angle / (2.6 + understeer * speed**2 / G)
        name = f"Gentle turn, {kind}: yaw rate against the bicycle model"
        yield near(name, trace["yaw_rate_deg_per_s"][-1], expected, "°/s", 0.03)


def tick_rates() -> Figures:
    measure = hasty_jit(lambda car, world: diffcar.measure(car, _TIMED, world=world))
    slow, *runs = (
        {key: float(value) for key, value in measure(reference_car(), World(tick_hz=hz)).items()}
        for hz in (30, 50, 60, 120, 144, 240)
    )
    names = ("launch.time_s", "brake.distance_m", "skidpad.lateral_g")
    for name in names:
        values = [run[name] for run in runs]
        spread = 100 * (max(values) / min(values) - 1)
        yield at_most(f"50, 60, 120, 144 and 240 Hz: spread of {name}", spread, 2, "%")
    off = 100 * max(abs(slow[name] / runs[0][name] - 1) for name in names)
    yield at_most("30 Hz: the most that those differ from 50 Hz", off, 5, "%")
    trace = drive(reference_car(), 10, World(tick_hz=30, grade_pct=10), at(15), brake=1, steer=0.3)
    speed = 1000 * trace["speed_m_per_s"][-60:].max()
    yield at_most("30 Hz: speed left after a stop on a slope", speed, 1, "mm/s")


def energy_j(car: Car, trace: Trace) -> np.ndarray:
    """Of the reference car: height, speed, rotation, wheel spin, springs and bump stops."""
    angles = [np.unwrap(np.radians(trace[f"{name}_deg"])) for name in ("roll", "pitch", "yaw")]
    roll, pitch, _ = angles
    rolling, pitching, yawing = (np.diff(x, prepend=x[0]) / trace["time_s"][0] for x in angles)
    spin = np.stack(
        [
            rolling - yawing * np.sin(pitch),
            pitching * np.cos(roll) + yawing * np.cos(pitch) * np.sin(roll),
            yawing * np.cos(pitch) * np.cos(roll) - pitching * np.sin(roll),
        ]
    )
    inertia = _MASS_KG / 12 * np.array([1.8**2 + 1.3**2, 4**2 + 1.3**2, 4**2 + 1.8**2])
    compression = wheels(trace, "compression_{}_m")
    past_stop = np.maximum(compression - float(get_dial(car, "suspension.travel_m.front")), 0)
    return (
        _MASS_KG * (G * trace["z_m"] + trace["speed_m_per_s"] ** 2 / 2)
        + inertia @ spin**2 / 2
        + (wheels(trace, "spin_{}_rad_per_s") ** 2 / 2).sum(axis=0)
        + (30_000 * (compression**2 + 6 * past_stop**2) / 2).sum(axis=0)
    )


def coasting_energy() -> Figures:
    car, gains = reference_car(_NO_ROLLING), []
    for seed, (roughness, speed) in enumerate([(0.01, 4), (0.03, 10), (0.06, 6), (0.1, 12)]):
        random = np.random.default_rng(seed)
        hills = 0.5 * np.sin(X / 3 + seed) * np.cos(Y / 4) * np.clip((X - 4) / 6, 0, 1)
        world = World(terrain=field(hills + random.normal(0, roughness, X.shape) * (X > 4)))
        energy = energy_j(car, drive(car, 4, world, at(speed), selector="N"))
        gains.append(100 * (energy.max() / energy[0] - 1))
    yield at_most("Coasting over rough hills: most energy gained", max(gains), 1, "%")


def sprung_and_dropped() -> Figures:
    sag = _MASS_KG * G / 4 / 30_000
    car = reference_car()
    cases = {
        "Spawned with springs fully compressed": (sag - 0.3, 4 * 30_000 * 0.3**2 / 2),
        "Dropped from 5 m": (5.0, 0.0),
    }
    for name, (lift, stored) in cases.items():
        height = drive(car, 8, start={"position_m": (0, 0, lift)})["z_m"]
        rebound = height[first(np.diff(height) > 0) :].max()
        yield at_most(f"{name}: rebound", rebound, 0.5 + lift + stored / (_MASS_KG * G), "m")
        sunk = 1000 * max(0.5 - 0.18 - height.min(), 0)
        yield at_most(f"{name}: floor below the ground", sunk, 5, "mm")
        yield near(f"{name}: final height", height[-1], 0.5, "m")


def heightfields() -> Figures:
    car, inputs = reference_car(), {"start": at(8), "throttle": 0.4, "steer": 0.05}
    plane = drive(car, 3, World(grade_pct=5), **inputs)
    grid = drive(car, 3, World(terrain=field(0.05 * X)), **inputs)
    apart = 1000 * max(np.abs(grid[name] - plane[name]).max() for name in ("x_m", "y_m", "z_m"))
    loads = np.abs(wheels(grid, "load_{}_n") / wheels(plane, "load_{}_n") - 1).max()
    yield at_most("A plane as a heightfield: path apart from the plane's", apart, 5, "mm")
    yield at_most("A plane as a heightfield: loads apart", 100 * loads, 1, "%")

    steps = 0.05 * np.floor(np.clip(X - 3, 0, 16) / 2)
    trace = drive(car, 7, World(terrain=field(steps)), at(4), throttle=0.15)
    load = wheels(trace, "load_{}_n").max() / (_MASS_KG * G / 4)
    yield near("Up eight 5 cm steps: final height", trace["z_m"][-1], 0.9, "m", 0.01)
    yield at_most("Up eight 5 cm steps: peak load over static", load, 2.5)


def every_dial() -> Figures:
    dead = dead_dials()
    yield Figure("Dials that move no trace", ", ".join(dead) or "none", "none", not dead)


CASES = (
    at_rest, spawned_at_speed, rolling_downhill, parked, braked_to_a_stop, stopping,
    unlimited_torque, steady_throttle, tall_car, gentle_turn, tick_rates, coasting_energy,
    sprung_and_dropped, heightfields, every_dial,
)  # fmt: skip
