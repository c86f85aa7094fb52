"""Every dial acts, and every continuous one has a true gradient."""

import jax
import numpy as np
import pytest
from pytest import approx

import diffcar
from diffcar.physics.step import rig_for
from validation.gradients import CONTINUOUS, dead_dials, gradients

pytestmark = pytest.mark.slow


def test_no_dial_is_dead():
    assert dead_dials() == []


def test_each_gradient_matches_central_differences():
    rows = list(gradients())
    assert len(rows) == len(CONTINUOUS) - 1
    for path, scene, reverse, central in rows:
        assert abs(central) > 1e-5, (path, scene)
        assert reverse == approx(central, rel=1e-3), (path, scene)


def test_pacejkas_curvature_has_a_true_gradient(float64, reference):
    @jax.jit
    def secants(curvature):
        changes = {"tire.curve": "pacejka", "tire.pacejka_curvature": curvature}
        curve = rig_for(diffcar.set_dials(reference, changes), diffcar.World()).tire.lateral
        slip = np.array([0.1, 0.5, 3.0])
        return curve.secant(slip, 1 / slip)

    central = (secants(0.3 + 1e-5) - secants(0.3 - 1e-5)) / 2e-5
    assert np.abs(central).min() > 1e-3
    assert np.asarray(jax.jacfwd(secants)(0.3)) == approx(np.asarray(central), rel=1e-6)
