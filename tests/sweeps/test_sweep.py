"""Sweeps on one machine: what a row means, stopping and resuming, and bad input."""

import contextlib
import json
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from pyarrow import parquet

from diffcar import InputError, load_car, sweep
from diffcar.sweeps.result_columns import Sweep
from tests.sweeps.sweeping import BRAKING, rows_of, started, until_held

GRID = (*BRAKING, "--grid", "brakes.torque_nm=2000:5900:40", "--chunk", 8)


def stop_after_one_chunk(cli, monkeypatch, *arguments):
    usual = Sweep.measure

    def measure(self, start, stop):
        if start:
            raise KeyboardInterrupt
        return usual(self, start, stop)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Sweep, "measure", measure)
        cli(*arguments)


def assert_as_battery(cli, row, *flags):
    paths = [path for path in row if "." in path and not path.endswith(("distance_m", "per_g"))]
    changes = [f"--set={path}={row[path]}" for path in paths]
    single = json.loads(cli("battery", "hatch", "--only", "brake", *flags, *changes, "--json")[1])
    distance = single["metrics"]["brake.distance_m"]
    if distance is None:
        assert row["brake.distance_m"] == ""
    else:
        assert float(row["brake.distance_m"]) == pytest.approx(distance, rel=1e-4)
    assert row["unfinished"].split() == list(single["unfinished"])
    if single["bands"]:
        assert row["ok"] == json.dumps(single["ok"])
        assert row["red"].split() == [band["metric"] for band in single["bands"] if not band["ok"]]


def test_each_row_of_a_grid_is_the_battery_with_those_values_set(cli):
    flags = ("--bands", "hatch", "--set", "chassis.mass_kg=1100")
    status, out, _ = cli(
        *BRAKING, *flags, "--grid", "brakes.torque_nm=100:5000:3",
        "--grid", "brake.from_kmh=70,100", "--grid", "tire.grip_scale=1.1",
        "--grid", "world.friction=0.9", "--grid", "assists.level=sport",
        "--out", "grid.csv", "--json",
    )  # fmt: skip
    rows = rows_of("grid.csv")
    assert [(row["index"], row["brakes.torque_nm"], row["brake.from_kmh"]) for row in rows] == [
        ("0", "100.0", "70.0"), ("1", "100.0", "100.0"), ("2", "2550.0", "70.0"),
        ("3", "2550.0", "100.0"), ("4", "5000.0", "70.0"), ("5", "5000.0", "100.0"),
    ]  # fmt: skip
    assert rows[0]["assists.level"] == "sport"
    for row in rows:
        assert_as_battery(cli, row, *flags)
    result, green = json.loads(out), sum(row["ok"] == "true" for row in rows)
    assert (status, result["variants"], result["unfinished"], result["green"]) == (0, 6, 2, green)
    assert green
    assert [path.name for path in Path().iterdir()] == ["grid.csv"]


def test_a_relative_band_follows_the_world_and_the_maneuver_of_each_row(cli):
    Path("same.toml").write_text(
        '[brake.distance_m]\nrelative_to = "hatch"\nmin = 0.99\nmax = 1.01\n'
    )
    cli(
        *BRAKING, "--bands", "same.toml", "--grid", "tire.grip_scale=1,0.7",
        "--grid", "world.friction=0.6,0.4", "--grid", "brake.from_kmh=70,50", "--out", "grid.csv",
    )  # fmt: skip
    rows = rows_of("grid.csv")
    # A car is the same as itself wherever it drives.
    assert [row["ok"] for row in rows] == ["true"] * 4 + ["false"] * 4
    assert_as_battery(cli, rows[3], "--bands", "same.toml")


def test_a_run_that_rolls_over_or_diverges_has_no_metric(cli, monkeypatch):
    def values(battery, rows):
        found = np.zeros((len(rows), len(battery.columns)))
        found[:, battery.columns.index("brake.distance_m")] = [40, 40, np.inf, np.nan]
        found[1, battery.columns.index("brake.rolled")] = 1
        return found

    monkeypatch.setattr("diffcar.battery.batched.BatchedBattery.values", values)
    cli("sweep", "hatch", "--only", "core", "--sobol", 4, "--out", "core.csv")
    rows = rows_of("core.csv")
    assert [row["brake.distance_m"] for row in rows] == ["40.0", "", "", ""]
    assert [row["unfinished"] for row in rows] == ["", "brake", "brake", "brake"]
    assert {"launch.time_s", "jturn.time_s", "skidpad.lateral_g"} < rows[0].keys()
    assert not any(name.startswith("slalom.") for name in rows[0])


def test_a_sample_fills_its_ranges_evenly_whatever_the_chunk(cli):
    flags = (*BRAKING, "--sobol", 16, "--vary", "chassis.mass_kg=1000:1800")
    flags += ("--vary", "tire.longitudinal.peak_grip=0.8:1.2")
    cli(*flags, "--out", "a.csv")
    cli(*flags, "--out", "b.csv", "--chunk", 5)
    cli(*flags, "--out", "c.csv", "--seed", 1)
    rows = rows_of("a.csv")
    assert rows == rows_of("b.csv") != rows_of("c.csv")
    assert sorted((float(row["chassis.mass_kg"]) - 1000) // 50 for row in rows) == list(range(16))
    assert list(rows[0])[1:-3] == ["chassis.mass_kg", "tire.longitudinal.peak_grip"]
    assert_as_battery(cli, rows[7])


def test_the_usual_sample_lists_every_dial_that_it_moves_and_keeps_them_in_order(cli):
    flags = ("--vary", "default", "--vary", "gearbox.shift_down_rpm=2000:6000")
    cli(*BRAKING, "--sobol", 16, *flags, "--out", "a.csv")
    rows = rows_of("a.csv")
    assert all(float(r["gearbox.shift_down_rpm"]) < float(r["gearbox.shift_up_rpm"]) for r in rows)
    assert_as_battery(cli, rows[3])


def test_a_spreadsheets_table_keeps_its_names_as_text_in_both_formats(cli):
    text = "Brakes, spring 2\r\n\r\nName;brakes.torque_nm;Notes\r\n=1+1;4000,5;x\r\n"
    Path("in.csv").write_text(text + "# too weak, perhaps\r\n#2;100;\r\n007;3000\r\n", "utf-16")
    for out in ("out.csv", "out.parquet"):
        assert cli(*BRAKING, "--table", "in.csv", "--bands", "hatch", "--out", out)[0] == 0
    rows, table = rows_of("out.csv"), parquet.read_table("out.parquet").to_pydict()
    assert [row["name"] for row in rows] == ["'=1+1", "#2", "007"]
    assert table["name"] == ["=1+1", "#2", "007"]
    assert table["brakes.torque_nm"] == [4000.5, 100, 3000]
    assert table["brake.distance_m"][:2] == [float(rows[0]["brake.distance_m"]), None]
    assert table["ok"][1] is False
    assert_as_battery(cli, rows[0], "--bands", "hatch")


def test_a_killed_sweep_resumes_to_the_file_of_an_unbroken_one(cli):
    cli(*GRID, "--out", "whole.csv")
    with started(*GRID, "--out", "out.csv", held=True) as process:
        until_held(process)
        status, _, error = cli(*GRID, "--out", "out.csv", "--replace")
        assert (status, "another sweep is writing out.csv" in error) == (2, True)
        process.kill()
        assert process.wait() == -signal.SIGKILL
    assert not Path("out.csv").exists()
    result = json.loads(cli(*GRID[:-1], 7, "--out", "out.csv", "--json")[1])
    assert result["resumed"] == 16
    assert Path("out.csv").read_bytes() == Path("whole.csv").read_bytes()
    assert [row["index"] for row in rows_of("out.csv")] == [str(i) for i in range(40)]


def query(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


@pytest.mark.parametrize(
    ("damage", "kept"),
    [
        (lambda content, rows: content.replace(rows[7], rows[7][:-3] + b"???"), 7),
        (lambda content, rows: content + bytes(100), 8),
        (lambda content, rows: content + content[-20:], 8),
        (lambda content, rows: content.replace(rows[5], rows[4]), 5),
        # SQLite fills a page from its end.
        (lambda content, rows: content[:-3], 0),
        (lambda content, rows: b"", 0),
    ],
)
def test_a_torn_write_costs_only_the_rows_from_there_on(cli, monkeypatch, damage, kept):
    cli(*GRID, "--out", "whole.csv")
    stop_after_one_chunk(cli, monkeypatch, *GRID, "--out", "out.csv")
    progress = Path("out.csv.progress")
    assert query(progress, "PRAGMA user_version") == [(1,)]
    rows = [row for (row,) in query(progress, "SELECT result FROM results")]
    progress.write_bytes(damage(progress.read_bytes(), rows))
    assert json.loads(cli(*GRID, "--out", "out.csv", "--json")[1])["resumed"] == kept
    assert Path("out.csv").read_bytes() == Path("whole.csv").read_bytes()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda content: content[:200], "is damaged"),
        (lambda content: content[:63] + b"\2" + content[64:], "has format = 2"),
        (
            lambda _: b'{"diffcar": "sweep progress", "format": 1}\n' + bytes(28),
            "is from a sweep that differs in: diffcar version",
        ),
    ],
)
def test_progress_that_cannot_be_read_is_dropped_only_on_request(cli, monkeypatch, change, words):
    stop_after_one_chunk(cli, monkeypatch, *GRID, "--out", "out.csv")
    progress = Path("out.csv.progress")
    progress.write_bytes(before := change(progress.read_bytes()))
    status, _, error = cli(*GRID, "--out", "out.csv")
    assert (status, words in error, progress.read_bytes()) == (2, True, before)
    assert cli(*GRID, "--out", "out.csv", "--replace")[0] == 0
    assert list(Path().iterdir()) == [Path("out.csv")]


def test_a_database_or_a_single_byte_of_the_users_is_not_taken_for_progress(cli):
    query("a.csv.progress", "CREATE TABLE results (mine)")
    Path("b.csv.progress").write_text("1")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for out in ("a.csv", "b.csv"):
        assert "is not a sweep's progress" in cli(*GRID, "--out", out, "--replace")[2]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be removed")
def test_progress_that_its_sweep_has_just_removed_is_not_taken_up(cli, monkeypatch):
    stop_after_one_chunk(cli, monkeypatch, *GRID, "--out", "out.csv")
    usual = sqlite3.connect

    def connect(path, **options):
        database = usual(path, **options)
        path.unlink()
        return database

    monkeypatch.setattr(sqlite3, "connect", connect)
    assert "another sweep is writing" in cli(*GRID, "--out", "out.csv")[2]


def test_the_function_gives_the_table_of_the_command_with_or_without_a_file(cli, capsys):
    Path("in.csv").write_text(
        "name,brakes.torque_nm,assists.level\n=<b>,4000,sport\n007,100,sport\n"
    )
    said = cli(
        *BRAKING, "--table", "in.csv", "--bands", "hatch", "--out", "command.parquet", "--json"
    )
    wanted = parquet.read_table("command.parquet").to_pydict()
    rows = [
        {"name": "=<b>", "brakes.torque_nm": 4000, "assists.level": "sport"},
        {"name": "007", "brakes.torque_nm": 100, "assists.level": "sport"},
    ]
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    for table, out in (("in.csv", None), (rows, "out.csv"), (columns, Path("out.parquet"))):
        result = sweep(load_car("hatch"), table=table, bands="hatch", only="brake", out=out)
        assert list(result.columns) == list(wanted)
        for name, column in wanted.items():
            assert [None if row[name] != row[name] else row[name] for row in result] == column
        assert (len(result), result.unfinished) == (2, json.loads(said[1])["unfinished"])
        assert "=&lt;b&gt;" in result._repr_html_() and "<b>" not in result._repr_html_()
    assert capsys.readouterr() == ("", "")
    Path("out.parquet").unlink()
    with pytest.raises(InputError, match="no longer holds"):
        list(result)


def test_the_function_resumes_the_commands_grid_and_draws_its_sample(cli, monkeypatch):
    stop_after_one_chunk(cli, monkeypatch, *GRID, "--out", "out.csv")
    seen, torques = [], np.linspace(2000, 5900, 40)
    result = sweep(
        "hatch",
        grid={"brakes.torque_nm": torques},
        only=["brake"],
        out="out.csv",
        chunk=16,
        on_progress=lambda *counts: seen.append(counts),
    )
    assert (result.resumed, seen) == (8, [(8, 40), (24, 40), (40, 40)])
    assert result["brakes.torque_nm"].tolist() == torques.tolist()
    cli(*BRAKING, "--sobol", 8, "--vary", "chassis.mass_kg=1000:1800", "--out", "a.csv")
    sweep("hatch", sobol=8, vary={"chassis.mass_kg": (1000, 1800)}, only="brake", out="b.csv")
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"sobol": 2.5}, "whole number"),
        ({"sobol": 4, "chunk": 2.5}, "chunk is 2.5"),
        ({"grid": {"chassis.mass_kg": []}}, "A,B,C"),
        ({"table": {"chassis.mass_kg": [900], "name": []}}, "columns of one length"),
        ({"table": [{"chassis.mass_kg": 900}, {"name": "b"}]}, "line 3: chassis.mass_kg is blank"),
    ],
)
def test_bad_options_of_the_function_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        sweep("hatch", only="brake", **options)


def test_another_sweep_never_takes_up_old_progress(cli, monkeypatch):
    stop_after_one_chunk(cli, monkeypatch, *GRID, "--out", "out.csv")
    before = Path("out.csv.progress").read_bytes()
    for flags, part in (
        (("--set", "chassis.mass_kg=1201"), "car"),
        (("--set", "world.friction=0.9"), "maneuvers"),
        (("--bands", "hatch"), "bands"),
        (("--grid", "chassis.mass_kg=1201"), "variants"),
    ):
        status, _, error = cli(*GRID, *flags, "--out", "out.csv")
        assert (status, f"differs in: {part}" in error) == (2, True)
    assert Path("out.csv.progress").read_bytes() == before
    assert json.loads(cli(*GRID, *flags, "--out", "out.csv", "--replace", "--json")[1])["ok"]
    assert_as_battery(cli, rows_of("out.csv")[0])


def test_a_sweep_of_laps_on_a_wider_track_is_another_sweep(cli, monkeypatch):
    monkeypatch.setattr(Sweep, "measure", lambda self, start, stop: np.zeros((stop - start, 2)))
    Path("bands.toml").write_text('[lap]\ntrack = "ring.toml"\n[lap.time_s]\nmax = 20\n')
    line = "[line]\npoints_m = [[0, 0], [90, 0], [90, 40], [0, 40]]\nclosed = true\nwidth_m = "
    flags = "sweep", "hatch", "--only", "lap", "--bands", "bands.toml", *GRID[-4:], "--out", "a.csv"
    Path("ring.toml").write_text(f"{line}8\n")
    stop_after_one_chunk(cli, monkeypatch, *flags)
    Path("ring.toml").write_text(f"{line}9\n")
    assert "differs in: maneuvers" in cli(*flags)[2]


def test_an_output_is_replaced_only_on_request_or_by_the_same_rows(cli, monkeypatch):
    out, usual = Path("out.csv"), Sweep.measure

    def measure(self, start, stop):
        out.write_text("mine")
        return usual(self, start, stop)

    with monkeypatch.context() as patch:
        patch.setattr(Sweep, "measure", measure)
        assert "--replace" in cli(*GRID, "--out", out)[2]
    whole = Path("out.csv.progress").read_bytes()
    assert (cli(*GRID, "--out", out)[0], out.read_text()) == (2, "mine")
    assert (cli(*GRID, "--out", out, "--replace")[0], len(rows_of(out))) == (0, 40)
    assert "--replace" in cli(*GRID, "--out", out)[2]
    # As a kill leaves it, between the output's arrival and the removal of the progress.
    Path("out.csv.progress").write_bytes(whole)
    assert cli(*GRID, "--out", out)[0] == 0
    assert list(Path().iterdir()) == [out]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "in one way"),
        ("--sobol 4 --grid chassis.mass_kg=1000", "in one way"),
        ("--vary chassis.mass_kg", "Add --sobol"),
        ("--grid chassis.mass_kg=1000:1400", "LOW:HIGH:COUNT"),
        ("--grid chassis.mass_kg=1000:1400:1e12", "COUNT is 1e12"),
        ("--grid chassis.mass=1000", "Did you mean chassis.mass_kg"),
        ("--grid chassis.mass_kg=1000,nan", "not a number"),
        ("--grid chassis.mass_kg=-5:1000:3", "out of range"),
        ("--grid gearbox.mode=automatic:manual:4", "gearbox.mode is 0.33"),
        ("--grid gearbox.ratios=3", "gearbox.ratios.4"),
        ("--grid gearbox.ratios.1=2,5", "variant 1: gearbox.ratios"),
        ("--grid gearbox.shift_down_rpm=2000,9000", "variant 1: gearbox.shift_down_rpm (9000)"),
        ("--grid tire.grip_scale=1 --grid tire.grip_scale.rear=1", "the same number"),
        ("--grid world.tick_hz=50,100", "compiled in"),
        ("--grid tire.curve=peaked,linear", "compiled in"),
        ("--grid chassis.axle_count.rear=1,2", "Run a sweep for each value"),
        ("--sobol 4 --vary engine.motors", "Run a sweep for each value"),
        ("--grid trailer.axle_count=0,1", "Run a sweep for each value"),
        ("--grid trailer.mass_kg=500,900", "would change nothing, as the car has no trailer"),
        ("--sobol 4 --vary trailer", "the car has no trailer"),
        ("--grid turbo.lag_s=0.5,1", "Set turbo.torque_share"),
        ("--grid chassis.axle_spacing_m.front=1,2 --set chassis.axle_count.rear=2", "one axle"),
        ("--grid jump.speed_kmh=50,60", "Add --only jump"),
        ("--grid world.friction=0:1:9000 --grid chassis.mass_kg=900:999:9000", "81,000,000"),
        ("--sobol 10000001", "10,000,000"),
        ("--sobol 4 --vary world.substeps=1:4", "compiled in"),
        ("--sobol 4 --vary chassis.mass_kg=1400:1000", "lower one first"),
        ("--sobol 4 --vary chassis.mass_kg=1000", "PATH=LOW:HIGH"),
        ("--sobol 4 --seed -1", "--seed is -1"),
        ("--sobol 4 --chunk 0", "--chunk is 0"),
        ("--sobol 4 --processes 2", "--coordinator"),
        ("--sobol 4 --coordinator 127.0.0.1 --processes 2 --process-id 0", "HOST:PORT"),
        ("--sobol 4 --coordinator 127.0.0.1:1 --processes 2 --process-id 2", "from 0 to 1"),
    ],
)
def test_bad_flags_are_refused_before_any_work(cli, flags, words):
    status, _, error = cli(*BRAKING, *flags.split(), "--out", "out.csv")
    assert status == 2
    assert words in error
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("mass\n1000", "no column is named for a dial"),
        ("chassis.mass_kg\n", "it has no variant"),
        ("chassis.mass_kg,engine.torque\n1000,5", "line 1: unknown key engine.torque"),
        ("chassis.mass_kg,chassis.mass_kg\n1000,1100", "line 1: two columns"),
        ("name,chassis.mass_kg\na,1000\nb,", "line 3: chassis.mass_kg is blank"),
        ("chassis.mass_kg\n1000\n\nheavy", "line 4: chassis.mass_kg is the text 'heavy'"),
        ('name,chassis.mass_kg\n"a,900\nb,1000', "line 2: a quote is not closed"),
        ("chassis.mass_kg\n1e9", "line 2: chassis.mass_kg is 1000000000.0, out of range"),
        ("name;brakes.torque_nm\na;4.500", "line 2: brakes.torque_nm is 4.500, which may be"),
        ("name,brakes.torque_nm\na,4,500", "line 2: a value has no column name"),
        ("engine.idle_rpm,engine.redline_rpm\n900,6000\n\n3000,2500", "line 4: engine.idle_rpm"),
    ],
)
def test_a_bad_table_is_refused_by_line(cli, text, words):
    Path("in.csv").write_text(text)
    status, _, error = cli(*BRAKING, "--table", "in.csv", "--out", "out.csv")
    assert status == 2
    assert f"in.csv: {words}" in error


def test_an_output_that_cannot_be_used_is_refused(cli, monkeypatch):
    Path("in.csv").write_text("chassis.mass_kg\n1000\n")
    Path("out.csv.progress").write_text("my notes")
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    for out, words in (
        ("in.csv", "is the table file"),
        ("out.csv", "is not a sweep's progress"),
        ("out.xlsx", ".csv or .parquet"),
        ("out.parquet", "parquet extra"),
    ):
        status, _, error = cli(*BRAKING, "--table", "in.csv", "--out", out, "--replace")
        assert (status, words in error) == (2, True)
    assert {path.read_text() for path in Path().iterdir()} == {
        "chassis.mass_kg\n1000\n",
        "my notes",
    }


@pytest.mark.skipif(jax.default_backend() == "gpu", reason="needs a machine with no GPU")
@pytest.mark.parametrize(
    "command",
    [
        "fit",
        "battery",
        "sensitivity",
        "doctor",
        "diff kart",
        "run --script a --out b",
        "sweep --out b",
    ],
)
def test_a_missing_gpu_names_the_extra(cli, command):
    status, _, error = cli(*command.split(), "hatch", "--device", "gpu")
    assert (status, "cuda extra" in error) == (2, True)


def test_a_number_in_a_name_says_nothing_of_the_decimal_mark(cli):
    Path("in.csv").write_text("name;brakes.torque_nm\n1.6 GTI;4.500\n")
    assert "Write 4500 or 4.5" in cli(*BRAKING, "--table", "in.csv", "--out", "out.csv")[2]


def test_a_refused_sweep_in_the_same_process_leaves_the_first_its_lock(tmp_path):
    out, grid = tmp_path / "out.csv", {"brakes.torque_nm": [2000, 4000]}
    journal = f"{out}.progress"
    lock = f"import sqlite3; sqlite3.connect({journal!r}, 0).execute('BEGIN EXCLUSIVE')"

    def meanwhile(done, total):
        with pytest.raises(InputError, match="another sweep is writing"):
            sweep("hatch", grid=grid, only="brake", out=out)
        assert b"locked" in subprocess.run([sys.executable, "-c", lock], capture_output=True).stderr

    assert len(sweep("hatch", grid=grid, only="brake", out=out, on_progress=meanwhile)) == 2


def test_a_sweep_may_add_a_part_and_vary_it(cli):
    grid = {"turbo.lag_s": [0.5, 1], "turbo.torque_share": [0, 0.4]}
    assert sweep("hatch", grid=grid, only="brake")["turbo.lag_s"].tolist() == [0.5, 0.5, 1, 1]
