"""`run_battery`, the function of `diffcar battery`."""

import json

import pytest

import diffcar


def test_it_gives_what_the_command_gives_and_shows_a_name_as_text(cli):
    diffcar.save_car(diffcar.load_car("hatch"), "a&b.toml")
    result = diffcar.run_battery("a&b.toml", "hatch", only="brake")
    status, out, _ = cli("battery", "a&b.toml", "--bands=hatch", "--only=brake", "--json")
    assert (status, result.as_json()) == (1, json.loads(out))
    assert result.red == ["brake.distance_m"]
    assert "a&amp;b.toml" in result._repr_html_()


@pytest.mark.parametrize(
    ("arguments", "said"), [((3,), "load_car"), (("hatch", ["brake"]), "load_bands")]
)
def test_what_is_neither_a_car_nor_bands_is_refused(arguments, said):
    with pytest.raises(diffcar.InputError, match=said):
        diffcar.run_battery(*arguments)
