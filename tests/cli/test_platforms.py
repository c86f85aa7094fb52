"""Whole commands on whichever system this is, in a folder with a name like a user's own."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import ClientSession

from diffcar import get_dial, load_car
from diffcar.io.files import bundled
from diffcar.runtime import cache
from tests.cli.test_cli import ROOT, child
from tests.io.test_outputs import BANDS, FIT, SCRIPT
from tests.live.test_server import REST, Page
from tests.sweeps.sweeping import BRAKING, started, until_held

IS_WINDOWS = sys.platform == "win32"
only_on_windows = pytest.mark.skipif(not IS_WINDOWS, reason="only Windows is like this")
CAR = "Zoë's 車 (2).toml"
# Windows tells a program of Ctrl-C and Ctrl-Break on a new thread, which ends no wait of another.
STOPPABLE = """
import os, signal, sys, threading, time
from diffcar.cli.main import main

def press(number):
    while not os.path.exists("stop"):
        time.sleep(0.02)
    signal.raise_signal(number)

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=press, args=[getattr(signal, sys.argv.pop(1))], daemon=True).start()
main()
"""


@pytest.fixture(autouse=True)
def folder(cli, monkeypatch):
    (path := Path("Мои игры & más").resolve()).mkdir()
    monkeypatch.chdir(path)
    Path(CAR).write_bytes(bundled("cars")["hatch"].read_bytes())
    Path("brakes.toml").write_text(BANDS)
    Path("in.csv").write_text(SCRIPT)
    return path


def typed(line):
    """Through the system's own shell, with the output piped."""
    line = line.replace("diffcar", f'"{sys.executable}" -m diffcar', 1)
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    ran = subprocess.run(line, shell=True, env=environment, capture_output=True, encoding="utf-8")
    assert (ran.returncode, "No native kernel" in ran.stderr) == (0, False), ran.stderr
    return ran.stdout


def stoppable(name, *arguments):
    return child("-c", STOPPABLE, name, *arguments)


def test_a_printed_command_can_be_pasted(cli):
    pasted = json.loads(cli("fit", CAR, *FIT, "--json")[1])["next"]
    assert "Zoë's 車 (2)-tuned.toml" in typed(pasted + " --only brake")


def test_new_and_export(cli, folder):
    assert cli("new", "mx5", "--out", folder / "Miäta 1.toml")[0] == 0
    for target in ("c", "csharp", "json"):
        assert cli("export", "Miäta 1.toml", "--to", target, "--out", "my gäme")[0] == 0
    files = {path.name: path.read_bytes() for path in Path("my gäme").iterdir()}
    assert files.keys() == {"diffcar.c", "diffcar.h", "Diffcar.cs", "Miäta 1.json"}
    assert not any(b"\r" in content for content in files.values())
    mass_kg = json.loads(files["Miäta 1.json"])["chassis"]["mass_kg"]
    assert mass_kg == pytest.approx(get_dial(load_car("Miäta 1.toml"), "chassis.mass_kg"))


def test_a_killed_sweep_resumes(cli):
    grid = (*BRAKING, "--grid", "brakes.torque_nm=2000:6000:40", "--chunk", 8, "--out")
    cli(*grid, "whole.csv")
    with started(*grid, "größe 1.csv", held=True) as process:
        until_held(process)
        assert "another sweep is writing" in cli(*grid, "größe 1.csv")[2]
    assert json.loads(cli(*grid, "größe 1.csv", "--json")[1])["resumed"] == 16
    assert Path("größe 1.csv").read_bytes() == Path("whole.csv").read_bytes()
    assert not list(Path().glob("*.progress"))


def test_the_page_is_served_and_drives_and_saves_and_stops():
    async def visit(address):
        async with ClientSession(address) as client:
            assert "<canvas" in await (await client.get("")).text()
            assert "javascript" in (await client.get("main.js")).content_type
            page = Page(await client.ws_connect("socket"))
            await page.hear("lights")
            await page.lit("dial", path="chassis.mass_kg", value=1234, done=True)
            await page.say("hold", **REST | {"throttle": 1})
            await page.hear("frame", lambda frame: frame["row"][0] > 0.5)
            await page.say("save")
            await page.hear("notice")

    line = ("drive", CAR, "--bands", "brakes.toml", "--out", CAR, "--port", "0")
    with stoppable("SIGINT", *line, "--no-browser", "--json") as process:
        try:
            asyncio.run(visit(json.loads(process.stdout.readline())["url"]))
            Path("stop").touch()
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert get_dial(load_car(CAR), "chassis.mass_kg") == 1234


@pytest.mark.parametrize("name", ["SIGINT", *["SIGBREAK"] * IS_WINDOWS])
def test_a_stopped_fit_saves_its_best_car(name):
    with stoppable(name, "fit", "hatch", "--optimizer", "adam") as process:
        next(line for line in process.stdout if line.startswith("step"))
        Path("stop").touch()
        assert "Interrupted" in process.stdout.read()
    load_car("hatch-tuned.toml")


def test_a_pattern_that_the_shell_left_alone_is_matched(cli):
    for name in ("a 1.csv", "a 2.csv"):
        Path(name).write_bytes((ROOT / "tests/data/logs/clean.csv").read_bytes())
    logs = json.loads(cli("identify", "hatch", "a *.csv", "--check", "--json")[1])["logs"]
    assert [log["file"] for log in logs] == ["a 1.csv", "a 2.csv"]


@only_on_windows
def test_a_file_that_another_program_has_open_is_named_and_left_whole(cli):
    line = ("run", "hatch", "--script", "in.csv", "--out", "trace.csv")
    cli(*line)
    before = Path("trace.csv").read_bytes()
    with open("trace.csv"):
        status, _, error = cli(*line, "--speed-kmh", 50)
    assert (status, "another program has it open" in error) == (2, True)
    assert Path("trace.csv").read_bytes() == before
    assert not list(Path().glob("*.partial"))


@only_on_windows
def test_a_replay_finds_its_car_on_another_drive(cli, folder):
    if ROOT.drive == folder.drive:
        pytest.skip("the checkout and the temporary folder are on one drive")
    car = ROOT / "tests/data/rally.toml"
    assert cli("replay", "drive.toml", "--car", car, "--script", "in.csv")[0] == 0
    assert cli("replay", "drive.toml")[0] == 0


@only_on_windows
def test_an_entry_of_the_cache_that_another_user_wrote_is_not_loaded(folder, monkeypatch):
    def as_user(name):
        monkeypatch.setattr(cache, "_PLACES", SimpleNamespace(user_cache_path=folder / name))
        cache.use_cache(folder / "shared")

    try:
        as_user("theirs")
        cache.store("program", "theirs")
        assert cache.load("program") == "theirs"
        as_user("ours")
        assert cache.load("program") is None
    finally:
        monkeypatch.undo()
        cache.use_cache()
