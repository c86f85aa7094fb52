"""What the search for a lap moves: the line, the pace and the steering on it, and the gains."""

import dataclasses
from typing import Self

import numpy as np
from scipy import ndimage
from scipy.interpolate import CubicSpline

from diffcar.racing.driver import WAYPOINT, Gains
from diffcar.racing.edges import Edges, chords, curvature_per_m, normals
from diffcar.racing.point_mass import Limits, lap_speeds, speed_limits, times_s
from diffcar.racing.stint import MOST_WAYPOINTS
from diffcar.runtime.program import Bound

_WAYPOINT_S, _FEWEST_WAYPOINTS = 0.08, 128
_EVENED = 6  # waypoints, over which their spacing is smoothed
# The first pace uses this share of the grip. Its straights ask for more than the top speed.
_FIRST_GRIP, _BEYOND_TOP = 0.85, 1.3
# The pace falls at most this many times as fast as the car can slow down.
_STEEPEST = 2.5
# The shares of the way to the next waypoint at which the edges are looked up.
_SURVEYED = np.arange(4) / 4
_EASED_PACE, _EASED_M, _NEAR_M = 0.08, 0.6, 2.0
# A pace this far above the car's speed floors the throttle.
_FLOORED_M_PER_S = 2.5

Step = np.ndarray | float


@dataclasses.dataclass(frozen=True)
class Plan:
    """An entry for each waypoint. They are about evenly spaced in time."""

    path: np.ndarray  # x + iy
    speed_m_per_s: np.ndarray
    steer_rad: np.ndarray
    left_m: np.ndarray
    right_m: np.ndarray
    grip: np.ndarray
    usual_m_per_s: np.ndarray
    steps: np.ndarray  # of the center line, beside it
    gains: np.ndarray
    # How far inside the edges a penalty begins. It grows wherever the car would cut a corner.
    margin_m: np.ndarray
    warming: float = 0.6  # the share of the out laps that is `eased`

    def waypoints(self) -> np.ndarray:
        found = {"x_m": np.real(self.path), "y_m": np.imag(self.path)}
        found |= {"curvature_per_m": curvature_per_m(self.path), **vars(self)}
        return np.stack([found[name] for name in WAYPOINT], axis=1)

    def named_gains(self) -> Gains:
        return Gains(*self.gains.tolist())

    def moved(self, shift_m: Step, pace: Step = 0, steer: Step = 0, gains: Step = 0) -> Self:
        """Shifted to the left. The steps of the pace and the gains are of their logarithms."""
        return dataclasses.replace(
            self,
            path=self.path + normals(self.path) * shift_m,
            speed_m_per_s=self.speed_m_per_s * np.exp(pace),
            steer_rad=self.steer_rad + steer,
            left_m=self.left_m - shift_m,
            right_m=self.right_m + shift_m,
            gains=self.gains * np.exp(gains),
        )

    def eased(self, share: float) -> Self:
        """Slower, and further from the edges, by a share up to 1: for the start of an out lap.

        A plan is for a flying lap. From rest, the car would cut one corner and run wide in another.
        """
        if share <= 0:
            return self
        inward = np.exp(-self.right_m / _NEAR_M) - np.exp(-self.left_m / _NEAR_M)
        inward = ndimage.gaussian_filter1d(inward, 2, mode="wrap")
        share = share**0.5
        most = self.usual_m_per_s * (1 - _EASED_PACE * share) + _FLOORED_M_PER_S * (1 - share)
        pace = np.minimum(-_EASED_PACE * share / 2, np.log(most / self.speed_m_per_s))
        return self.moved(_EASED_M * share * inward, pace)

    def tamed(self, limits: Limits) -> Self:
        """Where a pedal is floored, the pace has no slope to bring it back. So it has bounds."""
        spans = np.abs(chords(self.path))
        shed = np.cumsum(np.tile(np.roll(spans, 1), 2)) * (2 * _STEEPEST * limits.braking.max())
        most = np.minimum.accumulate((np.tile(self.speed_m_per_s**2, 2) + shed)[::-1])[::-1] - shed
        speed = np.clip(np.sqrt(most[: len(spans)]), 1.0, _BEYOND_TOP * limits.speeds_m_per_s[-1])
        return dataclasses.replace(self, speed_m_per_s=speed)

    def slopes(self, of_waypoints: np.ndarray, of_gains: np.ndarray) -> list[np.ndarray]:
        """To each argument of `moved`, from those to the waypoints' first fields and the gains."""
        x, y, curvature, speed, steer = of_waypoints.T
        across, spans = normals(self.path), np.abs(chords(self.path))
        bend = 2 * curvature / (spans + np.roll(spans, 1))
        turn = (np.roll(bend, -1) - bend) / spans
        shift = x * np.real(across) + y * np.imag(across) + turn - np.roll(turn, 1)
        shift += curvature * curvature_per_m(self.path) ** 2
        return [shift, speed * self.speed_m_per_s, steer, of_gains * self.gains]

    def surveyed(self, edges: Edges, grip: Bound) -> Self:
        """With the edges and the ground looked up anew, where the line now runs."""
        steps, count = edges.nearest(self.path, self.steps), len(self.path)
        curve = CubicSpline(range(count + 1), [*self.path, self.path[0]], bc_type="periodic")
        places = curve(np.arange(count)[:, None] + _SURVEYED).ravel()
        rooms = np.reshape(edges.room_m(places, steps.repeat(len(_SURVEYED))), (2, count, -1))
        # The driver takes an edge to be straight between two waypoints, but it may jut in there.
        own = rooms[..., :1]
        juts = np.max(own + (np.roll(own, -1, axis=1) - own) * _SURVEYED - rooms, axis=2)
        left, right = own[..., 0] - np.maximum(juts, np.roll(juts, 1, axis=1))
        found = grip(rows=[np.stack([np.real(self.path), np.imag(self.path), 0 * left], axis=1)])[0]
        return dataclasses.replace(self, left_m=left, right_m=right, steps=steps, grip=found)


def first_plan(line: np.ndarray, steps: np.ndarray, limits: Limits) -> Plan:
    """A cautious one on a smooth line, which is yet to be `surveyed`."""
    clock = np.append(0, np.cumsum(times_s(line, limits)))
    # In round numbers, for the Fourier transforms of the search.
    count = 64 * round(np.clip(clock[-1] / _WAYPOINT_S, _FEWEST_WAYPOINTS, MOST_WAYPOINTS) / 64)
    along = np.append(0, np.cumsum(np.abs(chords(line))))
    spans = np.diff(np.interp(np.linspace(0, clock[-1], count + 1), clock, along))
    # A shift that is smooth from waypoint to waypoint is then smooth along the road too.
    at = np.append(0, np.cumsum(ndimage.gaussian_filter1d(spans, _EVENED, mode="wrap"))[:-1])
    path = CubicSpline(along, np.append(line, line[0]), bc_type="periodic")(at)
    cautious = limits.scaled(_FIRST_GRIP)
    pace, zero = speed_limits(path, cautious, _BEYOND_TOP), np.zeros(count)
    steps = steps[np.searchsorted(along, at, side="right") - 1]
    usual, gains = lap_speeds(path, cautious), np.array([*vars(Gains()).values()])
    return Plan(path, pace, zero, zero, zero, zero, usual, steps, gains, zero)
