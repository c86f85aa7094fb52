"""Files as they arrive from a spreadsheet, or pasted from a page."""

import pytest

from diffcar.base.errors import InputError
from diffcar.car.car_file import read_car
from diffcar.io.text import read_text
from diffcar.playback.scripts import parse_script
from diffcar.sheets.sheet_file import read_sheet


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
        ("```toml\n[chassis]\nmass_kg = 900\n```\nEnjoy!", "Remove the ``` lines"),
        ('format = "2"\n[chassis]\nmass_kg = 900', "newer than this diffcar"),
        ("```toml\n[chassis]\nmass_kg = 9,00\n```", "line 3, .*decimal point"),
        ("[chassis]\nmass_kg = 900 kg", "Leave the unit out"),
    ],
)
def test_a_pasted_toml_file_is_told_its_fault(tmp_path, text, fix):
    (path := tmp_path / "car.toml").write_text(text)
    with pytest.raises(InputError, match=fix):
        read_car(path)


@pytest.mark.parametrize("form", ["```toml\r\n{}\r\n```\r\n", 'format = "1"\n{}'])
def test_a_toml_file_may_keep_its_fence_or_quote_its_format(tmp_path, form):
    (path := tmp_path / "car.toml").write_bytes(form.format("chassis.mass_kg = 900").encode())
    assert read_car(path)[0].chassis.mass_kg == 900


@pytest.mark.parametrize("rows", [0, 20, 20_000])
@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *(("cp1251", x) for x in ("Обороты;Момент (Нм)", "time,Газ", "ВРЕМЯ;ШВИДКІСТЬ", "Лада")),
        *(("cp1252", x) for x in ("swa (°),ax (m/s²)", "t (µs)", "Citroën", "São Paulo", "N·m")),
        *((x, "Газ (°)") for x in ("utf-8", "utf-8-sig", "utf-16")),
    ],
)
def test_a_few_words_among_many_numbers_keep_their_letters(tmp_path, encoding, words, rows):
    numbers = "".join(f"{n / 10},{n % 251 / 7:.2f}\n" for n in range(rows))
    for text in (f"{words}\n{numbers}", f"{numbers}# {words}\n"):
        (path := tmp_path / "log.csv").write_bytes(text.encode(encoding))
        assert read_text(path, 1) == text


def test_a_blank_name_is_the_files(tmp_path):
    (path := tmp_path / "rally.toml").write_text('name = ""\n[chassis]\nmass_kg = 900')
    assert read_car(path)[1] == "rally"


def test_a_sheet_may_have_wide_letters(tmp_path):
    (path := tmp_path / "ae86.toml").write_text('mass = "９４０ｋｇ"\nlayout = "ＦＲ"', "utf-8")
    specs = read_sheet(path).specs
    assert (specs.mass_kg, specs.layout) == (940, "rwd")
