"""The packages for Unity and s&box. Their components run on stand-ins, and not in the engines."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import diffcar
from diffcar import Inputs, World, export_car, get_dial, load_car, set_dials
from tests.export import csharp_game
from tests.export.csharp_game import SHARED, Game, text_of
from tests.export.test_export import needs_dotnet

pytestmark = pytest.mark.slow

ENGINES = "unity", "sbox"
HATCH = load_car("hatch")
MASS_KG, HEIGHT_M = (float(get_dial(HATCH, f"chassis.{x}")) for x in ("mass_kg", "com_height_m"))
G = 9.81


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    for engine in ENGINES:
        export_car("hatch", to=engine, out=folder / engine)
    return folder


@pytest.fixture(scope="module")
def compiled(packages):
    needs_dotnet()
    csharp_game.compile_shared(packages / "unity")
    return packages


@pytest.fixture(scope="module", params=ENGINES)
def program(request, compiled):
    with csharp_game.start(compiled / request.param, request.param) as started:
        yield started, request.param


@pytest.fixture
def game(program):
    return Game(*program)


def hatch(**dials):
    return set_dials(HATCH, {path.replace("__", "."): value for path, value in dials.items()})


def dial(path):
    return float(np.max(get_dial(HATCH, path)))


def files(folder):
    return {str(x.relative_to(folder)) for x in folder.rglob("*") if not x.name.startswith(".")}


def guid(path):
    return re.search(r"^guid: ([0-9a-f]{32})$", Path(f"{path}.meta").read_text(), re.M)[1]


def test_both_ship_the_same_tested_code(packages):
    for name in SHARED:
        unity, sbox = (next((packages / x).rglob(name)).read_bytes() for x in ENGINES)
        assert unity == sbox


def test_the_unity_package_has_a_manifest_and_an_id_for_everything(packages):
    folder = packages / "unity"
    assets = {name for name in files(folder) if not name.endswith(".meta")}
    assert files(folder) - assets == {f"{name}.meta" for name in assets}
    assert len({guid(folder / name) for name in assets}) == len(assets)
    manifest = json.loads((folder / "package.json").read_text())
    assert re.fullmatch(r"\d+\.\d+\.\d+", manifest["version"])
    (define,) = json.loads((folder / "Runtime/Diffcar.asmdef").read_text())["versionDefines"]
    assert define["define"] in csharp_game.SYMBOLS["unity"]
    script = folder / "Runtime/DiffcarBehaviour.cs"
    assert guid(folder / "Cars/hatch.json") in Path(f"{script}.meta").read_text()
    # Users' scenes hold these two.
    assert (manifest["name"], guid(script)) == (
        "com.diffcar.vehicle",
        "3eeeeb88be885c6ab2449a12b6301307",
    )


def test_a_second_export_keeps_the_id_that_a_users_scenes_have(cli):
    assert cli("export", "hatch", "--to", "unity", "--out", "p")[0] == 0
    Path("p/Runtime/DiffcarBehaviour.cs.meta").write_text(f"guid: {'1' * 32}\n")
    assert cli("export", "kart", "--to", "unity", "--out", "p")[0] == 0
    assert guid("p/Runtime/DiffcarBehaviour.cs") == "1" * 32
    assert guid("p/Cars/hatch.json") != guid("p/Cars/kart.json")
    heavier = "--out", "p/Cars", "--set", "chassis.mass_kg=1300"
    assert cli("export", "hatch", "--to", "json", *heavier)[0] == 0


def test_the_sbox_library_finds_its_car_whatever_that_is_called(tmp_path):
    export_car(HATCH, to="sbox", out=tmp_path, name='../É "x"\\$1')
    (project,) = tmp_path.glob("*.sbproj")
    assert json.loads(project.read_text())["Type"] == "library"
    source = (tmp_path / "Code/DiffcarComponent.cs").read_text("ascii")
    path = json.loads(re.search(r"string Json .* = (.*);", source)[1])
    assert [tmp_path / "Assets" / path] == list(tmp_path.rglob("*.json"))


@pytest.fixture(scope="module")
def in_jax():
    """A second of throttle in a turn to the left, from 20 m/s, and then one on the handbrake."""
    world, first = World(), np.arange(100) < 50
    state = diffcar.spawn(HATCH, world, speed_m_per_s=20)
    inputs = Inputs(throttle=1.0 * first, steer=1, handbrake=1.0 * ~first)
    return diffcar.rollout(HATCH, world, state, inputs)[1]


def check_against_jax(game, trace):
    game.plane().begin(speed=20)
    log = [game.drive(1, "W", "A"), game.drive(1, "A", "Space")]
    position, rpm = (np.concatenate([x[name] for x in log]) for name in ("position", "rpm"))
    wanted = np.stack([trace[f"{axis}_m"] for axis in "xyz"], axis=1)
    assert wanted[-1, 1] > 5
    np.testing.assert_allclose(position, wanted, atol=1e-3)
    np.testing.assert_allclose(rpm, trace["rpm"], rtol=2e-3)


def test_the_keys_drive_the_built_in_car_along_the_path_that_it_takes_in_jax(game, in_jax):
    check_against_jax(game, in_jax)


def test_and_so_do_those_of_unitys_old_input_manager(compiled, in_jax):
    with csharp_game.start(compiled / "unity", "unity-old-input") as program:
        check_against_jax(Game(program, "unity"), in_jax)


@pytest.mark.parametrize("height", [0, 3])
def test_it_starts_at_rest_on_the_ground_under_it_and_pulls_away(game, height):
    game.plane().plane("Car", at=(0, 0, 0.1)).place((4, 5, height), (0, 0, 90))
    log = game.begin().drive(2)
    np.testing.assert_allclose(log["position"], [[4, 5, HEIGHT_M]] * 100, atol=1e-3)
    radius = dial("tire.radius_m")
    assert log["wheel"][-1, 2] == approx(radius - HEIGHT_M, abs=1e-3)
    assert log["friction"][-1] == approx(dial("collision.friction"))
    assert game.drive(1, "W")["velocity"][-1, 1] > 2


def test_the_reverse_key_backs_it_up(game):
    game.plane().begin().send("press", {"unity": "X", "sbox": "E"}[game.engine])
    assert game.drive(1, "W")["velocity"][-1, 0] < -1


def test_with_no_ground_it_falls_under_its_own_gravity_at_the_engines_rate(game):
    assert game.begin().drive(0.5)["velocity"][-1] == approx([0, 0, -G / 2], abs=0.02)
    game.rate(120)
    assert game.drive(0.5)["velocity"][-1] == approx([0, 0, -G], abs=0.05)
    game.rate(5)
    game.drive(1)
    (warning,) = game.warnings
    assert "fixed rate" in warning and "20 to 1000" in warning


def tumbling(game, spin, **dials):
    free = {"air__leveling_strength": 0, "chassis__angular_damping_per_s": 0}
    # The model's own gyroscopic turn errs in proportion to the tick.
    game.rate(1000)
    game.begin(hatch(**free, **dials)).drive(0.1)
    game.send("reenable")
    game.move((0, 0, 0), spin)
    return game.drive(0.5)


def test_a_fast_tumble_keeps_its_angular_momentum_after_the_object_is_turned_off_and_on(game):
    log = tumbling(game, (8, 0, 6), air__max_spin_deg_per_s=3600)
    long, wide, tall = (dial(f"chassis.{x}_m") for x in ("length", "width", "height"))
    wanted = MASS_KG / 12 * np.array([8 * (wide**2 + tall**2), 0, 6 * (long**2 + wide**2)])
    assert log["momentum"][-1] == approx(wanted, abs=0.02 * np.linalg.norm(wanted))


def test_its_own_cap_holds_a_spin_in_the_air(game):
    assert tumbling(game, (0, 0, 20))["spin"][-1] == approx([0, 0, 2 * np.pi], abs=0.01)


@pytest.mark.parametrize(("kmh", "further"), [(5, 0), (88, 5)])
def test_a_fast_wheel_makes_a_further_cast_for_each_half_radius(game, kmh, further):
    log = game.plane().begin(hatch(tire__radius_m=0.3), speed=kmh / 3.6).drive(0.02)
    assert log["sweeps"][0] == 4 * (1 + further)


def test_wheels_that_start_in_the_ground_lift_the_car_out(game):
    tall = hatch(chassis__clearance_m=0.5, chassis__com_height_m=0.9)
    game.plane().begin(tall).drive(0.1)
    game.place((0, 0, 0.9 - 0.45))
    assert game.drive(4)["position"][-1, 2] == approx(0.9, abs=0.01)


def test_a_collider_has_its_own_grip(game):
    log = game.plane(grip=0.1).begin(hatch(chassis__drag_area_m2=0), speed=20).drive(1, "S")
    slowing = 0.1 * dial("tire.longitudinal.peak_grip")
    assert log["speed"][24] - log["speed"][49] == approx(slowing * G / 2, rel=0.02)


def test_each_press_shifts_once_however_frames_and_ticks_fall(game):
    up, down = {"unity": "EQ", "sbox": ("Shift", "Ctrl")}[game.engine]
    game.plane().begin(hatch(gearbox__mode="manual", gearbox__shift_time_s=0), speed=3).drive(0.1)
    for _ in range(2):
        game.send("press", up)
        game.send("press")
        game.drive(0.02)
    assert game.drive(1)["gear"][-1] == 3
    game.send("press", down)
    assert game.drive(1)["gear"][-1] == 2


def test_the_unflip_key_sets_it_on_its_wheels(game):
    game.plane().begin().drive(0.1)
    game.place((7, 8, 1.5), (180, 0, 0))
    assert game.drive(0.5)["up"][-1, 2] < 0
    game.send("press", "R")
    log = game.drive(2)
    np.testing.assert_allclose(log["position"], [[7, 8, HEIGHT_M]] * 100, atol=0.01)
    assert log["up"][:, 2].min() > 0.999


def test_a_frozen_car_waits(game):
    before = game.plane().begin(speed=10).drive(0.1, "W")
    game.send("freeze", 1)
    assert game.drive(1, "W")["rpm"][-1] == before["rpm"][-1]
    game.send("freeze", 0)
    assert game.drive(0.1, "W")["rpm"][-1] > before["rpm"][-1]


def test_it_stands_on_ground_that_moves(game):
    log = game.plane("Keyframed", velocity=(6, 8, 0)).begin().drive(2)
    np.testing.assert_allclose(log["velocity"], [[6, 8, 0]] * 100, atol=0.02)
    assert log["speed"].max() < 0.02


@pytest.mark.parametrize("cars", [1, 3])
def test_it_drives_a_raft_backward_and_leans_on_it(game, cars):
    log = (
        game.plane("Dynamic", kg=cars * MASS_KG).begin(hatch(chassis__drag_area_m2=0)).drive(1, "W")
    )
    assert log["velocity"][-1, 0] > 2
    assert log["ground_velocity"][-1] == approx(-log["velocity"][-1] * [1, 1, 0] / cars, abs=0.01)
    # The car does not pitch for long, so the wheels' forces have no moment about its center.
    assert abs(log["ground_moment"][-1, 1]) * 50 < 0.05 * MASS_KG * G


@pytest.mark.parametrize("kg", [1, MASS_KG])
def test_it_comes_to_rest_on_a_raft_without_buzzing(game, kg):
    log = game.plane("Dynamic", kg=kg).begin(speed=3).drive(4, "S")
    assert log["speed"][-25:].max() < 0.01


def test_it_does_not_shoot_a_light_thing_away(game):
    log = game.plane("Dynamic", kg=1).begin().drive(1, "W")
    assert 1 < -log["ground_velocity"][-1, 0] < G


def toward_a_wall(game, ground=(0, 0, 0), **wall):
    """At 20 m/s and 30 degrees. It gives the log, and the tick in which the box hit."""
    game.plane("Keyframed", velocity=ground).plane(at=(0, 2.5, 0), normal=(0, -1, 0), **wall)
    car = hatch(damage__strength=1)
    log = game.begin(car, speed=20, heading=(np.sqrt(3), 1, 0)).drive(0.8)
    return log, np.flatnonzero(log["impact"])[0] - 1


@pytest.mark.parametrize(
    ("kind", "velocity"),
    [("Static", (0, 0, 0)), ("Keyframed", (0, 0, 0)), ("Keyframed", (9, 0, 0))],
)
def test_it_glances_off_a_wall_that_moves_with_its_ground(game, kind, velocity):
    log, hit = toward_a_wall(game, velocity, kind=kind, velocity=velocity)
    kept = dial("collision.glance_retention")
    assert log["speed"][hit + 1] == approx(kept * log["speed"][hit], rel=0.01)
    assert abs(log["nose"][-1, 1]) < 0.2


@pytest.mark.parametrize(
    ("wall", "share"),
    [({"kind": "Dynamic", "kg": MASS_KG}, 0.5), ({"kind": "Keyframed", "velocity": (9, 0, 0)}, 1)],
)
def test_any_other_hit_is_the_engines_with_the_cars_own_bounce(game, wall, share):
    log, hit = toward_a_wall(game, **wall)
    along, closing, _ = log["velocity"][hit - 1]
    change = share * (1 + dial("collision.restitution")) * closing
    assert log["impact"][hit + 1] == approx(change, rel=0.01)
    assert log["speed"][hit + 1] == approx(np.hypot(along, closing - change), rel=0.01)
    harmless, wreck = (dial(f"damage.{x}_m_per_s") for x in ("harmless", "wreck"))
    assert log["damage"][hit + 1] == approx((change - harmless) / wreck, rel=0.02)


def test_a_restored_car_does_the_same_again_even_from_the_tick_of_a_hit(game):
    whole, hit = toward_a_wall(game)
    game.send("spawn", 0, 0, 0, *game.theirs((np.sqrt(3), 1, 0)), 20)
    game.drive((hit + 1) / 50)
    game.send("save")
    game.drive(1, "W", "D")
    game.send("restore")
    again = game.drive(0.8 - (hit + 1) / 50)
    for name in "position", "rotation", "rpm", "damage":
        np.testing.assert_array_equal(again[name], whole[name][hit + 1 :])


def test_the_gauges_follow_the_engine_and_the_heat_of_a_skid(game):
    car = hatch(chassis__drag_area_m2=0, assists__abs_strength=0, brakes__torque_nm=20_000)
    idle, redline = (dial(f"engine.{x}_rpm") for x in ("idle", "redline"))
    log = game.plane().begin(car, speed=20).drive(0.2)
    assert log["revs"] == approx((log["rpm"] - idle) / (redline - idle), rel=1e-4)
    log = game.drive(2, "S")
    lost = MASS_KG / 2 * (log["speed"][25] ** 2 - log["speed"][75] ** 2)
    assert log["slip_w"][25:75].sum() / 50 == approx(lost, rel=0.05)


FAULTS = {
    "missing": ([], "is missing"),
    "half-written": ([text_of(hatch(chassis__mass_kg=2000))[:900]], "not JSON"),
    "invalid": ([text_of(HATCH).replace("1150.0", "-1")], "chassis.mass_kg"),
    "locked": (["locked"], "cannot be read|not JSON"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_file_is_named_once_and_a_mended_one_is_taken_up_on_the_move(game, fault):
    text, message = FAULTS[fault]
    game.plane().begin(hatch(chassis__mass_kg=900), speed=10).drive(0.1)
    game.send("file", *text)
    assert set(game.drive(2)["mass"]) == {900}
    game.send("file", text_of(hatch(chassis__mass_kg=1400)))
    log = game.drive(1)
    assert log["mass"][-1] == 1400 and np.abs(np.diff(log["speed"])).max() < 0.05
    (warning,) = game.warnings
    assert re.search(f"(hatch|Car).*: .*({message}).* keeps the dials", warning)


def test_the_boost_and_the_hop_have_keys(game):
    boost, hop = {"unity": ("LeftShift", "H"), "sbox": ("Mouse1", "Mouse2")}[game.engine]
    car = hatch(boost__thrust_m_per_s2=5, boost__tank_s=4, hop__speed_m_per_s=3)
    # In the air, where no wheel holds it back.
    log = game.begin(car).drive(0.4, boost)
    assert log["boost_left"][-1] == approx(0.9) and log["velocity"][-1, 0] == approx(2, rel=0.01)
    game.plane().send("spawn", 0, 0, 0, *game.theirs((1, 0, 0)), 10)
    game.drive(0.1)
    assert game.drive(0.5, hop)["position"][:, 2].max() > HEIGHT_M + 0.3


def test_the_small_code_refuses_a_truck(game):
    assert game.plane().begin(load_car("truck-tuned")).drive(0.1)["mass"][-1] == MASS_KG
    (warning,) = game.warnings
    assert "the code was exported for four wheels" in warning


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Each is the hatch's export, over that of a semi."""
    needs_dotnet()
    folder = tmp_path_factory.mktemp("large")
    for engine in ENGINES:
        for car in "semi-tuned", "hatch":
            export_car(car, to=engine, out=folder / engine)
    csharp_game.compile_shared(folder / "unity")
    return folder


@pytest.fixture(scope="module", params=ENGINES)
def large_program(request, large):
    with csharp_game.start(large / request.param, request.param) as started:
        yield started, request.param


@pytest.fixture
def heavy(large_program):
    return Game(*large_program).plane()


def hitched(game, car, speed=0):
    game.begin(car).send("hitch")
    game.drive(0.02)
    game.send("spawn", 0, 0, 0, *game.theirs((1, 0, 0)), speed)
    return game


def bent_deg(log):
    return np.degrees(np.arccos(np.sum(log["nose"] * log["trailer_nose"], axis=1).clip(-1, 1)))


def test_a_truck_stands_and_drives_on_six_wheels(heavy):
    log = heavy.begin(truck := load_car("truck-tuned")).drive(0.5)
    assert log["loads"][-1] == approx(float(truck.chassis.mass_kg) * G, rel=1e-3)
    assert log["wheels"][-1] == log["sweeps"][-1] == 6
    assert heavy.drive(3, "W")["velocity"][-1, 0] > 3 and not heavy.warnings


def test_a_car_waits_for_the_body_of_its_trailer(heavy):
    assert not heavy.begin(load_car("semi-tuned")).drive(1, "W")["velocity"].any()
    (warning,) = heavy.warnings
    assert "has a trailer, and waits" in warning
    heavy.send("hitch")
    log = heavy.drive(3, "W")
    assert log["velocity"][-1, 0] > 1 and np.ptp(log["trailer_position"][:, 0]) > 1


@pytest.mark.parametrize("name", ["semi-tuned", "pickup-trailer"])
def test_a_trailer_rests_on_its_hitch_folds_to_its_stop_and_is_unflipped(heavy, name):
    car = load_car(name)
    kg, share = float(car.trailer.mass_kg), float(car.trailer.hitch_load_share)
    log = hitched(heavy, car).drive(1, "Space")
    assert log["loads"][-1] / G == approx(float(car.chassis.mass_kg) + share * kg, rel=0.01)
    assert log["trailer_loads"][-1] / G == approx((1 - share) * kg, rel=0.01)
    heavy.send("press", {"unity": "X", "sbox": "E"}[heavy.engine])
    folded = bent_deg(heavy.drive(12, "W", "A")).max()
    assert folded == approx(float(car.trailer.max_angle_deg), abs=2)
    heavy.drive(3, "S")
    heavy.send("press", "R")
    log = heavy.drive(1, "Space")
    assert bent_deg(log)[0] < 0.1 and log["trailer_up"][-1, 2] > 0.999 and not heavy.warnings


def test_a_train_is_rewound_and_its_trailer_comes_and_goes_with_the_file(heavy):
    semi = load_car("semi-tuned")
    hitched(heavy, semi, speed=8).drive(1.5, "A")
    heavy.send("save")
    first = heavy.drive(1, "W", "A")
    heavy.send("restore")
    np.testing.assert_array_equal(
        heavy.drive(1, "W", "A")["trailer_position"], first["trailer_position"]
    )
    heavy.send("file", text_of(set_dials(semi, {"trailer.grip_scale": 0.9})))
    assert bent_deg(heavy.drive(1, "A")).min() > 5
    heavy.send("file", text_of(load_car("truck-tuned")))
    assert not heavy.drive(2)["tows"][-1]
    heavy.send("file", text_of(semi))
    log = heavy.drive(3)
    assert log["tows"][-1] and log["trailer_up"][-1, 2] > 0.99 and not heavy.warnings


def test_a_driver_laps_in_the_engines_axes_and_units_as_in_the_model(game, tmp_path):
    _, path = export_car("hatch-tuned", to="json", out=tmp_path, track="tight").files
    file = json.loads(path.read_text())
    (x, y, *_), (next_x, next_y, *_) = file["waypoints"][:2]
    game.plane().begin(load_car("hatch-tuned"))
    game.send("spawn", *game.theirs((x, y, 0)), *game.theirs((next_x - x, next_y - y, 0)), 20)
    negative, far = file["gains"] | {"yaw_s": -1}, [[1e39, 0, 5, 5], *file["outline"]]
    changes = {"gains": {}}, {"gains": negative}, {"outline": far}
    for faulty in text_of(HATCH), *(json.dumps(file | change) for change in changes):
        game.send("driver", faulty)
        assert "not a whole driver" in game.warnings.pop()
    game.send("driver", json.dumps(file)[:-9])
    assert "cut off" in game.warnings.pop()
    game.send("driver", json.dumps(file))
    way = game.drive(2.1 * file["lap_s"])["position"][:, :2] - (x, y)
    past = way @ (next_x - x, next_y - y)
    first, second = np.flatnonzero((np.diff(np.sign(past)) > 0) & (np.hypot(*way[1:].T) < 5))[-2:]
    assert (second - first) / game.tick_hz == approx(file["lap_s"], rel=0.005)
