"""The package for the web: in Node with Rapier, and its demo in Chromium."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import numpy as np
import pytest

from diffcar import export_car, load_car
from harness.browser import PATIENCE_MS
from validation import rapier
from validation.driver import Race
from validation.engines import CLASSES, heavy_tolerance, tolerance

pytestmark = pytest.mark.slow

SOURCES = Path(__file__).parent / "web"
HATCH_KG, G = 1150, 9.81
TRAINS = {"semi": "semi-tuned", "pickup-trailer": "pickup-trailer"}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    if not shutil.which("npm") and not os.environ.get("CI"):
        pytest.skip("npm is not on the PATH")
    folder = rapier.exported("hatch", tmp_path_factory.mktemp("web") / "a game #1")
    rapier.install(folder, "--no-save", "typescript@7")
    shutil.copy(SOURCES / "scenes.mjs", folder)
    for name, car in ({name: f"{name}-tuned" for name in (*CLASSES, "truck")} | TRAINS).items():
        export_car(car, to="json", out=folder / "cars", name=name)
    return folder


def node(folder, *arguments):
    done = subprocess.run(["node", *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def scene(package):
    def run(name, given=None, car="hatch"):
        return json.loads(node(package, "scenes.mjs", f"cars/{car}.json", name, json.dumps(given)))

    return run


@pytest.mark.parametrize("name", CLASSES)
def test_a_tuned_class_keeps_its_core_metrics_and_its_airtime_and_stays_parked(package, name):
    found = rapier.compared(name, package)
    held = {key: pair for key, pair in found.items() if tolerance(key)}
    assert len(held) == 19
    for key, (ours, theirs) in held.items():
        assert theirs == pytest.approx(ours, rel=tolerance(key)), key
    assert found["park.creep_m"][1] < 0.001
    wasm = "diffcar/diffcar.wasm"
    assert (package / name / wasm).read_bytes() == (package / wasm).read_bytes()


def test_the_selftest_prints_the_core_and_explains_what_it_cannot_run(package):
    found = rapier.selftest(package)
    assert len(found) == 18 and all(map(tolerance, found)) and None not in found.values()
    folder = rapier.exported("hatch", package / "broken")
    (folder / "car.json").write_text("{")
    for arguments, message in ([], "car.json: line 1: this is not JSON"), (["lap"], "no maneuver"):
        command = ["node", "selftest.mjs", *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (2, "")
        assert message in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize("car", CLASSES)
def test_it_stays_parked_on_a_platform_that_shuttles_and_lifts(scene, car):
    # Over whole periods, because the body leans as the platform speeds up.
    assert scene("parked", "shuttle", car)["creep_m"] < 0.001


@pytest.mark.parametrize("ground", ["slope", "ferry", "barge"])
def test_it_spawns_at_rest_on_any_ground_and_stays(scene, ground):
    found = scene("parked", ground)
    # The ferry goes 250 m meanwhile, in single precision.
    assert found["settling_m"] < 0.01 and found["creep_m"] < 0.005 and found["speed"] < 0.001


def test_most_of_the_creep_on_a_turntable_is_taken_out(scene):
    # With the plain velocity of the ground it is ω² r dt / 2, for 8π seconds.
    assert scene("parked", "turntable")["creep_m"] < 0.25 * (0.5**2 * 5 / 120 * 8 * np.pi)


@pytest.mark.exhaustive
def test_the_path_depends_on_no_substeps_kind_of_ground_sensor_or_axes(scene):
    plain = scene("path", {})
    assert plain[0] > 5 and plain[2] > 50
    others = [{"ground": "huge"}, {"ground": "heightfield"}, {"iterations": 1}, {"iterations": 12}]
    others += [{"groups": "setCollisionGroups"}, {"groups": "setSolverGroups"}]
    for given in [*others, {"sensor": True}, {"ignored": True}]:
        assert scene("path", given) == pytest.approx(plain, abs=0.002), given
    assert scene("zUp") == pytest.approx(plain, abs=0.002)


def test_it_stands_before_the_worlds_first_step_and_follows_its_tick_and_gravity(scene):
    expected = {"load_n": HATCH_KG * G, "height_m": 0.56}
    assert scene("firstTick") == pytest.approx(expected, rel=1e-3)
    assert scene("otherWorld") == pytest.approx({"tick_hz": 120, "load_n": HATCH_KG * 4}, rel=1e-3)


def test_a_surface_scales_the_grip(scene):
    assert scene("braking", 0.3) / scene("braking", 1) == pytest.approx(1 / 0.3, rel=0.1)


def test_a_wheel_feels_a_kerbs_edge_but_no_wall(scene):
    # A circle of 0.3 m, with its center 0.15 m before an edge.
    found, below = scene("kerb", {"height_m": 0.12, "gap_m": 0.15}), np.sqrt(0.3**2 - 0.15**2)
    assert found["lift_m"] == pytest.approx(0.12 + below - 0.3, abs=0.001)
    assert found["normal"] == pytest.approx({"x": 0, "y": below / 0.3, "z": -0.5}, abs=0.005)
    assert abs(scene("kerb", {"height_m": 0.45, "gap_m": 0.15})["lift_m"]) < 1e-5
    beside = scene("besideWall")
    assert beside["reach_m"] > 0.1 and beside["lean"] < 1e-4


@pytest.mark.parametrize("kind", ["box", "mesh"])
def test_it_glances_off_a_wall_but_not_off_a_crate_and_never_passes_through(scene, kind):
    wall, crate = (
        scene("hit", {"angle_deg": 20, "speed": 20, "against": thing}) for thing in (kind, "crate")
    )
    assert wall["kept"] == pytest.approx(0.75, abs=0.03) and abs(wall["yaw_deg"]) < 2
    # An elastic hit on 10 kg would cost twice its share of the mass.
    assert 1 - 20 / HATCH_KG < crate["kept"] < 1 and crate["yaw_deg"] == pytest.approx(20, abs=1)
    head_on = scene("hit", {"angle_deg": 90, "speed": 70, "against": kind})
    assert head_on["x"] < 6
    assert head_on["impulse"] == pytest.approx(HATCH_KG * 70 * 1.2, rel=0.05)


@pytest.mark.parametrize("kind", ["box", "mesh"])
@pytest.mark.parametrize("speed", [14, 42])
def test_a_square_hit_bounces_straight_back(scene, kind, speed):
    found = scene("squareHit", {"speed": speed, "against": kind})
    assert found["back"] == pytest.approx(0.2 * speed, rel=0.25)
    assert found["sideways"] < 0.2 and found["turn"] < 0.1 and found["rise_m"] < 0.1


@pytest.mark.parametrize(
    ("car", "against", "speed", "parked"),
    [("kart", "kart", 14, False), ("hatch", "kart", 25, True), ("hatch", "hatch", 47, False)],
)
def test_cars_never_pass_through_each_other_and_a_crash_replays(scene, car, against, speed, parked):
    for run in scene("crash", {"against": against, "speed": speed, "parked": parked}, car):
        # Even with no bounce, a kart takes 260 kg in 1410 of a hatch's speed, and a twin all of it.
        assert run["gap_m"] > 1 and run["kept"] < (HATCH_KG / 1410 if parked else 0.1)
        assert run["same"]


def test_cars_that_pass_closely_feel_nothing(scene):
    runs = scene("crash", {"against": "hatch", "speed": 30, "aside_m": 1.8})
    assert all(run["gap_m"] < 0 and run["kept"] > 0.98 for run in runs)


def test_a_wheel_stands_on_another_car_only_if_asked_to(scene):
    assert scene("overKart", False) == pytest.approx([0, 0], abs=0.001)
    assert min(scene("overKart", True)) > 0.1


def test_a_spawn_finds_the_ground_where_it_is_now(scene):
    assert scene("spawns") == pytest.approx([0] * 5, abs=0.001)


def test_a_spawn_and_an_unflip_find_a_heightfield_at_the_corners_of_its_cells(scene):
    found = scene("onCorners")
    assert found["spawn"] == pytest.approx([0.56] * 341, abs=0.001)
    assert min(found["unflip"]) > 0.5 and np.ptp(found["unflip"]) < 0.01


def test_the_demos_ramp_throws_no_fast_car_and_rolls_no_slow_one(scene):
    # A flight along its last face, which rises by 0.19. The springs may add a little.
    lip_m, flight_m = 1.4 + 0.56, (26 * np.sin(np.arctan(0.19))) ** 2 / (2 * G)
    assert lip_m < max(run["top_m"] for run in scene("demoRamp", 26)) < lip_m + flight_m + 0.2
    assert min(run["upright"] for run in scene("demoRamp", 12)) > 0.5


def test_a_games_tuning_outlasts_a_load_and_is_rewound(scene, package):
    found, kart = scene("tunedAndLoaded"), json.loads((package / "cars/kart.json").read_text())
    own, karts = found["own"], kart["chassis"]["drag_area_m2"]
    assert own != pytest.approx(karts) and found["z"] < -1
    assert found["loaded"] == pytest.approx([1, own, 520])
    assert found["tuned"] == pytest.approx([1, own, 260])
    assert found["forgotten"] == found["untuned"] == pytest.approx([0, karts, 260])


def test_a_pause_and_slow_motion_leave_the_path_alone_and_a_long_step_is_refused(scene):
    plain = scene("timesteps", {"steps": [0.02, 0.02]})
    paused = scene("timesteps", {"steps": [0.02, 0.02], "pauses": 30})
    assert paused["ticks"] == 100 and paused["place"] == pytest.approx(plain["place"], abs=1e-4)
    fine, slow = (scene("timesteps", {"steps": [step, 0.02]}) for step in (0.001, 0.00016))
    assert fine["place"][2] > 4 and slow["place"] == pytest.approx(fine["place"], abs=0.01)
    assert slow["ticks"] == pytest.approx(1050, abs=1)
    for step, message in zip((0.1, -0.01), plain["messages"], strict=True):
        assert message.startswith(f"world.timestep is {step} s. Keep it from 0 to 0.05 s")


def test_unflip_the_cap_on_spin_and_presses(scene):
    found = scene("unflip")
    assert found["lying"]["upright"] < -0.99 and found["lying"]["speed"] < 0.01
    assert found["upright"] > 0.99 and found["speed"] > 2
    assert scene("spinInAir") == pytest.approx(2 * np.pi, rel=0.01)
    assert scene("presses") == [False, True, False, True]


def test_a_raft_takes_the_momentum_that_the_car_gains(scene):
    car, raft = scene("raft", 1200)
    assert car > 2000 and raft == pytest.approx(-car, rel=1e-3)


@pytest.mark.parametrize("mass_kg", [1, 500])
def test_a_plank_lies_still_and_a_seesaw_tips(scene, mass_kg):
    for stop in (True, False):
        found = scene("plank", {"mass_kg": mass_kg, "stop": stop})
        assert found["most"]["plank"] < 0.05 and found["most"]["plank_m"] < 0.005
        assert found["speed"] < 0.001 if stop else found["z"] > 15 and found["most"]["car"] > 0.05
    found = scene("seesaw", mass_kg)
    assert found["most"]["tipped"] == pytest.approx(1, abs=0.1) and found["most"]["spin"] < 1
    assert found["z"] > 20 and found["upright"] > 0.999


@pytest.mark.parametrize("snapshot", [False, True])
def test_a_restored_car_replays_to_the_same_bits(scene, snapshot):
    found = scene("rollback", snapshot)
    assert found["same"] == [True] * 43 and found["z"] > 25
    assert bool(found["struck"]) == snapshot


def test_bad_input_has_a_message_and_changes_nothing(scene):
    found = scene("badCars")
    expected = dict.fromkeys(["empty", "half", "page", "nothing", "made"], "this is not JSON") | {
        "range": "chassis.track_m is missing or out of range",
        "typo": "line 12: unknown dial",
        "tune": "tire.radius_m is missing or out of range",
        "misspelt": "throtle",
        "restore": "not a state that this version of diffcar saved",
        "spawn": "A spawn needs numbers",
        "placed": "A spawn needs numbers",
    }
    for name, message in expected.items():
        assert message in (found["messages"][name] or ""), name
    assert found["same"] and found["bodies"] == 1 and found["mass_kg"] == pytest.approx(2000)


def test_memory_grows_under_a_running_car_and_is_used_again(scene):
    found = scene("manyCars")
    assert found["made"] > 0 and found["same"]
    assert (found["remade"], found["bodies"], found["distinct"]) == (0, 0, True)
    assert found["freed"] == ["This vehicle was freed. Make a new one."] * 2


@pytest.fixture(scope="module")
def heavy(package):
    folder = rapier.exported("semi", package / "semi")
    shutil.copy(SOURCES / "scenes.mjs", folder)
    shutil.copytree(package / "cars", folder / "cars")
    (folder / "node_modules").symlink_to(package / "node_modules")
    return folder


def towing(heavy, name, car="semi", given=None):
    return json.loads(node(heavy, "scenes.mjs", f"cars/{car}.json", name, json.dumps(given)))


@pytest.mark.exhaustive
def test_the_semi_keeps_its_core_metrics_and_parks(heavy):
    found = rapier.compared("semi", heavy.parent)
    held = {key: pair for key, pair in found.items() if heavy_tolerance(key)}
    assert len(held) == 18 and found["park.creep_m"][1] < 0.001
    for key, (ours, theirs) in held.items():
        assert theirs == pytest.approx(ours, rel=heavy_tolerance(key)), key


@pytest.mark.parametrize("name", TRAINS)
def test_a_trailer_rests_on_its_hitch_cuts_a_corner_and_folds_to_its_stop(heavy, name):
    car, found = load_car(TRAINS[name]), towing(heavy, "towed", name)
    own, trailer = float(car.chassis.mass_kg), car.trailer
    kg, share = float(trailer.mass_kg), float(trailer.hitch_load_share)
    loads = found["parked"]["loads"]
    assert [sum(x) / G for x in loads] == pytest.approx([own + share * kg, (1 - share) * kg], 0.01)
    assert len(loads[1]) == 2 * trailer.axle_count
    assert all(found[moment]["gap_m"] < 0.002 for moment in ("parked", "spawned", "circling"))
    assert found["spawned"]["speeds"] == pytest.approx([2, 2], rel=0.01)
    # Its axles point at the circle's center, so the hitch's radius is a hypotenuse.
    hitch, axles = found["radii_m"]
    assert np.sqrt(hitch**2 - axles**2) == pytest.approx(float(trailer.hitch_to_axle_m), rel=0.06)
    assert found["folded"] == pytest.approx(float(trailer.max_angle_deg), abs=2)


def test_a_fifth_wheel_takes_its_tractor_over_and_a_ball_does_not(heavy):
    semi, ball = (towing(heavy, "tipped", name) for name in TRAINS)
    assert max(semi["lying"]["upright"]) < 0.35
    assert ball["lying"]["upright"][0] > 0.95 and ball["lying"]["upright"][1] < 0.35
    for after in semi["after"], ball["after"]:
        assert min(after["upright"]) > 0.999 and after["gap_m"] < 0.002
        assert abs(after["deg"]) < 0.5 and max(after["speeds"]) < 0.03


def test_a_trailer_comes_and_goes_with_the_dials_and_is_never_left_behind(heavy):
    found = towing(heavy, "refitted")
    wheels = [[len(loads) for loads in row["loads"]] for row in found["rows"]]
    assert wheels[2:4] == [[6], [4]] and wheels[0] == wheels[4] == wheels[5] != wheels[1]
    for row in found["rows"]:
        assert row["joined"] == (len(row["loads"]) > 1) and (row["gap_m"] or 0) < 0.002
        assert min(map(min, row["loads"])) > 0 and min(row["upright"]) > 0.99
        assert 3 < min(row["speeds"]) <= max(row["speeds"]) < 8
    assert found["waited_m"] == found["left"] == 0 and "has a trailer" in found["forgotten"]


@pytest.mark.parametrize("snapshots", [False, True])
def test_a_train_is_rewound_also_to_before_it_had_its_trailer(heavy, snapshots):
    found = towing(heavy, "rewoundTrain", given=snapshots)
    assert found["same"] and found["again"]["joined"] and not found["alone"]["joined"]
    assert found["again"]["gap_m"] < 0.002 and min(found["again"]["upright"]) > 0.99


def test_the_small_code_refuses_a_truck_and_a_later_export_keeps_the_large(package, heavy):
    for name in "truck", "semi":
        command = ["node", "scenes.mjs", f"cars/{name}.json", "firstTick", "null"]
        done = subprocess.run(command, cwd=package, capture_output=True, text=True)
        assert "the code was exported for four wheels" in done.stderr
    folder = rapier.exported("semi", package / "grown")
    export_car("hatch-tuned", to="web", out=folder, replace=True, driver=False)
    wasm = "diffcar/diffcar.wasm"
    assert (folder / wasm).read_bytes() == (heavy / wasm).read_bytes()


@contextlib.contextmanager
def served(folder):
    """What `npm start` runs."""
    command = json.loads((folder / "package.json").read_text())["scripts"]["start"].split()
    options = {"cwd": folder, "env": {**os.environ, "PORT": "0"}, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **options) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def test_the_readmes_examples_and_every_call_pass_tsc_and_run(package, racing):
    examples = re.findall(r"```js\n(.*?)```", (package / "README.md").read_text(), re.S)
    code = "\n".join([*examples, (SOURCES / "typed.ts").read_text()])
    with served(package) as url:
        code = code.replace('"car.json"', f'"{url}car.json"')
        (package / "typed.ts").write_text(code.replace('"car.tight', f'"{url}racing/car.tight'))
        flags = "--strict", "--module", "nodenext", "--target", "esnext"
        node(package, "node_modules/typescript/bin/tsc", *flags, "typed.ts")
        found = json.loads(node(package, "typed.js").splitlines()[-1])
    assert len(examples) == 3 and all(size > 0 for size in found["sizes"])
    # It takes 9.2 s to 100 km/h, and pulls hardest at first.
    assert 3 / 9.2 < found["speed"] / 27.8 < 0.6


def test_the_server_keeps_to_its_folder_and_its_own_name(package):
    (package.parent / "private.txt").write_text("private")

    def status(path, **headers):
        try:
            return urllib.request.urlopen(urllib.request.Request(url + path, None, headers)).status
        except urllib.error.HTTPError as error:
            return error.code

    with served(package) as url:
        assert url.startswith("http://127.0.0.1:") and status("") == status("car.json?1") == 200
        assert {status(path) for path in ("..%2Fprivate.txt", ".diffcar-export", "%", "demo")} == {
            404
        }
        assert status("car.json", Host="other.test") == 403


@pytest.mark.parametrize("port", ["abc", "70000", "-1"])
def test_the_server_explains_a_bad_port(package, port):
    options = {"cwd": package, "env": {**os.environ, "PORT": port}, "capture_output": True}
    done = subprocess.run(["node", "serve.mjs"], text=True, **options)
    assert done.returncode == 2 and done.stderr.count("\n") == 1
    assert done.stderr.startswith(f'PORT is "{port}"')


@pytest.mark.usefixtures("package")
def test_the_next_step_works_beside_a_games_own_package_json(tmp_path):
    (tmp_path / "package.json").write_text("{}")
    done = export_car("hatch-tuned", to="web", out=tmp_path, driver=False)
    assert "`node serve.mjs`" in str(done) and "npm start" not in str(done)
    assert (tmp_path / "package.json").read_text() == "{}"
    server = subprocess.run(["node", "serve.mjs"], cwd=tmp_path, capture_output=True, text=True)
    assert "`npm install three @dimforge/rapier3d-compat`" in server.stderr


@pytest.fixture
def demo(package, browser):
    car = (package / "car.json").read_bytes()
    with served(package) as url, browser.new_page(viewport={"width": 480, "height": 270}) as page:
        page.set_default_timeout(PATIENCE_MS)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page, url
    (package / "car.json").write_bytes(car)
    assert not errors


def until(page, condition):
    page.wait_for_function(f"globalThis.car && {condition}")


def shows(page, name, text):
    page.locator(f"#{name}").filter(has_text=text).wait_for()


def test_keys_and_a_gamepad_drive_the_demo(demo):
    page, url = demo
    page.goto(url)
    keys, place = page.keyboard, "car.body.translation()"
    until(page, "car.vehicle.ticks > 0")
    keys.down("w")
    until(page, "+document.getElementById('speed').textContent > 25")
    assert int(page.inner_text("#rpm")) > 2000
    # The driver's left is +x.
    keys.down("a")
    until(page, f"{place}.x > 1")
    keys.up("a")
    keys.up("w")
    keys.press("r")
    until(page, f"Math.abs({place}.x) < 0.01 && car.speed_m_per_s < 0.1")
    keys.down("ArrowDown")
    shows(page, "gear", "R")
    until(page, "car.body.linvel().z < -1")
    keys.up("ArrowDown")
    keys.press("m")
    shows(page, "mode", "manual")

    keys.press("r")
    # Chromium has no way to plug one in.
    page.evaluate("""() => {
        const buttons = Array.from({ length: 17 }, (_, i) => ({ value: +(i === 7) }));
        navigator.getGamepads = () => [null, { mapping: "standard", axes: [0.55], buttons }];
    }""")
    until(page, f"{place}.x < -0.5")
    assert page.evaluate("[car.inputs.steer, car.inputs.throttle]") == pytest.approx([-0.5, 1])


def test_the_demo_follows_its_car_file_and_drives_on_past_a_bad_one(demo, package):
    (page, url), file = demo, package / "car.json"
    hatch, kart = file.read_text(), json.loads((package / "cars/kart.json").read_text())
    file.unlink()
    page.goto(url)
    shows(page, "message", "car.json: the file is missing. Export the car again. The demo waits")
    file.write_text(hatch)
    until(page, "document.getElementById('message').hidden")

    page.keyboard.down("s")
    heavy = re.sub(r'"mass_kg": [\d.]+', '"mass_kg": 2000', hatch)
    for text, message in (
        (heavy[: len(heavy) // 2], "this is not JSON"),
        (re.sub(r'"track_m": [\d.]+', '"track_m": -1', heavy), "chassis.track_m is missing or out"),
        (None, "the file is missing"),
    ):
        file.unlink() if text is None else file.write_text(text)
        shows(page, "message", re.compile(f"car.json: .*{message}.* drives on as it was"))
        until(page, f"car.vehicle.ticks > {page.evaluate('car.vehicle.ticks')}")
        until(page, "car.speed_m_per_s > 1")
        assert page.evaluate("car.body.mass()") == pytest.approx(HATCH_KG)

    ticks = page.evaluate("car.vehicle.ticks")
    file.write_text(json.dumps(kart | {"name": "<b>kart</b>"}))
    shows(page, "name", "<b>kart</b>")
    found = page.evaluate("[car.body.mass(), 2 * car.collider.halfExtents().z, car.forces.gear]")
    assert found == pytest.approx([260, 1.9, -1]) and page.evaluate("car.vehicle.ticks") > ticks
    assert "fault" not in page.get_attribute("#message", "class")


def test_the_demo_drives_a_semi_and_then_boosts_and_hops_a_kart(demo, heavy):
    (page, url), keys = demo, demo[0].keyboard
    page.goto(f"{url}semi/index.html")
    until(page, "car.vehicle.ticks > 0")
    keys.down("w")
    until(page, "car.trailer.speed_m_per_s > 1")
    keys.up("w")
    keys.press("r")
    until(page, "car.trailer.speed_m_per_s < 0.1")
    assert not page.is_visible("#tank")

    semi, kart = (
        (heavy / "car.json").read_text(),
        json.loads((heavy / "cars/kart.json").read_text()),
    )
    kart["boost"]["thrust_m_per_s2"], kart["hop"]["speed_m_per_s"] = 5, 3
    (heavy / "car.json").write_text(json.dumps(kart))
    page.wait_for_selector("#tank")
    keys.press("r")
    keys.down("Shift")
    until(page, "car.forces.boost_left < 0.9 && car.speed_m_per_s > 0.5")
    keys.up("Shift")
    keys.down("h")
    until(page, "car.body.translation().y > car.mass.height + 0.15")
    (heavy / "car.json").write_text(semi)


@pytest.fixture(scope="module")
def racing(package):
    export_car("hatch-tuned", to="web", out=package / "racing")
    return package / "racing"


def test_in_rapier_the_driver_laps_as_in_the_model_and_goes_round_a_parked_car(racing):
    race = Race(racing, "hatch-tuned", "tight", "rapier")
    lap_s = json.loads((racing / "car.tight.driver.json").read_text())["lap_s"]
    (run,) = race.run(150, laps=2)
    assert run.laps_s[1] == pytest.approx(lap_s, rel=0.005) and run.off_m.max() <= 0
    assert run.own_laps_s == pytest.approx(run.laps_s, abs=0.02)
    run, parked = race.run(10, {}, {"along_m": 30, "across": -0.8, "drives": False})
    assert run.along_m[-1] > 60 and parked.jolt_m_per_s < 0.05


def test_the_demo_races_from_a_grid_and_its_playground_is_a_key_away(demo, racing):
    page, url = demo
    (racing / "node_modules").symlink_to(racing.parent / "node_modules")
    page.goto(f"{url}racing/index.html")
    shows(page, "board", re.compile(r"1Ace.*4Novice.*5You"))
    page.keyboard.down("w")
    shows(page, "board", re.compile(r"Ace10:0"))
    page.keyboard.up("w")
    page.keyboard.press("t")
    until(page, "Math.abs(car.body.translation().z + 19) < 0.5")
    page.locator("#board").wait_for(state="hidden")

    (racing / "car.tight.driver.json").write_text((racing / "car.json").read_text())
    page.reload()
    shows(page, "message", re.compile("car.tight.driver.json: .*not a whole driver.*no rivals"))
    until(page, "car.vehicle.ticks > 0")


def test_the_demo_drives_after_a_bundler(demo, package):
    (page, url), folder = demo, rapier.exported("hatch", package.parent / "bundled")
    rapier.install(folder, "--no-save", "vite@8")
    node(folder, "node_modules/vite/bin/vite.js", "build", "--base=./")
    shutil.copytree(folder / "dist", package / "dist")
    shutil.copy(folder / "car.json", package / "dist")
    page.goto(f"{url}dist/")
    until(page, "car.vehicle.ticks > 0")
    page.keyboard.down("w")
    until(page, "car.speed_m_per_s > 2")
    assert len(list(package.glob("dist/assets/diffcar*.wasm"))) == 1
