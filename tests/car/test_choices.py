"""Dials that are words, and the bundled cars that use them."""

import pytest

import diffcar
from diffcar import InputError, World, get_dial, set_dials
from harness.driving import drive, first, metrics, reference_car


def test_choices_take_their_words_alone(reference, tmp_path):
    words = {"gearbox.mode": "direct", "tire.curve": "linear", "pedals.mapping": "two_key"}
    diffcar.save_car(reference_car(words), tmp_path / "car.toml")
    text = (tmp_path / "car.toml").read_text()
    assert all(f'{path.split(".")[1]} = "{word}"' in text for path, word in words.items())
    assert 'grip_budget = "off"' in text
    assert get_dial(diffcar.load_car(tmp_path / "car.toml"), "tire.curve") == 2
    (tmp_path / "car.toml").write_text("[gearbox]\nmode = 0.5")
    with pytest.raises(InputError, match='Use "automatic" or "manual" or "direct"'):
        diffcar.load_car(tmp_path / "car.toml")
    with pytest.raises(InputError, match="tire.curve differs"):
        diffcar.stack_cars([reference, set_dials(reference, {"tire.curve": "linear"})])
    for path, fault in (("gearbox.mode", "is a choice"), ("tire.grip_budget", "is off")):
        with pytest.raises(InputError, match=fault):
            diffcar.fit(reference, diffcar.load_bands("hatch"), free=[path])


def test_the_cop_and_the_offroader_are_what_their_files_say():
    cop, coupe, offroader, pickup = map(diffcar.load_car, ("cop", "coupe", "offroader", "pickup"))
    ours, theirs = metrics(cop), metrics(coupe)
    assert get_dial(cop, "chassis.mass_kg") > 1.2 * get_dial(coupe, "chassis.mass_kg")
    assert ours["top_speed.speed_kmh"] > 1.05 * theirs["top_speed.speed_kmh"]
    assert ours["skidpad.lateral_g"] < theirs["skidpad.lateral_g"]
    assert ours["step_steer.rise_s"] > theirs["step_steer.rise_s"]

    hill = World(grade_pct=35, friction=0.6)
    assert drive(offroader, 6, hill, throttle=1)["x_m"][-1] > 5
    assert drive(pickup, 6, hill, throttle=1)["x_m"][-1] < 0
    drop = drive(offroader, 2, start={"position_m": (0, 0, 0.4)})
    assert drop["impact_m_per_s"].max() == 0
    assert first(drop["compression_fl_m"] > 0.3) > 0
