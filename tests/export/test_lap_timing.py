"""The lap timer of an export, for a point that goes round a ring at a steady speed."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pytest import approx

from diffcar.base.safe_math import floats
from diffcar.base.vectors import Frame, Vec3
from diffcar.export.boundary import Axes
from diffcar.export.circuit import Driver, Station, Timing, time_lap
from diffcar.export.interface import Body, Quat

RADIUS_M, EDGE_M, ROWS = 100.0, 5.0, 628
SPEED_M_PER_S, TICK_S = 25.0, 0.02
LAP_M = 2 * np.pi * RADIUS_M
LAP_S = LAP_M / SPEED_M_PER_S


@jax.jit
def timed(places):
    zero, one = floats(0), floats(1)
    still, ring = Vec3(zero, zero, zero), arc(0, 1, count=ROWS + 1)[:-1]
    outline = Station(*map(floats, (ring.real, ring.imag, *np.full((2, ROWS), EDGE_M))))
    driver = Driver(still, *[zero] * 3, floats(LAP_M), None, None, None, outline, jnp.int32(ROWS))
    axes = Axes(Frame(*(Vec3(*floats(row)) for row in np.eye(3))), one, one)
    rig = SimpleNamespace(axes=axes, car=SimpleNamespace(tick_s=TICK_S))

    def tick(timing, place):
        body = Body(Vec3(*place, zero), Quat(zero, zero, zero, one), still, still)
        return (time_lap(rig, driver, body, timing),) * 2

    return jax.lax.scan(tick, Timing(jnp.int32(0), False, False, *[zero] * 6, still), places)[1]


def arc(start, end, out_m=0.0, count=2000):
    """Between two shares of a lap."""
    return (RADIUS_M + out_m) * np.exp(2j * np.pi * np.linspace(start, end, count))


def ticks(*parts):
    """Straight from each part to the next."""
    path = np.concatenate(parts)
    along = np.append(0, np.cumsum(np.abs(np.diff(path))))
    return np.interp(np.arange(0, along[-1], SPEED_M_PER_S * TICK_S), along, path)


def race(path):
    # It then stands, so that every path has one length and compiles once.
    path = np.pad(path, (0, 5000 - len(path)), "edge")
    log = jax.tree.map(np.asarray, timed(floats(np.column_stack([path.real, path.imag]))))
    return log, log.laps * LAP_M + log.along_m


@pytest.mark.parametrize(("past_m", "is_best"), [(1.4, True), (1.6, False), (60, False)])
def test_a_lap_that_runs_wide_counts_but_is_never_the_best(past_m, is_best):
    log, gone_m = race(ticks(arc(-0.01, 0.1), arc(0.1, 0.2, EDGE_M + past_m), arc(0.2, 2.1)))
    first = np.argmax(log.laps == 1)
    assert log.last_s[first] == approx(LAP_S + (2 + 0.2 * np.pi) * (EDGE_M + past_m) / 25, abs=0.03)
    assert (log.best_s[first] > 0, log.is_cut[first - 1]) == (is_best, not is_best)
    assert (log.laps[-1], log.best_s[-1]) == approx((2, LAP_S), abs=0.01)
    assert gone_m[-1] == approx(2.1 * LAP_M, abs=1)


def test_a_car_that_strays_to_another_part_of_the_road_and_goes_back_loses_no_lap():
    log, gone_m = race(ticks(arc(-0.01, 0.1), arc(0.45, 0.45), arc(0.1, 1.1)))
    assert (log.laps[-1], log.best_s[-1]) == (1, 0)
    assert gone_m[-1] == approx(1.1 * LAP_M, abs=1)


@pytest.mark.parametrize("end", [0.4, 0.6, 0.95])
@pytest.mark.parametrize("leaps", [False, True])
def test_a_short_cut_or_a_leap_gains_nothing(end, leaps):
    parts = arc(-0.01, 0.1), arc(end, 3.05)
    log, gone_m = race(np.concatenate([ticks(x) for x in parts]) if leaps else ticks(*parts))
    driven_m = SPEED_M_PER_S * TICK_S * np.arange(len(gone_m)) - 0.01 * LAP_M
    assert (gone_m - driven_m).max() < 15.5
    assert (log.laps[-1], log.best_s[-1]) == approx((2, LAP_S), abs=0.01)
