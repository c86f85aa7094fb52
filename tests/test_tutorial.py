"""The tutorial works as it is written, in an empty folder."""

import json
import os
import re
import shutil
import subprocess
import tomllib
import urllib.request
from pathlib import Path

import pytest
from pytest import approx

from docs.code_blocks import blocks
from harness.browser import served

pytestmark = pytest.mark.slow

NUMBER = re.compile(r"\d+(?:\.\d+)?")


def numbers(line):
    return [float(number) for number in NUMBER.findall(line)]


def words(line):
    return NUMBER.sub("#", line).split()


def assert_printed(excerpt, output):
    """Each line is there, and its numbers are near those shown."""
    for line in excerpt.splitlines():
        alike = [numbers(each) for each in output.splitlines() if words(each) == words(line)]
        assert approx(numbers(line), rel=0.05) in alike, f"{line}\nis not in\n{output}"


def run(cli, command):
    """Its exit status, and what it printed."""
    if command[0] != "diffcar":
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        return done.returncode, done.stdout
    if command[1] != "drive":
        return cli(*command[1:])[:2]
    with served(*command[2:]) as (address, _), urllib.request.urlopen(address) as page:
        assert "<canvas" in page.read().decode()
    return 0, ""


def test_the_tutorial_ends_with_a_tuned_car_in_a_game(cli):
    if not shutil.which("cc") and not os.environ.get("CI"):
        pytest.skip("cc is not on the PATH")
    steps = blocks("tutorial.md")
    for block, following in zip(steps, steps[1:], strict=False):
        block.save()
        shown = following.text if following.language == "text" else ""
        for command in block.commands():
            status, output = run(cli, command)
            assert status == (1 if "Red:" in shown else 0), command
        assert_printed(shown, output if block.commands() else "")

    status, verdict, _ = cli("battery", "getaway.toml", "--bands", "van-bands.toml", "--json")
    assert (status, len(json.loads(verdict)["bands"])) == (0, 4)
    assert "brake.dive_deg_per_g" in Path("getaway.html").read_text(encoding="utf-8")
    launch = tomllib.loads(Path("van-bands.toml").read_text(encoding="utf-8"))["launch"]["time_s"]
    _, time_s, _ = numbers(output)
    assert launch["min"] < time_s < launch["max"]
