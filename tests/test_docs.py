"""The manual's links lead somewhere, its examples work, and it stays short."""

import re
from pathlib import Path

import pytest

import diffcar
from diffcar.cli.app import app
from diffcar.physics.observe import COLUMNS
from diffcar.sheets.sheet_file import KEYS
from docs import build_reference
from docs.code_blocks import DOCS, blocks

ROOT = DOCS.parent
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_relative_link_and_anchor_resolves():
    broken = []
    for page in (*PAGES, ROOT / "CHANGELOG.md", *ROOT.glob("notebooks/*.ipynb")):
        for path, anchor in re.findall(r"\]\((?!\w+:)([\w./-]*)#?([\w-]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_manual_has_at_most_20_000_words_besides_the_reference():
    written = (page for page in PAGES if page != build_reference.PAGE)
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in written) <= 20_000


def test_the_reference_explains_every_flag_and_field():
    assert re.findall(r"^\| ([^|]*) \|  \|$", build_reference.page(), re.M) == []


def test_the_reference_has_every_public_name():
    headings = re.findall(r"^### diffcar\.(\w+)$", build_reference.page(), re.M)
    assert sorted(headings) == sorted(diffcar.__all__)


def test_the_python_page_names_a_function_for_every_command():
    rows = dict(
        re.findall(r"^\| `(\w+).*?` \| `(\w+)`", prose(DOCS / "how-to/use-python.md"), re.M)
    )
    assert set(rows) == {name for name in app if not name.startswith("-")}
    assert set(rows.values()) <= set(diffcar.__all__)


def test_every_command_that_is_shown_parses():
    shown = [words for page in PAGES for block in blocks(page, "sh") for words in block.commands()]
    ours = [words[words.index("diffcar") + 1 :] for words in shown if "diffcar" in words]
    assert len(ours) > 20
    for arguments in ours:
        app.parse_args(arguments, exit_on_error=False)


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("formats.md", [name for name in COLUMNS if not re.search("_(fr|rl|rr)(_|$)", name)]),
        ("how-to/start-from-a-spec-sheet.md", [key for key in KEYS if key != "tested"]),
    ],
)
def test_the_written_tables_are_complete(page, names):
    text = prose(DOCS / page)
    assert [name for name in names if f"`{name}`" not in text] == []


def test_the_example_files_load(cli):
    for page in ("tutorial.md", "how-to/build-a-track.md", "how-to/start-from-a-spec-sheet.md"):
        for block in blocks(page, "toml"):
            block.save()
    kinds = ("car", "bands", "recipe")
    for kind, block in zip(kinds, blocks("formats.md", "toml"), strict=False):
        Path(f"{kind}.toml").write_text(block.text, encoding="utf-8")
    diffcar.load_car("car.toml")
    diffcar.load_bands("bands.toml")
    diffcar.load_recipe("recipe.toml")
    diffcar.load_track("yard.toml")
    assert cli("new", "roadster-sheet.toml", "--out", "roadster.toml")[0] == 0
    diffcar.load_recipe("roadster-fit.toml")


def test_the_example_replay_holds(cli):
    Path("replay.toml").write_text(blocks("formats.md", "toml")[-1].text, encoding="utf-8")
    assert cli("replay", "replay.toml")[0] == 0


@pytest.mark.slow
def test_the_example_plugin_is_fitted(cli):
    page = blocks("how-to/add-a-maneuver.md")
    for block in page:
        block.save()
    [command] = page[-1].commands()
    assert cli(*command[1:])[0] == 0


@pytest.mark.slow
def test_the_python_examples_run_and_their_assertions_hold(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks("how-to/use-python.md", "python"):
        exec(block.text, names)
    assert diffcar.run_battery("tuned.toml", "hatch").ok
