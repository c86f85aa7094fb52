"""The parts of the search that need no car."""

import math

import numpy as np
import pytest
from pytest import approx

from diffcar import InputError, load_track
from diffcar.racing.edges import Edges, chords, curvature_per_m
from diffcar.racing.first_line import smooth_lines
from diffcar.racing.plan import first_plan
from diffcar.racing.point_mass import Limits, times_s
from diffcar.racing.stint import TUNED
from diffcar.world import Line, Track
from validation.laps import oval

SPEEDS = np.linspace(0, 80, 41)
LIMITS = Limits(SPEEDS, *(np.full(41, rate) for rate in (3.0, 7.0, 10.0)))


def test_room_is_measured_to_each_edge_and_is_negative_beyond_it():
    edges = Edges(oval(50, 0, width_m=8))
    places = np.array([47, 53, 55]) * edges.center[100] / abs(edges.center[100])
    left, right = edges.room_m(places, np.full(3, 60))
    assert left == approx([1, 7, 9], abs=0.02)
    assert right == approx([7, 1, -1], abs=0.02)


def test_where_a_track_crosses_itself_each_road_keeps_its_own_edges():
    points = [[-100, -100], [100, 100], [100, -100], [-100, 100]]
    edges = Edges(Track(line=Line(points_m=points, closed=True, width_m=6)))
    along_second = 20 * np.exp([0.75j * np.pi])
    assert min(edges.room_m(along_second, np.zeros(1, int))) == approx([-17], abs=0.01)


@pytest.mark.parametrize("track", [Track(), load_track("trail")])
def test_a_track_that_is_no_circuit_is_refused(track):
    with pytest.raises(InputError, match="no circuit.*closed = true"):
        Edges(track)


def test_on_a_ring_the_shortest_line_is_inside_and_the_straightest_outside():
    shortest, *_, straightest = smooth_lines(Edges(oval(50, 0, width_m=8)))[0]
    assert np.abs(shortest) == approx(46.3, abs=0.05)
    assert np.abs(straightest) == approx(53.7, abs=0.1)


def test_a_point_mass_laps_an_oval_in_the_closed_form():
    path = Edges(oval(40, 200)).center[::15]
    corner, rate = math.sqrt(10 * 40), 1 / (1 / 3 + 1 / 7)
    expected = 2 * math.pi * 40 / corner + 2 * (math.sqrt(corner**2 + 400 * rate) - corner) / rate
    assert times_s(path, LIMITS).sum() == approx(expected, rel=0.015)


def test_the_slopes_of_a_plan_are_those_of_moving_it():
    lines, steps = smooth_lines(Edges(load_track("tight")))
    plan, random = first_plan(lines[1], steps, LIMITS), np.random.default_rng(0)
    count = len(plan.path)
    wave = np.sin(np.arange(count) * 2 * np.pi * 30 / count)
    weights = np.c_[wave, wave, 100 * wave, wave, wave] + random.normal(0, 0.1, (count, TUNED))

    def cost(plan):
        return (plan.waypoints()[:, :TUNED] * weights).sum() + plan.gains.sum()

    for which, slope in enumerate(plan.slopes(weights, np.ones_like(plan.gains))):
        move = np.resize(wave + 0.5, len(slope)) * 1e-6
        ends = [plan.moved(*(x * move if i == which else 0 for i in range(4))) for x in (1, -1)]
        assert slope @ move == approx((cost(ends[0]) - cost(ends[1])) / 2, rel=0.01)


def test_a_circle_has_its_curvature_and_its_length():
    path = 20 * np.exp(2j * np.pi * np.linspace(0, 1, 200, endpoint=False) ** 1.01)
    assert curvature_per_m(path) == approx(1 / 20, rel=1e-3)
    assert np.abs(chords(path)).sum() == approx(40 * np.pi, rel=1e-3)
