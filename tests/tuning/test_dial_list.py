"""The list of dials, from Python."""

import json

import diffcar


def test_it_lists_what_the_command_lists(cli):
    changes = {"chassis.mass_kg": 1234, "world.friction": 0.5}
    flags = [f"--set={path}={value}" for path, value in changes.items()]
    listed = diffcar.list_dials(diffcar.load_car("hatch"), changes=changes)
    assert listed.as_json() == json.loads(cli("dials", "hatch", *flags, "--json")[1])
    assert {path: listed.dials[path]["value"] for path in changes} == changes
    assert "chassis.mass_kg = 1234 kg" in listed._repr_html_()


def test_a_result_prints_as_its_command_does(cli):
    assert str(diffcar.list_dials("kart")) == cli("dials", "kart")[1].rstrip()
