"""A point mass with a car's limits: its speeds round a line."""

import dataclasses
import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from diffcar.base.safe_math import at_most
from diffcar.car import Car
from diffcar.physics import least, rig_for
from diffcar.physics.body.chassis import downforce_n
from diffcar.physics.traffic import units_of
from diffcar.playback.play import STRETCH_TICKS, Packed, Playback, input_row
from diffcar.racing.driver import side_grip
from diffcar.racing.edges import chords, curvature_per_m
from diffcar.runtime.program import Bound, Program
from diffcar.world import Plane, World, changed, surface_at

_LONGEST_S = 120.0
_SPEEDS = 40
# Full throttle has no more to give once it adds less than this.
_LEVEL_M_PER_S2 = 0.02


@dataclasses.dataclass(frozen=True)
class Limits:
    """Accelerations in m/s², at even speeds from rest to the top speed."""

    speeds_m_per_s: np.ndarray
    driving: np.ndarray
    braking: np.ndarray
    turning: np.ndarray

    def scaled(self, share: float) -> "Limits":
        """With a share of the grip."""
        return dataclasses.replace(self, braking=self.braking * share, turning=self.turning * share)


def grip_program(car: Car, world: World) -> Bound:
    """For rows of x, y and speed: the weakest tire's grip there, and the most side acceleration."""
    return _GRIP.bind(
        car, world, row=[np.zeros(3, np.asarray(world.friction + jnp.zeros(())).dtype)]
    )


def _grip(car: Car, world: World, row: Array) -> tuple[Array, Array]:
    rig, (x, y, speed) = rig_for(car, world), row
    friction = world.friction * surface_at(world.terrain, x, y).friction
    weight = rig.chassis.wheel_kg * world.gravity_m_per_s2
    load = weight + downforce_n(rig.chassis, speed, world.air_density_kg_per_m3)
    most = friction * least(
        rig.tire.most_grip(rig.tire.lateral, load) * load / rig.chassis.wheel_kg
    )
    for unit in units_of(rig):
        tipping = unit.chassis.wheel_y_m[0] / unit.chassis.com_height_m
        most = at_most(most, tipping * least(load / rig.chassis.wheel_kg))
    return friction * side_grip(rig), most


_GRIP = Program(_grip)


def leveled(world: World, friction: float = 1.0) -> World:
    level = changed(world, terrain=Plane(), grade_pct=0 * world.grade_pct)
    return changed(level, friction=world.friction * friction)


def limits_of(car: Car, level: World) -> Limits:
    """Driving and braking as measured on a straight, and turning from the tires' grip."""
    playback, grip = Playback(car, level), grip_program(car, level)
    state = playback.start(0.0, None)
    if playback.advance(state, input_row()[None])[1][0, playback.played.index("manual")]:
        state = playback.advance(state, input_row(shift_mode=1)[None])[0]
    state, rising = _speeds(playback, state, level, throttle=1)
    falling = _speeds(playback, state, level, brake=1)[1][::-1]
    speeds = np.linspace(0, rising.max(), _SPEEDS + 1)
    middles = (speeds[1:] + speeds[:-1]) / 2

    def rates(trace: np.ndarray) -> np.ndarray:
        ticks = np.interp(speeds, np.maximum.accumulate(trace), np.arange(len(trace)))
        return np.interp(
            speeds, middles, speeds[1] * level.tick_hz / np.maximum(np.diff(ticks), 0.1)
        )

    # The first moments of a stop are those of the pedal and the springs.
    braking = rates(falling)
    braking[-3:] = braking[-4]
    turning = grip(rows=[np.stack([0 * speeds, 0 * speeds, speeds], axis=1)])[1]
    return Limits(speeds, rates(rising), braking, turning.astype(float))


def _speeds(
    playback: Playback, state: Packed, world: World, **pedal: float
) -> tuple[Packed, np.ndarray]:
    """With a pedal down, until the speed levels off or the car stands."""
    inputs, speeds = np.tile(input_row(**pedal), (STRETCH_TICKS, 1)), np.zeros(0)
    while len(speeds) < _LONGEST_S * world.tick_hz:
        state, trace = playback.advance(state, inputs)
        speeds = np.append(speeds, new := trace[:, playback.played.index("forward_m_per_s")])
        if "brake" in pedal and new.min() < 0.1:
            return state, speeds[: np.argmax(speeds < 0.1) + 1]
        if abs(new[-1] - new[0]) < _LEVEL_M_PER_S2 * STRETCH_TICKS / world.tick_hz:
            break
    return state, speeds


def speed_limits(path: np.ndarray, limits: Limits, ceiling: float = 1.0) -> np.ndarray:
    """The most at each place from which every corner ahead can be made."""
    speeds, bends = limits.speeds_m_per_s, np.abs(curvature_per_m(path))
    most = np.full(len(path), ceiling * speeds[-1])
    # Downforce raises the grip with the speed, so this closes in from above.
    for _ in range(30):
        most = np.minimum(most, np.sqrt(np.interp(most, speeds, limits.turning) / (bends + 1e-9)))
    spans = np.roll(np.abs(chords(path)), 1)
    return _swept(most[::-1], spans[::-1], bends[::-1], limits, limits.braking)[::-1]


def lap_speeds(path: np.ndarray, limits: Limits) -> np.ndarray:
    bends = np.abs(curvature_per_m(path))
    return _swept(speed_limits(path, limits), np.abs(chords(path)), bends, limits, limits.driving)


def times_s(path: np.ndarray, limits: Limits) -> np.ndarray:
    """From each place to the next."""
    speeds = lap_speeds(path, limits)
    return 2 * np.abs(chords(path)) / (speeds + np.roll(speeds, -1))


def _swept(
    most: np.ndarray, spans: np.ndarray, bends: np.ndarray, limits: Limits, rates: np.ndarray
) -> np.ndarray:
    """Gaining speed from the slowest place on, within the ellipse of braking and turning."""
    speeds, table = most.tolist(), np.stack([rates, limits.braking, limits.turning], 1).tolist()
    step = limits.speeds_m_per_s[1]
    for i in (np.argmin(most) + np.arange(len(most))) % len(most):
        speed, following = speeds[i], (i + 1) % len(most)
        rate, along, across = table[min(round(speed / step), _SPEEDS)]
        spare = math.sqrt(max(1 - (speed**2 * bends[i] / across) ** 2, 0))
        gained = math.sqrt(speed**2 + 2 * spans[i] * min(rate, along * spare))
        speeds[following] = min(speeds[following], gained)
    return np.array(speeds)
