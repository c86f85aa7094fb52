"""Each logger's own layout, read with no flags. The numbers are made up."""

import numpy as np
import pytest
from pytest import approx

from diffcar.base.errors import InputWarning
from diffcar.identification import check_logs
from diffcar.identification.logs.channels import CHANNELS
from diffcar.identification.logs.loggers import known_loggers
from tests.identification.test_logs import CLEAN, LOGS, is_the_stop, read, table

pytestmark = pytest.mark.filterwarnings("ignore::diffcar.base.errors.InputWarning")

VBOX = (LOGS / "vbox.vbo").read_text()
TRACKADDICT = (LOGS / "trackaddict.csv").read_text()
BRAKING_M_PER_S2 = [0] * 5 + [-8] * 16


@pytest.mark.parametrize(
    "name", ["racechrono-v2.csv", "vbox.vbo", "forza.csv", "aim.csv", "aim-2.csv", "motec.csv"]
)
def test_each_export_is_the_same_stop(name):
    log = check_logs(LOGS / name).logs[0]
    is_the_stop(log)
    assert log.channels["throttle"] == approx([0.2] * 5 + [0] * 16)
    if name not in ("vbox.vbo", "forza.csv"):
        assert log.channels["longitudinal_g"] == approx(BRAKING_M_PER_S2, abs=0.06)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("axes", ['"Accel X","Accel Y"', '"Accel Y","Accel X"'])
def test_the_speed_tells_which_way_a_phone_points(tmp_path, axes, sign):
    text = TRACKADDICT.replace('"Accel X","Accel Y"', axes).replace("-0.81", f"{-0.81 * sign}")
    with pytest.warns(InputWarning, match="not how hard"):
        log = read(tmp_path, text)
    assert (log.duration_s(), log.distance_m()) == approx((2, 41), abs=0.02)
    assert log.channels["longitudinal_g"] == approx(BRAKING_M_PER_S2, abs=0.06)
    assert log.channels["rpm"][0] == approx(3500 * np.pi / 30)
    assert log.channels["brake"] == approx([0] * 5 + [np.nan] * 16, nan_ok=True)


def test_columns_named_by_hand_are_taken_as_they_stand(tmp_path):
    flags = "brake=Brake (calculated):1", "longitudinal_g=Accel Y:g", "lateral_g=Accel X:g"
    log = read(tmp_path, TRACKADDICT, *flags)
    assert log.channels["brake"].max() == 1 and "longitudinal_g" not in log.channels


def test_a_speed_that_is_repeated_between_fixes_is_blank_there(tmp_path):
    row = np.arange(41)
    columns = {"Time": row / 10, "GPS_Update": row % 10 == 0, "Speed (m/s)": 10 + row // 10}
    log = read(tmp_path, table(**columns, throttle=0 * row))
    assert log.distance_m() == approx(10 * 4 + 4**2 / 2)


def stamped(start_s, write):
    """The same stop from another time of day."""
    head, rows = VBOX.split("[data]\n")
    times = (divmod((round(10 * start_s) + n) % 864_000, 600) for n in range(21))
    rows = [
        f"010 {write(*divmod(minutes, 60), tenths / 10)} {row.split(' ', 2)[2]}"
        for (minutes, tenths), row in zip(times, rows.splitlines(), strict=True)
    ]
    return "\n".join([head + "[data]", *rows])


@pytest.mark.parametrize("form", ["{:02}{:02}{:05.2f}", "{:02}:{:02}:{:05.2f}"])
@pytest.mark.parametrize("start_s", [0, 59.3, 36_030, 36_059.5, 39_599, 86_398.1, 86_399.9])
def test_a_time_of_day_runs_on_over_minutes_hours_and_midnight(tmp_path, form, start_s):
    log = read(tmp_path, stamped(start_s, form.format))
    assert log.time_s == approx(np.arange(21) / 10, abs=1e-6)


@pytest.mark.parametrize("time", [np.arange(50, 250), np.r_[10:40, 110:140]])
def test_plain_seconds_are_no_time_of_day(tmp_path, time):
    log = read(tmp_path, table(time=time, speed_mph=time, throttle=0 * time))
    assert log.time_s == approx(time - time[0])


def test_a_vbox_names_its_units_in_two_sections(tmp_path):
    text = (
        "[header]\nsatellites\ntime\nvelocity knots\nLong accel g\nBrake\nLap\nPPS\n\n"
        "[channel units]\nbar\n\n%\n\n[comments]\nLog Rate (Hz) : 1.00\n\n[column names]\n"
        "sats time velocity Longacc Brake  Lap PPS \n\n[data]\n"
        "014 142659.000 010.000 -0000.50 +2.0E+01 1 +5.0E-01 \n"
        "014 142700.000 000.000 -0000.50 +4.0E+01 1 +5.0E-01 \n"
    )
    log = read(tmp_path, text, "brake=:8 MPa")
    first = {name: values[0] for name, values in log.channels.items()}
    expected = {"throttle": 0.005, "brake": 0.25, "speed": 18.52 / 3.6, "longitudinal_g": -4.905}
    assert first == approx(expected)


@pytest.mark.parametrize("spelled", [str, lambda name: name.lower()])
def test_forza_turns_right_pauses_and_reverses(tmp_path, spelled):
    """On a circle of 50 m to the right at 10 m/s, which is 0.2 rad/s and 2 m/s²."""
    on, ones = np.array([1, 1, 0, 1, 1]), np.ones(5)
    columns = {"Speed": 10, "Accel": 255, "Brake": 0, "Steer": 127, "Roll": 0.2}
    columns |= {"AngularVelocityY": 0.2, "AccelerationX": 2}
    columns = {name: value * on for name, value in columns.items()}
    columns |= {"IsRaceOn": on, "TimestampMS": 100 * ones.cumsum(), "Gear": [2, 11, 0, 0, 0]}
    log = read(tmp_path, table(**{spelled(name): values for name, values in columns.items()}))
    assert log.time_s == approx([0, 0.1, 0.3, 0.4])
    assert log.channels.pop("gear").tolist() == [2, 0, -1, -1]
    expected = {"speed": 10, "throttle": 1, "brake": 0, "steer": -1}
    expected |= {"yaw_rate": -0.2, "lateral_g": -2}
    assert {name: values[0] for name, values in log.channels.items()} == approx(expected)


def test_a_unit_in_the_log_or_a_flag_wins_over_the_loggers(tmp_path):
    text = (LOGS / "forza.csv").read_text()
    for log in (
        read(tmp_path, text.replace("Speed", "Speed (km/h)")),
        read(tmp_path, text, "speed=:km/h"),
    ):
        assert log.distance_m() == approx(41 / 3.6)


def test_a_header_that_numpy_wrote_as_a_comment(tmp_path):
    is_the_stop(read(tmp_path, "# " + CLEAN.replace(",", " ")))


def test_every_known_column_names_a_channel():
    named = {facts["channel"] for x in known_loggers().values() for facts in x["columns"].values()}
    assert named <= {"none", *CHANNELS}
