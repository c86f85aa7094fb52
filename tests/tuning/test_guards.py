"""A fit keeps what no band watches, and says what it could not keep."""

import json
import shlex
from pathlib import Path

import pytest
from pytest import approx

import diffcar
from diffcar import Band, Bands, InputError, get_dial, load_car, set_dials
from diffcar.car.build import build_car
from diffcar.maneuvers import Brake, DriftExit, Skidpad, WindOn
from diffcar.tuning.verdict import judge
from harness.driving import KMH, measured, metrics
from tests.conftest import DATA
from validation import stability

pytestmark = pytest.mark.slow


def only(metric, **limits):
    return Bands(bands=[Band(metric=metric, **limits)])


@pytest.mark.parametrize("name", ["hatch", "pickup"])
def test_a_low_top_speed_does_not_come_from_the_tires(name):
    car = load_car(name)
    result = diffcar.fit(car, only("top_speed.speed_kmh", min=95, max=105))
    before, after = metrics(car), metrics(result.car)
    assert result.ok
    for grip in ("tire.longitudinal.peak_grip", "tire.lateral.peak_grip"):
        assert get_dial(result.car, grip) > 0.94 * get_dial(car, grip)
    for metric in ("brake.distance_m", "skidpad.lateral_g"):
        assert after[metric] == approx(before[metric], rel=0.05)


def test_its_side_effects_are_those_of_a_diff(cli):
    Path("b.toml").write_text("[launch.time_s]\nmax = 8\n")
    found = json.loads(cli("fit", "hatch", "--bands", "b.toml", "--out", "new.toml", "--json")[1])
    moved = json.loads(cli("diff", "hatch", "new.toml", "--bands", "b.toml", "--json")[1])["moved"]
    large = {x["metric"] for x in moved if x["percent"] is None or abs(x["percent"]) >= 5}
    assert set(found["side_effects"]) == large - {"launch.time_s"}
    assert "drag_strip.time_s" in large
    assert "drag_strip.time_s" in cli("fit", "hatch", "--bands", "b.toml", "--out", "new.toml")[1]


def test_a_quick_drift_exit_is_not_had_by_never_drifting():
    result = diffcar.fit(load_car("hatch"), only("drift_exit.time_s", max=0.3))
    found = measured(result.car, DriftExit())
    assert found["time_s"] > 0.05
    assert found["peak_slip_deg"] >= 15
    assert result.ok == (found["time_s"] <= 0.3)


def test_a_band_with_no_slope_toward_it_is_still_reached():
    assert diffcar.fit(load_car("kart"), only("step_steer.overshoot_pct", min=5, max=10)).ok


def test_a_guard_gives_way_to_a_band_and_the_fit_says_so(cli):
    Path("b.toml").write_text("[skidpad.lateral_g]\nmin = 1.1\n")
    flags = ["--bands", "b.toml", "--free", "tire.grip_scale", "--out", "new.toml"]
    flags += ["--set", "brakes.torque_nm=9000", "--set", "chassis.com_height_m=0.4"]
    status, out, _ = cli("fit", "hatch", *flags)
    assert (status, "these guards of character gave way" in out) == (0, True)
    broken = json.loads(cli("fit", "hatch", *flags, "--json")[1])["broken_guards"]
    (brake,) = (guard for guard in broken if guard["name"] == "brake.distance_m")
    assert brake["after"] == approx(measured(load_car("new.toml"), Brake())["distance_m"], rel=1e-3)
    assert brake["after"] < brake["min"] == approx(0.95 * brake["before"])
    assert "of character" not in cli("fit", "hatch", *flags, "--unguard", "character")[1]


def test_an_unstable_car_is_made_stable_with_no_band_for_it():
    old = load_car(DATA / "format-1" / "coupe.toml")
    bands = only("launch.time_s", min=5, max=6)
    result = diffcar.fit(old, bands)
    assert not stability.tapped(old).holds()
    assert (result.ok, stability.tapped(result.car).holds()) == (True, True)
    assert stability.understeer(result.car) >= 1.5
    assert diffcar.fit(old, bands, unguarded=["stability"]).changed == {}


def test_one_that_cannot_be_is_not_called_stable(cli):
    Path("b.toml").write_text("[launch.time_s]\nmin = 5\nmax = 6\n")
    flags = ["--bands", "b.toml", "--free", "engine.peak_torque_nm"]
    status, out, _ = cli("fit", DATA / "format-1" / "coupe.toml", *flags)
    assert (status, "It was not stable at speed before" in out) == (0, True)


def test_a_car_that_turns_on_after_a_lift_does_not_spin_from_a_tap_on_a_highway():
    car = build_car([("chassis.mass_kg", 1300), ("gearbox.layout", "rwd")])
    result = diffcar.fit(car, only("liftoff.overshoot_deg", min=20, max=35))
    assert result.ok
    for kmh in (100, 130, 160):
        assert stability.tapped(result.car, kmh * KMH).sideslip_deg < stability.MOST_SIDESLIP_DEG


def test_more_torque_is_not_hidden_behind_more_drag():
    car, free = load_car("hatch"), ["engine.peak_torque_nm", "chassis.drag_area_m2"]
    car = set_dials(car, {"gearbox.final_drive": 2.6, "gearbox.layout": "awd"})
    result = diffcar.fit(car, only("launch.time_s", max=7.5), free=free)
    assert result.ok
    assert "top_speed.speed_kmh" in [guard.name for guard in result.broken_guards]
    assert get_dial(result.car, free[1]) <= 1.25 * get_dial(car, free[1]) + 1e-3


def test_stability_is_not_had_from_a_car_that_no_longer_turns():
    def grip_used(**lifted):
        bands = only("tap.sideslip_deg", max=1.5)
        free = {"steering.fast_lock_deg": (1, 10), "steering.input_rate_per_s": (0.5, 20)}
        result = diffcar.fit(load_car("hatch"), bands, free=free, **lifted)
        assert result.ok
        return measured(result.car, WindOn())["grip_used"]

    assert (
        grip_used(unguarded=["character"]) >= 0.75 > grip_used(unguarded=["character", "wind_on"])
    )


def test_a_drift_car_can_be_asked_for(cli):
    Path("b.toml").write_text("[skidpad.understeer_deg_per_g]\nmax = -1\n[drift.held_s]\nmin = 5\n")
    Path("r.toml").write_text('car = "coupe"\nbands = "b.toml"\nunguarded = ["stability"]\n')
    status, out, _ = cli("fit", "r.toml", "--out", "drift.toml")
    assert (status, "guards of stability" in out) == (0, False)
    assert stability.understeer(load_car("drift.toml")) <= -1


@pytest.mark.parametrize(
    ("unguarded", "words"), [(["stabilty"], "Did you mean stability"), (True, "Use a list")]
)
def test_a_wrong_guard_is_refused(unguarded, words):
    with pytest.raises(InputError, match=words):
        diffcar.fit(load_car("hatch"), only("launch.time_s", max=9), unguarded=unguarded)


def test_the_limits_of_a_relative_band_keep_their_order_on_a_negative_metric():
    def with_front(scale):
        return set_dials(load_car("hatch"), {"tire.cornering_stiffness_scale": [scale, 1]})

    other = with_front(1.6)
    theirs = measured(other, Skidpad())["understeer_deg_per_g"]
    bands = only("skidpad.understeer_deg_per_g", min=0.9, max=1.3, relative_to=other)
    (band,) = judge(other, bands, ["skidpad"]).bands
    assert theirs < 0
    assert (band.min, band.max) == approx((theirs - 0.1 * -theirs, theirs + 0.3 * -theirs), 1e-4)
    at_least = only("skidpad.understeer_deg_per_g", min=1.1, relative_to=other)
    assert [judge(with_front(x), at_least, ["skidpad"]).ok for x in (1, 2.5)] == [True, False]


BUS = """mass = "12000 kg"
power = "290 hp @ 2200 rpm"
torque = "1200 Nm @ 1300 rpm"
length = "12 m"
width = "2.55 m"
height = "3.1 m"
wheelbase = "5.9 m"
tire = "275/70R22.5"
[tested]
"0-50 km/h" = "11 s"
"50-0 km/h" = "15 m"
skidpad = "0.55 g"
"""


def engine_of(car):
    """Mass, torque and power."""
    position, share = get_dial(car, "engine.torque_curve").T
    idle, redline = (get_dial(car, f"engine.{end}_rpm") for end in ("idle", "redline"))
    torque = share * get_dial(car, "engine.peak_torque_nm")
    power = torque * (idle + position * (redline - idle))
    return [float(x) for x in (get_dial(car, "chassis.mass_kg"), torque.max(), power.max())]


@pytest.mark.parametrize("sheet", ["mx5", "bus-sheet.toml"])
def test_a_fit_holds_the_facts_of_a_sheet(cli, sheet):
    Path("bus-sheet.toml").write_text(BUS)
    assert cli("new", sheet, "--out", "car.toml")[0] == 0
    quoted = engine_of(load_car("car.toml"))
    for how in (["car-fit.toml"], ["car.toml", "--bands", "car-bands.toml"]):
        assert cli("fit", *how, "--out", "tuned.toml")[0] == 0
        assert engine_of(tuned := load_car("tuned.toml")) == quoted
        assert get_dial(tuned, "tire.lateral.peak_grip") > 0.6
        assert stability.tapped(tuned).holds()


def test_a_fact_moves_if_it_is_freed_by_name(cli):
    cli("new", "mx5", "--out", "car.toml")
    Path("b.toml").write_text("[top_speed.speed_kmh]\nmin = 230\n")

    def moves(*flags):
        found = json.loads(cli("fit", "car.toml", "--bands", "b.toml", *flags, "--json")[1])
        return "engine.peak_torque_nm" in found["changed"]

    assert moves("--free", "default", "--free", "engine.peak_torque_nm")
    assert moves("--tie", "engine.peak_torque_nm,brakes.torque_nm")
    assert not moves("--free", "engine")


def test_a_car_fitted_in_another_world_is_green_when_measured_as_the_fit_says(cli):
    Path("b.toml").write_text("[brake.distance_m]\nmin = 58\nmax = 60\n")
    flags = ["--bands", "b.toml", "--set", "world.friction=0.7", "--set", "brakes.torque_nm=9000"]
    found = json.loads(cli("fit", "hatch", *flags, "--json")[1])
    assert found["ok"]
    assert cli(*shlex.split(found["next"])[1:], "--only", "brake")[0] == 0
    assert cli("battery", found["out"], "--bands", "b.toml", "--only", "brake")[0] == 1


def test_the_advice_for_a_launch_that_needs_torque_names_the_torque():
    car = load_car("hatch")
    bands = only("launch.time_s", min=6.3, max=6.7)
    (conflict,) = diffcar.fit(car, bands, fixed=["engine.peak_torque_nm"]).conflicts
    path, (value, metric) = next(iter(conflict.to_free.items()))
    assert path == "engine.peak_torque_nm"
    assert value > get_dial(car, path)
    assert 6.3 <= metric <= 6.7
    assert not any(path.startswith("arcade") for path in conflict.to_free)
