"""The exported driver: its file, and its races in Godot. The web's and C#'s tests have theirs."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from diffcar import InputError
from diffcar.export import export
from diffcar.export.package import Package
from diffcar.racing import WAYPOINT, Driver
from diffcar.racing.driver import Gains
from harness import godot
from tests.export.test_godot import SCENES
from validation.driver import Race

# Of a car's velocity in a tick: the tires give 0.2 m/s at 1 g, and a nudge at a walk gives 1 m/s.
NO_CONTACT_M_PER_S, NUDGE_M_PER_S = 0.3, 1.0


@pytest.fixture
def untuned(monkeypatch):
    rows = np.arange(3.0 * len(WAYPOINT)).reshape(3, -1) / 4
    monkeypatch.setattr(export, "tune_driver", lambda *_: Driver(rows, Gains(), 61.5, 60.0))
    return rows


def test_a_track_adds_a_driver_beside_the_car(cli, untuned):
    Path("my ring.csv").write_text(
        "x_m,y_m,w_tr_right_m,w_tr_left_m\n"
        + "".join(f"{50 * np.cos(x)},{50 * np.sin(x)},3,4\n" for x in np.radians(range(0, 360, 3)))
    )
    status, out, _ = cli("export", "kart", "--to", "json", "--track", "my ring.csv")
    assert status == 0 and "61.50 s" in out
    found = json.loads(Path("kart.my_ring.driver.json").read_text())
    assert (found["format"], found["waypoints"]) == (1, untuned.tolist())
    assert found["gains"] == approx(vars(Gains()))
    assert found["length_m"] == approx(100 * np.pi, rel=1e-3)
    x, y, right, left = np.transpose(found["outline"])
    assert np.hypot(x, y) == approx(50, abs=0.02) and (set(right), set(left)) == ({3}, {4})


def test_an_export_replaces_only_an_unedited_driver_of_its_track(cli, untuned):
    for track in "tight", "fast", "tight":
        assert cli("export", "kart", "--to", "json", "--track", track)[0] == 0
    tight, fast = (Path(f"kart.{track}.driver.json") for track in ("tight", "fast"))
    tight.write_text(mine := tight.read_text().replace("61.5", "62"))
    status, _, error = cli("export", "kart", "--to", "json", "--track", "tight")
    assert status == 2 and tight.name in error and tight.read_text() == mine and fast.exists()


def test_a_driver_for_other_dials_is_named_until_it_is_tuned_again(cli, untuned):
    def error(*flags):
        return cli("export", "kart", "--to", "json", *flags)[2]

    heavy = "--set", "chassis.mass_kg=200"
    assert error("--track", "fast") == error("--track", "tight") == ""
    assert cli("export", "kart.json", "--to", "json")[2] == ""
    assert cli("export", "hatch", "--to", "json")[2] == ""
    said = error(*heavy, "--track", "tight")
    assert "kart.fast.driver.json was tuned for other dials" in said and "tight" not in said
    assert error(*heavy, "--track", "fast") == ""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("to", "file", "first", "then", "fix"),
    [
        ("godot", "diffcar_demo/main.tscn", ["hatch"], [], "res://cars/kart.tight.driver.json"),
        ("godot", "diffcar_demo/main.tscn", ["hatch"], ["--no-driver"], "Clear its driver_file"),
        ("godot", "diffcar_demo/car.tscn", ["hatch"], [], "res://cars/kart.json"),
        ("web", "index.html", ["kart", "--no-driver"], [], "car.tight.driver.json"),
    ],
)
def test_a_kept_file_that_loads_something_else_is_named(
    cli, untuned, monkeypatch, to, file, first, then, fix
):
    monkeypatch.setattr(export.toolchain, "build", lambda *_: b"")
    monkeypatch.setattr(export.godot.battery, "plan", lambda _: "")
    flags, path = ("--to", to, "--out", "game"), Path("game", file)
    assert cli("export", *first, *flags)[0] == 0
    path.write_text(path.read_text() + "\n")
    assert cli("export", *first, *flags)[2] == ""
    status, _, error = cli("export", "kart", *then, *flags)
    assert status == 0 and str(path) in error and fix in " ".join(error.split())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--track", "slope"), "slope: the track is no circuit"),
        (("--track", "tigt"), "tight"),
        (("--track", "tight", "--no-driver"), "Leave one out"),
    ],
)
def test_a_track_that_gives_no_driver_stops_the_export(cli, flags, message):
    status, _, error = cli("export", "kart", "--to", "json", *flags)
    assert status == 2 and message in " ".join(error.split()) and not list(Path().iterdir())


def test_a_car_that_cannot_lap_the_default_circuit_is_exported_without_rivals(cli, monkeypatch):
    def refuse(*_):
        raise InputError("the car leaves it.")

    def package(request):
        return Package({"track": str(request.track)}, {}, "car.json", "")

    monkeypatch.setattr(export, "tune_driver", refuse)
    monkeypatch.setattr(export.toolchain, "check_installed", lambda: None)
    monkeypatch.setitem(export._PACKAGES, "godot", package)
    status, out, _ = cli("export", "semi", "--to", "godot", "--out", ".")
    assert (
        status == 0 and "no rivals" in out and "tight: the car leaves it" in " ".join(out.split())
    )
    assert Path("track").read_text() == "None" and not list(Path().glob("*.driver.json"))


@pytest.fixture(scope="module")
def race(tmp_path_factory):
    if not godot.godot_path() and not os.environ.get("CI"):
        pytest.skip("Godot is not on the PATH")
    folder = tmp_path_factory.mktemp("race")
    godot.export_here("hatch-tuned", folder, driver=True)
    return Race(folder, "hatch-tuned", "tight", "jolt")


@pytest.fixture(scope="module")
def file(race):
    return json.loads((race.folder / "cars/hatch-tuned.tight.driver.json").read_text())


@pytest.mark.slow
def test_in_godot_it_laps_as_in_the_model_and_slows_for_less_grip(race, file):
    (dry,), (wet,) = (race.run(150, laps=2, friction=friction) for friction in (1, 0.9))
    assert dry.laps_s[1] == approx(file["lap_s"], rel=0.005)
    assert dry.laps_s[1] < 1.05 * file["optimum_s"]
    # If it were all corners, the lap would go as one over the root of the grip.
    assert dry.laps_s[1] < wet.laps_s[1] < dry.laps_s[1] / np.sqrt(0.9)
    assert max(dry.off_m.max(), wet.off_m.max()) <= 0
    assert dry.own_laps_s == approx(dry.laps_s, abs=0.02)


@pytest.mark.slow
def test_it_recovers_from_a_push_a_spin_and_a_roll(race, file):
    upsets = {"left_m_per_s": -8}, {"yaw_rad_per_s": 6}, {"topples": True}
    (run,) = race.run(200, laps=2, upsets=[x | {"at_s": 5 + 15 * i} for i, x in enumerate(upsets)])
    assert run.off_m.max() > 0 and run.laps_s[0] > file["lap_s"] + 5
    assert run.laps_s[1] == approx(file["lap_s"], rel=0.005)


@pytest.mark.slow
def test_it_passes_a_novice_and_a_parked_car_and_waits_at_a_blocked_road(race):
    parked = {"along_m": 235, "turn_rad": 1.5, "drives": False}
    ace, novice, still = race.run(100, {}, {"along_m": -10, "skill": 0}, parked)
    assert ace.along_m[-1] > novice.along_m[-1] + 50 > 1000
    wall = ({"along_m": 50, "across": across, "drives": False} for across in (-0.7, 0, 0.7))
    waiting, *_ = race.run(20, {}, *wall)
    assert 30 < waiting.along_m.max() < 46
    assert max(still.jolt_m_per_s, waiting.jolt_m_per_s) < NO_CONTACT_M_PER_S
    assert max(ace.jolt_m_per_s, novice.jolt_m_per_s) < NUDGE_M_PER_S


@pytest.mark.slow
def test_the_demo_races_from_a_grid_and_its_playground_is_a_key_away(race, file):
    grid, raced, away, back = godot.script_answer(race.folder, "jolt", SCENES, "raced", "[75]")
    assert grid["along"] == sorted(grid["along"], reverse=True) and max(grid["along"]) < 0
    *rivals, player = raced["best"]
    assert file["lap_s"] < rivals[0] and rivals == sorted(rivals) and player == 0
    assert np.hypot(*raced["at"][::2]) < 0.05, "a rival has hit the player, who stayed on the grid"
    assert away["at"][0] < -200 and back["along"] == approx(grid["along"], abs=0.05)
    assert not any(back["best"])


@pytest.mark.slow
def test_a_faulty_drivers_file_is_named_and_parks_the_car(race, file):
    lacking = file | {"gains": dict(list(file["gains"].items())[1:])}
    narrow = file | {"waypoints": [row[1:] for row in file["waypoints"]]}
    car = (race.folder / "cars/hatch-tuned.json").read_text()
    texts = [*map(json.dumps, (lacking, narrow, file | {"format": 2})), car, json.dumps(file)[:-9]]
    paths = [race.folder / f"{number}.json" for number in range(len(texts) + 1)]
    for path, text in zip(paths, texts, strict=False):
        path.write_text(text)
    given = json.dumps([[str(path) for path in paths]])
    *rows, missing = godot.script_answer(race.folder, "jolt", SCENES, "misdriven", given)
    for path, row in zip(paths, rows, strict=False):
        fault = "cut off" if row is rows[-1] else "not a whole driver"
        assert row["error"].startswith(str(path)) and fault in row["error"]
    assert "cannot be read" in missing["error"]
    assert all(row["handbrake"] == 1 and row["throttle"] == 0 for row in (*rows, missing))
