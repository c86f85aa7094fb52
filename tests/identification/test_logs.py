"""Tables as people save them, read as logs."""

import json
import os

import numpy as np
import pytest

from diffcar.base.errors import InputError, InputWarning
from diffcar.identification import check_logs
from diffcar.identification.timeline import timeline_of
from diffcar.io import samples
from tests.conftest import DATA

LOGS = DATA / "logs"
CLEAN = (LOGS / "clean.csv").read_text()


def read(tmp_path, text, *flags, **hints):
    path = tmp_path / "log.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return check_logs(path, columns=flags, **hints).logs[0]


def table(**columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join([",".join(columns), *(",".join(f"{x:.6g}" for x in row) for row in rows)])


def is_the_stop(log):
    """25 m/s for 0.5 s, and then 8 m/s² of braking for 1.5 s."""
    assert log.duration_s() == pytest.approx(2.0)
    assert log.distance_m() == pytest.approx(25 * 2 - 8 * 1.5**2 / 2, abs=0.02)
    assert np.nanmax(log.channels["brake"]) == pytest.approx(0.9, abs=0.6 / 255)
    assert np.nanmin(log.channels["speed"]) == pytest.approx(13, abs=0.01)


@pytest.mark.parametrize("name", ["clean", "motec", "racechrono", "spreadsheet"])
def test_each_loggers_export_is_the_same_stop(name):
    is_the_stop(check_logs(LOGS / f"{name}.csv").logs[0])


def test_a_blank_is_not_zero():
    log = check_logs(LOGS / "racechrono.csv", columns=["speed=#4"]).logs[0]
    assert np.isnan(log.channels["speed"]).sum() == 10
    line = timeline_of([log], 50)
    assert line.channels["speed"] == pytest.approx(np.minimum(25, 29 - 8 * line.time_s), abs=0.4)


def test_a_missing_unit_is_asked_for_and_the_answer_shown_works(cli):
    status, _, error = cli("identify", "coupe", LOGS / "no-units.csv", "--check")
    assert status == 2 and "speed has no unit" in error and "--column speed=:km/h" in error
    arguments = "identify", "coupe", LOGS / "no-units.csv", "--check", "--json"
    status, out, error = cli(*arguments, "--column", "speed=:km/h")
    assert status == 0 and "never pressed" in error
    assert json.loads(out)["logs"][0]["distance_m"] == pytest.approx(41, abs=0.02)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", "   "),
        "# " + CLEAN,
        CLEAN.replace("speed_m_per_s", "Speed（ｍ／ｓ）"),
        "Run 7, wet, 12 laps\nDriver,Ann\n\n" + CLEAN + "\nAverage,20.4,,,,\n",
        CLEAN.replace("1.0,21", CLEAN.split("\n")[0] + "\n1.0,21"),
        CLEAN.replace(",0.9,", ",90%,").replace(",0.2,0,", ",0.2,0%,"),
        "\n".join(
            line and f"12:59:5{line}" if line[:1].isdigit() else line for line in CLEAN.split("\n")
        ),
        "\n".join(f"2024-05-01T10:00:0{x}" if x[:1].isdigit() else x for x in CLEAN.split("\n")),
    ],
    ids=[
        "utf-16",
        "mac",
        "tabs",
        "spaces",
        "commented",
        "wide",
        "titles",
        "joined",
        "percent",
        "clock",
        "date",
    ],
)
def test_other_ways_of_saving_it(tmp_path, saved):
    is_the_stop(read(tmp_path, saved))


@pytest.mark.parametrize(
    ("rows", "rpm"),
    [
        (["0,0;20,5;0;6.500", "0,1;20,5;0;6.510"], 6500),
        (["0.0;20.5;0;6,500", "0.1;20.5;0;6,510"], 6500),
    ],
)
def test_thousands_are_told_from_decimals_by_the_rest_of_the_file(tmp_path, rows, rpm):
    with pytest.warns(InputWarning):
        log = read(tmp_path, "\n".join(["time;speed (m/s);brake;rpm", *rows]))
    assert log.channels["rpm"][0] == pytest.approx(rpm * np.pi / 30)


def test_columns_units_signs_and_rate_by_hand(tmp_path):
    text = table(
        Tempo=[36, 72, 108], Druck=[0, 20, 40], Gas=[0, 51, 255], Quer=[1, 2, 3], steer=[0] * 3
    )
    flags = "speed=Tempo:km/h", "brake=Druck:80", "throttle=:255", "lateral_g=-#4:g"
    log = read(tmp_path, text, *flags, rate_hz=20)
    assert log.time_s == pytest.approx([0, 0.05, 0.1])
    expected = {"speed": [10, 20, 30], "brake": [0, 0.25, 0.5], "throttle": [0, 0.2, 1]}
    for name, values in (expected | {"lateral_g": [-9.81, -19.62, -29.43]}).items():
        assert log.channels[name] == pytest.approx(values)


def slalom(**signs):
    """A car with a wheelbase of 2.5 m, that weaves as it gathers speed."""
    time = np.arange(500) / 25
    speed, angle = 6 + time + np.sin(time), 0.03 * np.sin(2 * time)
    yaw = speed * angle / 2.5
    columns = {
        "swa_deg": np.degrees(15 * angle),
        "yaw_rate_rad_per_s": yaw,
        "lateral_g": speed * yaw / 9.81,
        "roll_deg": 4 * speed * yaw / 9.81,
        "sideslip_rad": 1.25 * yaw / speed - 0.007 * speed * yaw,
        "longitudinal_g": (1 + np.cos(time)) / 9.81,
    }
    columns = {name: signs.get(name, 1) * values for name, values in columns.items()}
    return table(time_s=time, speed_m_per_s=speed, throttle=0 * time, brake=0 * time, **columns)


@pytest.mark.parametrize(
    "name",
    ["swa_deg", "yaw_rate_rad_per_s", "lateral_g", "roll_deg", "sideslip_rad", "longitudinal_g"],
)
def test_a_wrong_sign_is_turned_and_said(tmp_path, name):
    right = read(tmp_path, slalom(), steering_ratio=15)
    assert np.abs(right.channels["steer_angle"]).max() == pytest.approx(0.03, rel=1e-3)
    with pytest.warns(InputWarning, match=f"{name} runs against") as said:
        log = read(tmp_path, slalom(**{name: -1}), steering_ratio=15)
    assert len(said) == 1
    for channel, values in right.channels.items():
        assert log.channels[channel] == pytest.approx(values)


def test_a_sign_given_by_hand_stays(tmp_path):
    with pytest.warns(InputWarning, match="Check the sign"):
        log = read(tmp_path, slalom(), "lateral_g=-lateral_g", steering_ratio=15)
    assert np.corrcoef(log.channels["lateral_g"], log.channels["yaw_rate"])[0, 1] < 0


def test_restarts_and_gaps_split_a_log(tmp_path):
    second = np.arange(11) / 10
    time = np.r_[second, second, 60 + second]
    log = read(
        tmp_path, table(time=time, speed_m_per_s=[10] * 33, throttle=[0] * 33, brake=[0] * 33)
    )
    assert (len(log.fragments()), log.duration_s(), log.distance_m()) == pytest.approx((3, 3, 30))
    assert timeline_of([log], 50).fragments.tolist() == [[0, 51], [51, 102], [102, 153]]


def test_a_channel_in_the_wrong_unit_is_left_out(tmp_path):
    with pytest.warns(InputWarning, match=r"roll_rad is .* no car reaches"):
        log = read(tmp_path, slalom().replace("roll_deg", "roll_rad"), steering_ratio=15)
    assert "roll" not in log.channels


@pytest.mark.parametrize(
    ("text", "flags", "says"),
    [
        ("", [], "empty"),
        (CLEAN.split("\n")[0], [], "no rows of numbers"),
        (b"\x89PNG\0\0", [], "not a text file"),
        (b"0\xb0|0\n1", [], "not a text file"),
        (CLEAN.replace("24.20", "fast"), [], "line 8: speed_m_per_s is 'fast'"),
        (CLEAN.replace("24.20", "24,20"), [], "line 8 has 7 cells"),
        (CLEAN.replace("19.40,0,0.9,0,", '19.40,0,0.9,0,"'), [], "line 14: a quote is not closed"),
        ("time;speed (mph);brake\n0;5;0\n1,500;5;0", [], "line 3: time is 1,500, which may be"),
        (CLEAN.replace("24.20,", ""), [], "line 8 has fewer cells"),
        (CLEAN.replace(",0.9,", ",-0.9,"), [], "Check its unit and its sign"),
        ("time,speed_mph,brake,Gear\n0,5,0,D\n1,5,0,D", [], "selector=Gear"),
        ("time,speed_mph,brake\n0,,0\n,5,0\n1,,0", [], "no column has a speed"),
        (CLEAN.replace("time_s", "Uhr"), [], "--column time=NAME, or give --rate-hz"),
        (CLEAN.replace("speed_m_per_s", "Tempo"), [], "--column speed=NAME. It has: time_s, Tempo"),
        (CLEAN.replace("brake", "brake (bar)"), [], "full travel is unknown"),
        (CLEAN, ["speed=:kg"], "no unit of speed"),
        (CLEAN, ["speed=spead_m_per_s"], "Did you mean speed_m_per_s"),
        (CLEAN, ["sped=x"], "Did you mean speed"),
        (CLEAN, ["time=:min"], "too slow for a car"),
        (slalom(), [], "--steering-ratio"),
        ("\n".join([CLEAN.split("\n")[0], *CLEAN.split("\n")[:0:-1]]), [], "does not rise"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_log_says_what_to_do(tmp_path, text, flags, says):
    with pytest.raises(InputError) as error:
        read(tmp_path, text, *flags)
    assert says in str(error.value)


def test_a_log_past_the_limit_is_refused_unread(cli, tmp_path, monkeypatch):
    (huge := tmp_path / "huge.csv").write_text(CLEAN)
    os.truncate(huge, 10**6 * (samples.LIMIT_MB + 1))
    status, _, error = cli("identify", "coupe", huge, "--out", "car.toml")
    assert status == 2 and f"over the limit of {samples.LIMIT_MB}" in error
    monkeypatch.setattr(samples, "LIMIT_LINES", 30)
    status, _, error = cli("identify", "coupe", LOGS / "clean.csv", LOGS / "motec.csv", "--check")
    assert status == 2 and "over 30 lines together" in error


def there_and_back(**columns):
    """A second forward and a second in reverse, at 3 m/s."""
    gear = np.repeat([1, -1], 10)
    given = {name: make(gear) for name, make in columns.items()}
    return table(time=np.arange(20) / 10, throttle=np.arange(20) / 40, brake=0 * gear, **given)


@pytest.mark.parametrize("name", ["speed_m_per_s", "wheel_speed_m_per_s"])
@pytest.mark.parametrize("speed", [lambda gear: 3 * gear, lambda gear: 3 * abs(gear)])
def test_reversing_reads_the_same_with_a_sign_or_without(tmp_path, name, speed):
    line = timeline_of([read(tmp_path, there_and_back(gear=lambda g: g, **{name: speed}))], 10)
    assert line.forward_m_per_s(0.3) == pytest.approx(np.repeat([3, -3], 10))


@pytest.mark.parametrize("dead", ["rpm", "gear", "spin_fl_rad_per_s"])
def test_a_channel_with_nothing_plugged_in_is_left_out(tmp_path, dead):
    text = there_and_back(speed_m_per_s=lambda g: 5 + g, **{dead: lambda g: 0 * g})
    with pytest.warns(InputWarning, match=f"{dead} is always 0"):
        assert read(tmp_path, text).channels.keys() == {"throttle", "brake", "speed"}


def test_a_pedal_that_does_not_rest_at_zero(tmp_path):
    tps = np.tile([14, 49, 84, 49], 10)
    text = table(time=np.arange(40), speed_mph=[9] * 40, brake=[0] * 40, tps_pct=tps)
    assert read(tmp_path, text, "throttle=:14..84").channels["throttle"][:3] == pytest.approx(
        [0, 0.5, 1]
    )


def test_an_input_logged_only_as_it_changes_is_held(tmp_path):
    text = CLEAN.replace(",0.9,", ",?,").replace(",?,", ",0.9,", 1)
    text = text.replace("0.2,0,0,", "0.2,,0,").replace("0.2,,0,", "0.2,0,0,", 1)
    assert read(tmp_path, text).channels["brake"] == pytest.approx([0] * 5 + [0.9] * 16)


def test_a_last_row_that_was_cut_off_is_dropped(tmp_path):
    is_the_stop(read(tmp_path, CLEAN + "2.1,1"))
    is_the_stop(read(tmp_path, CLEAN + '"2.1","1'))


def test_gears_counted_from_reverse_are_pointed_out(tmp_path):
    time = np.arange(100) / 10
    columns = {"time_s": time, "throttle": 1 + 0 * time, "brake": 0 * time}
    columns |= {"speed_m_per_s": 2 * time}
    with pytest.warns(InputWarning, match="never 1 under power"):
        read(tmp_path, table(**columns, gear=2 + time // 5))
    assert read(tmp_path, table(**columns, gear=1 + time // 5)).channels["gear"][0] == 1


def test_a_log_in_windows_1251_has_its_own_names(tmp_path):
    saved = CLEAN.replace("speed_m_per_s", "Скорость").encode("cp1251")
    with pytest.raises(InputError, match="It has: time_s, Скорость"):
        read(tmp_path, saved)
    is_the_stop(read(tmp_path, saved, "speed=Скорость:m/s"))
