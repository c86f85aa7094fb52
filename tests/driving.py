"""Ways to drive and measure that share compiled programs across the tests."""

import jax
import numpy as np

import diffcar
from diffcar.physics.wheels import WHEELS
from diffcar.tuning.verdict import judge

G = 9.81
_STRETCH = 100


def drive(car, seconds, world=None, start=None, **inputs):
    """The trace. `start` is `spawn`'s keywords; an input is a value or a function of time."""
    world = diffcar.World() if world is None else world
    start = {"speed_m_per_s": 0.0, "position_m": (0.0, 0.0, 0.0), "yaw_deg": 0.0} | (start or {})
    state = diffcar.spawn(car, world, **jax.tree.map(float, start))
    ticks, stretches = round(seconds * world.tick_hz), []
    for first in range(0, ticks, _STRETCH):
        time_s = (first + np.arange(_STRETCH)) / world.tick_hz
        given = diffcar.Inputs(**{k: v(time_s) if callable(v) else v for k, v in inputs.items()})
        given = jax.tree.map(lambda x: np.broadcast_to(x, _STRETCH), given)
        state, trace = diffcar.rollout(car, world, state, given)
        stretches.append(trace)
    return {
        name: np.concatenate([trace[name] for trace in stretches], dtype=float)[:ticks]
        for name in stretches[0]
    }


def at(speed_m_per_s):
    return {"speed_m_per_s": speed_m_per_s}


def wheels(trace, pattern):
    """One per-wheel column as (wheel, tick), in the order fl, fr, rl, rr."""
    return np.stack([trace[pattern.format(wheel)] for wheel in WHEELS])


def verdict(car, world=None, **maneuvers):
    return judge(car, diffcar.Bands(maneuvers=maneuvers, world=world or diffcar.World()))


def metrics(car, world=None, **maneuvers):
    return verdict(car, world, **maneuvers).metrics


def scaled(car, path, factor):
    return diffcar.set_dials(car, {path: factor * diffcar.get_dial(car, path)})
