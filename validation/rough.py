"""Cars on ridges, against a finely stepped quarter car with a wheel's mass and a tire's spring.

The ridges are up to 6 cm high and 5 cm to 8 m apart, and are taken at up to 250 km/h. The body may
rise no more than the quarter car's does, or than a step of the ridges' height would lift it, with 2
mm to spare.
"""

import functools

import jax
import numpy as np

import diffcar
from diffcar import Car, Inputs, World
from diffcar.terrain import Ridges
from harness.driving import G, Trace

SECONDS = 3
# Of a road car: the wheel's mass over the body's share, and the tire's squash under that share.
_WHEEL_SHARE = 0.12
_SQUASH_M = 0.015
_STEP_S = 2e-4
_RUN_UP_M = 2.0


def quarter_car_lift_m(
    mass: np.ndarray,
    spring: np.ndarray,
    bump: np.ndarray,
    rebound: np.ndarray,
    rise: np.ndarray,
    spacing: np.ndarray,
    speed: np.ndarray,
) -> np.ndarray:
    """The body's height over its rest, as (step, case). The tire may leave the ground."""
    wheel_kg = _WHEEL_SHARE * mass
    weight = (mass + wheel_kg) * G
    body, wheel, body_rate, wheel_rate = np.zeros((4, len(mass)))
    heights = []
    for step in range(round(SECONDS / _STEP_S)):
        ground = rise * np.sin(np.pi * speed * step * _STEP_S / spacing) ** 2
        tire = weight * np.maximum(1 + (ground - wheel) / _SQUASH_M, 0)
        closing = wheel_rate - body_rate
        strut = spring * (wheel - body) + np.where(closing > 0, bump, rebound) * closing
        body_rate = body_rate + strut / mass * _STEP_S
        wheel_rate = wheel_rate + (tire - weight - strut) / wheel_kg * _STEP_S
        body, wheel = body + body_rate * _STEP_S, wheel + wheel_rate * _STEP_S
        heights.append(body)
    return np.array(heights)


@functools.partial(jax.jit, static_argnums=4)
def _coast(cars: Car, rise: jax.Array, spacing: jax.Array, speed: jax.Array, hz: int) -> Trace:
    def one(car: Car, rise: jax.Array, spacing: jax.Array, speed: jax.Array) -> Trace:
        ridges = Ridges(x_m=_RUN_UP_M, rise_m=rise, spacing_m=spacing, count=1e5)
        start = diffcar.spawn(car, World(tick_hz=hz), speed_m_per_s=speed)
        world = World(terrain=ridges, tick_hz=hz)
        trace = diffcar.rollout(car, world, start, Inputs(selector="N"), SECONDS * hz)[1]
        return {
            name: trace[name] for name in ("z_m", "pitch_deg", "speed_m_per_s", "impact_m_per_s")
        }

    return jax.vmap(one)(cars, rise, spacing, speed)


def coast_over_ridges(
    cars: Car, rise: np.ndarray, spacing: np.ndarray, speed: np.ndarray, hz: int
) -> Trace:
    """Some of the trace's columns, as (case, tick)."""
    return jax.tree.map(np.asarray, _coast(cars, rise, spacing, speed, hz))
