"""`diffcar bands revise` changes one band, records why, and leaves the rest of the file alone."""

import datetime
import json
import tomllib
from pathlib import Path

import pytest

import diffcar
from diffcar.io.files import bundled
from diffcar.tuning.band_revisions import revised

DAY = datetime.date(2030, 1, 2)
LIMITS = "min = 8, max = 10"
SPELLINGS = {
    "table": "[launch.time_s]\nmin = 8  # keep 1\nmax = 1_0\n\n"
    "# keep 2\n[brake.distance_m]\nmax = 40\n",
    "no last newline": "[launch.time_s]\n  max=10\n  min=8",
    "out of order": "[launch.time_s]\nmin = 8\nmax = 10\n[brake.distance_m]\nmax = 40\n"
    "[launch]\nto_kmh = 90\n",
    "inline": f"[launch]\ntime_s = {{ {LIMITS} }} # keep 1\nwheelspin_s = {{ max = 1 }}\n",
    "nested": f"launch = {{ wheelspin_s = {{max=1}}, time_s = {{{LIMITS}}}, to_kmh = 90 }}\n",
    "dotted in braces": "launch = { time_s.min = 8, to_kmh = 90, time_s.max = 10 }\n",
    "dotted": "[launch]\ntime_s.min = 8\nto_kmh = 90\ntime_s.max = 10\nwheelspin_s.max = 1\n",
    "dotted at the top": "launch.time_s.min = 8\nlaunch.time_s.max = 10\nworld = {}\nformat = 1\n",
    "quoted": "[ 'launch' . \"time_s\" ]\n'min' = 8\n\"max\" = 10\n",
    "lookalike text": "[launch.time_s]\nbasis = '''\nmin = 3 # [x]\n'''\nmin = 8\nmax = 10\n"
    'deviation = """a "b" \\""" max = 1, }"""\nweight = 2\nrelative_to = "cop"\n',
    "earlier tables": "[launch.time_s]\nmin = 8\nmax = 10\n[brake.distance_m]\nmax = 40\n"
    "[[launch.time_s.revisions]]\nmin = 1\ndate = 2029-01-01 10:00:00\n",
    "earlier list": "[launch.time_s]\nmin = 8\nmax = 10\nrevisions = [\n"
    "  { min = 1 }, # keep 1\n]\n",
    "empty list": f"launch.time_s = {{ revisions = [], {LIMITS} }}\n",
}  # fmt: skip
STEPS = [{"min": 7.5}, {"min": None}, {"min": -1, "max": None}, {"max": 12}, {"max": None}]
BANDS = "# Mine\n[launch.time_s]\nmin = 8\nmax = 10  # a guess\n\n"
BANDS += "# Stops\n[brake.distance_m]\nmax = 40\n"


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_takes_new_opened_and_closed_limits(text):
    expected, comments = tomllib.loads(text), text.count("# keep")
    band = expected["launch"]["time_s"]
    for step in STEPS:
        old = {key: band.pop(key) for key in ("min", "max") if key in band}
        band |= {key: limit for key, limit in (old | step).items() if limit is not None}
        band.setdefault("revisions", []).append(old | {"reason": "why", "date": DAY})
        text = revised(text, "launch.time_s", step, "why", DAY).text
        assert tomllib.loads(text) == expected
    assert text.count("# keep") == comments


def test_an_inline_band_changes_on_its_own_line():
    text = (Path(__file__).parents[1] / "data" / "rally-bands.toml").read_text()
    assert revised(text, "launch.wheelspin_s", {"min": 0.1}, "Mud", DAY).text == text.replace(
        "{ max = 0.3 }",
        '{ min = 0.1, max = 0.3, revisions = [{ max = 0.3, reason = "Mud", date = 2030-01-02 }] }',
    )  # fmt: skip


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_file_keeps_its_comments_order_and_line_ends(cli, newline):
    Path("b.toml").write_text(BANDS, newline=newline)
    status, out, _ = cli(
        "bands", "revise", "b.toml", "launch.time_s", "--min", "none", "--max", "11",
        "--reason", "Heavier", "--json",
    )  # fmt: skip
    result = json.loads(out)
    assert (status, result["min"], result["max"]) == (0, None, 11)
    assert result["old"] == {"min": 8, "max": 10}
    entry = f'min = 8\nmax = 10\nreason = "Heavier"\ndate = {result["date"]}\n'
    expected = BANDS.replace(
        "min = 8\nmax = 10  # a guess\n",
        f"max = 11  # a guess\n\n[[launch.time_s.revisions]]\n{entry}",
    )
    assert Path("b.toml").read_bytes().decode() == expected.replace("\n", newline)


@pytest.mark.parametrize("reason", ["none", "12", "[1, 2]", 'a"\nmax = 99\n\\ é 🚗\x1b\x7f'])
def test_the_reason_stays_text(cli, reason):
    Path("b.toml").write_text(BANDS)
    assert (
        cli("bands", "revise", "b.toml", "launch.time_s", "--min", -2, "--reason", reason)[0] == 0
    )
    band = tomllib.loads(Path("b.toml").read_text(encoding="utf-8"))["launch"]["time_s"]
    assert (band["min"], band["max"], band["revisions"][0]["reason"]) == (-2, 10, reason)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["launch.time_s", "--max", "11"], "--reason"),
        (["launch.time_s", "--max", "11", "--reason", " \t"], "--reason is blank"),
        (["launch.time_s", "--max", "11", "--reason", "two", "words"], "in quotes"),
        (["launch.time_s", "--reason", "x"], "nothing to change"),
        (["launch.time_s", "--max", "10.0", "--reason", "x"], "those limits already"),
        (["launch.time_s", "--max", "7", "--reason", "x"], "b.toml is not written: launch.time_s"),
        (["launch.time_s", "--max", "nan", "--reason", "x"], "--max is 'nan'"),
        (["launch.time_s", "--max", "9,5", "--reason", "x"], "such as 8.5"),
        (["launch.time", "--max", "11", "--reason", "x"], "Did you mean launch.time_s?"),
        (["brake.distance_m", "--max", "none", "--reason", "x"], "never dropped"),
    ],
)
def test_a_refused_change_leaves_the_file(cli, arguments, message):
    Path("b.toml").write_text(BANDS)
    status, _, error = cli("bands", "revise", "b.toml", *arguments)
    assert status == 2
    assert message in error
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("b.toml", BANDS)]


def test_bundled_bands_are_only_copied(cli):
    source = bundled("bands")["hatch"]
    before = source.read_bytes()
    command = "bands", "revise", "hatch", "launch.time_s", "--max", "99", "--reason", "Slow"
    assert "Add --out" in cli(*command)[2]
    assert cli(*command, "--out", "mine.toml")[0] == 0
    assert tomllib.loads(Path("mine.toml").read_text("utf-8"))["launch"]["time_s"]["max"] == 99
    assert source.read_bytes() == before


def test_the_function_saves_and_says_what_the_command_does(cli):
    Path("b.toml").write_text(BANDS)
    flags = ["--min", "none", "--max", "9.5", "--reason", "Quicker", "--json"]
    printed = json.loads(cli("bands", "revise", "b.toml", "launch.time_s", *flags)[1])
    saved = Path("b.toml").read_text()
    Path("b.toml").write_text(BANDS)
    result = diffcar.revise_band("b.toml", "launch.time_s", min="none", max=9.5, reason="Quicker")
    assert (result.as_json(), Path("b.toml").read_text()) == (printed, saved)
    other = diffcar.revise_band("b.toml", "launch.time_s", max=9, reason="Again", out="a&b.toml")
    assert "a&amp;b.toml: launch.time_s was at most 9.5, now at most 9." in other._repr_html_()


def test_a_path_flag_may_start_at_home(cli, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    line = ("bands", "revise", "hatch", "launch.time_s", "--max=30", "--reason=x", "--out=~/b.toml")
    assert cli(*line)[0] == 0
    assert (tmp_path / "b.toml").exists()
