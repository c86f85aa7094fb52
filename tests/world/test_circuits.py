"""A line's edges and outline, and circuits from CSV."""

from pathlib import Path

import jax
import numpy as np
import pytest
from pytest import approx

from diffcar import InputError, load_bands, load_track
from diffcar.base.errors import InputWarning
from diffcar.world import Line
from diffcar.world.layout import MAX_POINTS
from diffcar.world.track_file import heightmaps_of

pytestmark = pytest.mark.filterwarnings("error::diffcar.io.files.InputWarning")

HEADER = "# x_m,y_m,w_tr_right_m,w_tr_left_m\n"
SQUARE = [[0, 0], [100, 0], [100, 100], [0, 100]]
ROWS = "0.5,0,4,6\n100.125,0,4.5,6\n100,80,4,5\n0,80,3,6\n"
VALUES = [[0.5, 0, 4, 6], [100.125, 0, 4.5, 6], [100, 80, 4, 5], [0, 80, 3, 6]]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def circuit(text):
    Path("c.csv").write_text(text)
    return load_track("c.csv").line


def places(line):
    return line.outline()[:, :2] @ [1, 1j]


def test_a_long_outline_is_exact_and_starts_with_the_samples():
    radius = 4000
    line = Line(points_m=np.array(SQUARE) * radius / 50, closed=True, corner_m=radius, width_m=12)
    path = places(line)
    steps = np.abs(np.roll(path, -1) - path)
    assert line.closed
    assert np.abs(path - radius * (1 + 1j)) == approx(radius, abs=1e-6)
    assert (steps.min(), steps.max()) == approx((1, 1), abs=0.01)
    assert line.outline()[0] == approx([*line.samples()[0, :2], 6, 6])


def test_the_edges_change_evenly_from_point_to_point():
    line = Line(points_m=[[0, 0], [40, 0], [100, 0]], width_m=[[1, 2], [5, 2], [5, 8]])
    x, _, right, left = line.outline().T
    assert not line.closed
    assert (x[0], x[-1]) == (0, 100)
    assert right == approx(np.minimum(1 + x / 10, 5))
    assert left == approx(np.maximum(x / 10 - 2, 2))


def test_each_corner_has_its_own_radius_and_edges():
    radii, edges = np.array([10, 20, 30, 40]), [[1, 5], [2, 6], [3, 7], [4, 8]]
    line = Line(points_m=SQUARE, closed=True, corner_m=radii, width_m=edges)
    away = np.abs(places(line)[:, None] - np.array(SQUARE) @ [1, 1j])
    assert away.min(axis=0) == approx(radii * (2**0.5 - 1), abs=0.05)
    # A row is within half a meter of each apex, and an edge moves by at most 3 m in 89.
    assert line.outline()[away.argmin(axis=0), 2:] == approx(np.array(edges), abs=0.5 * 3 / 89)
    assert line.outline()[0] == approx([50, 0, 1.5, 5.5])


def test_every_line_is_the_same_to_the_compiler():
    traced = []
    length = jax.jit(lambda line: traced.append(1) or line.length_m)
    lines = [Line(points_m=[[0, 0], [7, 0]]), load_track("fast").line, circuit(HEADER + ROWS)]
    assert [length(line) for line in lines] == [line.length_m for line in lines]
    assert len(traced) == len({repr(jax.tree.structure(line)) for line in lines}) == 1
    assert jax.tree.map(np.asarray, lines[2]).outline().tolist() == VALUES


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("width_m = 0", "width_m is 0, out of range"),
        ("width_m = true", "width_m is true"),
        ("width_m = [4, 6]", "2 entries, and points_m has 4"),
        ("width_m = [4, 6, 4, 6]", "width_m.0 is no pair"),
        ("width_m = [[4, 4], [4, -1], [4, 4], [4, 4]]", "width_m.1.1 is -1"),
        ("width_m = [[4, 4], [0, 0], [4, 4], [4, 4]]", "sum of width_m.1 is 0"),
        ("corner_m = [9, 9, 0, 9]", "corner_m.2 is 0"),
    ],
)
def test_a_bad_width_or_radius_is_named(keys, message):
    Path("t.toml").write_text(f"[line]\npoints_m = {SQUARE}\n{keys}")
    with pytest.raises(InputError, match=f"t.toml: .line.: .*{message}"):
        load_track("t.toml")


@pytest.mark.parametrize(
    "text",
    [
        HEADER + ROWS,
        HEADER + "[m],[m],[m],[m]\n" + ROWS,
        "x_m, y_m, w_tr_right_m, w_tr_left_m\n" + ROWS + "0.5,0,4,6\n",
        (HEADER + ROWS).replace(",", ";").replace(".", ","),
        "Our circuit\nw_tr_left_m,z_m,x_m,y_m,w_tr_right_m\n"
        + "".join(f"{left},9,{x},{y},{right}\n" for x, y, right, left in VALUES),
    ],
)
def test_a_csv_keeps_its_points_and_starts_at_the_first(text):
    line = circuit(text)
    assert line.closed
    assert line.outline().tolist() == VALUES
    assert line.samples()[0] == approx([0.5, 0, 0])
    assert heightmaps_of(Path("c.csv")) == []


def test_a_pilot_feels_a_surveyed_circle_as_a_circle():
    path = 60 * np.exp(2j * np.pi * np.arange(75) / 75)
    line = circuit(HEADER + "".join(f"{z.real},{z.imag},5,5\n" for z in path))
    assert line.at(np.linspace(10, 360, 200)).curvature_per_m == approx(1 / 60, rel=0.02)


def test_a_bands_file_takes_a_circuit():
    circuit(HEADER + ROWS)
    Path("b.toml").write_text('[course]\ntrack = "c.csv"\ntime_s = { max = 60 }')
    assert load_bands("b.toml").maneuvers["course"].track.line.outline().tolist() == VALUES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ROWS, "no column is named x_m"),
        ("# x_m,y_m,width_m\n0,0,6\n9,0,6\n9,9,6\n", "no column is named w_tr_right_m"),
        (HEADER + "500000,5400000,4,4\n", "as in UTM. Subtract the first point"),
        (HEADER.replace("y_m", "y_ft") + ROWS, "y_ft is not in meters"),
        (HEADER, "the center line has too few"),
        (HEADER + ROWS + "1,2,3\n", "line 6: w_tr_left_m is blank"),
        (HEADER + ROWS + "nan,2,3,3\n", "line 6: x_m is not a number"),
        (HEADER + ROWS + "1,2,-3,3\n", "line 6: w_tr_right_m is -3"),
        (HEADER + ROWS + "1,2,0,0\n", "line 6: w_tr_right_m . w_tr_left_m is 0"),
        (HEADER + "0,0,4,4\n50,0,4,4\n99,0,4,4\n", "the center line turns back on itself"),
        (HEADER + ROWS * (MAX_POINTS // 4 + 1), "over 50,000 points"),
    ],
    ids=lambda text: text[-24:],
)
def test_a_bad_circuit_is_named(text, message):
    with pytest.raises(InputError, match=f"c.csv: .*{message}"):
        circuit(text)


def test_with_no_edges_the_road_is_10_m_wide():
    line = circuit("x,y\n[m],[m]\n" + "".join(f"{x},{y}\n" for x, y in SQUARE))
    assert line.outline().tolist() == [[*point, 5, 5] for point in SQUARE]


def test_a_table_under_another_suffix_gets_a_hint():
    Path("c.txt").write_text("x_m\ty_m\n0\t0\n9\t0\n9\t9\n")
    with pytest.raises(InputError, match=r"name it \.csv"):
        load_track("c.txt")


def recorded(laps):
    """A ring of 60 m, by a car that drifts out by 0.5 m in a lap."""
    turns = np.arange(0, laps, 1 / 75.3)
    path = (60 + turns / 2) * np.exp(2j * np.pi * turns)
    return HEADER + "".join(f"{z.real},{z.imag},5,5\n" for z in path)


@pytest.mark.parametrize("laps", [1, 1.02, 1.05])
def test_a_recording_that_runs_past_its_start_is_trimmed(laps):
    assert circuit(recorded(laps)).length_m == approx(2 * np.pi * 60.25, rel=0.002)


def test_of_two_laps_the_first_is_used_with_a_warning():
    with pytest.warns(InputWarning, match="about 2.0 times"):
        assert circuit(recorded(2)).length_m == approx(2 * np.pi * 60.25, rel=0.002)
    with pytest.warns(InputWarning, match="goes round"):
        assert circuit(HEADER + ROWS * 2).outline().tolist() == VALUES


def test_a_figure_of_eight_that_starts_at_its_crossing_is_one_lap():
    turn = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    rows = (f"{100 * np.sin(x)},{15 * np.sin(2 * x)},5,5\n" for x in turn)
    assert len(circuit(HEADER + "".join(rows)).outline()) == 200


def test_a_circuit_that_is_cut_short_gets_a_warning():
    path = 60 * np.exp(1j * np.linspace(0, np.pi, 40))
    with pytest.warns(InputWarning, match="last point is 120 m from the first"):
        circuit(HEADER + "".join(f"{z.real},{z.imag},5,5\n" for z in path))


@pytest.mark.parametrize(("name", "length_m", "width_m"), [("tight", 900, 10), ("fast", 3000, 13)])
def test_no_part_of_a_bundled_circuit_is_near_another(name, length_m, width_m):
    line = load_track(name).line
    path = places(line)[::3]
    along = np.cumsum(np.abs(path - np.roll(path, 1)))
    apart = np.abs(along[:, None] - along)
    is_elsewhere = np.minimum(apart, along[-1] - apart) > 6 * width_m
    assert line.length_m == approx(length_m, rel=0.02)
    assert line.outline()[:, 2:] == approx(width_m / 2)
    assert np.abs(path[:, None] - path)[is_elsewhere].min() > 3 * width_m
