"""A script's trace from Python."""

import csv
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from diffcar import (
    InputError,
    check_replay,
    get_dial,
    load_car,
    make_replay,
    run_script,
    update_replay,
)
from diffcar.physics import COLUMNS
from diffcar.world.track import Track

ICE = {"world.friction": 0, "world.air_density_kg_per_m3": 0, "tire.rolling_resistance": 0}


def test_the_function_gives_the_trace_of_the_command_with_or_without_a_file(cli):
    Path("s.csv").write_text("time_s,selector\n0,N\n5,N\n")
    flags = [f"--set={path}={value}" for path, value in ICE.items()]
    cli("run", "hatch", "--script=s.csv", "--speed-kmh=36", "--out=command.csv", *flags)
    wanted = list(csv.DictReader(Path("command.csv").read_text().splitlines()))
    for out in (None, "r&d.csv"):
        car = load_car("hatch")
        trace = run_script(car, "s.csv", track=Track(), speed_kmh=36, changes=ICE, out=out)
        assert [list(row) for row in trace] == [list(row) for row in wanted]
        for name, column in trace.columns.items():
            assert column.astype(str).tolist() == [row[name] for row in wanted]
        # With nothing to slow it, the car slides on at 10 m/s.
        assert trace["x_m"] == approx(10 * trace["time_s"], abs=0.01)
    assert Path("r&d.csv").read_bytes() == Path("command.csv").read_bytes()
    assert "r&amp;d.csv" in trace._repr_html_() and ">x_m</th>" in trace._repr_html_()


def test_a_script_can_carry_its_speed(cli):
    Path("s.csv").write_text("time_s,selector,start_kmh\n0,N,36\n1,N,\n")
    assert run_script("hatch", "s.csv", changes=ICE)["x_m"][-1] == approx(10, abs=0.01)
    assert run_script("hatch", "s.csv", changes=ICE, speed_kmh=0)["x_m"][-1] == approx(0, abs=0.01)
    assert cli("replay", "r.toml", "--script=s.csv", "--car=hatch")[0] == 0
    assert tomllib.loads(Path("r.toml").read_text())["speed_kmh"] == 36
    Path("s.csv").write_text("time_s,start_kmh\n0,36\n1,50\n")
    assert "start_kmh changes" in cli("run", "hatch", "--script=s.csv", "--out=t.csv")[2]


def test_a_trace_is_a_script_that_repeats_its_drive(cli):
    Path("s.csv").write_text("time_s,throttle,steer,shift_mode\n0,1,0,0\n0.5,0.2,0.4,1\n1,0,0,0\n")
    first = run_script("hatch", "s.csv", out="first.csv", changes={"world.tick_hz": 60})
    again = run_script("hatch", "first.csv")
    assert list(again) == list(first) and first["manual"][-1] == 1

    # The end of a trace, as a game's log that began on the move.
    header, *rows = Path("first.csv").read_text().splitlines()
    Path("end.csv").write_text("\n".join([header, *rows[20:]]))
    end = run_script("hatch", "end.csv")
    assert end["steer"].tolist() == first["steer"][20:].tolist()
    assert end["forward_m_per_s"] == approx(first["forward_m_per_s"][20:], rel=0.1)
    assert run_script("hatch", "end.csv", speed_kmh=0)["forward_m_per_s"][0] < 0.2


def test_boost_and_hop_are_played_and_traced(cli):
    Path("s.csv").write_text("time_s,selector,boost,hop\n0,N,0.5,0\n1,N,0,1\n1.5,N,0,0\n")
    changes = ICE | {"boost.thrust_m_per_s2": 4, "hop.speed_m_per_s": 3}
    first = run_script("hatch", "s.csv", changes=changes, out="first.csv")
    assert first["speed_m_per_s"][49] == approx(0.5 * 4, rel=0.01)
    assert np.ptp(first["z_m"]) > 3**2 / (2 * 9.81)
    assert list(run_script("hatch", "first.csv", changes=changes)) == list(first)
    Path("s.csv").write_text("time_s,hop\n0.001,1\n0.002,0\n1,0\n")
    with pytest.raises(InputError, match="hop changes twice"):
        run_script("hatch", "s.csv")


def test_a_trace_from_before_the_later_columns_plays_and_is_replaced(cli):
    Path("s.csv").write_text("time_s,throttle\n0,1\n0.5,0\n")
    first = run_script("hatch", "s.csv", out="old.csv")
    rows = [row.split(",") for row in Path("old.csv").read_text().splitlines()]
    end = COLUMNS.index("gap_rr_m") + 1
    Path("old.csv").write_text("\n".join(",".join(row[:end]) for row in rows))
    assert list(run_script("hatch", "old.csv")) == list(first)
    run_script("hatch", "s.csv", out="old.csv")


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_semis_trace_has_every_wheel_and_plays_again_on_any_car(cli):
    Path("s.csv").write_text("time_s,throttle,steer\n0,0.3,0.5\n4,0,0\n")
    for _ in range(2):
        first = run_script("semi", "s.csv", speed_kmh=15, out="first.csv")
    loads = [name for name in first.columns if "load_" in name]
    assert {"load_rl2_n", "trailer_load_rr2_n"} <= set(loads)
    mass = sum(get_dial(load_car("semi"), f"{part}.mass_kg") for part in ("chassis", "trailer"))
    assert sum(first[name].mean() for name in loads) == approx(9.81 * float(mass), rel=0.01)
    assert first["hitch_deg"] == approx(first["yaw_deg"] - first["trailer_yaw_deg"], abs=0.2)
    assert first["hitch_deg"][-1] > 10
    assert list(run_script("semi", "first.csv", speed_kmh=15)) == list(first)
    assert run_script("hatch", "first.csv")["steer"].tolist() == first["steer"].tolist()


@pytest.mark.slow
def test_a_replay_sees_a_trailer_stray_behind_a_car_that_does_not(cli):
    Path("s.csv").write_text("time_s,brake\n0,1\n1,1\n")
    make_replay("r.toml", car="semi", script="s.csv")
    assert check_replay("r.toml").ok
    longer = {"trailer.hitch_to_axle_m": get_dial(load_car("semi"), "trailer.hitch_to_axle_m") + 1}
    stray = (result := check_replay("r.toml", changes=longer)).stray
    assert stray.error("position_m") < 0.02 < 0.4 < stray.position_error_m
    assert "The trailer is off by" in result._repr_html_()

    # As the page records it, and then with no trailer.
    Path("r.toml").write_text(re.sub(r", trailer_pos.*\]", "", text := Path("r.toml").read_text()))
    assert check_replay("r.toml", changes=longer).ok
    update_replay("r.toml")
    assert tomllib.loads(Path("r.toml").read_text()) == tomllib.loads(text)
    update_replay("r.toml", car="hatch")
    assert "trailer" not in Path("r.toml").read_text() and check_replay("r.toml").ok
