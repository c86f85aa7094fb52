"""A recipe fits from Python as it does from the command."""

import json
from pathlib import Path

import pytest

import diffcar
from diffcar import InputError, load_car, load_recipe
from diffcar.tuning.fit import prepare_fit
from diffcar.tuning.fit_options import Options

TIMES = ("seconds", "compile_seconds")
BRAKES = "[brake.distance_m]\nmin = 46\nmax = 50\n"
RECIPE = """car = "car.toml"
bands = "hatch"
max_steps = 7
tied = ["tire.grip_scale"]
[free]
"chassis.com_height_m" = [0.4, 0.7]
"brakes.torque_nm" = [2000, 5000]
[robust]
friction = [0.8, 1]
"""


def free_bounds(**options):
    Path("car.toml").write_text('facts = ["chassis.mass_kg"]\n[chassis]\nmass_kg = 900\n')
    Path("recipe.toml").write_text(RECIPE)
    return prepare_fit(load_recipe("recipe.toml"), None, Options(**options), (), ()).space.bounds


def test_a_recipe_gives_the_commands_car_file_and_json(cli):
    printed = json.loads(cli("fit", "hatch", "--out", "car.toml", "--json")[1])
    saved = Path("car.toml").read_bytes()
    Path("car.toml").unlink()
    result = diffcar.fit(load_recipe("hatch"), out="car.toml")
    found = json.loads(json.dumps(result.as_json()))
    assert Path("car.toml").read_bytes() == saved
    assert printed.keys() - found.keys() == {"next"}
    assert all(printed[key] == found[key] for key in found.keys() - TIMES)
    assert result.changed


def test_keywords_do_what_the_flags_do_and_changed_settings_are_saved(cli):
    Path("b.toml").write_text(BRAKES)
    flags = ["--bands", "b.toml", "--free", "brakes", "--fix", "brakes.front_share"]
    assert cli("fit", "hatch", *flags, "--set", "world.friction=0.95", "--out", "a.toml")[0] == 0
    options = {"free": ["brakes"], "fixed": ["brakes.front_share"]}
    result = diffcar.fit(
        "hatch", "b.toml", **options, changes={"world.friction": 0.95}, out="p.toml"
    )
    assert diffcar.list_dials("a.toml") == diffcar.list_dials(result.car)
    assert diffcar.load_bands(result.bands_out).world.friction == pytest.approx(0.95)


def test_a_fit_saves_nothing_unasked_and_shows_its_users_text_as_text(cli):
    Path("b.toml").write_text(
        f"['<i>']\nmaneuver = 'brake'\n{BRAKES.replace('brake', repr('<i>'))}"
    )
    result = diffcar.fit(load_car("hatch"), "b.toml", max_steps=0)
    assert [path.name for path in Path().iterdir()] == ["b.toml"]
    assert "&lt;i&gt;.distance_m" in (html := result._repr_html_()) and "<i>" not in html
    assert repr(result) == "FitResult(ok=False, red=['<i>.distance_m'], changed=[])"


@pytest.mark.usefixtures("cli")
def test_a_freed_dial_has_its_own_bounds_or_else_the_recipes():
    assert free_bounds(free=["brakes"])["brakes.torque_nm"] == (2000, 5000)
    assert free_bounds(free={"brakes.torque_nm": (900, 4000)})["brakes.torque_nm"] == (900, 4000)
    assert "chassis.com_height_m" not in free_bounds(free=["brakes"])
    assert "chassis.com_height_m" in free_bounds(free=["brakes", "default"])
    assert "brakes.torque_nm" not in free_bounds(fixed=["brakes"])


@pytest.mark.usefixtures("cli")
def test_a_fact_is_freed_by_its_own_name_and_not_by_its_tables():
    assert "chassis.mass_kg" not in free_bounds(free=["chassis"])
    assert "chassis.mass_kg" in free_bounds(free=["chassis.mass_kg"])


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        ((3,), {}, "load_car"),
        (("hatch", []), {}, "load_bands"),
        (("hatch",), {"free": [3]}, "no path"),
        (("hatch",), {"changes": {"chassis.mass": 1}}, "Did you mean chassis.mass_kg"),
        (("hatch",), {"out": "nowhere/car.toml"}, "does not exist"),
    ],
)
def test_bad_input_is_refused_before_the_fit(arguments, options, words):
    with pytest.raises(InputError, match=words):
        diffcar.fit(*arguments, **options)
