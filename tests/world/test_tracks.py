"""Track files, and the heightmaps that they name."""

import csv
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from diffcar import InputError, load_bands, load_car, load_track, terrain
from diffcar.base.errors import InputWarning
from diffcar.io.files import bundled
from diffcar.world.terrain import pieces
from diffcar.world.track_file import MAX_OBSTACLES, MAX_PIECES, PIECES

pytestmark = pytest.mark.filterwarnings("error::diffcar.io.files.InputWarning")

# 3 rows by 5 columns, with the top right corner raised, and the least step at the bottom left.
CORNER = np.zeros((3, 5), np.uint16)
CORNER[0, 4], CORNER[2, 0] = 65535, 1
RAMP = np.arange(256, dtype=np.uint8).reshape(8, 32)
SIZE = "columns = 5\nrows = 3\n"
TOP = 'first_row = "top"\n'


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def track(text):
    Path("t.toml").write_text(text)
    return load_track("t.toml")


def save(name, samples):
    if name.endswith(".png"):
        pytest.importorskip("PIL.Image").fromarray(samples).save(name)
    elif name.endswith(".npy"):
        np.save(name, samples)
    else:
        samples.tofile(name)


def heights(name, keys="height_m = 12.3"):
    return np.asarray(track(f'[[heightfield]]\nfile = "{name}"\n{keys}').terrain.heights_m)


def png_header(columns, rows, bits, color):
    return b"\x89PNG\r\n\x1a\n" + struct.pack(">I4sIIBB", 13, b"IHDR", columns, rows, bits, color)


@pytest.mark.parametrize("name", sorted(PIECES.keys() - {"heightfield"}))
def test_every_piece_has_a_table(name):
    assert type(track(f"[[{name}]]").terrain) is getattr(terrain, name.capitalize())


def test_heights_add():
    ground = track("[slope]\ngrade_pct = 5\n[[curb]]\nx_m = 4\nrise_m = 0.2\n[[curb]]\nx_m = 30")
    assert ground.terrain.height_m(np.float32(10), np.float32(0)) == approx(0.5 + 0.2)


def test_the_grounds_surface_lies_under_named_and_numbered_ones():
    found = track(
        'surface = "gravel"\n[[patch]]\nsurface = "clay"\n[[box]]\nsurface = { friction = 0.25 }\n'
        "[surfaces.clay]\nfriction = 0.5\nrut_depth_m = 0.1"
    )
    surfaces = [piece.surface for piece in pieces(found.terrain)]
    assert [float(surface.friction) for surface in surfaces] == approx([0.6, 0.5, 0.25])
    assert [isinstance(surface, terrain.Soil) for surface in surfaces] == [False, True, False]


@pytest.mark.parametrize(
    ("name", "samples", "keys"),
    [
        ("a.png", CORNER, ""),
        ("a.raw", CORNER.astype("<u2"), SIZE + TOP),
        ("a.r16", CORNER.astype(">u2"), SIZE + TOP + 'byte_order = "big"'),
        ("a.raw", CORNER[::-1].astype("<u2"), SIZE + 'first_row = "bottom"'),
        ("a.npy", CORNER, ""),
        ("a.npy", np.asfortranarray(CORNER.astype(">u2")), ""),
    ],
)
def test_every_format_keeps_16_bits_and_raises_the_same_corner(name, samples, keys):
    save(name, samples)
    expected = np.zeros((5, 3), np.float32)
    expected[4, 2], expected[0, 0] = 12.3, 12.3 / 65535
    assert (heights(name, f"height_m = 12.3\n{keys}") == expected).all()


def test_a_raw_from_unity_is_not_mirrored():
    """Unity writes a square, from the row at z = 0, which is the bottom of its view from above."""
    samples = np.zeros((33, 33), "<u2")
    samples[0, 32] = 65535
    save("a.raw", samples)
    assert np.argwhere(heights("a.raw", 'height_m = 5\nfirst_row = "bottom"')).tolist() == [[32, 0]]


def test_a_raw_that_may_be_unitys_must_say_which_row_is_first_unless_it_was_stored():
    samples = np.zeros((33, 33), "<u2")
    samples[0, 32] = 65535
    save("a.raw", samples)
    text = '[[heightfield]]\nfile = "a.raw"\nheight_m = 7\ncolumns = 33\nrows = 33'
    with pytest.raises(InputError, match="which way up"):
        track(text)
    with pytest.warns(InputWarning, match="may mirror it. Add first_row"):
        assert track(f"format = 1\n{text}").terrain.heights_m[32, 32] == 7


@pytest.mark.filterwarnings("error")
def test_a_raw_of_any_other_shape_is_read_as_a_picture():
    save("a.raw", CORNER.astype("<u2"))
    assert heights("a.raw", f"height_m = 7\n{SIZE}")[4, 2] == 7


def test_deep_ground_is_no_hole():
    save("a.npy", np.array([[-10_900, -9999], [-999, 999]], np.int16))
    assert heights("a.npy", "").sum() == -20_899


def test_floats_are_meters_and_the_path_starts_at_the_track():
    Path("level/maps").mkdir(parents=True)
    save("level/maps/a.npy", np.array([[0, 0, -2.5], [0, 0, 0]]))
    Path("level/t.toml").write_text("[heightfield]\nfile = 'maps\\a.npy'\ncell_m = 2\nx_m = 10")
    ground = load_track("level/t.toml").terrain
    assert ground.height_m(np.float32(16), np.float32(4)) == -2.5


@pytest.mark.parametrize(
    ("name", "samples", "keys"),
    [
        ("a.png", RAMP, ""),
        ("a.png", np.dstack([RAMP] * 3), ""),
        ("a.png", RAMP.astype(np.uint16) * 257, ""),
        ("a.raw", RAMP, TOP + "columns = 32\nrows = 8\nbits = 8"),
    ],
)
def test_8_bits_warn_of_terraces(name, samples, keys):
    save(name, samples)
    with pytest.warns(InputWarning, match="terraces of 0.2 m") as caught:
        assert heights(name, f"height_m = 51\n{keys}").max() == 51
    assert len(caught) == 1


def test_the_wrong_byte_order_warns():
    save("a.raw", (np.arange(400) * 101).astype(">u2"))
    with pytest.warns(InputWarning, match='byte_order = "big"'):
        heights("a.raw", TOP + "height_m = 1\ncolumns = 40\nrows = 10")


@pytest.mark.parametrize(
    ("name", "content", "keys", "message"),
    [
        ("a.raw", CORNER, "columns = 4\nrows = 4", "has 30 bytes, .* take 32"),
        ("a.raw", bytes(32), "", "does not say its size"),
        ("a.raw", bytes(50), "", 'which way up it is. Add first_row = "bottom" if Unity'),
        ("a.raw", bytes(32), "rows = 4", "columns and rows. A square of 4 by 4"),
        ("a.raw", CORNER, TOP, "Add both columns and rows"),
        ("a.raw", CORNER, "columns = 9000\nrows = 9000", "8193 by 8193"),
        ("a.png", png_header(60_000, 60_000, 16, 0), "", "8193 by 8193"),
        ("a.png", png_header(5, 3, 16, 2), "", "only 8 of its 16 bits"),
        ("a.png", png_header(5, 3, 16, 0)[:20], "", "damaged"),
        ("a.png", np.dstack([RAMP, RAMP, RAMP // 2]), "", "in color"),
        ("a.png", np.dstack([RAMP, RAMP]), "", "transparent"),
        ("a.png", CORNER, "", "height_m is missing"),
        ("a.png", CORNER, "rows = 5", "has 3 rows"),
        ("a.jpg", b"\xff\xd8\xff", "", "not a PNG"),
        ("a.npy", np.array([[0, 1, np.nan], [0, 0, 0]]), "", "row 0, column 2 is nan"),
        ("a.npy", np.array([[0, 1], [-32768, 0]], np.int16), "", "row 1, column 0"),
        ("a.npy", np.array([[0, -9999], [3, -9999]], np.int16), "", "column 1 is -9999, not a"),
        ("a.npy", np.array([[0, 1], [2, -9999.9]], np.float32), "", "column 1 is -9999.9, not a"),
        ("a.npy", np.array([[0.5, 1], [-999, 2]]), "", "column 0 is -999, not a"),
        ("a.npy", np.array([[0, 1], [32767, 2]], np.int16), "", "column 0 is 32767, not a"),
        ("a.npy", np.array([[{}, {}], [{}, {}]]), "", "type object"),
        ("a.npy", np.zeros(4), "", "rows by columns"),
        ("a.npy", np.zeros((2, 2)), "height_m = 3", "taken as meters"),
    ],
)
def test_a_bad_heightmap_is_named(name, content, keys, message):
    if isinstance(content, bytes):
        Path(name).write_bytes(content)
    else:
        save(name, content)
    with pytest.raises(InputError, match=f"t.toml: .*{name}: .*{message}"):
        heights(name, keys)


@pytest.mark.parametrize("name", ["a.png", "a.npy"])
def test_a_file_that_is_cut_short_is_refused(name):
    save(name, np.random.default_rng(0).integers(0, 65535, (20, 20), np.uint16))
    Path(name).write_bytes(Path(name).read_bytes()[:400])
    with pytest.raises(InputError, match="cut short"):
        heights(name)


def test_a_png_without_pillow_says_what_to_install(monkeypatch):
    Path("a.png").write_bytes(png_header(5, 3, 16, 0))
    monkeypatch.setitem(sys.modules, "PIL", None)
    with pytest.raises(InputError, match="pip install pillow"):
        heights("a.png")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format = 1", "it is empty"),
        ("[[rmap]]", "Did you mean ramp"),
        ("[[box]]\n[[box]]\nlenght_m = 3", "number 2: unknown key lenght_m. Did you mean length_m"),
        ("[[ramp]]\nangle_deg = 80", "angle_deg is 80, out of range"),
        ("ramp = 3", r"Write \[\[ramp\]\]"),
        ('[[slope]]\nsurface = "ice"', "top of the file"),
        ('surface = "gravle"', "Did you mean gravel"),
        ('surface = "mud"', "Lay it in a"),
        ("[[heightfield]]\nfile = 'gone.png'", "gone.png: no such file"),
        ('[[heightfield]]\nfile = "maps\\hill.png"', "/ in place of"),
        ("[line]\npoints_m = [[0, 0], [1, true]]", "points_m.1"),
        ("[line]\npoints_m = [[0, 0], [9, 0]]\nclosed = 'no'", "true or false"),
        ("[[bump]]\n" * (MAX_PIECES + 1), f"Keep to {MAX_PIECES}"),
        ("[[box]]\n" * (MAX_OBSTACLES + 1), f"Keep to {MAX_OBSTACLES}"),
        ("[chassis]\nmass_kg = 900", "a car file, not a track file"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_track_is_named(text, message):
    with pytest.raises(InputError, match=f"t.toml: .*{message}"):
        track(text)


@pytest.mark.parametrize("load", [load_car, load_bands])
def test_a_track_in_the_wrong_place_is_recognized(load):
    for path in bundled("tracks").values():
        with pytest.raises(InputError, match="this is a track file"):
            load(path)


def test_the_bundled_lines_have_their_lengths():
    lengths = {"pad": 160 + 60 * np.pi, "slope": 200, "city": 270 - 96 + 24 * np.pi}
    assert {name: float(load_track(name).line.length_m) for name in lengths} == approx(
        lengths, 1e-3
    )


def test_the_trail_is_smooth():
    grid = np.asarray(pieces(load_track("trail").terrain)[1].heights_m)
    assert 0.15 < np.hypot(*np.gradient(grid)).max() < 0.25
    assert max(np.abs(np.diff(grid, 2, axis)).max() for axis in (0, 1)) < 0.5


def test_the_citys_line_is_clear_of_its_buildings():
    city = load_track("city")
    spots = city.line.at(np.linspace(0, city.line.length_m, 500))
    for box in pieces(city.terrain):
        past_x = np.abs(spots.x_m - box.x_m) - box.length_m / 2
        past_y = np.abs(spots.y_m - box.y_m) - box.width_m / 2
        assert np.maximum(past_x, past_y).min() > 4


@pytest.mark.slow
def test_a_run_starts_on_the_line_warns_once_and_spares_its_inputs(cli):
    save("a.npy", np.full((2, 2), 255, np.uint8))
    Path("t.toml").write_text(
        "[[heightfield]]\nfile = 'a.npy'\nheight_m = 50\n[line]\npoints_m = [[3, 4], [3, 90]]"
    )
    Path("s.csv").write_text("time_s,selector\n0,N\n0.2,N\n")
    command = "run", "hatch", "--script", "s.csv", "--track", "t.toml", "--speed-kmh", 36, "--out"
    assert "is the track file" in cli(*command, "t.toml")[2]
    assert "is the heightmap file" in cli(*command, "a.npy")[2]
    status, _, error = cli(*command, "trace.csv")
    assert status == 0
    assert error.startswith("warning: a.npy: holds only 8 bits")
    assert error.count("\n") == 1
    *_, last = csv.DictReader(Path("trace.csv").read_text().splitlines())
    assert [float(last[name]) for name in ("x_m", "y_m", "yaw_deg")] == approx([3, 6, 90], abs=0.02)
    assert 50 < float(last["z_m"]) < 51
