"""No command replaces a file that holds something else, and no name is taken for another file."""

import inspect
import json
import os
import shutil
from pathlib import Path

import pytest

from diffcar import get_dial, load_bands, load_car
from diffcar.base.errors import InputError, InputWarning
from diffcar.cli.app import app
from diffcar.io.files import bundled
from diffcar.io.outputs import Destination
from tests.conftest import DATA

SCRIPT = "time_s,throttle\n0,1\n0.5,1\n"
BANDS = "[brake.distance_m]\nmax = 60\n"
FIT = ("--bands", "brakes.toml", "--free", "brakes.torque_nm", "--unguard", "stability")
FIT += ("--unguard", "character")
REVISE = ("bands", "revise", "hatch", "launch.time_s", "--reason", "Why not", "--max")
BRAKE = ("--only", "brake")
DRIVE = ("drive", "hatch", "--no-browser")
LAP = ("lap", "hatch", "--track", "pad")
IDENTIFY = ("identify", "hatch", DATA / "logs" / "jolt.csv")

# A command, its output, a command line, the file that it writes, and any kind that it may replace.
OUTPUTS = [
    ("fit", "out", ("fit", "hatch", *FIT, "--out", "x.toml"), "x.toml", None),
    ("fit", "report", ("fit", "hatch", *FIT, "--report", "x.html"), "x.html", None),
    ("new", "out", ("new", "mx5", "--out", "x.toml"), "x.toml", None),
    ("new", "out", ("new", "mx5", "--out", "x.toml"), "x-bands.toml", None),
    ("new", "out", ("new", "mx5", "--out", "x.toml"), "x-fit.toml", None),
    ("battery", "report", ("battery", "hatch", *BRAKE, "--report", "x.html"), "x.html", None),
    (
        "sensitivity",
        "report",
        ("sensitivity", "hatch", *BRAKE, "--report", "x.html"),
        "x.html",
        None,
    ),
    ("diff", "report", ("diff", "hatch", "kart", *BRAKE, "--report", "x.html"), "x.html", None),
    ("sweep", "out", ("sweep", "hatch", *BRAKE, "--sobol", 2, "--out", "x.csv"), "x.csv", None),
    ("identify", "out", (*IDENTIFY, "--out", "x.toml"), "x.toml", None),
    ("identify", "report", (*IDENTIFY, "--out", "y.toml", "--report", "x.html"), "x.html", None),
    ("run", "out", ("run", "hatch", "--script", "in.csv", "--out", "x.csv"), "x.csv", None),
    ("lap", "out", (*LAP, "--out", "x.csv"), "x.csv", None),
    ("lap", "report", (*LAP, "--report", "x.html"), "x.html", None),
    ("playtest", "out", ("playtest", "hatch", "--out", "."), "hatch-spin.csv", None),
    ("drive", "out", (*DRIVE, "--out", "x.toml"), "x.toml", "car"),
    ("drive", "bands_out", (*DRIVE, "--bands-out", "x.toml"), "x.toml", "bands"),
    ("drive", "record", (*DRIVE, "--record", "x.toml"), "x.toml", "replay"),
    ("drive", "export", (*DRIVE, "--export", "x.json"), "x.json", None),
    (
        "replay",
        "file",
        ("replay", "x.toml", "--car", "hatch", "--script", "in.csv"),
        "x.toml",
        None,
    ),
    ("replay", "file", ("replay", "x.toml", "--update"), "x.toml", "replay"),
    ("export", "out", ("export", "hatch", "--to", "json"), "hatch.json", None),
    ("export", "out", ("export", "hatch", "--to", "c"), "diffcar.c", None),
    ("export", "out", ("export", "hatch", "--to", "c"), "diffcar.h", None),
    ("export", "out", ("export", "hatch", "--to", "csharp", "--out", "."), "Diffcar.cs", None),
    ("bands revise", "out", (*REVISE, 11, "--out", "x.toml"), "x.toml", None),
]
INPUTS = {"plugin", "torque_curve", "table", "logs", "script"}
FOREIGN = {
    "car": bundled("cars")["kart-tuned"].read_bytes(),
    "bands": bundled("bands")["kart"].read_bytes(),
    "replay": bundled("replays")["kart"].read_bytes(),
    "log": (DATA / "logs" / "clean.csv").read_bytes(),
    "page": b"<!doctype html>\n<title>Notes</title>\n",
    "code": b"/* By hand. */\nint main(void) { return 0; }\n",
    "json": b'{\n  "format": 1,\n  "name": "mine"\n}\n',
    "picture": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
}


@pytest.fixture
def cli(cli):
    Path("in.csv").write_text(SCRIPT)
    Path("brakes.toml").write_text(BANDS)
    return cli


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def commands(group=app, words=()):
    for name in (name for name in group if not name.startswith("-")):
        if function := group[name].default_command:
            yield " ".join([*words, name]), inspect.signature(function).parameters
        yield from commands(group[name], (*words, name))


def test_the_walk_knows_every_output_of_every_command():
    walked = {(command, flag) for command, flag, *_ in OUTPUTS}
    found = dict(commands())
    paths = {
        (command, name)
        for command, parameters in found.items()
        for name, parameter in parameters.items()
        if "Path" in str(parameter.annotation) and name not in INPUTS
    }
    assert walked == paths | {("replay", "file")}
    assert {c for c, _ in walked} == {c for c, flags in found.items() if "replace" in flags}


@pytest.mark.slow
@pytest.mark.parametrize("case", OUTPUTS, ids=lambda case: f"{case[0]} {case[1]} {case[3]}")
def test_no_output_replaces_a_foreign_file(cli, monkeypatch, case):
    *_, line, name, own_kind = case
    # Or a page that had been let through would be served for ever.
    monkeypatch.setattr("diffcar.live.server.listening", lambda _: pytest.fail("it was served"))
    for kind in FOREIGN.keys() - {own_kind}:
        Path(name).write_bytes(FOREIGN[kind])
        before = contents()
        status, _, error = cli(*line)
        assert (status, contents()) == (2, before), kind
        assert name in error
        assert "--replace" in error or "--update" in line or kind == "replay"


SEARCHES = ("identify", "sensitivity", "lap", "playtest")
QUICK = [case for case in OUTPUTS if case[0] not in ("drive", *SEARCHES)]
QUICK = [case for case in QUICK if "--update" not in case[2] and "csharp" not in case[2]]


@pytest.mark.slow
@pytest.mark.parametrize("case", QUICK, ids=lambda case: f"{case[0]} {case[1]} {case[3]}")
def test_each_replaces_it_when_asked_and_then_goes_over_its_own(cli, case):
    command, _, line, name, _ = case
    Path(name).write_bytes(FOREIGN["log"])
    assert cli(*line, "--replace")[0] == 0
    assert Path(name).read_bytes() != FOREIGN["log"]
    # Hours of a sweep, and a golden replay, are not to be lost to a slip of the arrow key.
    assert cli(*line)[0] == (2 if command in ("sweep", "replay") else 0)
    assert not [path for path in contents() if path.suffix == ".partial"]


@pytest.mark.parametrize(
    "line",
    [
        ("run", "hatch", "--script", "in.csv", "--out", "in.csv"),
        ("run", "car.toml", "--script", "in.csv", "--out", "car.toml"),
        ("fit", "hatch", *FIT, "--out", "brakes.toml"),
        ("battery", "car.toml", "--report", "car.toml"),
        ("identify", "hatch", "log.csv", "--out", "log.csv"),
        ("sweep", "hatch", "--table", "in.csv", "--out", "in.csv"),
    ],
    ids=lambda line: line[0],
)
def test_an_input_is_safe_even_from_replace(cli, line):
    Path("car.toml").write_bytes(FOREIGN["car"])
    Path("log.csv").write_bytes(FOREIGN["log"])
    before = contents()
    assert (cli(*line, "--replace")[0], contents()) == (2, before)


def test_a_fit_replaces_its_own_output_until_that_is_edited_and_also_the_cars_own_file(cli):
    line = ("fit", "hatch", *FIT, "--out", "tuned.toml")
    assert cli(*line)[0] == cli(*line, "--set", "chassis.mass_kg=1234")[0] == 0
    assert get_dial(load_car("tuned.toml"), "chassis.mass_kg") == 1234
    assert cli("fit", "kart", *line[2:])[0] == 2

    tuned = Path("tuned.toml")
    tuned.write_bytes(tuned.read_bytes().replace(b"\n", b"\r\n"))
    assert cli(*line)[0] == 0
    tuned.write_text("# My notes\n" + tuned.read_text())
    assert cli(*line)[0] == 2
    assert cli("fit", "tuned.toml", *line[2:], "--set", "chassis.mass_kg=1300")[0] == 0
    assert get_dial(load_car("tuned.toml"), "chassis.mass_kg") == 1300
    assert tuned.read_text().startswith("# My notes\n")
    assert tuned.read_text().count("stamp") == 1


def test_a_second_revision_of_bundled_bands_does_not_lose_the_first(cli):
    assert cli(*REVISE, 11, "--out", "my.toml")[0] == cli(*REVISE, 12, "--out", "my.toml")[0] == 0
    assert cli(*REVISE[:-1], "--min", 7, "--out", "my.toml")[0] == 2
    other = ("brake.distance_m", "--max", 99, "--reason", "Wet")
    assert cli("bands", "revise", "hatch", *other, "--out", "my.toml")[0] == 2
    assert cli("bands", "revise", "my.toml", *other)[0] == 0
    limits = {band.metric: band.max for band in load_bands("my.toml").bands}
    assert (limits["launch.time_s"], limits["brake.distance_m"]) == (12, 99)


def test_two_cars_of_one_name_do_not_share_an_export(cli):
    for folder, name in (("a", "hatch"), ("b", "kart")):
        os.mkdir(folder)
        shutil.copy(bundled("cars")[name], f"{folder}/car.toml")
    export = ("--to", "json", "--out", "game")
    assert cli("export", "a/car.toml", *export)[0] == 0
    assert cli("export", "a/car.toml", *export, "--set", "chassis.mass_kg=1234")[0] == 0
    assert cli("export", "b/car.toml", *export)[0] == 2
    assert "1234" in Path("game/car.json").read_text()


def test_exported_code_serves_any_car_until_it_is_edited(cli):
    assert cli("export", "hatch", "--to", "c")[0] == cli("export", "kart", "--to", "c")[0] == 0
    with open("diffcar.c", "a") as file:
        file.write("/* Mine. */\n")
    before = contents()
    assert (cli("export", "hatch", "--to", "c")[0], contents()) == (2, before)


def test_a_rerun_of_a_fit_renews_the_bands_that_go_with_its_car(cli):
    for friction in (0.9, 0.8):
        cli("fit", "hatch", *FIT, "--set", f"world.friction={friction}", "--out", "wet.toml")
    assert [path.name for path in Path().glob("wet-*")] == ["wet-bands.toml"]
    assert load_bands("wet-bands.toml").world.friction == pytest.approx(0.8)


def test_a_file_that_comes_while_the_work_goes_on_is_kept_and_so_is_the_work(tmp_path):
    out = Destination(tmp_path / "car.toml")
    out.check([])
    out.path.write_text("theirs")
    with pytest.raises(InputError, match="--replace"):
        out.write("ours")
    with pytest.warns(InputWarning, match="saved as .*car-2.toml"):
        out.keep("ours")
    found = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert found == {"car.toml": "theirs", "car-2.toml": "ours"}


def braking(cli, car):
    status, out, error = cli("battery", car, *BRAKE, "--json")
    assert status == 0
    return json.loads(out)["metrics"]["brake.distance_m"], error


def test_a_name_is_the_users_own_car_before_it_is_a_bundled_one(cli):
    (hatch, _), (kart, _) = braking(cli, "hatch"), braking(cli, "kart")
    shutil.copy(bundled("cars")["kart"], "hatch.toml")
    found, error = braking(cli, "hatch")
    assert found == kart != hatch
    assert "hatch.toml" in error and "bundled:hatch" in error
    assert "hatch.toml" in cli("battery", "hatch", *BRAKE)[1]
    assert braking(cli, "bundled:hatch") == (hatch, "")

    shutil.copy(bundled("bands")["kart"], "hatch.toml")
    assert braking(cli, "hatch") == (hatch, "")
    Path("hatch.toml").write_text("[chassis\n")
    status, _, error = cli("battery", "hatch")
    assert (status, "hatch.toml" in error) == (2, True)


def test_a_name_that_could_mean_two_files_says_which_it_took(cli):
    for name in ("hatch.toml", "mine.toml"):
        Path(name).write_text("[chasis]\nmass_kg = 900\n")
    assert "the bundled one, and not hatch.toml" in cli("dials", "hatch")[2]
    assert "Did you mean chassis" in cli("dials", "mine")[2]
    for name in ("mine", "mine.toml"):
        Path(name).write_bytes(FOREIGN["car"])
    assert "write mine.toml" in cli("dials", "mine")[2]


@pytest.mark.parametrize("name", ["hatch.toml", "hatch"])
def test_a_name_inside_a_stored_file_does_not_change_with_the_files_beside_it(cli, name):
    assert cli("replay", "drive.toml", "--car", "hatch", "--script", "in.csv")[0] == 0
    shutil.copy(bundled("cars")["kart"], name)
    status, _, error = cli("replay", "drive.toml")
    assert (status, "hatch is the bundled one" in error) == (0, True)


def test_the_command_that_a_fit_prints_means_the_bands_that_it_used(cli):
    Path("hatch.toml").write_text(BANDS)
    fit = ("fit", "bundled:hatch", "--max-steps", 1, "--json")
    assert json.loads(cli(*fit)[1])["next"].endswith("--bands bundled:hatch")
