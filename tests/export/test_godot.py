"""The addon and the demo, inside headless Godot on both of its back ends."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from diffcar import World, export_car, get_dial, identify, load_car, run_script
from diffcar.battery.maneuvers import CORE
from diffcar.export.godot import ADDON, LIBRARIES
from diffcar.terrain import Curb, Ridges
from harness import godot
from harness.driving import drive, scaled
from validation.engines import CLASSES, our_metrics, tolerance
from validation.exported import other_car
from validation.godot import compared

pytestmark = pytest.mark.slow

SCENES = Path(__file__).with_name("godot_scenes.gd")
G = 9.80665


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    if not godot.godot_path() and not os.environ.get("CI"):
        pytest.skip("Godot is not on the PATH")
    folder = tmp_path_factory.mktemp("godot") / "Mon jeu é車"
    godot.export_here("hatch-tuned", folder)
    for name in CLASSES:
        export_car(f"{name}-tuned", to="json", out=folder / "cars")
    return folder


@pytest.fixture(params=godot.BACK_ENDS)
def back_end(request):
    return request.param


@pytest.fixture
def scene(project, back_end):
    return lambda name, *given: godot.script_answer(
        project, back_end, SCENES, name, json.dumps(given)
    )


@pytest.fixture(scope="module")
def hatch():
    return load_car("hatch-tuned")


def dial(car, path):
    return float(get_dial(car, path))


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_keeps_its_core_metrics_and_its_airtime_and_parks(project, tmp_path, name):
    for back_end in godot.BACK_ENDS:
        found = compared(name, tmp_path, back_end)
        held = {key: pair for key, pair in found.items() if tolerance(key)}
        assert len(held) == 19
        for key, (ours, theirs) in held.items():
            assert theirs == approx(ours, rel=tolerance(key)), (back_end, key)
        assert found["park.creep_m"][1] < 0.001, back_end


def test_the_selftest_prints_the_core_metrics(project, back_end):
    core = [f"{kind}.{key}" for kind, maneuver in CORE.items() for key in maneuver.metrics]
    assert list(godot.answer(project, back_end, "--", "--selftest")) == core


def test_the_selftest_sees_the_engine_and_a_run_that_does_not_finish(project, tmp_path):
    godot.export_here("kart-tuned", tmp_path)
    found = godot.answer(tmp_path, "jolt", "--", "--selftest", "launch", "skidpad")
    # It is too slow for the usual 100 km/h.
    assert found["launch.time_s"] is None
    with (tmp_path / "override.cfg").open("a") as settings:
        settings.write("3d/default_gravity_vector=Vector3(0, -0.5, 0)\n")
    lighter = json.loads(godot.headless(tmp_path, "--", "--selftest", "skidpad").stdout.split()[-1])
    assert lighter["skidpad.lateral_g"] < 0.7 * found["skidpad.lateral_g"]
    (tmp_path / "override.cfg").write_text("[physics]\ncommon/physics_ticks_per_second=60\n")
    *_, note, last = godot.headless(tmp_path, "--", "--selftest", "skidpad").stdout.splitlines()
    assert "at 60 Hz, and this test at 50" in note
    assert json.loads(last)["skidpad.lateral_g"] == approx(found["skidpad.lateral_g"], rel=0.001)
    done = godot.headless(tmp_path, "--", "--selftest", "lunch")
    assert done.returncode == 2 and "there is no maneuver lunch" in done.stderr


@pytest.mark.parametrize("motion", ["train", "ferry", "lift"])
def test_a_parked_car_holds_on_a_moving_platform(scene, motion):
    assert np.linalg.norm(scene("parked", CLASSES, motion), axis=1).max() < 0.001


def test_and_keeps_its_distance_from_the_axis_of_a_turntable(scene):
    outward, _, along = np.abs(scene("parked", CLASSES, "turntable")).T
    # Left alone it would creep inward by ω² r t / (2 tick_hz), which is 13 cm.
    assert outward.max() < 0.02
    # The deck under it goes 43 m, and the manual owns to a drift of about 0.2% of that.
    assert along.max() < 43 * 0.0025


@pytest.mark.parametrize("kg", [1200, 3000])
def test_a_raft_gains_the_momentum_that_the_car_does(scene, kg):
    found = scene("raft", kg)
    assert found["car"] > 3000 and found["raft"] == approx(-found["car"], rel=0.01)


def test_a_deck_bears_the_cars_weight(scene, hatch):
    assert scene("weighed") == approx(dial(hatch, "chassis.mass_kg") * G, rel=0.001)


def test_a_light_plank_stays_calm_under_it(scene):
    found = scene("plank")
    assert -10 < found["at"] < -6 and found["parked"] < 0.001
    assert found["fastest"] < 0.5 and found["end"] < -13


@pytest.mark.parametrize("kmh", [12, 100])
@pytest.mark.parametrize(
    ("terrain", "ahead"),
    [
        (lambda: Curb(x_m=6, rise_m=0.12, edge_m=0.01), np.r_[-10, 6, 6.01, 90]),
        (lambda: Curb(x_m=6, rise_m=-0.12, edge_m=0.01), np.r_[-10, 6, 6.01, 90]),
        (lambda: Ridges(x_m=6, count=8), np.r_[-10, 6:18:161j, 90]),
    ],
    ids=["kerb", "drop", "washboard"],
)
def test_its_rays_feel_the_ground_as_diffcars_spheres_do(scene, hatch, terrain, ahead, kmh):
    terrain, ticks = terrain(), 200 if kmh < 50 else 60
    start = {"speed_m_per_s": kmh / 3.6}
    trace = drive(hatch, ticks / 50, World(terrain=terrain), start, selector=0.0)
    points = np.c_[ahead, terrain.height_m(ahead, 0 * ahead)].tolist()
    x, z, pitch = np.array(scene("rolled_over", points, kmh, ticks)).T
    assert x[-1] == approx(trace["x_m"][-1], rel=0.01)
    assert np.abs(z - trace["z_m"]).max() < 0.1 * np.ptp(trace["z_m"])
    assert np.abs(pitch - trace["pitch_deg"]).max() < 0.2 * np.ptp(trace["pitch_deg"])


def test_it_glances_off_a_wall_and_drives_through_a_crate(scene):
    wall, crate = scene("struck", "wall"), scene("struck", "crate")
    # It met them at 20 degrees and 60 km/h, and a glance keeps three quarters of the speed.
    assert wall["kmh"] == approx(45, abs=2) and abs(wall["yaw_deg"]) < 3
    assert crate["kmh"] > 57 and crate["yaw_deg"] == approx(20, abs=2) and crate["other"] < -12


@pytest.mark.parametrize("name", ["coupe", "kart"])
def test_the_demos_wall_neither_throws_a_car_nor_snags_it(scene, name):
    rows = scene("crashed", name, [80, 140], [5, 20, 90])
    found = {key: np.reshape([row[key] for row in rows], (2, 3, -1)) for key in rows[0]}
    assert found["rise"].max() < 0.2 and found["upright"].min() > 0.95 and found["x"].max() < 16
    # A graze costs little, a full glance a quarter, and only the bounce outlasts a square hit.
    graze, glance, square = found["kept"].transpose(1, 0, 2)
    assert graze.min() > 0.9 and 0.6 < glance.min() <= glance.max() < 0.76 and square.max() < 0.2


@pytest.mark.parametrize("degrees", [0, 10])
def test_the_end_of_a_wall_is_no_seam_and_stops_it(scene, degrees):
    assert scene("clipped", 0.5, degrees) < 5


def test_the_wheels_pass_through_what_the_body_does(scene):
    assert scene("ignored", "nothing") > 0.05
    assert all(scene("ignored", how) < 0.001 for how in ("layer", "exception", "ground_mask"))


def test_it_sits_as_it_did_when_time_goes_on(scene, hatch):
    weight_n = dial(hatch, "chassis.mass_kg") * G
    assert scene("time_stopped") == approx([0, 0, weight_n], 0.001, 0.001)


@pytest.mark.parametrize("threaded", [False, True])
def test_it_can_be_moved_between_ticks(project, tmp_path, back_end, threaded):
    shutil.copytree(project, tmp_path, dirs_exist_ok=True)
    with (tmp_path / "project.godot").open("a") as settings:
        settings.write(f"[physics]\n3d/run_on_separate_thread={json.dumps(threaded)}\n")
    places = godot.script_answer(tmp_path, back_end, SCENES, "moved_between_ticks", "[]")
    np.testing.assert_allclose(np.array(places)[:, ::2], [[20, 30], [5, 0]], atol=0.001)


def test_it_starts_on_ground_that_comes_late(scene, hatch):
    assert scene("on_late_ground") == approx(dial(hatch, "chassis.com_height_m"), abs=0.002)


def test_a_tick_ends_thousands_of_kilometers_from_the_origin(scene):
    assert scene("far_away")


def test_half_the_friction_doubles_a_stop(scene):
    assert scene("stopping_distance", 0.5) == approx(2 * scene("stopping_distance", 1), rel=0.05)


def test_it_falls_freely_when_the_floor_goes(scene):
    assert scene("fallen") == approx(G / 2, rel=0.03)


def test_an_unflip_sets_it_on_its_wheels(scene):
    assert scene("unflipped") == approx([-1, 1, 0], abs=1e-3)


def test_a_bad_file_leaves_the_running_car_as_it_was(scene, project, tmp_path, hatch):
    good = (project / "cars/hatch-tuned.json").read_text()
    mass = dial(hatch, "chassis.mass_kg")
    heavy, wrong = (good.replace(f'"mass_kg": {mass:g}', f'"mass_kg": {x}') for x in (1400, -1))
    (path := tmp_path / "live.json").write_text(good)
    bad = {None: "cannot be read", good[:2000]: "line ", "": "not JSON", wrong: "chassis.mass_kg"}
    bad[" " * 2_000_000] = "over 1 MB"
    (steps := tmp_path / "steps.json").write_text(json.dumps([good, *bad, heavy]))
    first, *rows, last = scene("reloaded", str(path), str(steps))
    assert first["messages"] == []
    for row, reason in zip(rows, bad.values(), strict=True):
        (message,) = row["messages"]
        assert str(path) in message and reason in message and message == row["error"]
        assert row["mass"] == mass and row["kmh"][0] == approx(row["kmh"][1], rel=1e-5)
    assert (last["messages"], last["error"], last["mass"]) == ([], "", 1400)
    assert rows[-1]["kmh"][0] < last["kmh"][0] < 0.995 * last["kmh"][1]


@pytest.mark.parametrize("moment", ["before the tick", "after the tick", "between ticks"])
def test_a_restored_car_drives_the_same_way_again(scene, moment):
    found = scene("rewound", moment)
    assert found["first"][2] < -50 and found["again"] == approx(found["first"], abs=0.001)
    assert found["refused"] == [False, False] and found["late"] == (moment == "after the tick")


def test_a_games_own_script_drives_it_at_another_tick_rate(scene, hatch):
    found = scene("extended")
    assert [fault.split(" ")[:3] for fault in found["faults"]] == [
        ["chassis.mass_kg", "is", "missing"],
        ["chassis.mas", "is", "no"],
        [""],
    ]
    heavier = scaled(hatch, "chassis.mass_kg", 1300 / dial(hatch, "chassis.mass_kg"))
    trace = drive(heavier, 4, World(tick_hz=60), throttle=0.3, steer=0.3)
    columns = {"rpm": "rpm", "gear": "gear", "torque": "steering_torque_nm"}
    columns["slip"] = "slip_angle_fl_deg"
    assert {key: found[key] for key in columns} == approx(
        {key: trace[name][-1] for key, name in columns.items()}, rel=0.02
    )
    assert found["kmh"] == approx(3.6 * trace["forward_m_per_s"][-1], rel=0.01)
    assert found["load"] == approx(1300 * G, rel=0.01)
    assert found["hubs"] == approx([dial(hatch, "tire.radius_m")] * 4, abs=0.001)
    places, axles = np.array(found["places"]), np.array(found["axles"])
    assert np.sign(places[:, [0, 2]]).tolist() == [[-1, -1], [1, -1], [-1, 1], [1, 1]]
    steered = np.degrees(np.arcsin(axles[:, 2]))
    assert steered[:2].mean() == approx(trace["steer_angle_deg"][-1], abs=0.1)
    assert steered[2:] == approx([0, 0], abs=0.001)
    assert found["mesh"][2] == approx(places[:, 2].mean()) and abs(found["road"]) < 0.005


@pytest.mark.parametrize("after", [0, 50])
def test_run_repeats_a_recorded_drive(scene, tmp_path, after):
    already_exists = 32
    assert scene("recorded", str(log := tmp_path / "logs/drive.csv"), after) == already_exists
    logged = np.genfromtxt(log, delimiter=",", names=True)
    trace = run_script("hatch-tuned", log)
    # On two keys the brake has gone on to reverse it, which the car's own file does not do.
    assert logged["forward_m_per_s"].min() < -2 and len(trace) == len(logged)
    # A log that begins on the move lacks the gear, the wheels' slip and the springs of that moment.
    for name, most in ("forward_m_per_s", 0.01), ("yaw_deg", 0.05), ("lateral_g", 0.01):
        assert np.abs(trace[name] - logged[name]).max() < most * (30 if after else 1), name


def test_identify_finds_the_engine_from_a_recorded_drive(project, tmp_path, hatch):
    log, path = tmp_path / "drive.csv", "engine.peak_torque_nm"
    godot.script_answer(project, "jolt", SCENES, "recorded", json.dumps([str(log), 0]))
    found = identify(scaled(hatch, path, 1.2), log, free=[path])
    assert dial(found.car, path) == approx(dial(hatch, path), rel=0.02)


def test_the_demo_is_driven_by_keys_and_by_a_gamepad(scene):
    trigger, stick = "5", "0"
    ahead, left, back, home, padded = rows = scene(
        "played",
        [
            [{"W": True}, 100],
            [{"A": True}, 25],
            [{"W": False, "A": False, "S": True}, 200],
            [{"S": False, "R": True}, 10],
            [{"R": False, trigger: 0.5, stick: 0.6}, 100],
        ],
    )
    assert ahead["kmh"] > 25 and abs(ahead["at"][0]) < 0.01 and left["at"][0] < -0.3
    assert back["gear"] == -1 and back["kmh"] < -5
    assert np.hypot(*home["at"][::2]) < 0.01
    assert 5 < padded["kmh"] < 0.8 * ahead["kmh"] and padded["at"][0] > 0.3
    assert all(row["seen"] for row in rows)


def test_the_demo_boosts_and_hops_into_a_drift_by_keys(scene, project):
    export_car(other_car("stunts"), to="json", name="stunts", out=project / "cars")
    steps = [[{"Shift": True}, 25], [{"W": True}, 150], [{"Shift": False, "D": True, "H": True}, 5]]
    steps += [[{}, 40], [{"H": False}, 40]]
    boosted, _, hopped, held, let_go = scene("played", steps, "res://cars/stunts.json")
    # Half a second of 4 m/s², from a tank of one second.
    assert boosted["kmh"] == approx(3.6 * 2, rel=0.15) and boosted["tank"] == approx(0.5, abs=0.05)
    assert hopped["at"][1] > boosted["at"][1] + 0.08
    assert (held["drift"], let_go["drift"]) == (-1, 0)


def test_code_for_four_wheels_refuses_a_truck_and_says_what_to_do(scene, project, tmp_path):
    (path := tmp_path / "live.json").write_text((project / "cars/hatch-tuned.json").read_text())
    truck = export_car("truck", to="json", out=tmp_path).files[0].read_text()
    (steps := tmp_path / "steps.json").write_text(json.dumps([truck]))
    (row,) = scene("reloaded", str(path), str(steps))
    assert "Export the code with this vehicle" in row["error"] and row["kmh"][0] > 1


def test_the_editor_opens_the_project_and_a_later_export_keeps_its_changes(project, tmp_path):
    shutil.copytree(project, tmp_path, dirs_exist_ok=True)
    done = godot.headless(tmp_path, "--import")
    assert not done.returncode and "ERROR" not in done.stderr, done.stderr
    (track := tmp_path / "diffcar_demo/track.gd").write_text(mine := track.read_text() + "# Mine\n")
    result = godot.export_here("coupe-tuned", tmp_path, replace=True)
    assert track in result.kept and track.read_text() == mine
    found = godot.answer(tmp_path, "jolt", "--", "--selftest", "top_speed")
    assert found["top_speed.speed_kmh"] == approx(
        our_metrics("coupe")["top_speed.speed_kmh"], rel=0.03
    )


@pytest.mark.exhaustive
def test_each_library_is_for_its_platform_and_has_the_entry(tmp_path):
    export_car("hatch-tuned", to="godot", out=tmp_path, driver=False)
    machines = {
        "linux.x86_64": (b"\x7fELF", 18, b"\x3e\x00"),
        "linux.arm64": (b"\x7fELF", 18, b"\xb7\x00"),
        "macos.x86_64": (b"\xcf\xfa\xed\xfe", 4, b"\x07\x00\x00\x01"),
        "macos.arm64": (b"\xcf\xfa\xed\xfe", 4, b"\x0c\x00\x00\x01"),
        "windows.x86_64": (b"MZ", None, b"PE\x00\x00\x64\x86"),
    }
    listed = (tmp_path / ADDON / "diffcar.gdextension").read_text()
    assert machines.keys() == LIBRARIES.keys()
    for tags, (magic, at, machine) in machines.items():
        (path,) = (tmp_path / ADDON / "bin").glob(f"diffcar.{tags}.*")
        content = path.read_bytes()
        assert content.startswith(magic) and content[at or content[0x3C] :].startswith(machine)
        assert b"diffcar_godot_start" in content and f'"bin/{path.name}"' in listed


def test_its_source_builds_with_another_compiler_and_no_warning(project):
    strict = "-std=c99", "-Wall", "-Wextra", "-Werror", "-fsyntax-only"
    subprocess.run(["cc", *strict, project / ADDON / "src/extension.c"], check=True)
