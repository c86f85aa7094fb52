"""The answer to a small step of the steering, against the linear bicycle model.

The reference car gets a road car's understeer and steering with no lag, and takes a step to 0.02 g.
Each cell is the bicycle model's figure, and how far ours is from it. The gain, the peak and the
frequency are held to 5%. The gain and the peak are from `step_steer`, for the whole car at 50 ticks
a second. The frequency is that of the second-order response that best fits the yaw rate. It is held
only for a car that is like the model, with no roll and no lag in its tires, at 240 ticks a second.

The next two columns miss that 5% at low speeds. An explicit step makes a quick response early, by
more the coarser the tick. Roll and the tires' relaxation are real, and the bicycle model has
neither. At those speeds the response is nearly critically damped, so a small change of its shape
moves the fitted frequency far.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import curve_fit

from diffcar import Car, World, get_dial
from diffcar.maneuvers import StepSteer
from harness.driving import KMH, G, at, drive, measured, reference_car
from validation.figures import verdict

SPEEDS_KMH = (40, 60, 80, 120, 160, 200)
SHARE = 0.05
FINE_HZ = 240
# The reference car with the understeer of a road car, and with steering that has no lag.
_DIALS = {
    "tire.cornering_stiffness_scale": [0.7, 1.3],
    "tire.rolling_resistance": 0,
    "steering.input_rate_per_s": 1000,
}
# The bicycle model has no roll, no load transfer and no lag in its tires.
_AS_A_BICYCLE = {"chassis.com_height_m": 0.05, "tire.relaxation_m": 0}
_TURN_G = 0.02
_SECONDS = 4.0


def _step(time_s: np.ndarray, frequency: float, damping: float, lead_s: float) -> np.ndarray:
    """Of (1 + lead·s) / (1 + 2·damping·s/frequency + (s/frequency)²)."""
    poles = frequency * (-damping + np.array([1, -1]) * np.sqrt(damping**2 - 1 + 0j))
    residues = frequency**2 * (1 + lead_s * poles) / (poles * (poles - poles[::-1]))
    return 1 + (np.exp(np.outer(time_s, poles)) @ residues).real


def _model(car: Car, speed: float) -> tuple[float, float, float, float]:
    """Yaw gain, and the arguments of `_step`. Each axle has half of the weight."""
    mass, base, inertia = 1200, 2.6, 1200 * (4**2 + 1.8**2) / 12
    scales = np.asarray(get_dial(car, "tire.cornering_stiffness_scale"), float)
    front, rear = scales * mass * G / np.tan(np.radians(8))
    arm, understeer = base / 2, mass / 2 * (1 / front - 1 / rear)
    gain = speed / (base + understeer * speed**2)
    frequency = np.sqrt(front * rear * base / (mass * inertia * speed * gain))
    decay = (front + rear) * (1 / mass + arm**2 / inertia) / speed
    return gain, frequency, decay / (2 * frequency), mass * arm * speed / (base * rear)


def frequency_error(car: Car, kmh: float, tick_hz: float) -> float:
    """Of the natural frequency that best fits the car's yaw rate."""
    world, shape = World(tick_hz=tick_hz), _model(car, kmh * KMH)[1:]
    trace = drive(car, _SECONDS, world, at(kmh * KMH), steer=0.005, selector="N")
    yaw = trace["yaw_rate_deg_per_s"] / trace["yaw_rate_deg_per_s"][-1]
    return curve_fit(_step, trace["time_s"], yaw, shape)[0][0] / shape[0] - 1


def compared(kmh: float) -> tuple[Sequence[str], bool]:
    car, plain = reference_car(_DIALS), reference_car(_DIALS | _AS_A_BICYCLE)
    gain, *shape = _model(car, kmh * KMH)
    peak = _step(np.linspace(0, _SECONDS, 4001), *shape).max()
    found = measured(car, StepSteer(speed_kmh=kmh, turn_g=_TURN_G))
    errors = [
        found["yaw_gain_per_s"] / gain - 1,
        (1 + found["yaw_overshoot_pct"] / 100) / peak - 1,
        frequency_error(plain, kmh, FINE_HZ),
    ]
    model = f"{gain:.2f} /s", f"{peak:.3f}", f"{shape[0] / (2 * np.pi):.2f} Hz"
    cells = [f"{value} ({error:+.1%})" for value, error in zip(model, errors, strict=True)]
    cells += [f"{frequency_error(each, kmh, 50):+.1%}" for each in (plain, car)]
    return [*cells, f"{shape[1]:.2f}"], bool(np.abs(errors).max() <= SHARE)


def rows() -> Iterator[Sequence[str]]:
    yield (
        "Km/h", "Yaw gain", "Peak over steady", "Frequency", "At 50 Hz", "With roll and tire lag",
        "Damping ratio", "",
    )  # fmt: skip
    for kmh in SPEEDS_KMH:
        cells, ok = compared(kmh)
        yield str(kmh), *cells, verdict(ok)
