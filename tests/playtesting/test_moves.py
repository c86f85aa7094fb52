"""The search keeps to what a player can do."""

import numpy as np
import pytest
from pytest import approx

from diffcar.playtesting.moves import SPEED_KMH, TRAVEL_S, Moves, controls_at, effort_s


@pytest.mark.parametrize("tick_hz", [30, 50, 120])
def test_every_move_is_one_that_a_player_can_make(tick_hz):
    moves, random = Moves(200, 1 / tick_hz), np.random.default_rng(0)
    sample = moves.sample(random, 40)
    pushed = moves.nearest(sample * random.normal(1, 1, sample.shape), sample)
    variants = [moves.variants(move, random) for move in sample[:8]]
    for move in np.vstack([sample, pushed, *variants]):
        controls = controls_at(move, np.arange(-1, 30 * tick_hz) / tick_hz, 1 / tick_hz)
        assert 40 <= move[SPEED_KMH] <= 190
        assert min(controls["brake"].min(), controls["throttle"].min()) >= 0
        area = (np.abs(controls["steer"]) + controls["brake"]).sum() / tick_hz
        assert effort_s(move) == approx(area, rel=0.03)
        for held in (x.round(6) for x in controls.values()):
            if move[TRAVEL_S]:
                assert np.abs(held).max() <= 1
                assert np.abs(np.diff(held)).max() * tick_hz <= 1 / 0.15 + 1e-3
            else:
                assert set(held) <= {-1, 0, 1}
                assert all(np.diff(np.flatnonzero(np.diff(held))) / tick_hz >= 0.08)
