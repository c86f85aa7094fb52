"""Twenty figures that the s&box vehicle-prototyping kit measured inside its engine.

Source: docs/baseline-metrics.md in S-box-Field-Guide/vehicle-prototyping, commit 01d0078
(MIT, © 2026 Rustafied). The procedures and the solver's numbers are that commit's too.

The kit has our architecture. The cars in validation/cars hold its numbers and drive its procedures,
in its gravity of 10.79 m/s² and friction of 0.8. No dial is fitted. Spin recovery is held to 20%,
and the rest to 10%. The kit's figures carry the traits of its solver as well as those of its cars,
so the main column also sets dials for these:

- It steps wheel spin explicitly, and caps a tire's force at what would cancel its slip in 5 ms.
  Slip is then high at low speed, and traction control cuts in.
- Its rigid body damps rotation by 0.3 /s, which adds understeer.
- Its limiter has no fade, and it measures slip against at least 2 m/s.
- Traction control starts at a slip of 0.14, ABS at 0.25, and stability is whole at 11°. Its
  throttle falls as one over the slip, and ours follows the tangent to that at the onset.

The tangent is our choice. The chord from the onset to the throttle's floor cuts less, and puts the
coupe's launch and the pickup's spin outside their tolerances. The last column leaves all those
dials at our defaults. The cars then launch and corner nearer to the limit that friction sets, and
several figures fall outside the tolerance.
"""

from pathlib import Path

import numpy as np

import diffcar
from diffcar import Car, World, get_dial, set_dials
from harness.driving import KMH, at, drive, first, in_phases

# Each row's unit, the share that it is held to, and the engine's figure for each car.
NAMES = ("hatch", "coupe", "kart", "pickup")
ROWS = {
    "0 to 100 km/h (kart: 50)": ("s", 0.1, (9.52, 6.54, 3.50, 10.54)),
    "Speed after 760 m": ("m/s", 0.1, (53.5, 66.8, 21.8, 43.1)),
    "Braking from 100 km/h (kart: 61)": ("m", 0.1, (47.0, 47.2, 18.1, 47.4)),
    "Mean lateral acceleration": ("g", 0.1, (0.687, 0.680, 0.770, 0.655)),
    "Spin recovery": ("s", 0.2, (1.12, 0.80, 1.00, 1.16)),
}
_SUBSTEP_S = 0.005
_TRACTION_SLIP = 0.14
_ABS_SLIP = 0.25


def kit_world() -> World:
    return World(gravity_m_per_s2=10.79, friction=0.8)


def kit_car(name: str) -> Car:
    """The kit's car, on our own solver's defaults."""
    return diffcar.load_car(Path(__file__).with_name("cars") / f"{name}.toml")


def with_kit_solver(car: Car) -> Car:
    """The same, with the traits of the kit's solver and assists as dials."""
    peak_slip = get_dial(car, "tire.longitudinal.peak_slip")
    wheel_kg = get_dial(car, "tire.inertia_kg_m2") / get_dial(car, "tire.radius_m") ** 2
    changes = {
        # Its explicit wheels stay stable by a cap on force: what cancels the slip in one substep.
        "tire.max_damping_ns_per_m": wheel_kg / _SUBSTEP_S,
        "tire.low_speed_m_per_s": 2,
        "chassis.angular_damping_per_s": 0.3,
        "engine.limiter_onset_share": 1,
        # Its throttle is the target over the slip. This is the tangent to that at the target.
        "assists.traction_onset_share": _TRACTION_SLIP / peak_slip,
        "assists.traction_span_share": _TRACTION_SLIP / peak_slip,
        "assists.abs_slip_share": _ABS_SLIP / peak_slip,
        "assists.stability_full_deg": 11.2,
    }
    return set_dials(car, changes)


def measured(name: str, car: Car) -> list[float]:
    """Our figure for each of the rows."""
    world, kart = kit_world(), name == "kart"
    flat_out = drive(car, 50, world, throttle=1)
    fastest = np.maximum.accumulate(flat_out["speed_m_per_s"])
    stop = drive(car, 8, world, at((61 if kart else 100) * KMH), brake=1)
    circle = drive(
        car,
        40,
        world,
        throttle=lambda t: np.where(t < 2.5, 0.7, 0.45),
        steer=lambda t: 0.55 * np.minimum(t / 2.5, 1),
    )
    return [
        float(np.interp((50 if kart else 100) * KMH, fastest, flat_out["time_s"])),
        flat_out["speed_m_per_s"][first(flat_out["x_m"] >= 760)],
        stop["x_m"].max(),
        np.abs(circle["lateral_g"]).mean(),
        spin_recovery(name, car)[0],
    ]


def spin_recovery(name: str, car: Car) -> tuple[float, float]:
    """Seconds until a spun car drives forward again, and the meters that it slid meanwhile."""
    world = kit_world()
    _, flick, recovery = in_phases(
        set_dials(car, {"assists.level": "sport" if name == "coupe" else "casual"}),
        16,
        world,
        None,
        ({"throttle": 1}, lambda trace: trace["speed_m_per_s"] >= 15),
        ({"throttle": 0.3, "steer": 1, "handbrake": 1}, lambda trace: trace["yaw_deg"] >= 160),
        ({"throttle": 1}, lambda trace: trace["forward_m_per_s"] > 0.5),
    )
    slid = np.hypot(*(recovery[axis] - flick[axis][-1] for axis in ("x_m", "y_m")))
    return len(slid) / world.tick_hz, slid.max()
