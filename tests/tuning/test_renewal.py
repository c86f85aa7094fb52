"""A fit with a maneuver that has to be made anew for each car."""

import dataclasses

import pytest
from pytest import approx

import diffcar
from diffcar import Band, Bands, get_dial, load_car
from diffcar.maneuvers import Brake
from diffcar.tuning.fit_job import MAX_ROUNDS

pytestmark = pytest.mark.slow

TORQUE = "brakes.torque_nm"
BANDS = Bands(bands=[Band(metric="brake.distance_m", min=70, max=72)])


@pytest.fixture
def brake_from(monkeypatch):
    """Makes the entry speed a function of the brakes' torque, and lists the torques asked for."""

    def patch(speed_kmh):
        def renew(self, dials, world):
            torques.append(float(dials[TORQUE]))
            return dataclasses.replace(self, from_kmh=speed_kmh(torques[-1]))

        torques = []
        monkeypatch.setattr(Brake, "_renewed", renew)
        return torques

    return patch


def fitted():
    return diffcar.fit(load_car("hatch"), BANDS, free={TORQUE: (500, 5000)}, plausible=False)


def test_it_fits_again_until_the_renewed_maneuver_is_green(brake_from, monkeypatch):
    def speed_kmh(torque_nm):
        return 100 + (torque_nm - 2400) / 150

    torques = brake_from(speed_kmh)
    result = fitted()
    torque = float(get_dial(result.car, TORQUE))
    assert result.ok
    assert len(torques) > 2
    assert (torques[0], torques[-1]) == approx(result.changed[TORQUE]) == (2400, torque)
    assert diffcar.run_battery(result.car, BANDS, only="brake").ok
    monkeypatch.undo()
    plain = {"brake.from_kmh": speed_kmh(torque)}
    distance = diffcar.run_battery(result.car, only="brake", changes=plain).metrics
    assert result.metrics["brake.distance_m"] == approx(distance["brake.distance_m"], rel=1e-4)


def test_a_band_that_each_renewal_turns_red_ends_red(brake_from):
    torques = brake_from(lambda _: 90 if len(torques) % 2 else 100)
    assert fitted().red == ["brake.distance_m"]
    assert len(torques) == 1 + MAX_ROUNDS
