"""A tap of the steering at speed, played as plain inputs with the assists off."""

import dataclasses

import numpy as np

from diffcar import Car, set_dials
from diffcar.maneuvers import TopSpeed
from harness.driving import KMH, at, drive, measured

MOST_SIDESLIP_DEG, MOST_HEADING_DEG, CALM_WITHIN_S = 15.0, 25.0, 3.0
# A player may lift, cruise or keep the pedal down.
_THROTTLES = (0.0, 0.7, 1.0)


@dataclasses.dataclass(frozen=True)
class Tapped:
    sideslip_deg: float
    heading_deg: float
    calm_s: float  # from the press until the yaw rate stays under 1°/s

    def holds(self, *, is_kart: bool = False) -> bool:
        straight = is_kart or self.heading_deg < MOST_HEADING_DEG
        return straight and self.sideslip_deg < MOST_SIDESLIP_DEG and self.calm_s <= CALM_WITHIN_S


def unassisted(car: Car) -> Car:
    return set_dials(car, {"assists.level": "sim"})


def top_speed_m_per_s(car: Car) -> float:
    return measured(car, TopSpeed())["speed_kmh"] * KMH


def tapped(car: Car, speed_m_per_s: float | None = None) -> Tapped:
    """The worst of 0.2 s of full steer at each throttle, by default at 90% of top speed."""
    start, found = at(speed_m_per_s or 0.9 * top_speed_m_per_s(car)), []
    for throttle in _THROTTLES:
        trace = drive(unassisted(car), 6, None, start, throttle=throttle, steer=lambda t: t < 0.199)
        turning = trace["time_s"][~(np.abs(trace["yaw_rate_deg_per_s"]) < 1)]
        peaks = (np.abs(trace[name]).max() for name in ("sideslip_deg", "yaw_deg"))
        found.append((*peaks, turning.max(initial=0)))
    return Tapped(*np.max(found, axis=0).tolist())
