"""Each notebook runs, draws, and finds what its text says."""

from pathlib import Path

import jax
import nbclient
import nbformat
import pytest
from jupyter_client import KernelManager

import diffcar

FOLDER = Path(__file__).parents[1] / "notebooks"
START = """
%reset -f
import gc
gc.set_threshold(200_000)
from diffcar.runtime import cache
cache.use_cache()
cache.MAX_ENTRIES = 1000
del cache, gc
"""
CHECKS = {
    "fit-a-car": """
assert result.ok
assert [best.step for best in result.history] == list(range(result.iterations + 1))
assert result.history[0].red > result.history[-1].red == result.history[0].changed == 0
""",
    "sensitivity": """
assert "tires' limit" in study.inert["brakes.torque_nm"]
assert study.sobol["brake.distance_m"].indices[0].dial == "brakes.torque_nm"
assert study.percent("brake.distance_m", "tire.longitudinal.peak_grip") < -0.9
""",
    "two-dial-map": """
ends = battery(*(np.resize(column, torques.size) for column in path[[0, -1]].T))
for band in bands.bands:
    assert [band.min <= x <= band.max for x in ends[band.metric][:2]] == [False, True]
assert list(path[-1]) == [result.changed[dial][1] for dial in RANGES]
assert 0 < (margin > 0).mean() < 0.2
""",
    "gradients": """
*smooth, cliff = misses.values()
assert max(smooth) < 0.03 and cliff > 0.2, misses
assert trace["gear"][-1] == 3 and trace["slip_ratio_rl"].max() < 0.12
""",
    "limiter-and-drift": """
assert clamped["slip_ratio_rl"].max() > 2 * faded["slip_ratio_rl"].max()
assert apart[2].max() > 10 * apart[1].max() > 0
""",
    "ramps": """
assert jolts["arc"] > 5 * jolts["clothoid"]
for angle in (GENTLE_DEG, TIGHT_DEG):
    assert np.abs(kept[angle, "arc"] - kept[angle, "clothoid"]).max() < 1
assert kept[TIGHT_DEG, "arc"][-1] < kept[GENTLE_DEG, "arc"][-1] - 3
""",
    "driving-policy": """
off = [np.abs(run["y_m"] - lane_m(run["x_m"]))[:, TICKS // 2 :].max() for run in (before, after)]
assert off[0] > 3 and off[1] < 0.5, off
""",
}
WITH_TABLES = {"fit-a-car": 3, "sensitivity": 1, "two-dial-map": 1}


@pytest.fixture(scope="module")
def kernel():
    """One for all, so that JAX and the battery's programs load once."""
    manager = KernelManager(client_class="jupyter_client.asynchronous.AsyncKernelClient")
    manager.start_kernel(cwd=FOLDER)
    yield manager
    manager.shutdown_kernel(now=True)


def test_every_notebook_has_its_checks():
    assert {path.stem for path in FOLDER.glob("*.ipynb")} == set(CHECKS)


@pytest.mark.parametrize("name", CHECKS)
def test_it_answers_its_question(kernel, name):
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    assert notebook.cells[0].source.splitlines()[0].endswith("?")
    first, last = map(nbformat.v4.new_code_cell, (START, CHECKS[name]))
    notebook.cells = [first, *notebook.cells, last]
    client = nbclient.NotebookClient(notebook, km=kernel)
    try:
        client.execute()
    finally:
        client.kc.stop_channels()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert any("image/png" in data for data in shown)
    assert sum("<table>" in data.get("text/html", "") for data in shown) == WITH_TABLES.get(name, 0)


def test_stacked_cars_and_gradients_show_as_tables_too():
    car = diffcar.load_car("hatch")
    assert ">1150<" in car._repr_html_()
    assert ">fwd<" in car._repr_html_()
    both = diffcar.stack_cars([car, diffcar.set_dials(car, {"chassis.mass_kg": 1300})])
    assert ">1150 to 1300<" in both._repr_html_()
    assert ">-1150<" in jax.tree.map(lambda x: -x, car)._repr_html_()
    assert ">nan" not in jax.tree.map(lambda x: x * float("nan"), car)._repr_html_()
