"""Files as they arrive from a spreadsheet, or pasted from a page."""

import pytest

from diffcar.base.errors import InputError
from diffcar.formats.cars import read_car
from diffcar.formats.scripts import parse_script
from diffcar.formats.sheets import read_sheet


@pytest.mark.parametrize(
    "text",
    [
        "time_s,throttle\ns,-\n0,1\n0.5,0.25\n1,0",
        "time_s,throttle\n[s],\n0,1\n0.5,0.25\n1,0",
        "time_s,throttle\n0 s,1\n0.5 s,0.25\n1 s,0",
        "```csv\ntime_s,throttle\n0,1\n0.5,0.25\n1,0\n```",
    ],
)
def test_a_script_may_state_its_units_or_keep_its_fence(text):
    assert parse_script(text, 4).inputs["throttle"].tolist() == [1, 1, 0.25, 0.25]


@pytest.mark.parametrize(
    ("units", "words"), [("ms,-", "time_s is in ms"), ("s,%", "brake is in %")]
)
def test_a_script_in_other_units_is_not_misread(units, words):
    with pytest.raises(InputError, match=f"line 2: {words}"):
        parse_script(f"time_s,brake\n{units}\n0,1\n500,0", 4)


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("```toml\n[chassis]\nmass_kg = 900\n```", "Remove the ``` lines"),
        ('format = "1"\n[chassis]\nmass_kg = 900', "without quotes"),
        ("[chassis]\nmass_kg = 900 kg", "Leave the unit out"),
    ],
)
def test_a_pasted_toml_file_is_told_its_fault(tmp_path, text, fix):
    (path := tmp_path / "car.toml").write_text(text)
    with pytest.raises(InputError, match=fix):
        read_car(path)


def test_a_blank_name_is_the_files(tmp_path):
    (path := tmp_path / "rally.toml").write_text('name = ""\n[chassis]\nmass_kg = 900')
    assert read_car(path)[1] == "rally"


def test_a_sheet_may_have_wide_letters(tmp_path):
    (path := tmp_path / "ae86.toml").write_text('mass = "９４０ｋｇ"\nlayout = "ＦＲ"', "utf-8")
    specs = read_sheet(path).specs
    assert (specs.mass_kg, specs.layout) == (940, "rwd")
