"""Bad input gets exit 2, and a message with the file, the key and the fix."""

import json
from pathlib import Path

import pytest

CARS = [
    ("[engine]\npeak_torqe_nm = 150", "engine.peak_torqe_nm", "Did you mean engine.peak_torque_nm"),
    ("[engine]\nmass_kg = 900", "engine.mass_kg", "Did you mean chassis.mass_kg"),
    ("[chassis]\nmass_kg = -5", "chassis.mass_kg is -5", "from 20 to 60000 kg"),
    ("[chassis]\nmass_kg = nan", "chassis.mass_kg is not a number", "from 20 to"),
    ("[chassis]\nmass_kg = inf", "chassis.mass_kg is inf", "from 20 to"),
    ('[chassis]\nmass_kg = "1200 kg"', "chassis.mass_kg is the text", "Use a number"),
    ("[chassis]\nmass_kg = true", "chassis.mass_kg is true", "Use a number"),
    ("[chassis]\nmass_kg = 12,5", "line 2, `mass_kg = 12,5`", "decimal point"),
    ("[chassis\nmass_kg = 900", "line 1", "close every bracket"),
    ("format = 2\n[chassis]\nmass_kg = 900", "format = 2", "Upgrade diffcar"),
    ('[gearbox]\nlayout = "4x4"', "gearbox.layout", '"awd"'),
    ("[gearbox]\nratios = [3, nan]", "gearbox.ratios.1", "from 0.1 to 30"),
    ("[gearbox]\nratios = [1, 2]", "gearbox.ratios", "first to top"),
    ("[gearbox]\nratios = []", "gearbox.ratios", "list of 1 to 64"),
    ("[engine]\nidle_rpm = 7000", "engine.idle_rpm", "Lower the first"),
    ("[tire]\ngrip_scale = { frnt = 1 }", "tire.grip_scale.frnt", "tire.grip_scale.front"),
    ("[launch.time_s]\nmax = 9", "a bands file, not a car", "--bands"),
    ("[world]\nfriction = 1", "[world]", "bands file"),
    ("", "no dial", "Start from"),
    ("#" * 1_000_001, "limit of 1 MB", "Check that"),
]
BANDS = [
    ("[launch.tim_s]\nmax = 9", "launch.tim_s", "Did you mean launch.time_s"),
    ("[lanch.time_s]\nmax = 9", "[lanch]", "Did you mean launch"),
    ("[launch.time_s]\nmin = 10\nmax = 8", "launch.time_s has min 10 over max 8", "Swap them"),
    ("[launch.time_s]\nmax = nan", "launch.time_s.max", "Use a number"),
    ("[launch.time_s]\nmx = 9", "launch.time_s.mx", "Did you mean max"),
    ("[launch.time_s]", "launch.time_s has no limits", "Give it a min"),
    ("[launch]\nto_kph = 60", "launch.to_kph", "Did you mean launch.to_kmh"),
    ("[launch]\ntime_s = 9", "launch.time_s is a metric", "[launch.time_s]"),
    ("[world]\ntick_hz = 0", "world.tick_hz", "from 20 to 1000"),
    ("", "it is empty", "Add a band"),
    ("format = 9", "format = 9", "Upgrade diffcar"),
]
RECIPES = [
    ('car = "hach"', "hach", "Did you mean hatch"),
    ('car = "hatch"\nband = "hatch"', "band", "Did you mean bands"),
    ('car = "hatch"\noptimizer = "adamm"', "adamm", "Did you mean adam"),
    ('car = "hatch"\n[free]\n"brakes.torque" = true', "brakes.torque", "brakes.torque_nm"),
    ('car = "hatch"\n[free]\n"brakes.torque_nm" = [9, 1]', "brakes.torque_nm", "lower one first"),
]
SCRIPTS = [
    ("time_s,throtle\n0,1\n1,0", "line 1: unknown column throtle", "Did you mean throttle"),
    ("time_s,throttle\n0,100\n1,0", "line 2: throttle is 100", "from 0 to 1"),
    ("time_s,steer\n0,nan\n1,0", "line 2: steer is not a number", "from -1 to 1"),
    ("time_s,brake\n2,1\n1,0", "line 3: time_s", "Make the times rise"),
    ("time_s,selector\n0,P\n1,D", "line 2: selector", "Use D, N or R"),
    ("time_s,brake\n#DIV/0!,1\n1,0", "line 2: time_s is the text", "Use a number"),
    ("time_s,unflip\n0,0.5\n1,0", "line 2: unflip is 0.5", "whole number"),
    ("time_s,shift_up\n1.001,1\n1.01,0\n2,0", "by time_s 1.01", "for 0.02 s or more"),
    ("time_s,grip_fl\n0,-1\n1,0", "line 2: grip_fl is -1", "from 0 to 5"),
    ("time_s,brake\n0,1", "no length", "Add a last row"),
    ("time_s,brake\n0,1\n1e9,0", "line 3: time_s", "to 14400"),
]
CASES = [
    *((["fit", "mine.txt", "--bands", "hatch"], *case) for case in CARS),
    *((["battery", "hatch", "--bands", "mine.txt"], *case) for case in BANDS),
    *((["fit", "mine.txt"], *case) for case in RECIPES),
    *((["run", "hatch", "--script", "mine.txt", "--out", "o.csv"], *case) for case in SCRIPTS),
]


@pytest.mark.parametrize(("command", "text", "place", "fix"), CASES, ids=[c[2] for c in CASES])
def test_a_bad_file(cli, command, text, place, fix):
    Path("mine.txt").write_text(text)
    status, out, error = cli(*command)
    assert (status, out) == (2, "")
    assert error.startswith("error: mine.txt: ")
    assert place in error
    assert fix in error
    assert [path.name for path in Path().iterdir()] == ["mine.txt"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("fit hach", "Did you mean hatch"),
        ("fit hatch --out nowhere/car.toml", "nowhere does not exist"),
        ("fit hatch --free brake", "unknown key brake"),
        ("fit hatch targets.toml", "--bands"),
        ("dials --set mass=900", "Did you mean chassis.mass_kg"),
        ("fit hatch --frobnicate", "--frobnicate"),
        ("battery hatch --only lanch", "Did you mean launch"),
        ("battery hatch --set chassis.mass_kg", "PATH=VALUE"),
        ("battery hatch --set chassis.mass_kg=nan", "--set: chassis.mass_kg is not a number"),
        ("battery hatch --set gearbox.ratios.5=1", "from 0 to 4"),
        ("dials --set world.gravity=3", "Did you mean world.gravity_m_per_s2"),
    ],
)
def test_a_bad_flag(cli, command, words):
    status, out, error = cli(*command.split(), "--json")
    assert status == 2
    assert words in error
    assert json.loads(out) == {"ok": False, "error": error.removeprefix("error: ").rstrip()}
