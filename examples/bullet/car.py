"""The wiring: Bullet owns the rigid body and the sphere casts, and the exported C drives it."""

from collections.abc import Sequence
from typing import Any

from panda3d import bullet
from panda3d.core import Point3, Quat, TransformState, Vec3

from examples.bullet.library import Library
from examples.bullet.scene import CAR, GROUND, Scene

_REACH_M = 5


def vector(v: Any) -> Vec3:
    return Vec3(v.x, v.y, v.z)


class Car:
    def __init__(self, library: Library, scene: Scene, dials: Any, world: Any) -> None:
        self.library, self.world, self.bullet = library, world, scene.world
        self.rig, self.state, self.body, mass = map(library.new, ("Rig", "State", "Body", "Mass"))
        self.casts, self.hits = map(library.new, ("Casts", "Hits"))
        self.inputs, self.forces = map(library.new, ("Inputs", "Forces"))
        library.default_inputs(self.inputs)
        library.default_hits(self.hits)
        library.check(library.prepare(dials, world, self.rig))
        library.get_mass(self.rig, mass)

        node = self.node = bullet.BulletRigidBodyNode("car")
        box = bullet.BulletBoxShape(vector(mass.box_size) / 2)
        node.add_shape(box, TransformState.make_pos(vector(mass.box_center)))
        # In this order: setting the mass works out an inertia from the shape.
        node.mass = mass.mass_kg
        node.inertia = vector(mass.inertia)
        node.friction, node.restitution = mass.friction, mass.restitution
        node.linear_damping = node.angular_damping = 0
        node.deactivation_enabled = False
        # Or the box would trip on edges of a mesh that it only passes near.
        node.contact_processing_threshold = 0
        node.into_collide_mask = CAR
        self.bullet.gravity = vector(mass.gravity)
        self.bullet.attach(node)

    def spawn(
        self,
        ground: Sequence[float],
        normal: Sequence[float],
        heading: Sequence[float],
        speed_m_per_s: float = 0,
    ) -> None:
        place = tuple(ground), tuple(normal), tuple(heading)
        self.library.spawn(self.rig, *place, speed_m_per_s, self.state, self.body)
        self._teleport()

    def tick(self) -> None:
        """With several cars, each does its two halves around one step of the world."""
        self.before_step()
        # No substeps, and no interpolation: the force is for exactly this step.
        self.bullet.do_physics(1 / self.world.tick_hz, 0)
        self.after_step()
        TransformState.garbage_collect()

    def before_step(self) -> None:
        self.read_body()
        self._cast()
        self.library.step(self.rig, self.inputs, self.body, self.hits, self.state, self.forces)
        if self.forces.unflip:
            self._unflip()
        self.node.apply_central_force(vector(self.forces.force))
        self.node.apply_torque(vector(self.forces.torque))

    def after_step(self) -> None:
        impulse = Vec3(0)
        for manifold in self.bullet.manifolds:
            toward = (manifold.node0 == self.node) - (manifold.node1 == self.node)
            for point in manifold.manifold_points:
                impulse += point.normal_world_on_b * (toward * point.applied_impulse)
        self.hits.impulse = impulse.length()
        self.read_body()
        self.library.cap_spin(self.rig, self.state, self.body)
        self.library.glance(self.rig, tuple(impulse), self.state, self.body)
        self._write_velocities()

    def read_body(self) -> None:
        body, transform = self.body, self.node.transform
        w, x, y, z = transform.get_norm_quat()
        body.position, body.rotation = tuple(transform.get_pos()), (x, y, z, w)
        body.velocity = tuple(self.node.linear_velocity)
        body.spin_rad_per_s = tuple(self.node.angular_velocity)

    def _cast(self) -> None:
        self.library.get_casts(self.rig, self.body, self.casts)
        while True:
            self._sweep()
            self.library.next_casts(self.rig, self.body, self.state, self.casts, self.hits)
            if not self.casts.further:
                break

    def _sweep(self) -> None:
        for cast, hit in zip(self.casts.wheel, self.hits.wheel, strict=True):
            sphere, start = bullet.BulletSphereShape(cast.radius), vector(cast.origin)
            end = start + vector(cast.direction) * cast.length
            ends = map(TransformState.make_pos, (start, end))
            found = self.bullet.sweep_test_closest(sphere, *ends, GROUND)
            hit.hit, hit.normal = found.has_hit(), tuple(found.hit_normal)
            hit.distance = found.hit_fraction * cast.length

    def _unflip(self) -> None:
        start = vector(self.body.position)
        end = start - vector(self.world.up) * _REACH_M * self.world.units_per_m
        found = self.bullet.ray_test_closest(Point3(start), Point3(end), GROUND)
        if found.has_hit():
            self.library.unflip(self.rig, tuple(found.hit_pos), tuple(found.hit_normal), self.body)
            self._teleport()

    def _teleport(self) -> None:
        q, place = self.body.rotation, vector(self.body.position)
        turn = Quat(q.w, q.x, q.y, q.z)
        self.node.set_transform(TransformState.make_pos_quat_scale(place, turn, Vec3(1)))
        self._write_velocities()

    def _write_velocities(self) -> None:
        self.node.linear_velocity = vector(self.body.velocity)
        self.node.angular_velocity = vector(self.body.spin_rad_per_s)
