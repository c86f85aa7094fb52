"""Terrain pieces and the sphere cast, against geometry."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pytest import approx

from diffcar import InputError, Inputs, World, rut_depth_m, set_dials, spawn, step
from diffcar.base.safe_math import floats
from diffcar.base.vectors import Vec3
from diffcar.terrain import (
    Bank,
    Box,
    Bump,
    Curb,
    Heightfield,
    Patch,
    Plane,
    Ramp,
    Ridges,
    Slope,
    Soil,
    Surface,
    Wall,
)
from diffcar.world.cast import sphere_cast
from harness.driving import G, at, drive, drive_on, placed, wheels
from validation.scenarios import X, Y, field

RADIUS = 0.3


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


def test_a_heightfield_has_a_continuous_normal_across_cells():
    rough = field(np.random.default_rng(0).normal(0, 0.05, X.shape))
    seams = np.arange(0, 5, 0.125)
    assert np.abs(rough.normal(seams - 1e-4, 0.3) - rough.normal(seams + 1e-4, 0.3)).max() < 2e-3


@pytest.mark.slow
@pytest.mark.parametrize("terrain", [Slope(grade_pct=40), field(0.4 * X)])
def test_a_sphere_rests_one_radius_from_a_slope(terrain):
    center, hit = drop(terrain, 1.0)
    assert center == approx(0.4 + RADIUS * np.hypot(1, 0.4), abs=1e-4)
    assert hit.normal.x == approx(-0.4 / np.hypot(1, 0.4), abs=1e-3)


@pytest.mark.slow
def test_a_sphere_meets_a_curb_before_its_center_does():
    before = np.array([0.3, 0.2, 0.15, 0.1, 0.05])
    center, hit = drop(Curb(rise_m=0.12, edge_m=0.01, x_m=-0.01), -before)
    assert center == approx(np.maximum(0.12 + np.sqrt(0.09 - before**2), RADIUS), abs=2e-3)
    assert hit.normal.x[1:] == approx(-before[1:] / RADIUS, abs=0.02)


@pytest.mark.slow
def test_a_curb_met_at_an_angle_lifts_the_sphere_without_a_jump():
    places, aside = np.linspace(-0.4, 0.1, 201), np.linspace(-RADIUS, RADIUS, 3001)
    ground = Curb().height_m(floats(places[:, None] * np.cos(np.radians(20)) + aside), floats(0))
    highest = np.max(np.asarray(ground) + np.sqrt(np.maximum(RADIUS**2 - aside**2, 0)), axis=1)
    assert drop(Curb(yaw_deg=20), places)[0] == approx(highest, abs=2e-3)


@pytest.mark.slow
def test_a_sphere_bridges_a_gap_narrower_than_itself():
    gap = Curb(x_m=-0.1, rise_m=-1, edge_m=0.01) + Curb(x_m=0.09, rise_m=1, edge_m=0.01)
    assert drop(gap, 0.0)[0] == approx(np.sqrt(RADIUS**2 - 0.1**2), abs=2e-3)


@pytest.mark.slow
def test_the_cast_matches_a_search_of_every_point_on_rough_ground():
    random = np.random.default_rng(1)
    rough, places = field(random.normal(0, 0.04, X.shape)), random.uniform(0, 20, 40)
    dx, dy = np.meshgrid(*[np.linspace(-RADIUS, RADIUS, 151)] * 2)
    room = RADIUS**2 - dx**2 - dy**2
    dx, dy, room = dx[room > 0], dy[room > 0], room[room > 0]
    ground = rough.height_m(floats(places[:, None] + dx), floats(0 * places[:, None] + dy))
    highest = np.max(np.asarray(ground) + np.sqrt(room), axis=1)
    assert drop(rough, places)[0] == approx(highest, abs=1e-3)


@pytest.mark.slow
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


@pytest.mark.slow
def test_on_a_bank_it_spawns_leaning_as_its_springs_say_and_does_not_rock(reference):
    trace, bank = drive(reference, 2, World(terrain=Bank(angle_deg=10)), brake=1), np.radians(10)
    weight = 1200 * G * np.cos(bank)
    # The body leans about the axles, 0.2 m below its center of mass.
    lean = weight * np.tan(bank) * 0.5 / (4 * 30_000 * 0.75**2 - weight * 0.2)
    assert trace["roll_deg"] == approx(10 + np.degrees(lean), abs=0.05)
    assert wheels(trace, "load_{}_n").sum(axis=0) == approx(weight, rel=0.01)


def test_an_arc_ramp_is_a_circle_through_its_rise_and_angle():
    ramp, angle = Ramp(rise_m=1.5, angle_deg=25), np.radians(25)
    radius = 1.5 / (1 - np.cos(angle))
    assert (ramp.radius_m, ramp.run_m) == approx((radius, radius * np.sin(angle)), rel=1e-5)
    x = np.linspace(0, float(ramp.run_m), 20)
    assert ramp.height_m(x, 0 * x) == approx(radius - np.sqrt(radius**2 - x**2), abs=1e-4)
    assert ramp.height_m(np.array([-1, x[-1] + 0.2]), np.zeros(2)) == approx(0)


@pytest.mark.parametrize("blend", [0.3, 1])
def test_a_clothoid_entry_gains_its_curvature_evenly(float64, blend):
    ramp = Ramp(rise_m=1.5, angle_deg=25, blend=blend)
    x = np.linspace(0, float(ramp.run_m), 2001)
    height = np.asarray(ramp.height_m(x, 0 * x))
    slope = np.gradient(height, x, edge_order=2)
    curvature = np.gradient(slope, x) / (1 + slope**2) ** 1.5 * float(ramp.radius_m)
    assert curvature == approx(np.minimum(x / (blend * x[-1]), 1), abs=2e-3)
    assert (height[-1], np.degrees(np.arctan(slope[-1]))) == approx((1.5, 25), rel=1e-3)


@pytest.mark.parametrize("blend", [0, 0.5])
def test_a_ramps_radius_has_a_floor_that_flattens_it_and_keeps_its_rise(blend):
    shape = {"rise_m": 1, "angle_deg": 30, "blend": blend, "load_g": 2.5}
    ramp = Ramp(speed_kmh=108, **shape)
    assert ramp.radius_m == approx(30**2 / (1.5 * G), rel=1e-5)
    assert ramp.height_m(ramp.run_m, 0.0) == approx(1, rel=1e-4)
    assert ramp.exit_deg < 11
    assert Ramp(speed_kmh=10, **shape).exit_deg == approx(30, rel=1e-5)


@pytest.mark.slow
def test_a_jump_does_not_hang_on_the_tick_in_which_the_lip_comes(reference):
    car = set_dials(reference, {"air.leveling_strength": 0})
    ramps = (Ramp(x_m=5 + 0.08 * i, rise_m=1, angle_deg=10) for i in range(5))
    pitches = [drive(car, 1.6, World(terrain=r), at(20), selector="N")["pitch_deg"] for r in ramps]
    assert np.ptp([pitch[-1] - pitch[-2] for pitch in pitches]) < 0.02


@pytest.mark.slow
@pytest.mark.parametrize(
    ("surface", "friction"), [("asphalt", 1), ("wet", 0.7), ("gravel", 0.6), ("ice", 0.1)]
)
def test_locked_wheels_slide_on_a_patch_at_its_friction(reference, surface, friction):
    patch = Patch(x_m=40, length_m=60, surface=surface)
    car = set_dials(reference, {"brakes.torque_nm": 1e5})
    trace = drive(car, 2, World(terrain=patch), at(25), brake=1)
    assert trace["longitudinal_g"][trace["x_m"] < 8][-1] == approx(-0.8, rel=0.02)
    assert trace["longitudinal_g"][-1] == approx(-0.8 * friction, rel=0.02)


def test_soft_ground_drags_and_lowers_a_rolling_car(reference):
    sand = Patch(length_m=100, surface=Surface(drag=0.1, sinkage_m=0.05))
    trace = drive(reference, 2, World(terrain=sand), at(10), selector="N")
    assert trace["longitudinal_g"][-1] == approx(-0.112 * 1200 / 1244.4, rel=0.02)
    assert trace["z_m"][-1] == approx(0.45, abs=2e-3)


def muddy(**soil):
    surface = Soil(**{"friction": 0.45, "drag": 0.08} | soil)
    return World(terrain=Patch(length_m=30, width_m=6, surface=surface))


@pytest.mark.slow
def test_the_soil_that_a_pass_moves_is_the_work_that_it_lost(reference):
    world, car = muddy(rut_depth_m=1), set_dials(reference, {"tire.rolling_resistance": 0})
    state, trace = drive_on(car, 2, world, at(6), selector="N")
    x, y = np.meshgrid(np.arange(-15, 15, 0.05), np.arange(-3, 3, 0.05))
    depth = np.asarray(rut_depth_m(world, state, x, y))
    assert depth.sum() * 0.05**2 == approx(3e-6 * 0.08 * 1200 * G * trace["x_m"][-1], rel=0.03)
    assert depth[(np.abs(np.abs(y) - 0.75) > 0.65) | (x < -2)].max() == 0


@pytest.mark.slow
def test_wheelspin_digs_to_a_limit_and_the_next_pass_meets_the_rut(reference):
    world = muddy(rut_depth_m=0.06)
    stuck = set_dials(reference, {"brakes.front_share": 1, "brakes.torque_nm": 1e5})
    early, late = (drive_on(stuck, s, world, throttle=1, brake=1)[0] for s in (2, 10))
    holes = [float(rut_depth_m(world, state, -1.3, 0.75)) for state in (early, late)]
    assert 0.01 < holes[0] < holes[1] <= 0.06

    start = placed(reference, world, speed_m_per_s=4, position_m=(-6, 0, 0))
    fresh, rutted = (
        drive(reference, 2, world, dataclasses.replace(start, ruts=ruts), throttle=0.1)
        for ruts in (start.ruts, late.ruts)
    )
    assert fresh["pitch_deg"].max() < 0.2 < 0.5 < rutted["pitch_deg"].max()


@pytest.mark.slow
def test_wheels_on_a_deck_neither_dig_nor_feel_the_mud_under_it(reference):
    world = World(terrain=muddy().terrain + Box(length_m=30, width_m=6, rise_m=0.1))
    start = placed(reference, world)
    rutted = dataclasses.replace(start, ruts=(start.ruts[0] + 0.05,))
    (end, trace), (_, over) = (
        drive_on(reference, 2, world, s, throttle=1) for s in (start, rutted)
    )
    assert trace["x_m"][-1] > 3
    assert not end.ruts[0].any()
    assert np.array_equal(over["z_m"], trace["z_m"])


def test_only_soil_adds_to_the_state(reference):
    hard, mud = (World(terrain=Patch(surface=name)) for name in ("gravel", "mud"))
    plain, *sizes = (
        sum(leaf.size for leaf in jax.tree.leaves(jax.eval_shape(spawn, reference, world)))
        for world in (World(), hard, mud)
    )
    assert sizes == [plain, plain + 51 * 51]
    with pytest.raises(InputError, match="other patches of soil"):
        step(reference, mud, placed(reference, World()), Inputs())


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: Curb(edge_m=0), "edge_m is 0, out of range"),
        (lambda: Heightfield(heights_m=[1, 2]), "grid of at least 2 by 2"),
        (lambda: Heightfield(heights_m=[[0, 0], [np.nan, 0]]), r"heights_m\[1, 0\]"),
        (lambda: World(terrain="flat"), "diffcar.terrain"),
        (lambda: Plane() + Surface(), r"Patch\(surface"),
        (lambda: Patch(surface="mudd"), "Did you mean mud"),
        (lambda: Patch(surface="mud", length_m=1000, width_m=1000), "raise rut_cell_m"),
        (lambda: Wall(thickness_m=0), "thickness_m is 0, out of range"),
        (lambda: World(substeps=2.5), "whole number"),
    ],
)
def test_bad_numbers_are_refused(build, words):
    with pytest.raises(InputError, match=words):
        build()
