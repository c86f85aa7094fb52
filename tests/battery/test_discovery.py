"""The maneuvers are found by their files. Nothing here needs a change when one is added."""

import inspect
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import diffcar
from diffcar.battery.maneuvers import CORE, KINDS

# Scripts read tables and sweeps by position.
FIRST = [
    "launch", "top_speed", "brake", "skidpad", "step_steer", "jturn", "tap", "brake_in_turn",
    "power_oversteer", "wind_on", "handbrake_turn", "power_corner", "lane_change", "slalom",
    "liftoff", "catch", "drift", "drift_exit", "spin_recovery", "figure8", "jump", "washboard",
    "drop", "hill", "park", "drag_strip", "wall", "course",
]  # fmt: skip

NEW_FILE = """
from diffcar.battery.maneuvers.launch import Launch

class Amble(Launch):
    kind = "amble"
"""
USE = """
from diffcar import Bands
from diffcar.battery.maneuvers import CORE
from diffcar.maneuvers import Amble

runs = Bands().maneuvers
print(type(runs["amble"]) is Amble, "amble" in CORE, *runs)
"""


def test_the_battery_keeps_its_order_and_its_core():
    assert list(KINDS)[: len(FIRST)] == FIRST
    assert list(CORE) == FIRST[:6]


@pytest.mark.slow
def test_a_new_file_is_a_public_maneuver_that_comes_after_those(tmp_path):
    copy = shutil.copytree(Path(diffcar.__file__).parent, tmp_path / "diffcar")
    (copy / "battery" / "maneuvers" / "amble.py").write_text(NEW_FILE, encoding="utf-8")
    said = subprocess.check_output([sys.executable, "-c", USE], cwd=tmp_path, text=True).split()
    assert said[:2] == ["True", "False"]
    assert said[2:][: len(FIRST)] == FIRST


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_each_is_public_and_says_what_the_reference_and_a_verdict_show(kind):
    assert getattr(diffcar.maneuvers, kind.__name__) is kind
    assert kind.__name__ in diffcar.maneuvers.__all__
    # A dataclass with no docstring gets its signature as one.
    assert inspect.getdoc(kind).endswith(".")
    assert vars(kind)["purpose"].endswith(".")
    assert kind()._why_unfinished()
