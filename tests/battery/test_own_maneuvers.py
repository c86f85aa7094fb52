"""A user's maneuver and metric, as the manual shows them."""

import json
from pathlib import Path

import pytest
from pytest import approx

from docs.code_blocks import blocks
from harness.driving import REFERENCE, G

PLUGIN, BANDS = (block.text for block in blocks("how-to/add-a-maneuver.md", "python|toml"))


@pytest.mark.slow
def test_the_documented_maneuver_and_metric_are_measured_and_fitted(cli):
    Path("mine.py").write_text(PLUGIN, encoding="utf-8")
    Path("mine.toml").write_text(BANDS, encoding="utf-8")
    flags = [REFERENCE, "--plugin", "mine.py", "--bands", "mine.toml", "--json"]
    flags += ["--set", "brakes.torque_nm=2000"]
    status, out, _ = cli("battery", *flags, "--only", "coast", "--only", "brake")
    found = json.loads(out)["metrics"]
    assert status == 1
    # Rolling resistance alone slows it, and its wheels' spin adds 44 kg.
    assert found["coast.lost_kmh"] == approx(3.6 * 10 * 0.012 * G * 1200 / 1244, rel=0.03)
    assert found["brake.peak_g"] == approx(2000 / 0.3 / 1244 / G + 0.012, rel=0.05)

    Path("mine.toml").write_text(BANDS.partition("[brake")[0], encoding="utf-8")
    # The fit keeps an eye on the brake too, and its own would be one more program to compile.
    Path("mine.py").write_text(PLUGIN.partition("class Stop")[0], encoding="utf-8")
    status, out, _ = cli("fit", *flags, "--free", "chassis.drag_area_m2")
    assert (status, list(json.loads(out)["changed"])) == (0, ["chassis.drag_area_m2"])


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("import jax", "import jaks", "jaks"),
        ('kind = "coast"', "", "has no name"),
        ("def pilot", "def pilt", "Define pilot"),
        ('Inputs(selector="N")', "0.0", "Return diffcar.Inputs"),
        ('trace["speed_m_per_s"]', 'trace["sped"]', "sped"),
        ('{"lost_kmh": 3.6', '{"lost": 3.6', 'no single number for "lost_kmh"'),
    ],
)
def test_a_fault_in_a_plugin_names_its_file(cli, old, new, words):
    assert old in PLUGIN
    Path("mine.py").write_text(PLUGIN.replace(old, new), encoding="utf-8")
    status, _, error = cli("battery", "hatch", "--plugin", "mine.py", "--only", "coast")
    assert status == 2
    assert "mine.py" in error
    assert words in error
