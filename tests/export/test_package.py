"""How a package is written over an earlier one."""

import importlib.util
from pathlib import Path

import pytest

from diffcar.export import export
from diffcar.export.package import Package

ARGUMENTS = "export", "hatch", "--to", "godot", "--no-driver"
FOLDER = Path("hatch-godot")


@pytest.fixture
def version(monkeypatch):
    def use(number):
        files = {"addon/code.gd": f"code {number}\n", "addon/library": bytes([0, 255, number])}
        package = Package(files, {"demo.gd": f"demo {number}\n"}, "cars/car.json", "Open {folder}.")
        monkeypatch.setitem(export._PACKAGES, "godot", lambda _: package)

    use(1)
    return use


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_later_export_replaces_all_that_is_unedited(cli, version):
    assert "Open hatch-godot." in cli(*ARGUMENTS)[1]
    (FOLDER / "addon/code.gd").write_bytes(b"code 1\r\n")
    version(2)
    assert cli(*ARGUMENTS, "--set", "chassis.mass_kg=1234.5")[0] == 0
    assert [(FOLDER / name).read_text() for name in ("addon/code.gd", "demo.gd")] == [
        "code 2\n",
        "demo 2\n",
    ]
    assert (FOLDER / "addon/library").read_bytes() == b"\x00\xff\x02"
    assert "1234.5" in (FOLDER / "cars/car.json").read_text()


def test_a_file_that_has_not_changed_is_left_alone(cli, version):
    cli(*ARGUMENTS)
    before = (FOLDER / "addon/library").stat().st_ino
    cli(*ARGUMENTS, "--set", "chassis.mass_kg=1234.5")
    assert (FOLDER / "addon/library").stat().st_ino == before


def test_an_edited_addon_stops_it_and_the_users_demo_outlasts_even_replace(cli, version):
    cli(*ARGUMENTS)
    for name in "addon/code.gd", "demo.gd":
        (FOLDER / name).write_text("mine")
    before = contents()
    version(2)
    status, _, error = cli(*ARGUMENTS)
    assert status == 2 and "code.gd exists already" in error and contents() == before
    status, out, _ = cli(*ARGUMENTS, "--replace")
    assert status == 0 and f"Kept your {FOLDER / 'demo.gd'}" in out
    assert (FOLDER / "addon/code.gd").read_text() == "code 2\n"
    assert (FOLDER / "demo.gd").read_text() == "mine"


@pytest.mark.parametrize("manifest", ["", "[1]", '{"files": 3}', "<<<<<<<"])
def test_with_a_broken_manifest_it_replaces_nothing(cli, version, manifest):
    cli(*ARGUMENTS)
    (FOLDER / ".diffcar-export").write_text(manifest)
    version(2)
    assert cli(*ARGUMENTS)[0] == 2 and (FOLDER / "addon/code.gd").read_text() == "code 1\n"


@pytest.mark.parametrize("to", ["godot", "web"])
def test_without_zig_it_names_the_extra_and_writes_nothing(cli, monkeypatch, to):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda x: None if x == "ziglang" else find(x))
    status, _, error = cli("export", "hatch", "--to", to)
    assert status == 2 and "--extra games" in error and not list(Path().iterdir())


def test_a_moved_package_takes_another_car_but_keeps_an_edited_one(cli, version):
    cli(*ARGUMENTS)
    Path("game").mkdir()
    car = FOLDER.rename(moved := Path("game/package")) / "cars/car.json"
    assert cli("export", "kart", *ARGUMENTS[2:], "--out", moved)[0] == 0
    assert '"name": "kart"' in car.read_text()
    car.write_text(mine := car.read_text().replace('"mass_kg": ', '"mass_kg": 1'))
    # Nor does an export of that very file make it the package's to replace.
    for source, status in ("kart", 2), (car, 0), ("kart", 2):
        assert cli("export", source, *ARGUMENTS[2:], "--out", moved)[0] == status
    assert car.read_text() == mine
