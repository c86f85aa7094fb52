import csv
import json

import jax
import numpy as np
import pytest
from pytest import approx

import diffcar
from diffcar import Band, Bands, InputError, load_car, measure
from diffcar.maneuvers import Lap
from diffcar.world import Line, Track
from validation import laps

slow = pytest.mark.slow


@pytest.fixture
def ring(tmp_path):
    """Between radii of 30 m and 36 m, clockwise, as the usual CSV."""
    turn = np.linspace(0, -2 * np.pi, 120, endpoint=False)
    rows = np.c_[32 * np.cos(turn), 32 * np.sin(turn), np.tile([2, 4], (120, 1))]
    np.savetxt(
        path := tmp_path / "ring.csv",
        rows,
        delimiter=",",
        header="x_m,y_m,w_tr_right_m,w_tr_left_m",
    )
    return path


def test_a_track_with_no_closed_line_is_refused(cli):
    status, _, error = cli("lap", "hatch", "--track", "trail")
    assert status == 2
    assert "trail" in error and "closed = true" in error


@pytest.mark.parametrize("flag", ["--out", "--report"])
def test_it_writes_over_no_track_and_no_other_file(cli, ring, flag):
    (other := ring.with_name("mine.csv")).write_text("time_s,throttle\n0,1\n1,1\n")
    assert "is the track file" in cli("lap", "hatch", "--track", ring, flag, ring, "--replace")[2]
    assert "--replace" in cli("lap", "hatch", "--track", ring, flag, other)[2]


def test_a_lap_is_not_traced():
    with pytest.raises(InputError, match="jit and vmap"):
        jax.jit(lambda car: measure(car, "lap"))(load_car("hatch"))


@slow
def test_the_saved_inputs_replay_the_lap_inside_the_edges(cli, ring):
    flags = "--track", ring, "--out", "lap.csv"
    status, output, _ = cli("lap", "hatch-tuned", *flags, "--report", "lap.html", "--json")
    found = json.loads(output)
    assert (status, found["off_track_m"]) == (0, 0)
    assert found["time_s"] == approx(found["estimate_s"], rel=0.02)
    assert "<svg" in ring.with_name("lap.html").read_text(encoding="utf-8")
    trace = diffcar.run_script("hatch-tuned", "lap.csv", track=ring)
    places = trace["x_m"] + 1j * trace["y_m"]
    assert 29.99 < np.abs(places).min() < 30.3
    assert np.abs(places).max() < 36
    turns = -np.unwrap(np.angle(places)) / (2 * np.pi)
    begin, end = np.interp(np.floor(turns[-1]) - [1, 0], turns, trace["time_s"])
    assert (begin, end - begin) == approx((found["start_s"], found["time_s"]), abs=0.03)
    with ring.with_name("lap.csv").open() as file:
        assert sum(bool(row["note"]) for row in csv.DictReader(file)) == 2


@slow
@pytest.mark.parametrize("shape", [(50, 0), pytest.param((100, 400), marks=pytest.mark.exhaustive)])
def test_a_circle_and_an_oval_take_the_time_of_the_closed_form(shape):
    lap = diffcar.fastest_lap(laps.simple_car(), laps.oval(*shape))
    assert lap.time_s == approx(laps.oval_s(*shape), rel=0.02)
    assert lap.off_track_m == 0


@slow
def test_the_corners_of_a_coarse_edge_are_not_cut(tmp_path):
    """The inner edge of a polygon of 24 sides, 4 m from its center line, has points."""
    corners = 40 * np.exp(2j * np.pi * np.arange(24) / 24)
    rows = np.c_[corners.real, corners.imag, np.full((24, 2), 4)]
    header = "x_m,y_m,w_tr_right_m,w_tr_left_m"
    np.savetxt(path := tmp_path / "coarse.csv", rows, delimiter=",", header=header)
    lap = diffcar.fastest_lap("coupe-tuned", path)
    outward = np.exp(2j * np.pi * (np.arange(24) + 0.5) / 24)
    reach = ((lap.trace["x_m"] + 1j * lap.trace["y_m"])[:, None] / outward).real.max(axis=1)
    assert lap.off_track_m == 0
    assert 0 < reach.min() - (40 * np.cos(np.pi / 24) - 4) < 0.3


@slow
def test_an_edited_script_is_kept(cli, ring):
    lap = "lap", "hatch-tuned", "--track", ring, "--out", (out := ring.with_name("lap.csv"))
    assert (cli(*lap)[0], cli(*lap)[0]) == (0, 0)
    out.write_text(out.read_text().replace("fastest lap ends", "mine"))
    assert "--replace" in cli(*lap)[2]


@slow
@pytest.mark.parametrize("name", ["cop-tuned", "offroader-tuned"])
def test_the_start_from_rest_does_not_slow_the_lap(name):
    """With these corners, a lap from rest at the flying lap's pace runs wide."""
    corners = {"points_m": [[0, 0], [200, 0], [200, 100], [0, 100]], "corner_m": [20, 30, 15, 25]}
    line = Line(**corners, closed=True, width_m=[[4, 4], [6, 3], [5, 5], [3, 8]])
    lap = diffcar.fastest_lap(name, Track(line=line))
    assert lap.off_track_m == 0
    assert lap.time_s < 1.03 * lap.estimate_s


@slow
@pytest.mark.exhaustive
def test_a_study_claims_no_more_of_a_lap_than_its_slopes(ring):
    run, band = Lap(track=diffcar.load_track(ring)), Band(metric="lap.time_s", max=20)
    bands = Bands(bands=[band], maneuvers={"lap": run})
    study = diffcar.sensitivity("hatch-tuned", bands, only=["lap"], samples=16)
    assert study.percent("lap.time_s", "tire.lateral.peak_grip") < -0.25
    assert {effect.at_plus_2_pct for effect in study.effects["lap.time_s"]} == {None}
    assert not study.sobol and not study.room and "anywhere" not in str(study)


@slow
def test_on_a_circle_the_time_goes_with_the_root_of_the_grip(ring):
    car, run = laps.simple_car(), Lap(track=diffcar.load_track(ring))

    def time_s(friction):
        return measure(car, run, world=diffcar.World(friction=friction))["lap.time_s"]

    found, slope = jax.value_and_grad(time_s)(1.0)
    assert float(slope) == approx(-float(found) / 2, rel=0.1)


@slow
def test_a_car_is_fitted_to_within_a_percent_of_another(ring):
    other = diffcar.set_dials(car := load_car("hatch-tuned"), {"tire.lateral.peak_grip": 1.1})
    band = Band(metric="lap.time_s", min=0.99, max=1.01, relative_to=other)
    bands = Bands(bands=[band], maneuvers={"lap": Lap(track=diffcar.load_track(ring))})
    result = diffcar.fit(car, bands, free=["tire.lateral.peak_grip"])
    assert result.ok
    assert result.metrics["lap.time_s"] == approx(diffcar.fastest_lap(result.car, ring).time_s)
    assert result.metrics["lap.time_s"] == approx(diffcar.fastest_lap(other, ring).time_s, rel=0.01)
    assert diffcar.fastest_lap(car, ring).time_s > 1.03 * result.metrics["lap.time_s"]


@slow
@pytest.mark.exhaustive
def test_a_wall_across_the_track_is_named(tmp_path):
    line = "[line]\npoints_m = [[0, 0], [90, 0], [90, 40], [0, 40]]\nclosed = true\n"
    (path := tmp_path / "shut.toml").write_text(
        f"{line}[[box]]\nx_m = 90\ny_m = 20\nlength_m = 30\nwidth_m = 2\nrise_m = 3\n"
    )
    with pytest.raises(InputError, match=r"shut.toml.*cannot get round.*x = (8|9)\d m, y = 1\d m"):
        diffcar.fastest_lap("hatch-tuned", path)
