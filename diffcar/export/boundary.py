"""Between an engine's units and axes and the model's."""

import dataclasses

import equinox as eqx
from jax import Array

from diffcar.base.vectors import Frame, Quaternion, Vec3
from diffcar.export import interface
from diffcar.physics.body.chassis import Body

Axis = tuple[int, int, int]


@dataclasses.dataclass(frozen=True)
class Engine:
    doc: str
    units_per_m: float
    forward: Axis
    left: Axis
    up: Axis


ENGINES = {
    "native": Engine("Meters; x forward, y left, z up", 1, (1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "sbox": Engine("Inches; x forward, y left, z up", 39.37, (1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "unity": Engine("Meters; z forward, x right, y up", 1, (0, 0, 1), (-1, 0, 0), (0, 1, 0)),
    "godot": Engine("Meters; -z forward, x right, y up", 1, (0, 0, -1), (-1, 0, 0), (0, 1, 0)),
    "unreal": Engine(
        "Centimeters; x forward, y right, z up", 100, (1, 0, 0), (0, -1, 0), (0, 0, 1)
    ),
}


class Axes(eqx.Module):
    frame: Frame  # the model's axes, in the engine's coordinates
    units_per_m: Array
    # -1 in a left-handed engine. A mirror reverses whatever turns: spin, torque, a quaternion.
    hand: Array

    @staticmethod
    def of(world: interface.World) -> "Axes":
        hand = world.forward.cross(world.left).dot(world.up)
        return Axes(Frame(world.forward, world.left, world.up), world.units_per_m, hand)

    def direction_in(self, v: Vec3) -> Vec3:
        return self.frame.to_body(v)

    def direction_out(self, v: Vec3) -> Vec3:
        return self.frame.to_world(v)

    def length_in(self, v: Vec3) -> Vec3:
        return self.direction_in(v) * (1 / self.units_per_m)

    def length_out(self, v: Vec3) -> Vec3:
        """Also a velocity, an acceleration or a force."""
        return self.direction_out(v) * self.units_per_m

    def turn_in(self, v: Vec3) -> Vec3:
        return self.direction_in(v) * self.hand

    def turn_out(self, v: Vec3) -> Vec3:
        return self.direction_out(v) * self.hand

    def sizes_out(self, v: Vec3) -> Vec3:
        """One size for each axis, which has no sign."""
        return self.direction_out(v).map(abs)

    def rotation_out(self, q: Quaternion) -> interface.Quat:
        v = self.turn_out(q.v)
        return interface.Quat(v.x, v.y, v.z, q.w)

    def body_in(self, body: interface.Body) -> Body:
        q = body.rotation
        orientation = Quaternion(q.w, self.turn_in(Vec3(q.x, q.y, q.z)))
        spin = orientation.frame().to_body(self.turn_in(body.spin_rad_per_s))
        return Body(self.length_in(body.position), orientation, self.length_in(body.velocity), spin)

    def velocities_out(self, body: interface.Body, new: Body) -> tuple[Vec3, Vec3]:
        """Of a body that has become `new`. What has not changed keeps its last digit."""
        old = self.body_in(body)
        kick = self.length_out(new.velocity_m_per_s - old.velocity_m_per_s)
        twist = old.orientation.frame().to_world(new.spin_rad_per_s - old.spin_rad_per_s)
        return body.velocity + kick, body.spin_rad_per_s + self.turn_out(twist)
