"""The commands, as a user types them."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

from diffcar import get_dial, load_bands, load_car
from diffcar.car.paths import DIALS
from diffcar.io.files import bundled
from diffcar.tuning.verdict import judge
from harness.driving import REFERENCE, at, drive
from harness.sampling import FLEET

ROOT = Path(__file__).parents[2]


def child(*arguments, **options):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": "1"}
    command = [sys.executable, *arguments]
    return subprocess.Popen(command, env=environment, text=True, stdout=subprocess.PIPE, **options)


def test_the_main_job_shows_red_then_progress_then_green_and_saves(cli):
    status, out, _ = cli("fit", "hatch")
    assert status == 0
    before, after = out.split("step   1")
    assert "RED" in before
    assert "RED" not in after
    assert "brakes.torque_nm" in after
    assert all(name in after for name in ("ride_hz", "damping_ratio", "brake_front", "gear_step"))
    assert Path("hatch-tuned.toml").read_text().startswith("# Front-drive compact")
    assert cli("battery", "hatch-tuned.toml", "--bands", "hatch")[0] == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", FLEET[1:])
def test_a_recipes_verdict_is_the_saved_files(cli, name):
    status, out, _ = cli("fit", name, "--out", "car.toml", "--json")
    result = json.loads(out)
    assert (status, result["ok"]) == (0, True)
    assert result["iterations"] > 0
    again = json.loads(cli("battery", "car.toml", "--bands", name, "--json")[1])
    assert again["bands"] == result["bands"]
    assert result["metrics"].items() <= again["metrics"].items()
    assert name == "chase" or all(figure["ok"] for figure in result["design"].values())
    for path, pair in result["changed"].items():
        assert [float(get_dial(load_car(c), path)) for c in (name, "car.toml")] == approx(pair)


def test_a_failed_fit_saves_its_best_car_and_names_the_red_bands(cli):
    status, out, _ = cli("fit", "hatch", "--free", "brakes.torque_nm")
    red = judge(load_car("hatch-tuned.toml"), load_bands("hatch")).red
    assert status == 1
    assert "launch.time_s" in red
    assert "brake.distance_m" not in red
    assert f"bands: {', '.join(red)}." in out


def test_a_fit_never_replaces_a_file_unless_it_is_named(cli):
    edited = bundled("cars")["hatch"].read_text() + "# mine\n"
    Path("hatch-tuned.toml").write_text(edited)
    Path("bands.toml").write_text("[brake.distance_m]\nmax = 50")
    assert cli("fit", "hatch-tuned.toml", "--bands", "bands.toml")[0] == 0
    assert Path("hatch-tuned.toml").read_text() == edited
    assert Path("hatch-tuned-2.toml").exists()
    assert (
        "is the bands file"
        in cli("fit", "hatch", "--bands", "bands.toml", "--out", "bands.toml")[2]
    )


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_ends_a_fit_with_its_best_car(tmp_path, name):
    # A run in the background, or under nohup, hands its children these signals ignored.
    usual = "default_int_handler" if name == "SIGINT" else "SIG_DFL"
    code = f"import runpy, signal; signal.signal(signal.{name}, signal.{usual});"
    code += "runpy.run_module('diffcar', run_name='__main__')"
    with child("-c", code, "fit", "hatch", "--optimizer", "adam", cwd=tmp_path) as process:
        next(line for line in process.stdout if re.match(r"step +\d+: .* [1-9]\d* dials", line))
        process.send_signal(getattr(signal, name))
        rest = process.stdout.read()
    red = judge(load_car(tmp_path / "hatch-tuned.toml"), load_bands("hatch")).red
    assert process.returncode == 1
    assert "Interrupted" in rest
    assert f"bands: {', '.join(red)}." in rest
    assert get_dial(load_car(tmp_path / "hatch-tuned.toml"), "brakes.torque_nm") > 2400


def test_a_fit_is_saved_though_its_reader_has_left(tmp_path):
    with child("-m", "diffcar", "fit", "hatch", cwd=tmp_path) as process:
        process.stdout.readline()
        process.stdout.close()
    assert process.returncode == 0
    assert judge(load_car(tmp_path / "hatch-tuned.toml"), load_bands("hatch")).ok


@pytest.mark.parametrize(
    ("table", "flags"),
    [
        ('default = false\n"brakes.torque_nm" = true', []),
        ("default = true\nbrakes = false", ["--free", "brakes.torque_nm"]),
    ],
)
def test_a_dial_that_is_freed_by_name_is_free(cli, table, flags):
    Path("recipe.toml").write_text(f'car = "hatch"\n[free]\n{table}')
    result = json.loads(cli("fit", "recipe.toml", "--max-steps", "1", "--json", *flags)[1])
    assert list(result["changed"]) == ["brakes.torque_nm"]


def test_before_is_the_given_car_even_outside_the_recipes_bounds(cli):
    flags = ["--set", "engine.peak_torque_nm=400"]
    time_s = json.loads(cli("battery", "hatch", "--json", *flags)[1])["metrics"]["launch.time_s"]
    first_table = cli("fit", "hatch", "--max-steps", "0", *flags)[1].split("is first moved")[0]
    assert f"{time_s:.4g}" in first_table


def test_battery_measures_compares_and_filters(cli):
    assert cli("battery", "hatch")[0] == 0
    status, out, _ = cli("battery", "hatch", "--bands", "hatch", "--only", "brake", "--json")
    result = json.loads(out)
    distance = result["metrics"]["brake.distance_m"]
    assert (status, result["ok"], len(result["metrics"])) == (1, False, 2)
    assert result["bands"] == [
        {"metric": "brake.distance_m", "value": distance, "min": 36, "max": 42, "ok": False}
    ]


def test_set_reaches_the_car_and_the_world(cli):
    flags = ["--set", "brakes.torque_nm=1e6", "--set", "world.friction=0.5"]
    result = json.loads(cli("battery", REFERENCE, *flags, "--json")[1])
    assert result["metrics"]["brake.distance_m"] == approx(2 * 49.2, rel=0.04)


def test_an_unfinished_run_is_null_and_red(cli):
    command = ["battery", "hatch", "--bands", "hatch", "--set", "engine.peak_torque_nm=10"]
    result = json.loads(cli(*command, "--json")[1])
    assert (result["bands"][0]["value"], result["bands"][0]["ok"]) == (None, False)
    assert "launch did not finish: did not reach 100 km/h" in cli(*command)[1]


def test_run_writes_the_trace_of_a_rollout(cli):
    Path("script.csv").write_text("time_s,throttle,steer,selector\n0,1,0,D\n5,0,0.2,N\n12,0,0,N\n")
    command = ["run", "hatch", "--script", "script.csv", "--speed-kmh", "36", "--out"]
    assert cli(*command, "trace.csv")[0] == 0
    rows = list(csv.DictReader(Path("trace.csv").read_text().splitlines()))
    inputs = dict.fromkeys(["throttle", "selector"], lambda t: 1.0 * (t < 5))
    trace = drive(load_car("hatch"), 12, start=at(10), steer=lambda t: 0.2 * (t >= 5), **inputs)
    assert rows[0].keys() == trace.keys()
    assert [(row["selector"], row["gear"]) for row in (rows[0], rows[-1])] == [
        ("D", "1"),
        ("N", "0"),
    ]
    for name in ("time_s", "x_m", "y_m", "rpm", "load_rl_n"):
        assert [float(row[name]) for row in rows] == approx(trace[name], rel=1e-3, abs=1e-3)
    # Another process gets its programs from the cache.
    assert child("-m", "diffcar", *command, "again.csv").wait() == 0
    assert Path("again.csv").read_text() == Path("trace.csv").read_text()
    assert "is the script file" in cli(*command, "script.csv")[2]


def test_a_car_of_no_bundled_class_asks_for_bands(cli):
    status, _, error = cli("fit", REFERENCE)
    assert status == 2
    assert "--bands" in error


def test_dials_lists_every_dial_with_the_cars_value(cli):
    listed = json.loads(cli("dials", "hatch", "--json")[1])["dials"]
    assert set(DIALS) < set(listed)
    assert (listed["chassis.mass_kg"]["value"], listed["chassis.mass_kg"]["unit"]) == (1150, "kg")
    assert "gearbox.layout = fwd" in cli("dials", "hatch")[1]


@pytest.mark.parametrize("library", ["cyclopts", "numpy", "rich"])
def test_the_process_is_set_up_before_a_library_loads(library):
    """So a Ctrl-C in its import is no traceback, and NumPy starts no threads that spin."""
    code = f"""
import os, runpy, sys
def interrupt(event, arguments):
    if event == "import" and arguments[0].partition(".")[0] == {library!r}:
        print("threads:", os.environ.get("OPENBLAS_NUM_THREADS"))
        raise KeyboardInterrupt
os.environ.pop("OPENBLAS_NUM_THREADS", None)
sys.addaudithook(interrupt)
runpy.run_module("diffcar", run_name="__main__")
"""
    with child("-c", code, "dials", "hatch", stderr=subprocess.STDOUT) as process:
        out = process.stdout.read()
    assert out.splitlines() == ["threads: 1", "Interrupted."]
    assert process.returncode == 130


def test_an_interrupt_in_a_callback_of_the_collector_is_not_lost():
    """JAX has such a callback, and Python drops what is raised in one."""
    code = """
import gc, runpy, time, diffcar.cli.dispatch
def interrupt(*_):
    gc.callbacks.clear()
    raise KeyboardInterrupt
def command(_):
    gc.callbacks.append(interrupt)
    gc.collect()
    for _ in range(1000):
        time.sleep(0.01)
    return 0
diffcar.cli.dispatch.dispatch = command
runpy.run_module("diffcar", run_name="__main__")
"""
    with child("-c", code, stderr=subprocess.STDOUT) as process:
        out = process.stdout.read()
    assert (out, process.returncode) == ("Interrupted.\n", 130)


def test_help_does_not_wait_for_jax():
    code = "import sys; from diffcar.cli.dispatch import dispatch; dispatch(['--help']);"
    with child("-c", code + "print('jax' in sys.modules)") as process:
        out = process.stdout.read()
    assert "battery" in out
    assert out.endswith("False\n")
