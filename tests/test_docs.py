"""The notebooks run, and the generated pages can be rewritten."""

import re
from pathlib import Path

import pytest

from docs.build_reference import PAGE, page
from validation import __main__ as validation

ROOT = Path(__file__).parents[1]

SHARE_PROGRAMS = "from diffcar.runtime import cache; cache.use_folder(cache.default_folder())"
# What physics says that the notebook's table must show.
CHECKS = """
assert result.ok
def effect(dial, metric):
    return effects[DIALS.index(dial), METRICS.index(metric)]
assert np.isfinite(effects).all()
assert effect("engine.peak_torque_nm", "launch.time_s") < -0.3
assert effect("tire.lateral.peak_grip", "skidpad.lateral_g") > 0.5
assert -1.15 < effect("suspension.spring_n_per_m", "skidpad.roll_deg_per_g") < -0.85
assert effect("brakes.torque_nm", "launch.time_s") == 0
"""


def test_the_notebook_fits_a_car_and_plots_its_sensitivities():
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(ROOT / "notebooks" / "fit-a-car.ipynb", as_version=4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(SHARE_PROGRAMS))
    notebook.cells.append(nbformat.v4.new_code_cell(CHECKS))
    nbclient.execute(notebook, cwd=ROOT)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)


def test_the_reference_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "Run: python -m docs.build_reference"


def test_every_validation_table_has_a_place_and_takes_only_that():
    text = validation.PAGE.read_text(encoding="utf-8")
    for name in validation.TABLES:
        text = validation.with_table(text, name, iter([("Head",), (f"{name} row",)]))
    assert re.findall(r"-->\n\n\| Head \|\n\| --- \|\n\| (\w+) row \|\n(?!\|)", text) == [
        "scenarios", "ledger", "findings", "gradients", "endurance",
    ]  # fmt: skip
    assert "| Trait of the kit |" in text
