"""The wheels' casts on a terrain."""

import jax
import jax.numpy as jnp

from diffcar.base.branching import while_any
from diffcar.base.fusion import materialize
from diffcar.base.safe_math import Real, floats, smoothstep
from diffcar.base.shapes import Index, PerWheel
from diffcar.base.vectors import Frame, Vec3
from diffcar.physics.body.chassis import Body
from diffcar.physics.rig import Rig
from diffcar.physics.tires.contact import Contacts
from diffcar.physics.tires.envelope import MOST_CASTS, CastSample, Envelope, Stretch, stretch_s
from diffcar.world import Terrain, World
from diffcar.world.cast import MIN_FACING, REACH, sphere_cast
from diffcar.world.obstacles import obstacles_of
from diffcar.world.ruts import Ruts, depth_and_slopes
from diffcar.world.terrain import is_planar

# Where the mean of a stretch must be within this of its middle, one cast stands for it.
_STRAIGHT_M = 1e-3


def find_contacts(
    rig: Rig,
    world: World,
    terrain: Terrain,
    ruts: Ruts,
    body: Body,
    frame: Frame,
    pressed: PerWheel,
) -> tuple[Contacts, tuple[PerWheel, PerWheel, PerWheel]]:
    """The contacts of struts that are `pressed` this far. Then their x, y and share off blocks."""
    struts, mounts, obstacles = rig.suspension, rig.mounts_m(), obstacles_of(terrain)
    origin, down = materialize(body.position_m + frame.to_world(mounts)), -frame.up
    radius, near = struts.cast_radius_m, struts.reach_m - struts.sag_m
    planar = is_planar(terrain) and not obstacles

    def cast(origin: Vec3, bend: Real) -> CastSample:
        hit = sphere_cast(terrain, origin, down, radius, near, jnp.sign(mounts.y), bend)
        surface = hit.surface, hit.point_m.x, hit.point_m.y, 1 - floats(hit.on_block)
        return CastSample(hit.distance_m, materialize(frame.to_body(hit.normal)), surface)

    if planar:
        touch = cast(origin, 0.0)
        normal = touch.normal
    else:
        velocity = frame.to_body(body.velocity_m_per_s) + body.spin_rad_per_s.cross(mounts)
        center, length = origin + down * near, velocity.length() * stretch_s(rig)
        bend = terrain._bend_per_m(center.x, center.y, REACH * radius + length / 2)
        uneven = smoothstep(bend * length**2 * (1 / (24 * _STRAIGHT_M)) - 1)
        if obstacles:
            by_top = obstacles.tops_within(center + down * radius, radius + length, 2 * radius)
            uneven = jnp.where(by_top, 1.0, uneven)
        stretch = materialize(Stretch.of(rig, velocity, pressed, uneven, bend))
        path = materialize(frame.to_world(stretch.path_m))

        def sample(index: Index) -> CastSample:
            found = cast(materialize(origin + path * (stretch.share(index) - 0.5)), bend)
            return jax.tree.map(lambda x: jnp.broadcast_to(floats(x), near.shape), found)

        envelope = while_any(
            lambda index, _: stretch.needs(index),
            lambda index, so_far: so_far.after(stretch, index, sample(index)),
            Envelope.empty(jax.eval_shape(sample, 0)),
            MOST_CASTS,
        )
        touch = envelope.mean
        normal = envelope.normal(stretch, touch.normal)

    surface, x, y, bare = touch.surface
    sinkage = surface.sinkage_m
    if ruts:
        rut = depth_and_slopes(terrain, ruts, x, y)
        depth, along_x, along_y = materialize([bare * z for z in rut])
        rise = frame.to_body(Vec3(along_x, along_y, jnp.zeros_like(depth)))
        normal = materialize((normal + rise * frame.to_world(normal).z).unit())
        sinkage += depth
    zero = jnp.zeros_like(frame.up.z)
    return Contacts(
        # On its roof, a car has the ground behind its casts.
        hit=(normal.z > MIN_FACING) & (frame.up.z > 0),
        distance_m=touch.distance_m,
        point_m=materialize(rig.touch_m(touch.distance_m, sinkage, normal)),
        normal=normal,
        ground_m_per_s=Vec3(zero, zero, zero),
        friction=jnp.multiply(world.friction, surface.friction),
        drag=surface.drag,
        sinkage_m=sinkage,
        planar=planar and not ruts,
    ), (x, y, bare)
