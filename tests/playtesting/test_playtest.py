"""The playtest, as a command and in a fit."""

import csv
import json
import shlex
import tempfile
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import diffcar
from diffcar import Band, Bands, InputError, World, get_dial, load_car
from diffcar.playtesting import Drives
from diffcar.playtesting.moves import LENGTHS_S, LEVELS, SIZE, TRAVEL_S, effort_s
from diffcar.playtesting.search import drive
from validation.playtest import FAULTS, HIGH_LOAD, WEAK_DAMPERS, WEAK_STABILITY, replays

slow = pytest.mark.slow
TALL = "pickup-tuned", "--set", "chassis.com_height_m=0.95"


@pytest.fixture(autouse=True)
def own_temporary_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("scripts")))


@slow
def test_a_road_car_has_no_finding_and_leaves_no_file(cli):
    status, out, _ = cli("playtest", "hatch-tuned", "--out", "found", "--json")
    found = json.loads(out)
    assert (status, found["findings"], list(Path().iterdir())) == (0, [], [])
    top_kmh = diffcar.run_battery("hatch-tuned", only="top_speed").metrics["top_speed.speed_kmh"]
    assert found["speeds_kmh"] == approx([40, 0.95 * top_kmh], rel=0.02)


@slow
def test_a_finding_is_a_script_that_run_plays_with_no_further_flag(cli):
    status, out, _ = cli("playtest", *TALL, "--out", "found", "--json")
    (finding,) = json.loads(out)["findings"]
    assert (status, finding["kind"]) == (1, "rollover")
    assert shlex.split(finding["next"])[:-1] == ["diffcar", "drive", *TALL, "--script"]
    assert cli("run", *TALL, "--script", finding["script"], "--out", "t.csv")[0] == 0
    rows = list(csv.DictReader(Path("t.csv").read_text().splitlines()))
    assert float(rows[0]["speed_m_per_s"]) * 3.6 == approx(finding["speed_kmh"], rel=0.01)
    assert max(abs(float(row["roll_deg"])) for row in rows) > 80
    # Its own script is replaced unasked, and the same car gives the same one.
    text = Path(finding["script"]).read_text()
    assert finding["inputs"] in cli("playtest", *TALL, "--out", "found")[1]
    assert [path.read_text() for path in Path("found").iterdir()] == [text]
    # Once the car is cured, the script stays, and is named.
    status, _, error = cli("playtest", TALL[0], "--out", "found")
    assert status == 0 and "pickup-tuned-rollover.csv is stale" in " ".join(error.split())
    assert Path(finding["script"]).read_text() == text


def test_a_grade_is_refused(cli):
    status, _, error = cli("playtest", "hatch", "--set", "world.grade_pct=30")
    assert status == 2 and "level ground" in error


@slow
@pytest.mark.parametrize(
    "fault",
    [WEAK_STABILITY, WEAK_DAMPERS, pytest.param(FAULTS[-1], marks=pytest.mark.exhaustive)],
    ids=lambda fault: fault.name,
)
def test_a_planted_fault_is_found_more_gently_than_by_as_many_random_moves(fault):
    result = diffcar.playtest(car := fault.car)
    (finding,) = (each for each in result.findings if each.kind == fault.kind)
    assert all(replays(car, each) for each in result.findings)
    drives = Drives(car, World())
    moves = drives.moves.sample(np.random.default_rng(1), result.moves)
    assert finding.effort_s < effort_s(drive(drives, moves).upsets(fault.kind).moves).min(initial=9)


@slow
def test_the_slopes_by_keys_and_by_stick_are_those_of_differences():
    drives = Drives(load_car("hatch-tuned"), World())
    for travel_s, place in ((0, LENGTHS_S.start), (0.15, LEVELS.start)):
        move, along = drives.moves.sample(np.random.default_rng(0), 1)[0], np.eye(SIZE)[[place]]
        move[TRAVEL_S], move[LENGTHS_S] = travel_s, 0.17
        move[LEVELS] = [0.4 if travel_s else 1, 0, 0, 0, 0]
        ahead, here = drives.severities(move + [[0.002], [0]] * along)[:, 0]
        assert drives.slopes(move, along)[0, 0] == approx((ahead - here) / 0.002, rel=0.03)


@pytest.mark.parametrize(
    ("out", "words"),
    [("notes.txt", "is a file"), ("no/such", "does not exist"), (".", "add --replace")],
)
def test_a_folder_that_cannot_take_the_scripts_is_refused_at_once(cli, out, words):
    for name in ("notes.txt", "hatch-spin.csv"):
        Path(name).write_text("mine")
    status, _, error = cli("playtest", "hatch", "--out", out)
    assert (status, words in error) == (2, True)
    assert Path("hatch-spin.csv").read_text() == "mine"


@slow
def test_a_fit_with_guards_cures_a_fault_that_its_bands_do_not_see():
    bands, height = Bands(bands=[Band(metric="launch.time_s", max=30)]), "chassis.com_height_m"
    options = {"free": {height: (0.5, 1)}, "unguarded": ["stability", "character"]}
    assert diffcar.fit(HIGH_LOAD.car, bands, **options).changed == {}
    result = diffcar.fit(HIGH_LOAD.car, bands, playtest=True, **options)
    assert (result.ok, result.findings) == (True, [])
    # The tuned pickup has no finding at 0.7 m, so the cure need go no lower than about that.
    assert 0.65 < get_dial(result.car, height) < 0.9
    assert not any("playtest" in name for name in (*result.metrics, *result.bands.maneuvers))


@slow
def test_a_fit_that_cannot_cure_it_says_so(cli):
    Path("b.toml").write_text("[launch.time_s]\nmax = 30\n")
    Path("r.toml").write_text('car = "pickup-tuned"\nbands = "b.toml"\nplaytest = true\n')
    flags = "--free", "gearbox.reverse_ratio", "--unguard", "stability", "--max-steps", "2"
    status, out, _ = cli("fit", "r.toml", *TALL[1:], *flags, "--out", "new.toml")
    assert (status, "still upsets this car" in out, "A rollover" in out) == (1, True, True)
    assert Path("new.toml").exists()


def test_the_option_is_true_or_false():
    with pytest.raises(InputError, match="true or false"):
        diffcar.fit("hatch", playtest="no")
