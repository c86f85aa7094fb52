"""Dials from recordings. The truth is the car that made the log."""

import json
import re
import shutil

import numpy as np
import pytest

import diffcar
from diffcar.base.errors import InputWarning
from diffcar.car.build import plain_dials
from diffcar.identification.identify import Identification
from diffcar.identification.search import NO_LIMIT
from diffcar.identification.solver import Solver
from harness import recordings
from harness.recordings import DIALS, errors, sensed, spoiled, write_log
from tests.conftest import DATA
from validation import jolt
from validation.logs import SPEED_SHARE, WITHIN, YAW_SHARE, identified, jolt_shares

pytestmark = pytest.mark.slow

LOGS = DATA / "logs"
TRUTH = DATA / "format-1" / "coupe.toml"
FEW = ("engine.peak_torque_nm", "brakes.torque_nm", "tire.lateral.peak_grip", "gearbox.final_drive")


@pytest.fixture(scope="module")
def truth():
    return diffcar.load_car(TRUTH)


@pytest.fixture(scope="module")
def trace(truth):
    return recordings.record(truth, 180)


def first(columns, seconds):
    return {name: values[: 50 * seconds] for name, values in columns.items()}


def off(car, paths, factor=1.2):
    return diffcar.set_dials(car, {path: factor * diffcar.get_dial(car, path) for path in paths})


def worst(found, truth, paths):
    return max(map(abs, errors(found.car, truth, paths).values()))


def test_twenty_dials_come_back_from_a_noisy_log(truth, trace):
    start = spoiled(truth, 1)
    assert np.median(np.abs(list(errors(start, truth, DIALS).values()))) > 0.1
    found = identified(start, sensed(trace), free=DIALS)
    assert set(found.dials) == set(DIALS) and worst(found, truth, DIALS) <= WITHIN
    assert not found.sensors
    # What is left is the sensors' noise, on windows that were not fitted.
    noise = recordings.NOISE["speed_m_per_s"]
    assert 0.9 * noise < found.held_out.scores()["speed"].after < 1.3 * noise
    misses = [
        abs(x) * found.dials[p].after / found.dials[p].uncertainty
        for p, x in errors(found.car, truth, DIALS).items()
    ]
    assert np.sum(np.array(misses) > 1) <= 3 and np.median(misses) > 0.1


def test_the_gradient_is_the_losss(truth, trace, tmp_path):
    log = diffcar.check_logs(write_log(tmp_path / "log.csv", first(sensed(trace), 30))).logs[0]
    job = Identification(off(truth, FEW, 1.03), [log], diffcar.World(), free=FEW)
    solver, point = Solver(job.problem, job.fitted), job.problem.start
    weights = solver.weights(point)[0]
    equations = solver.linearize(point, weights, np.ones(len(point), bool))
    for axis in np.eye(len(point))[: len(FEW)]:
        # With each window's own unknowns at their best, as the gradient has them.
        local = [equations.local_steps @ np.r_[side * 1e-4 * axis, 0] for side in (1, -1)]
        ahead, behind = solver.losses(
            [(point + 1e-4 * axis, local[0]), (point - 1e-4 * axis, local[1])], weights
        )
        assert equations.gradient.sum(axis=0) @ axis == pytest.approx(
            (ahead - behind) / 2e-4, rel=0.05
        )


def test_a_gentle_drive_leaves_peak_grip_and_the_handbrake_alone(truth):
    paths = ("tire.lateral.peak_grip", "brakes.handbrake_nm", "engine.peak_torque_nm")
    start = off(truth, paths)
    columns = sensed(recordings.record(truth, 60, effort=0.25))
    found = identified(start, columns, free=[*paths, "tire.lateral.peak_slip_deg"])
    assert found.undetermined.keys() == set(paths[:2]) and found.undetermined[paths[0]] == NO_LIMIT
    assert worst(found, truth, paths[2:]) <= WITHIN
    # Only grip over slip shows, so the slip makes up for the grip, and says so.
    slip = found.dials["tire.lateral.peak_slip_deg"]
    assert slip.after / slip.before == pytest.approx(1.2, rel=0.06)
    assert slip.is_rough and slip.rests_on == [paths[0]]
    before, after = plain_dials(start), plain_dials(found.car)
    assert {name for name in before if (before[name] != after[name]).any()} == set(found.dials)


@pytest.mark.parametrize("effort", [0.35, 0.38])
def test_a_peak_grip_too_low_for_the_drive_is_not_left_alone(truth, effort):
    """The true car is seldom at its limit here, but the given one could not follow it."""
    paths = ("tire.lateral.peak_grip", "tire.lateral.peak_slip_deg")
    trace, start = recordings.record(truth, 60, effort=effort), off(truth, paths[:1], 0.55)
    assert np.abs(trace["lateral_g"]).max() > diffcar.get_dial(start, paths[0])
    found = identified(start, sensed(trace), free=paths)
    assert worst(found, truth, paths) <= WITHIN


def test_a_long_torque_curve_is_bent_as_a_whole(truth):
    at = np.linspace(0, 1, 13)
    real = diffcar.set_dials(truth, {"engine.torque_curve": np.c_[at, 1 - (at - 0.5) ** 2]})
    given = np.c_[at, (1 - (at - 0.5) ** 2) * (1 - 0.4 * abs(at - 0.5))]
    start = diffcar.set_dials(truth, {"engine.torque_curve": given})
    others = ["chassis", "suspension", "tire", "brakes", "steering"]
    found = identified(start, sensed(recordings.record(real, 120, seed=1)), fixed=others)
    ours, true = (plain_dials(car)["engine.torque_curve"][4:-1, 1] for car in (found.car, real))
    assert ours == pytest.approx(true, rel=WITHIN)
    assert worst(found, real, ["gearbox.final_drive", "engine.peak_torque_nm"]) <= 0.01


def test_of_two_dials_that_only_count_together_one_is_left(truth, trace):
    pair = ("engine.peak_torque_nm", "gearbox.efficiency")
    found = identified(off(truth, pair[:1]), first(sensed(trace), 60), free=pair)
    [(moved, dial)], [left] = found.dials.items(), found.undetermined
    assert {moved, left} == set(pair) and dial.rests_on == [left]
    assert np.prod([1 + x for x in errors(found.car, truth, pair).values()]) == pytest.approx(
        1, abs=0.01
    )


def test_flawed_sensors_do_not_bend_the_dials(truth, trace):
    log = first(sensed(trace), 90)
    log["longitudinal_g"] = log["longitudinal_g"] + np.sin(np.radians(5))
    log["yaw_rate_deg_per_s"] = np.roll(log["yaw_rate_deg_per_s"], 10)
    del log["steer"]
    log["steer_angle_deg"] = first(trace, 90)["steer_angle_deg"] + 0.3
    log["speed_m_per_s"] = np.where(
        np.random.default_rng(0).random(4500) < 0.01, 0, log["speed_m_per_s"]
    )
    paths = (*FEW, "chassis.yaw_inertia_scale")
    found = identified(off(truth, paths), log, free=paths)
    assert worst(found, truth, paths) <= WITHIN
    expected = {"longitudinal_g.offset": 9.81 * np.sin(np.radians(5)), "yaw_rate.late_s": 0.2}
    assert found.sensors == pytest.approx(expected | {"steering.offset": np.radians(0.3)}, rel=0.1)


def test_inputs_logged_for_the_tick_to_come(truth, trace):
    log = first(sensed(trace), 60)
    log |= {name: np.roll(log[name], -1) for name in ("throttle", "brake", "steer")}
    paths = (*FEW, "steering.input_rate_per_s")
    found = identified(off(truth, paths), log, free=paths)
    assert found.sensors == pytest.approx(
        {"pedals.late_s": -0.02, "steering.late_s": -0.02}, abs=0.003
    )
    assert worst(found, truth, paths) <= WITHIN


@pytest.mark.parametrize(
    "kept",
    [
        ("speed_m_per_s", "yaw_rate_deg_per_s"),
        ("speed_m_per_s", "lateral_g", "rpm"),
        ("spin_fl_rad_per_s", "spin_fr_rad_per_s", "yaw_rate_deg_per_s", "gear"),
    ],
    ids=["no gear", "gear by rpm", "wheels for speed"],
)
def test_whichever_channels_there_are(truth, trace, kept):
    log = {
        k: v
        for k, v in sensed(trace).items()
        if k in ("time_s", "throttle", "brake", "steer", *kept)
    }
    found = identified(off(truth, FEW[:3]), first(log, 90), free=FEW[:3])
    assert worst(found, truth, FEW[:3]) <= WITHIN


def test_a_held_out_windows_motion_is_in_neither_the_loss_nor_its_prediction(truth, trace):
    log = first(sensed(trace), 90)
    honest = identified(off(truth, FEW), log, free=FEW)
    # They come in pairs. The second of each is a fitted window's run-in, so spoil the first.
    ticks = np.round(honest.held_out.time_s[::2] * 50).astype(int)
    log["speed_m_per_s"] = log["speed_m_per_s"] + np.isin(np.arange(4500), ticks)
    changed = identified(off(truth, FEW), log, free=FEW)
    assert changed.dials == honest.dials
    assert changed.held_out.after[::2] == pytest.approx(honest.held_out.after[::2], abs=1e-3)
    assert (changed.held_out.logged - honest.held_out.logged)[::2, 0] == pytest.approx(1, abs=1e-3)


@pytest.mark.exhaustive
def test_jolts_vehicle_is_predicted():
    """The log is `validation.jolt.record("rwd", 150)`, at half its rate."""
    log = diffcar.check_logs(LOGS / "jolt.csv").logs[0]
    speed, yaw = jolt_shares(Identification(jolt.first_guess("rwd"), [log], diffcar.World()).run())
    assert speed <= SPEED_SHARE and yaw <= YAW_SHARE


@pytest.mark.parametrize("name", ["clean", "motec", "racechrono", "spreadsheet"])
def test_each_export_gives_the_brakes_that_the_stop_needs(cli, name):
    """On the level with no drag, 8 m/s² at 90% pedal takes the mass and the wheels' inertia."""
    still = [
        "chassis.drag_area_m2",
        "tire.rolling_resistance",
        "engine.braking_nm",
        "engine.inertia_kg_m2",
        "world.grade_pct",
    ]
    flags = [f"--set={path}=0" for path in still] + ["--free=brakes.torque_nm", "--out=car.toml"]
    assert cli("identify", "coupe", LOGS / f"{name}.csv", *flags)[0] == 0
    needed = 8 * (1420 + 4 * 1.2 / 0.33**2) * 0.33 / 0.9
    assert diffcar.get_dial(diffcar.load_car("car.toml"), "brakes.torque_nm") == pytest.approx(
        needed, rel=0.02
    )


def test_the_command_on_two_logs_with_a_report(cli, tmp_path, trace):
    log, odd = sensed(trace), "<b>[red]2.csv"
    write_log(tmp_path / "1.csv", first(log, 30))
    write_log(tmp_path / odd, {k: v[1500:3000] for k, v in log.items() if k != "rpm"})
    flags = "--set=brakes.torque_nm=5000", "--free=brakes", "--fix=brakes.front_share", "--json"
    status, out, _ = cli(
        "identify", TRUTH, "1.csv", odd, *flags, "--out=car.toml", "--report=r.html"
    )
    result, page = json.loads(out), (tmp_path / "r.html").read_text(encoding="utf-8")
    assert status == 0 and [log["file"] for log in result["logs"]] == ["1.csv", odd]
    assert list(result["undetermined"]) == ["brakes.handbrake_nm"]
    saved = diffcar.get_dial(diffcar.load_car("car.toml"), "brakes.torque_nm")
    assert result["changed"] == {"brakes.torque_nm": [5000, saved]}
    assert result["held_out"]["speed"]["after"] < result["held_out"]["speed"]["before"]
    assert all(f'class="{line}"' in page for line in ("logged", "before", "after"))
    assert (
        "&lt;b&gt;[red]2.csv" in page
        and "<b>[red]" not in page
        and not re.search(r"\bnan\b", page, re.I)
    )


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["--out=car.toml"], "there is no log"),
        (["log.csv"], "--out is missing"),
        (["gone.csv", "--out=car.toml"], "gone.csv: cannot be read"),
        (["log.csv", "--out=log.csv"], "is the log file"),
        (["log.csv", "--out=car.toml", "--report=log.csv"], "is the log file"),
        (["log.csv", "./log.csv", "--out=car.toml"], "given twice"),
        (["log.csv", "--out=car.toml", "--window-s=0"], "--window-s is 0"),
        (["log.csv", "--out=car.toml", "--free=brakes.torque"], "Did you mean brakes.torque_nm"),
        (["log.csv", "--out=car.toml", "--column=speed=:cm/s"], "too little driving"),
        (["log.csv", "--out=car.toml", "--column=time=:ms"], "too little driving"),
        (["log.csv", "--out=car.toml", "--column=gear=#2", "--column=speed=#2"], "no column has"),
    ],
)
def test_bad_input_loses_nothing(cli, tmp_path, arguments, says):
    shutil.copy(LOGS / "clean.csv", "log.csv")
    status, _, error = cli("identify", "coupe", *arguments)
    assert status == 2 and says in error
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]
    assert (tmp_path / "log.csv").read_bytes() == (LOGS / "clean.csv").read_bytes()


def test_the_upshift_is_read_off_the_log_and_rests_on_the_final_drive(truth, trace):
    paths = ("gearbox.shift_up_rpm", "gearbox.final_drive")
    found = identified(off(truth, paths, 0.9), sensed(trace), free=paths)
    assert worst(found, truth, paths) <= 0.005
    found = identified(off(truth, paths, 0.9), sensed(trace), free=paths[:1])
    assert found.dials[paths[0]].rests_on == [paths[1]]


def test_gears_that_do_not_match_are_doubted(cli, tmp_path, trace):
    write_log(tmp_path / "log.csv", first(sensed(trace), 40))
    flags = (
        "--set=gearbox.ratios=[9, 3, 2.9, 2.8, 2.7]",
        "--free=brakes.torque_nm",
        "--out=car.toml",
    )
    assert "gear ratios" in cli("identify", TRUTH, "log.csv", *flags)[2]
    assert not cli("identify", TRUTH, "log.csv", *flags[1:])[2]


def test_a_steering_ratio_needs_a_steering_wheel(cli):
    status, _, error = cli(
        "identify", "coupe", LOGS / "clean.csv", "--check", "--steering-ratio=15"
    )
    assert status == 2 and "steering_wheel=" in error


@pytest.mark.parametrize("flag", ["--check", "--out=car.toml"])
def test_the_json_holds_every_warning(cli, tmp_path, trace, flag):
    log = first(sensed(trace), 40)
    write_log(tmp_path / "log.csv", log | {"lateral_g": -log["lateral_g"]})
    flags = "--set=gearbox.ratios=[9, 3, 2.9, 2.8, 2.7]", "--free=brakes.torque_nm", "--json"
    _, out, error = cli("identify", TRUTH, "log.csv", flag, *flags)
    warned = json.loads(out)["warnings"]
    assert [f"warning: {line}" for line in warned] == error.splitlines()
    assert "sign is turned" in warned[0] and ("gear ratios" in out) == (flag != "--check")


def test_the_function_gives_and_saves_what_the_command_does(cli, tmp_path, truth, trace):
    log, name, brakes = first(sensed(trace), 60), "a&b.csv", "brakes.torque_nm"
    write_log(tmp_path / name, log | {"lateral_g": -log["lateral_g"]})
    flags = f"--set={brakes}=5000", f"--free={brakes}", "--column=roll=none", "--json"
    _, out, _ = cli("identify", TRUTH, name, *flags, "--out=car.toml", "--report=r.html")
    saved = (tmp_path / "car.toml").read_bytes()
    options = {"changes": {brakes: 5000}, "free": [brakes], "columns": {"roll": "none"}}
    with pytest.warns(InputWarning, match="sign is turned"):
        found = diffcar.identify(TRUTH, name, out="car.toml", **options)
        from_object = diffcar.identify(truth, [tmp_path / name], **options)

    ours, printed = json.loads(json.dumps(found.as_json())), json.loads(out)
    differing = {key for key in printed if ours.get(key) != printed[key]}
    assert differing <= {"seconds", "compile_seconds", "report"}
    assert (tmp_path / "car.toml").read_bytes() == saved
    assert found.report_page() == (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "a&amp;b.csv" in found._repr_html_() and brakes in found._repr_html_()

    assert from_object.dials == found.dials
    car = diffcar.load_car(from_object.save("other.toml"))
    assert diffcar.get_dial(car, brakes) == found.dials[brakes].after
    with pytest.raises(diffcar.InputError, match="is the log file"):
        from_object.save(name, replace=True)
    with pytest.raises(diffcar.InputError, match="is the log file"):
        diffcar.write_report(found, name, replace=True)


def test_checking_logs_gives_what_the_command_does(cli):
    shutil.copy(LOGS / "motec.csv", "a&b.csv")
    read = diffcar.check_logs("a&b.csv")
    assert read.as_json() == json.loads(cli("identify", "coupe", "a&b.csv", "--check", "--json")[1])
    assert "a&amp;b.csv" in read._repr_html_()
