"""Each notebook runs, draws, and finds what its text says."""

from pathlib import Path

import jax
import nbclient
import nbformat
import pytest
from jupyter_client import KernelManager

import diffcar

FOLDER = Path(__file__).parents[1] / "notebooks"
RENEW = "Run: jupyter execute --inplace notebooks/*.ipynb"
START = """
%reset -f
import gc
from pytest import approx
gc.set_threshold(200_000)
del gc
"""
CHECKS = {
    "fit-a-car": """
for each, is_green in ((car, False), (result.car, True)):
    found = diffcar.fit(each, bands, max_steps=0).metrics
    values = [(band, found[band.metric]) for band in bands.bands]
    assert all(x is not None and band.low <= x <= band.high for band, x in values) == is_green
undone = diffcar.set_dials(result.car, {dial: old for dial, (old, _) in result.changed.items()})
assert diffcar.fit(undone, bands, max_steps=0).metrics == approx(before, rel=1e-3, abs=1e-3)
assert [best.step for best in result.history] == list(range(result.iterations + 1))
assert result.history[0].red > result.history[-1].red == result.history[0].changed == 0
""",
    "sensitivity": """
assert "tires' limit" in study.inert["brakes.torque_nm"]
assert study.sobol["brake.distance_m"].indices[0].dial == "brakes.torque_nm"
# At the tires' limit, a stop is v² / (2 μ g) long.
assert study.percent("brake.distance_m", "tire.longitudinal.peak_grip") == approx(-1, abs=0.1)
assert study.percent("brake.distance_m", "brakes.torque_nm") == approx(0, abs=0.01)
room = study.room["tire.lateral.peak_grip"]
for share, is_green in ((1.01, True), (0.99, False)):
    near = diffcar.set_dials(car, {"tire.lateral.peak_grip": share * room.low})
    band = next(b for b in diffcar.load_bands("hatch").bands if b.metric == room.red_below)
    value = diffcar.fit(near, diffcar.load_bands("hatch"), max_steps=0).metrics[band.metric]
    assert (band.low <= value <= band.high) == is_green
""",
    "two-dial-map": """
ends = battery(*(np.resize(column, torques.size) for column in path[[0, -1]].T))
for band in bands.bands:
    assert [band.min <= x <= band.max for x in ends[band.metric][:2]] == [False, True]
assert list(path[-1]) == [result.changed[dial][1] for dial in RANGES]
assert 0 < (margin > 0).mean() < 0.2
# At the limiter, top speed goes as one over the final drive, whatever the torque.
geared = (grid["top_speed.speed_kmh"] * drives)[-3:, -5:]
assert geared == approx(np.full_like(geared, geared.mean()), rel=0.02)
# Held back by the air, it rises with the torque, by about its cube root.
aired = grid["top_speed.speed_kmh"][0]
assert 0.25 < np.log(aired[8] / aired[0]) / np.log(torques[0, 8] / torques[0, 0]) < 0.7
""",
    "gradients": """
*smooth, cliff = misses.values()
assert max(smooth) < 0.03 and cliff > 0.2, misses
assert middles[np.argmax(np.abs(np.diff(times)))] == approx(3.93, abs=0.01)
assert trace["gear"][-1] == 3 and trace["slip_ratio_rl"].max() < 0.12
""",
    "limiter-and-drift": """
assert clamped["slip_ratio_rl"].max() > 2 * faded["slip_ratio_rl"].max()
assert faded["yaw_deg"].max() < clamped["yaw_deg"].max() - 10
assert apart[2].max() > 10 * apart[1].max() > 0
as_is, rolling, slippery = (np.abs(run["spin_rr_rad_per_s"][second]).max() for run in runs)
assert max(as_is, slippery) < 0.1 and rolling > 5
""",
    "ramps": """
assert ramp(GENTLE_DEG, 0.5).run_m > 1.1 * ramp(GENTLE_DEG, 0.0).run_m
# The air only adds to what the climb costs. At the lip, the body is over half way up.
assert (kept[GENTLE_DEG, "arc"] < 100 * np.sqrt(1 - 9.81 * RISE_M / speeds**2)).all()
assert (kept[GENTLE_DEG, "arc"] > 100 * np.sqrt(1 - 2 * 9.81 * RISE_M / speeds**2) - 2).all()
assert jolts["arc"] > 5 * jolts["clothoid"]
for angle in (GENTLE_DEG, TIGHT_DEG):
    assert np.abs(kept[angle, "arc"] - kept[angle, "clothoid"]).max() < 1
assert kept[TIGHT_DEG, "arc"][-1] < kept[GENTLE_DEG, "arc"][-1] - 3
""",
    "driving-policy": """
off = [np.abs(run["y_m"] - lane_m(run["x_m"]))[:, TICKS // 2 :].max() for run in (before, after)]
assert off[0] > 3 and off[1] < 0.5, off
assert np.abs(after["speed_m_per_s"] - SPEED_M_PER_S).max() < 1.5
assert np.mean(losses[-5:]) < np.mean(losses[:5]) / 4
""",
    "balance": """
old, new = (np.array([[x.time_s for x in own] for own in y.values()]) for y in (before, after))
assert (old.max(0) / old.min(0) > 1.1).all() and (new.max(0) / new.min(0) < 1.006).all()
assert not any(lap.off_track_m for own in after.values() for lap in own)
for old, new in found.values():
    assert [new[x] for x in FEEL] == approx([old[x] for x in FEEL], rel=0.1)
""",
}
WITH_TABLES = {"fit-a-car": 3, "sensitivity": 1, "two-dial-map": 1}


def shown(notebook):
    """The kinds of output of each cell of code."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [[out.get("name") or sorted(out.get("data", [])) for out in c.outputs] for c in cells]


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
def test_it_is_saved_with_the_outputs_of_one_clean_run(name):
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1)), RENEW
    for cell, kinds in zip(cells, shown(notebook), strict=True):
        assert "stderr" not in kinds and [] not in kinds
        assert sum("image/png" in kind for kind in kinds) == cell.source.count("plt.show()")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[pytest.mark.exhaustive] * (x == "balance")) for x in CHECKS]
)
def test_it_answers_its_question(kernel, name):
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    assert notebook.cells[0].source.splitlines()[0].endswith("?")
    saved = shown(notebook)
    first, last = map(nbformat.v4.new_code_cell, (START, CHECKS[name]))
    notebook.cells = [first, *notebook.cells, last]
    client = nbclient.NotebookClient(notebook, km=kernel)
    try:
        client.execute()
    finally:
        client.kc.stop_channels()
    assert shown(notebook)[1:-1] == saved, RENEW
    data = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert sum("<table>" in each.get("text/html", "") for each in data) == WITH_TABLES.get(name, 0)


def test_stacked_cars_and_gradients_show_as_tables_too():
    car = diffcar.load_car("hatch")
    assert ">1150<" in car._repr_html_()
    assert ">fwd<" in car._repr_html_()
    both = diffcar.stack_cars([car, diffcar.set_dials(car, {"chassis.mass_kg": 1300})])
    assert ">1150 to 1300<" in both._repr_html_()
    assert ">-1150<" in jax.tree.map(lambda x: -x, car)._repr_html_()
    assert ">nan" not in jax.tree.map(lambda x: x * float("nan"), car)._repr_html_()
