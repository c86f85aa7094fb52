"""Lap times, for a point that goes around a ring."""

import numpy as np
from pytest import approx

from diffcar.live.driving.lap_timer import LapTimer
from diffcar.racing.edges import Edges
from diffcar.world import Line, Track

RADIUS_M, TICK_S = 50, 0.02
SQUARE = RADIUS_M * np.array([[1, -1], [1, 1], [-1, 1], [-1, -1]])


class Ring:
    def __init__(self):
        line = Line(points_m=SQUARE, closed=True, corner_m=RADIUS_M, width_m=10)
        self.timer, self.turns, self.ticks = LapTimer(Edges(Track(line=line))), 0.0, 0

    def go(self, seconds, lap_s, radius_m=RADIUS_M):
        for _ in range(round(seconds / TICK_S)):
            self.turns, self.ticks = self.turns + TICK_S / lap_s, self.ticks + 1
            place, speed = radius_m * np.exp(2j * np.pi * self.turns), abs(314 / lap_s)
            seen = {"x_m": place.real, "y_m": place.imag, "speed_m_per_s": speed}
            self.timer.saw(seen, self.ticks * TICK_S)
        return self.timer


def test_a_lap_is_timed_from_moving_off_and_to_within_a_tick():
    ring = Ring()
    assert ring.go(3, np.inf).began_s is None
    assert ring.go(10, 10.007).last_s is None
    assert ring.go(0.02, 10.007).last_s == approx(10.007, abs=1e-3)
    timer = ring.go(13, 12)
    assert (timer.best_s, timer.last_s) == approx((10.007, 12), abs=5e-3)


def test_a_lap_off_the_road_is_never_the_best_and_the_next_is_clean():
    ring = Ring()
    assert not ring.go(2, 5, RADIUS_M - 6).is_cut
    assert ring.go(2, 5, RADIUS_M - 40).is_cut
    timer = ring.go(1.1, 5)
    assert (timer.last_s, timer.was_cut, timer.best_s) == (approx(5, abs=1e-3), True, None)
    assert ring.go(5, 5).best_s == approx(5, abs=1e-3)


def test_to_cross_the_line_back_and_forth_is_no_lap_but_a_new_start():
    ring = Ring()
    ring.go(1, 10)
    ring.go(13, -10)
    timer = ring.go(3, 10)
    assert (timer.last_s, timer.began_s) == (None, approx(16, abs=1e-3))
