"""Dials from logs with a grade, an odd pedal, few rows or a poor start. The truth made the log."""

import json

import numpy as np
import pytest

import diffcar
from diffcar.car.build import plain_dials
from diffcar.identification import road
from diffcar.identification.logs.channels import Log
from diffcar.identification.pedals import pedal_ranges
from diffcar.identification.timeline import timeline_of
from diffcar.terrain import Ridges
from diffcar.tuning.dial_space import plausible_range
from harness import recordings
from harness.recordings import errors, sensed, write_log
from tests.conftest import DATA
from validation import intervals
from validation.logs import WITHIN, identified

pytestmark = pytest.mark.slow

TRUTH = DATA / "format-1" / "coupe.toml"
TORQUE, BRAKES, ROLLING = "engine.peak_torque_nm", "brakes.torque_nm", "tire.rolling_resistance"
HEIGHT, GRIP = "chassis.com_height_m", "tire.lateral.peak_grip"
FEWEST = ("time_s", *recordings.EXACT, "speed_m_per_s", "yaw_rate_deg_per_s")


@pytest.fixture(scope="module")
def truth():
    return diffcar.load_car(TRUTH)


@pytest.fixture(scope="module")
def log(truth):
    return sensed(recordings.record(truth, 60))


def off(car, paths):
    return diffcar.set_dials(car, {path: 1.2 * diffcar.get_dial(car, path) for path in paths})


def fewest(columns):
    return {name: columns[name] for name in FEWEST}


def is_honest(found, truth):
    inside, count = intervals.tally(truth, found).sum(axis=0)
    return inside == count


@pytest.mark.parametrize(("grade_pct", "kept"), [(3, dict), (-5, fewest)])
def test_a_steady_grade_is_not_taken_for_rolling_resistance(truth, grade_pct, kept):
    trace = recordings.record(truth, 60, world=diffcar.World(grade_pct=grade_pct), along_x=True)
    paths = (TORQUE, BRAKES, ROLLING)
    found = identified(off(truth, paths[:2]), kept(sensed(trace)), free=paths)
    [ground] = found.roads.values()
    # The car weaves, so its path is a little less steep than the slope.
    x, y, z = (np.diff(trace[f"{axis}_m"]) for axis in "xyz")
    climbed = z.sum() / np.hypot(x, y).sum()
    assert climbed == pytest.approx(grade_pct / 100, rel=0.1)
    assert abs(ground.grade - climbed) <= min(ground.uncertainty, 0.005)
    assert max(map(abs, errors(found.car, truth, paths).values())) <= WITHIN


def test_hills_do_not_bend_the_dials(truth):
    steepest, apart_m = 0.05, 500
    hills = Ridges(x_m=-1e4, rise_m=steepest * apart_m / np.pi, spacing_m=apart_m, count=1e3)
    trace = recordings.record(truth, 60, world=diffcar.World(terrain=hills), along_x=True)
    paths = (TORQUE, BRAKES, "chassis.drag_area_m2")
    found = identified(off(truth, paths), sensed(trace), free=paths)
    [ground] = found.roads.values()
    assert ground.varies == pytest.approx(steepest / np.sqrt(2), rel=0.2)
    assert max(map(abs, errors(found.car, truth, paths).values())) <= WITHIN


def test_level_ground_still_gives_the_rolling_resistance(truth, log):
    """By the pitch, or on the user's word."""
    start = diffcar.set_dials(truth, {ROLLING: 0.025})
    for found in (
        identified(start, log, free=[ROLLING]),
        identified(start, fewest(log), free=[ROLLING], level=True),
    ):
        assert abs(errors(found.car, truth, [ROLLING])[ROLLING]) < 0.1
        assert all(ground.grade == 0 for ground in found.roads.values())


def test_laps_gain_no_height():
    speed, whole = np.full(15_000, 20.0), np.array([[0, 15_000]])
    laps, straight = (road.usual_grade(speed, 0 * speed + yaw, whole, 50) for yaw in (0.2, 0.005))
    # The circle is 200 m across, and the drive 6 km long. A gyro's drift does not make a lap.
    assert 200 / 6000 <= laps / straight <= 2 * 200 / 6000


def test_a_throttle_that_spans_14_to_84_percent(cli, tmp_path, truth, log):
    write_log(tmp_path / "log.csv", log | {"throttle": 14 + 70 * log["throttle"]})
    true = float(diffcar.get_dial(truth, TORQUE))
    flags = f"--set={TORQUE}={0.7 * true}", f"--free={TORQUE}", "--out=car.toml", "--report=r.html"
    result = json.loads(cli("identify", TRUTH, "log.csv", *flags, "--json")[1])
    dial = result["dials"][TORQUE]
    assert result["pedals"]["log.csv"]["throttle"] == pytest.approx({"rest": 0.14, "full": 0.84})
    assert dial["after"] == pytest.approx(true, rel=0.01)
    # Had the pedal gone on to 100%, the engine would be this much stronger.
    assert dial["rough"] and dial["assumes"] == ["throttle.full"]
    assert dial["uncertainty"] == pytest.approx(true * 16 / 70, rel=0.1)
    assert "--column throttle=:14..84" in result["warnings"][-1]
    assert result["roads"]["log.csv"]["grade_pct"] == 0
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "throttle 14% to 84%" in page and "grade is +0.0%" in page

    _, out, error = cli("identify", TRUTH, "log.csv", *flags, "--column=throttle=:14..84")
    assert "throttle 0% to 100%" in out and "grade is +0.0%" in out
    assert "rough" not in out and not error


@pytest.mark.parametrize(
    ("levels", "braked", "stated", "expected"),
    [
        ([0, 0.5, 1], True, [], (0, 1, 0, 1)),
        ([0, 0.2, 0.4], True, [], (0, 1, 0, 0.4)),
        ([0, 0.2, 0.4], True, ["throttle.full"], (0, 1, 0, 1)),
        ([0.14, 0.5, 0.84], True, [], (0.14, 0.84, 0.14, 1)),
        ([0.14, 0.5, 0.84], False, [], (0.14, 0.84, 0, 1)),
        ([0.14, 0.3, 0.4], True, [], (0.14, 1, 0.14, 0.4)),
        ([0.35, 0.5, 0.84], True, [], (0.35, 0.84, 0, 1)),
        ([0.35, 0.5, 0.84], False, [], (0, 1, 0.35, 0.84)),
        ([0.2, 0.5, 1], False, [], (0, 1, 0.2, 1)),
        ([0.2, 0.5, 0.8], False, ["throttle.rest", "throttle.full"], (0, 1, 0, 1)),
    ],
)
def test_a_pedals_ends_and_what_else_they_may_be(levels, braked, stated, expected):
    clean = np.tile(np.repeat(levels, 50), 5)
    throttle = clean + np.random.default_rng(0).normal(0, 0.002, len(clean)) * (clean % 1 > 0)
    throttle[[70, 420]] = 0, 1
    channels = {"throttle": throttle, "brake": 1.0 * braked * (clean == levels[0])}
    line = timeline_of([Log("log", np.arange(len(clean)) / 50, channels)], 50)
    found = pedal_ranges(line, stated)[0]["throttle"]
    ends = found.rest, found.full, found.other_rest, found.other_full
    assert ends == pytest.approx(expected, abs=0.002)


def test_the_ends_that_a_warning_gives_are_in_the_columns_own_unit(cli, tmp_path, log):
    write_log(tmp_path / "log.csv", log | {"throttle": 0.14 + 0.7 * log["throttle"]})
    line = ("identify", TRUTH, "log.csv", "--free", TORQUE, "--out", "car.toml")
    assert "--column throttle=:0.14..0.84" in cli(*line)[2]
    status, _, error = cli(*line, "--column", "throttle=:14..84")
    assert (status, "never reaches its rest of 14" in error) == (2, True)


def test_a_start_that_tips_over(truth, log):
    paths = (HEIGHT, GRIP, "tire.lateral.peak_slip_deg", TORQUE)
    found = identified(diffcar.set_dials(truth, {HEIGHT: 1.1}), log, free=paths)
    assert not found.tipped and max(map(abs, errors(found.car, truth, paths).values())) <= WITHIN


def test_a_wrong_start_is_not_made_up_for_by_implausible_dials(truth, log):
    """Its wheelbase is not free, and no other dial can put that right."""
    paths = (HEIGHT, GRIP, "tire.longitudinal.peak_grip", "chassis.yaw_inertia_scale")
    start = diffcar.set_dials(truth, {"chassis.wheelbase_m": 1.7, "chassis.mass_kg": 900})
    found = identified(start, fewest(log), free=paths)
    for path in paths:
        low, high = plausible_range(path, plain_dials(start))
        assert low / 1.3 <= diffcar.get_dial(found.car, path) <= high * 1.3


def test_a_games_dial_leaves_the_plausible_range_when_the_log_proves_it(truth):
    sticky = diffcar.set_dials(truth, {GRIP: 2.2, HEIGHT: 0.25})
    start = diffcar.set_dials(sticky, {GRIP: 1.0})
    assert plausible_range(GRIP, plain_dials(start))[1] * 1.3 < 2.2
    found = identified(start, sensed(recordings.record(sticky, 60)), free=[GRIP])
    assert found.dials[GRIP].after == pytest.approx(2.2, rel=WITHIN)


def test_ten_rows_a_second_give_honest_dampers_and_shift_time(truth):
    paths = ("suspension.bump_ns_per_m", "suspension.rebound_ns_per_m", "gearbox.shift_time_s")
    start = off(truth, [f"{paths[0]}.front", f"{paths[1]}.rear", paths[2], TORQUE])
    columns = sensed(recordings.at_rate(recordings.record(truth, 120), 10))
    found = identified(start, columns, free=[*paths, TORQUE])
    assert len(found.dials) >= 3 and is_honest(found, truth)
