"""Terrain pieces and the sphere cast, against geometry."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pytest import approx

from diffcar import InputError, World, set_dials
from diffcar.base.safe import floats
from diffcar.base.vectors import Vec3
from diffcar.terrain import (
    Bank,
    Bump,
    Curb,
    Heightfield,
    Patch,
    Plane,
    Ramp,
    Ridges,
    Slope,
    Surface,
)
from diffcar.world.cast import sphere_cast
from tests.driving import G, at, drive, wheels

RADIUS = 0.3
X, Y = np.meshgrid(np.arange(240) * 0.25 - 10, np.arange(80) * 0.25 - 10, indexing="ij")


def field(heights):
    return Heightfield(heights_m=heights, cell_m=0.25, x_m=-10, y_m=-10)


@jax.jit
def drop(terrain, x, y=0.0):
    """A sphere let down from 2 m at (x, y): the height where its center stops, and the hit."""
    x = floats(x)
    zero = jnp.zeros_like(x)
    down = Vec3(zero, zero, zero - 1)
    hit = sphere_cast(terrain, Vec3(x, zero + y, zero + 2), down, floats(RADIUS), floats(1.7))
    return 2 - hit.distance_m, hit


def test_pieces_have_the_heights_that_their_numbers_say():
    def height(terrain, x, y=0.0):
        return float(terrain.height_m(floats(x), floats(y)))

    assert height(Plane(z_m=2) + Slope(grade_pct=10) + Bank(angle_deg=45), 5, 1) == approx(3.5)
    assert [height(Curb(y_m=3, yaw_deg=90), 0, y) for y in (2.9, 3.1)] == approx([0, 0.12])
    assert [height(Ridges(count=2), x) for x in (-1, 0.75, 2.25, 3.75)] == approx(
        [0, 0.06, 0.06, 0], abs=1e-6
    )
    assert [height(Bump(x_m=4, rise_m=-0.2), x) for x in (3, 4)] == approx([0, -0.2])
    x = floats(np.linspace(0, 6, 6001))
    ramp = Ramp(rise_m=0.5, angle_deg=10)
    assert float(ramp.height_m(x, 0 * x).max()) == approx(0.5, abs=2e-3)
    assert ramp.normal(2.5, 0.0) == approx([-np.sin(np.radians(10)), 0, np.cos(np.radians(10))])


def test_a_heightfield_has_a_continuous_normal_across_cells():
    rough = field(np.random.default_rng(0).normal(0, 0.05, X.shape))
    seams = np.arange(0, 5, 0.125)
    assert np.abs(rough.normal(seams - 1e-4, 0.3) - rough.normal(seams + 1e-4, 0.3)).max() < 2e-3


@pytest.mark.parametrize("terrain", [Slope(grade_pct=40), field(0.4 * X)])
def test_a_sphere_rests_one_radius_from_a_slope(terrain):
    center, hit = drop(terrain, 1.0)
    assert center == approx(0.4 + RADIUS * np.hypot(1, 0.4), abs=1e-4)
    assert hit.normal.x == approx(-0.4 / np.hypot(1, 0.4), abs=1e-3)


def test_a_sphere_meets_a_curb_before_its_center_does():
    before = np.array([0.3, 0.2, 0.15, 0.1, 0.05])
    center, hit = drop(Curb(rise_m=0.12, edge_m=0.01, x_m=-0.01), -before)
    assert center == approx(np.maximum(0.12 + np.sqrt(0.09 - before**2), RADIUS), abs=2e-3)
    assert hit.normal.x[1:] == approx(-before[1:] / RADIUS, abs=0.02)


def test_a_curb_met_at_an_angle_lifts_the_sphere_without_a_jump():
    places, aside = np.linspace(-0.4, 0.1, 201), np.linspace(-RADIUS, RADIUS, 3001)
    ground = Curb().height_m(floats(places[:, None] * np.cos(np.radians(20)) + aside), floats(0))
    highest = np.max(np.asarray(ground) + np.sqrt(np.maximum(RADIUS**2 - aside**2, 0)), axis=1)
    assert drop(Curb(yaw_deg=20), places)[0] == approx(highest, abs=2e-3)


def test_a_sphere_bridges_a_gap_narrower_than_itself():
    gap = Curb(x_m=-0.1, rise_m=-1, edge_m=0.01) + Curb(x_m=0.09, rise_m=1, edge_m=0.01)
    assert drop(gap, 0.0)[0] == approx(np.sqrt(RADIUS**2 - 0.1**2), abs=2e-3)


def test_the_cast_matches_a_search_of_every_point_on_rough_ground():
    random = np.random.default_rng(1)
    rough, places = field(random.normal(0, 0.04, X.shape)), random.uniform(0, 20, 40)
    dx, dy = np.meshgrid(*[np.linspace(-RADIUS, RADIUS, 151)] * 2)
    room = RADIUS**2 - dx**2 - dy**2
    dx, dy, room = dx[room > 0], dy[room > 0], room[room > 0]
    ground = rough.height_m(floats(places[:, None] + dx), floats(0 * places[:, None] + dy))
    highest = np.max(np.asarray(ground) + np.sqrt(room), axis=1)
    assert drop(rough, places)[0] == approx(highest, abs=1e-3)


def test_the_cast_is_differentiable_in_place_and_in_the_terrain(float64):
    def result(numbers):
        x, rise, radius, grid = numbers
        heights = grid * np.sin(X + Y)
        center, hit = drop(Bump(rise_m=rise, radius_m=radius) + field(heights), x, 0.2)
        return jnp.stack([center, hit.normal.x, hit.normal.y])

    here = np.array([0.4, 0.2, 1.0, 0.1])
    central = [(result(here + h) - result(here - h)) / 2e-3 for h in 1e-3 * np.eye(4)]
    slopes = np.transpose(jax.jacfwd(result)(here))
    assert slopes == approx(np.array(central), rel=0.02, abs=2e-3)


def test_a_plane_as_a_heightfield_drives_like_the_plane(reference):
    inputs = {"start": at(8), "throttle": 0.4, "steer": 0.05}
    plane = drive(reference, 3, World(grade_pct=5), **inputs)
    grid = drive(reference, 3, World(terrain=field(0.05 * X)), **inputs)
    for name in ("x_m", "y_m", "z_m", "pitch_deg", "yaw_deg"):
        assert grid[name] == approx(plane[name], abs=5e-3), name
    assert wheels(grid, "load_{}_n") == approx(wheels(plane, "load_{}_n"), rel=0.01)


def test_a_stepped_heightfield_is_climbed_without_a_kick(reference):
    steps = 0.05 * np.floor(np.clip(X - 3, 0, 16) / 2)
    trace = drive(reference, 7, World(terrain=field(steps)), at(4), throttle=0.15)
    assert trace["x_m"][-1] > 24
    assert trace["z_m"][-1] == approx(0.9, abs=0.01)
    assert wheels(trace, "load_{}_n").max() < 2.5 * 1200 * G / 4


def test_coasting_over_rough_ground_never_gains_energy(reference):
    heights = np.random.default_rng(2).normal(0, 0.03, X.shape) * (X > 4)
    car = set_dials(reference, {"tire.rolling_resistance": 0})
    trace = drive(car, 4, World(terrain=field(heights)), at(10), selector="N")
    energy = (
        1200 * (G * trace["z_m"] + trace["speed_m_per_s"] ** 2 / 2)
        + (wheels(trace, "spin_{}_rad_per_s") ** 2 / 2).sum(axis=0)
        + (30_000 * wheels(trace, "compression_{}_m") ** 2 / 2).sum(axis=0)
    )
    assert energy.max() < 1.01 * energy[0]
    assert energy[-1] < 0.98 * energy[0]


def test_spawn_is_level_with_a_bank(reference):
    trace = drive(reference, 0.02, World(terrain=Bank(angle_deg=10)))
    assert trace["roll_deg"][0] == approx(10, abs=0.05)
    assert wheels(trace, "load_{}_n").sum() == approx(1200 * G * np.cos(np.radians(10)), rel=0.01)


def test_a_patch_of_ice_takes_the_grip_away(reference):
    ice = Patch(x_m=30, length_m=40, surface=Surface(friction=0.1))
    trace = drive(reference, 2, World(terrain=ice), at(25), brake=1)
    assert trace["longitudinal_g"][trace["x_m"] < 8].min() < -0.8
    assert trace["longitudinal_g"][-1] == approx(-0.08, abs=0.01)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: Curb(edge_m=0), "edge_m is 0, out of range"),
        (lambda: Heightfield(heights_m=[1, 2]), "grid of at least 2 by 2"),
        (lambda: Heightfield(heights_m=[[0, 0], [np.nan, 0]]), r"heights_m\[1, 0\]"),
        (lambda: World(terrain="flat"), "diffcar.terrain"),
        (lambda: World(substeps=2.5), "whole number"),
    ],
)
def test_bad_numbers_are_refused(build, words):
    with pytest.raises(InputError, match=words):
        build()
