"""Findings published for the s&box vehicle-prototyping kit, each by switching one thing.

They run on the kit's cars in the kit's world. The direction must hold; the size may differ.

The kart's drift catch holds only with the traits of the kit's solver, and the landing pitch only
with a soft bump stop, which stands for the kit's cap on a strut's whole force. Where a size
differs:

- The kart's runaway slip. Our traction control holds the kart in a plain corner, so this run
  provokes it with a flick of the handbrake, on Sport. The floor fades between slips of 1 and 2.5,
  so it bounds the slip there until the car regains its grip. The published 0.37 is from a test rig
  with a fixed slip angle, and the yaw rates are from another route.
- Drift catch. Released at 120°, our cars swing on round, and retention is read as they line up tail
  first, with drive pushing against the slide. The gain does not carry over to a drift that is
  caught: released at 40° on Casual, the cars hook up nose first, and the drive that the catch cuts
  costs them speed.
- Spin recovery. The coupe runs without traction control, as on the kit's Sport. Ours slide further.
  The kit gives no speed at the end of the flick, so the cause is not known.
- Landing pitch. The ramp is the kit's, 2 m high with a radius of 103 m, and the figure is a mean
  from 38 to 45 m/s. At that radius our smooth arc adds little kick, and at single speeds the
  difference goes either way. The kit's face was made of flat segments.
"""

from collections.abc import Iterator

import numpy as np

import diffcar
from diffcar import Car, World, set_dials
from diffcar.maneuvers import JTurn
from diffcar.terrain import Ramp
from harness.driving import Trace, at, drive, first, in_phases, metrics, scaled, wheels
from validation.figures import Figure, falls, rises, text
from validation.ledger import kit_car, kit_world, spin_recovery, with_kit_solver

Figures = Iterator[Figure]

_NO_FADE = {"engine.limiter_onset_share": 1}
_NO_FLOOR_FADE = {"assists.traction_floor_fade_slip": 100, "assists.traction_floor_gone_slip": 200}
# The kit's ramp for this comparison: 2 m high, with a radius of 52 times that.
_RISE_M, _GENTLE_DEG, _TIGHT_DEG = 2.0, 11.3, 19.0
_LIP_M = 40.0


def _rear(trace: Trace, pattern: str) -> np.ndarray:
    return wheels(trace, pattern)[2:]


def lock_in() -> Figures:
    """A flick into a corner at full throttle, and then full countersteer."""
    later_assists = {"assists.drift_catch_strength": 0, "assists.spin_recovery_m_per_s2": 0}
    kart = set_dials(kit_car("kart"), later_assists | {"assists.level": "sport"})
    inputs = {"handbrake": lambda t: t < 0.4, "steer": lambda t: np.where(t < 1.5, 1, -1)}
    runs = [
        drive(set_dials(kart, changes), 4, kit_world(), at(12), throttle=1, **inputs)
        for changes in (_NO_FADE | _NO_FLOOR_FADE, {})
    ]
    slips = [_rear(trace, "slip_ratio_{}").max(axis=0) for trace in runs]
    yaws = [np.abs(trace["yaw_rate_deg_per_s"][75:]).max() for trace in runs]
    name = "Kart in a corner, the hard clamp alone → both fades"
    yield falls(f"{name}: peak rear slip", *(slip.max() for slip in slips), "past 7 → cured")
    yield falls(f"{name}: sustained slip", *(slip[50:].mean() for slip in slips), "3.16 → 0.37")
    yield falls(f"{name}: yaw rate under countersteer", *yaws, "234 → 85 °/s", "°/s")


def redline() -> Figures:
    # With one substep to a tick, the trace shows every substep.
    world, ratio = World(tick_hz=200, substeps=1, friction=0.05), 3.4 * 6.3
    spins = []
    for torque in (52, 5000, 100_000):
        for inertia in (0.005, 0.18, 20):
            for more in ({}, _NO_FADE, {"differential.lock_share": 1, "arcade.launch_boost": 5}):
                changes = {"engine.peak_torque_nm": torque, "tire.inertia_kg_m2": inertia}
                changes |= {"assists.level": "sim", "gearbox.mode": "manual"}
                car = set_dials(kit_car("kart"), changes | more)
                trace = drive(car, 2, world, throttle=1, steer=1, grip_rl=0.2)
                spins.append(_rear(trace, "spin_{}_rad_per_s").mean(axis=0).max())
    share = max(spins) / (9000 * np.pi / 30 / ratio)
    name = "Engine speed in any substep over its redline, at the extremes"
    yield Figure(name, f"{share:.4f}", "1; a late limiter, 6 to 8", 0.99 < share < 1 + 1e-5)


def inert_remedies() -> Figures:
    kart, inputs = kit_car("kart"), {"throttle": 0.1, "steer": 0.2}
    runs = [
        drive(set_dials(kart, changes), 1, kit_world(), at(3), **inputs)
        for changes in ({}, _NO_FADE, _NO_FLOOR_FADE)
    ]
    differing = sum(int(np.sum(runs[0][name] != run[name])) for run in runs for name in run)
    name = "Numbers in the trace that either fade changes, below its onset"
    yield Figure(name, str(differing), "0", differing == 0)


def _drift_exit(car: Car, speed: float) -> list[Trace]:
    return in_phases(
        set_dials(car, {"assists.level": "sport"}),
        12,
        kit_world(),
        None,
        ({"throttle": 1}, lambda trace: trace["speed_m_per_s"] >= speed),
        ({"throttle": 0.3, "steer": 0.7, "handbrake": 1}, lambda trace: trace["yaw_deg"] >= 120),
        (
            {"throttle": 1, "steer": 0.21},
            lambda trace: np.abs(_rear(trace, "slip_angle_{}_deg")).mean(axis=0) < 8,
        ),
    )


def drift_catch() -> Figures:
    for name, speed, published in (("kart", 13.5, "0.415 → 0.451"), ("coupe", 22, "0.502 → 0.526")):
        # With our own limiter, the kart's inner wheel spins away most of what the catch saves.
        car = with_kit_solver(kit_car(name)) if name == "kart" else kit_car(name)
        cars = (set_dials(car, {"assists.drift_catch_strength": s}) for s in (0, 1))
        kept = (_drift_exit(car, speed)[-1]["speed_m_per_s"][-1] / speed for car in cars)
        yield rises(f"Drift catch, {name}: speed retention", *kept, published)


def deep_slide() -> Figures:
    """The coupe is thrown sideways, and then one dial changes for the next second."""
    world = kit_world()
    car = set_dials(kit_car("coupe"), {"arcade.handbrake_slip_cap": 1, "tire.grip_budget": "off"})
    inputs = diffcar.Inputs(steer=0.7, handbrake=1.0)
    state = diffcar.spawn(car, world, speed_m_per_s=30.0, position_m=(0.0, 0.0, 0.0), yaw_deg=0.0)
    while abs(diffcar.observe(car, world, state)["sideslip_deg"]) < 45:
        state = diffcar.step(car, world, state, inputs)
    usual, capped, grippier = (
        drive(changed, 1, world, state, steer=0.7, handbrake=1)
        for changed in (
            car,
            set_dials(car, {"arcade.handbrake_slip_cap": 0.7}),
            scaled(car, "tire.lateral.tail_grip", 0.7),
        )
    )
    spins = (np.abs(_rear(trace, "spin_{}_rad_per_s")).max() for trace in (usual, capped))
    yield rises("Deep slide, slip cap 1 → 0.7: rear wheel speed", *spins, "changes", "rad/s")
    by_cap, by_tail = (
        np.hypot(trace["x_m"] - usual["x_m"], trace["y_m"] - usual["y_m"])[-1]
        for trace in (capped, grippier)
    )
    ours = f"{text(by_cap, 'm')}; {text(by_tail, 'm')}"
    name = "Deep slide: path moved in 1 s by that cap; by 0.7 of the lateral tail grip"
    yield Figure(name, ours, "hardly; clearly", by_tail > 10 * by_cap)


def backward_slide() -> Figures:
    published = {
        "hatch": ("3.02 → 1.12 s", "9.38 → 2.36 m"),
        "coupe": ("1.64 → 0.80 s", "5.52 → 1.73 m"),
    }
    for name, (seconds, meters) in published.items():
        car = with_kit_solver(kit_car(name))
        if name == "coupe":
            # It ran on the kit's Sport, which has no traction control.
            car = set_dials(car, {"assists.traction_strength": 0})
        off = spin_recovery(name, set_dials(car, {"assists.spin_recovery_m_per_s2": 0}))
        on = spin_recovery(name, car)
        yield falls(f"Spin recovery, {name}: time", off[0], on[0], seconds, "s")
        yield falls(f"Spin recovery, {name}: backward slide", off[1], on[1], meters, "m")


def casual_jturn() -> Figures:
    runs = {"sport": JTurn(assist="sport"), "casual": JTurn(assist="casual")}
    results = metrics(kit_car("pickup"), kit_world(), **runs)
    times = (results[f"{level}.time_s"] for level in runs)
    yield rises("Rear-drive J-turn, Sport → Casual: time to 180°", *times, "slower", "s")


def short_gearing() -> Figures:
    kart = set_dials(scaled(kit_car("kart"), "engine.peak_torque_nm", 2), {"assists.level": "sim"})
    spinning = (
        np.sum(
            drive(scaled(kart, "gearbox.final_drive", x), 16, kit_world(), throttle=1)[
                "slip_ratio_rl"
            ]
            > 0.2
        )
        / 50
        for x in (1, 2)
    )
    name = "Kart with twice the torque, final drive doubled: wheelspin"
    yield falls(name, *spinning, "less", "s")


def _jump(angle_deg: float, blend: float, speed: float) -> dict[str, float]:
    """The kit's hatch coasts over a ramp. As in the kit, nothing levels it in the air."""
    # The kit caps a strut's whole force, which leaves little of its bump stop.
    traits = {"air.leveling_strength": 0, "suspension.bump_stop_scale": 2}
    car = set_dials(with_kit_solver(kit_car("hatch")), traits)
    shape = {"rise_m": _RISE_M, "angle_deg": angle_deg, "blend": blend}
    foot_m = _LIP_M - float(Ramp(**shape).run_m)
    world = World(gravity_m_per_s2=10.79, friction=0.8, terrain=Ramp(x_m=foot_m, **shape))
    trace = drive(car, 6, world, at(speed), selector="N")
    loads, x, speeds = wheels(trace, "load_{}_n"), trace["x_m"], trace["speed_m_per_s"]
    touching = (loads.sum(axis=0) > 0) | (trace["impact_m_per_s"] > 0)
    leaves = first(~touching & (x > _LIP_M))
    meets = first(x > foot_m - 2.55 / 2)
    return {
        "kept": speeds[leaves] / speed,
        "kept_at_2_hz": speeds[::25][: leaves // 25 + 2].min() / speed,
        "landing_deg": trace["pitch_deg"][leaves + first(touching[leaves:]) - 1],
        "jolt_n": np.diff(loads[0, meets - 1 : meets + 3]).max(),
    }


def _both(angle_deg: float, speeds: np.ndarray) -> list[dict[str, float]]:
    """The mean over these speeds, for an arc and for a clothoid entry."""
    runs = [[_jump(angle_deg, blend, speed) for speed in speeds] for blend in (0.0, 0.5)]
    return [{key: np.mean([run[key] for run in each]) for key in each[0]} for each in runs]


def tight_ramp() -> Figures:
    arc, eased = _both(_TIGHT_DEG, np.linspace(31, 45, 15))
    lost = (100 * (1 - ramp["kept"]) for ramp in (arc, eased))
    yield falls("Below the radius floor, arc → clothoid: speed lost", *lost, "less", "%")


def gentle_ramp() -> Figures:
    (arc, eased), name = _both(_GENTLE_DEG, np.linspace(38, 45, 15)), "Above it, arc → clothoid"
    for label, key in (("speed kept", "kept"), ("speed kept, read at 2 Hz", "kept_at_2_hz")):
        kept = 100 * np.array([arc[key], eased[key]])
        ok = np.all(np.abs(kept - 98) < 1) and np.ptp(kept) < 0.2
        yield Figure(f"{name}: {label}", "{:.1f} → {:.1f}%".format(*kept), "both about 98%", ok)
    yield falls(f"{name}: jolt in wheel load", arc["jolt_n"], eased["jolt_n"], "seen", "N")
    landings = arc["landing_deg"], eased["landing_deg"]
    yield falls(f"{name}: landing pitch", *landings, "about 4° flatter", "°")

    arc, eased = (Ramp(rise_m=_RISE_M, angle_deg=_GENTLE_DEG, blend=b) for b in (0.0, 0.5))
    # The turn of the face over the first of the kit's 0.7 m segments.
    kinks = [np.degrees(np.arcsin(-ramp.normal(0.7, 0.0)[0])) / 2 for ramp in (arc, eased)]
    yield falls(f"{name}: onset kink", *kinks, "0.21 → 0.007°", "°")
    longer = 100 * float(eased.run_m / arc.run_m - 1)
    tighter = 100 * float(1 - eased.radius_m / arc.radius_m)
    yield Figure(f"{name}: longer by", text(longer, "%"), "29%", abs(longer - 29) < 1)
    yield Figure(f"{name}: radius tighter by", text(tighter, "%"), "3.6%", abs(tighter - 3.6) < 0.2)


CASES = (
    lock_in, redline, inert_remedies, drift_catch, deep_slide, backward_slide, casual_jturn,
    short_gearing, tight_ramp, gentle_ramp,
)  # fmt: skip
