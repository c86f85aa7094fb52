"""One rule reads a number, whichever kind of file it is in."""

import numpy as np
import pytest

from diffcar import load_bands, load_car
from diffcar.base.errors import InputError
from diffcar.car.build import plain_dials
from diffcar.identification import check_logs
from diffcar.io.numbers import number_in
from diffcar.playback.scripts import read_script
from diffcar.sheets.dyno_file import read_curve
from diffcar.sheets.sheet_file import read_sheet
from diffcar.sweeps.layout import Layout
from diffcar.sweeps.variants_file import read_table


def variants(path):
    layout = Layout(plain_dials(load_car("hatch")), load_bands("hatch"), None)
    return read_table(path, layout).values(0, 9)


def first_rpm(path):
    return check_logs(path).logs[0].channels["rpm"][0] * 30 / np.pi


# A table with a place for the number, another for a hint of the decimal mark, and its reader.
TABLES = {
    "log": ("time;speed (mph);brake;throttle;rpm\n0;5;0;{hint};{number}\n1;5;0;0;900", first_rpm),
    "curve": ("rpm;Nm\n{number};10{hint}\n6000;90", lambda path: read_curve(path)[0].rpm[0]),
    "variants": (
        "chassis.mass_kg;world.friction\n{number};{hint}",
        lambda path: variants(path)[0, 0],
    ),
    "script": ("time_s;brake\n0;{hint}\n{number};0", lambda path: read_script(path, 5).ticks / 5),
}


def read(tmp_path, kind, number, hint="1"):
    text, reader = TABLES[kind]
    (path := tmp_path / "table.csv").write_text(text.format(number=number, hint=hint), "utf-8")
    return reader(path)


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize(
    ("number", "hint"),
    [
        ("1,200", "0.5"),
        ("1.200", "0,5"),
        ("1,200.0", "1"),
        ("1.200,0", "1"),
        ("1\N{NARROW NO-BREAK SPACE}200", "1"),
        ("1'200", "1"),
        ("1,2E+03", "1"),
    ],
)
def test_twelve_hundred_in_every_table(tmp_path, kind, number, hint):
    assert read(tmp_path, kind, number, hint) == pytest.approx(1200)


@pytest.mark.parametrize("number", ["1,200", "1.200"])
def test_with_no_hint_it_is_what_the_quantity_can_be(tmp_path, number):
    assert [read(tmp_path, k, number) for k in ("log", "curve", "variants")] == pytest.approx(
        [1200] * 3
    )
    (path := tmp_path / "car.toml").write_text(f'mass = "{number} kg"')
    assert read_sheet(path).specs.mass_kg == 1200


def test_where_both_are_possible_a_comma_is_refused_and_a_point_is_a_decimal_one(tmp_path):
    with pytest.raises(InputError, match="line 3: time_s is 1,200, .* Write 1200 or 1.2."):
        read(tmp_path, "script", "1,200")
    assert read(tmp_path, "script", "1.200") == 1.2


def test_a_file_of_decimal_commas_has_no_thousands_commas(tmp_path):
    assert read(tmp_path, "script", "1,200", "0,5") == 1.2


def test_the_fix_for_a_doubtful_number_leaves_no_doubt():
    with pytest.raises(InputError, match="Write 1234 or 1.2340."):
        number_in("1,234", "")
    assert number_in("1.2340", "") == 1.234


@pytest.mark.parametrize("text", ["1,20,0", "1.2.3", "1,2.5", "(0.5)", "0.5-", "1_000"])
def test_a_malformed_number_is_text(text):
    assert number_in(text) == text


def test_a_sheet_may_be_approximate_and_end_its_words(tmp_path):
    (path := tmp_path / "car.toml").write_text(
        'mass = "about 1,200 kg"\npower = "~150 kW"\nlayout = "rwd."'
    )
    specs = read_sheet(path).specs
    assert (specs.mass_kg, specs.power.value, specs.layout) == (1200, 150e3, "rwd")


def test_a_note_may_have_lines_but_lost_quotes_swallow_no_variant(tmp_path):
    (path := tmp_path / "table.csv").write_text('chassis.mass_kg,notes\n900,"a\nb"\n950,')
    assert variants(path).tolist() == [[900], [950]]
    path.write_text('name,chassis.mass_kg\n"15 wheels,900\n"17 wheels,950')
    with pytest.raises(InputError, match="line 2: a quote is not closed"):
        variants(path)


def test_a_header_that_was_commented_out_is_not_the_header(tmp_path):
    (path := tmp_path / "table.csv").write_text(
        "# name,chassis.mass_kg,world.friction\nworld.friction\n0.5\n# 0.7"
    )
    assert variants(path).tolist() == [[0.5]]


def test_a_column_keeps_its_own_decimal_mark(tmp_path):
    (path := tmp_path / "mixed.csv").write_text("time_s;brake\n0.5;0,5\n1.500;1,000\n2;0")
    assert read_script(path, 2).inputs["brake"].tolist() == [0, 0.5, 0.5, 1]


@pytest.mark.parametrize("rows", ["[kg],-\n900,fwd", "900 kg,fwd"])
def test_a_table_of_variants_may_state_a_dials_own_unit(tmp_path, rows):
    (path := tmp_path / "table.csv").write_text(f"chassis.mass_kg,gearbox.layout\n{rows}")
    assert variants(path).tolist() == [[900, 1]]
    path.write_text(path.read_text().replace("kg]", "lb]").replace(" kg", " lb"))
    with pytest.raises(InputError, match="line 2: chassis.mass_kg is the text"):
        variants(path)


def test_where_the_other_columns_disagree_the_quantity_decides(tmp_path):
    (path := tmp_path / "log.csv").write_text(
        "time;speed (mph);brake;throttle;rpm\n0.5;5,5;0;0;3.500\n1.5;5,5;0;0;900"
    )
    assert first_rpm(path) == pytest.approx(3500)
