"""What a player does at speed, played as plain inputs with the assists off.

These share no code with the battery's `tap` and `brake_in_turn`, which a fit aims at.

The tap is 0.2 s of full steer at 90% of top speed, and the worst of three throttles counts.
Sideslip must stay under 15° and the change of heading under 25°, and the yaw rate must be under
1°/s within 3 s. The same tap at five lower speeds is held to the same sideslip, and so is braking
at 0.4 g in a turn of 0.4 g. Understeer is held to +1.5 to +6 °/g. The kart may turn further, and
understeer less.

For comparison, logs of an Acura TSX and a modified Honda Civic Si give 3.6 and 5.5 °/g of
understeer (kktse/kktse.github.io), and the parameters of a VW GTI give 2.7 (rbalexan/me-227).
"""

from collections.abc import Iterator, Sequence

import numpy as np

import diffcar
from diffcar import Car, get_dial
from diffcar.maneuvers import Skidpad
from harness.driving import KMH, G, Trace, at, drive, measured
from harness.sampling import FLEET
from harness.steering_tap import MOST_SIDESLIP_DEG, tapped, top_speed_m_per_s, unassisted
from validation.figures import verdict
from validation.road_cars import NAMES as SHEETS
from validation.road_cars import from_sheet

UNDERSTEER_DEG_PER_G = (1.5, 6.0)
_EVERYDAY_KMH = (60, 80, 100, 130, 160)
_TURN_G = _BRAKE_G = 0.4
_TURN_S = 3.0


def tapped_lower_down(car: Car) -> float:
    """The most sideslip from that tap, at the everyday speeds that it has."""
    top = top_speed_m_per_s(car)
    return max(tapped(car, kmh * KMH).sideslip_deg for kmh in _EVERYDAY_KMH if kmh * KMH < top)


def braked_in_a_turn(car: Car) -> float:
    """The most sideslip, with the steering input held, from 80 km/h or 70% of top speed to 20%."""
    car, speed = unassisted(car), min(80 * KMH, 0.7 * top_speed_m_per_s(car))
    weight_nm = float(get_dial(car, "chassis.mass_kg") * get_dial(car, "tire.radius_m")) * G
    steer, throttle = 0.3, 0.2
    brake = _BRAKE_G * weight_nm / float(get_dial(car, "brakes.torque_nm"))

    def run() -> Trace:
        pedals = {"throttle": lambda t: throttle * (t < _TURN_S)}
        pedals["brake"] = lambda t: brake * (t >= _TURN_S)
        return drive(car, 10, None, at(speed), steer=steer, **pedals)

    # Each input is corrected until it gives what it should.
    for _ in range(8):
        trace, row = run(), round(_TURN_S * 50) - 1
        steer *= (_TURN_G / trace["lateral_g"][row]) ** 0.8
        throttle = np.clip(throttle + 0.05 * (speed - trace["speed_m_per_s"][row]), 0, 1)
        brake *= _BRAKE_G / -trace["longitudinal_g"][row + 20 : row + 50].mean()
    trace = run()
    if abs(trace["lateral_g"][row] / _TURN_G - 1) > 0.1:
        return np.inf
    return float(np.abs(trace["sideslip_deg"][trace["speed_m_per_s"] > 0.2 * speed]).max())


def understeer(car: Car) -> float:
    return measured(car, Skidpad())["understeer_deg_per_g"]


def named_cars() -> Iterator[tuple[str, Car]]:
    yield from ((f"{name}-tuned", diffcar.load_car(f"{name}-tuned")) for name in FLEET)
    yield from ((f"{name}, from its sheet", from_sheet(name)) for name in SHEETS)


def checked(name: str, car: Car) -> tuple[Sequence[str], bool]:
    tap, sideslip, gradient = tapped(car), braked_in_a_turn(car), understeer(car)
    is_kart, (low, high) = name.startswith("kart"), UNDERSTEER_DEG_PER_G
    lower = tapped_lower_down(car)
    ok = tap.holds(is_kart=is_kart) and max(lower, sideslip) < MOST_SIDESLIP_DEG
    cells = f"{gradient:+.1f} °/g", f"{tap.sideslip_deg:.1f}°", f"{tap.heading_deg:.1f}°"
    cells += f"{tap.calm_s:.2f} s", f"{lower:.1f}°", f"{sideslip:.1f}°"
    return cells, ok and (0 if is_kart else low) <= gradient <= high


def rows() -> Iterator[Sequence[str]]:
    tap = "Tap: sideslip", "Heading", "Calm after", "At 60 to 160 km/h"
    yield "Car", "Understeer", *tap, "Braking: sideslip", ""
    for name, car in named_cars():
        cells, ok = checked(name, car)
        yield name, *cells, verdict(ok)
