"""A driver for a game: the fastest lap, eased until it stands up to what a game does to it."""

import numpy as np

from diffcar.car import Car
from diffcar.racing.autopilot import Driver
from diffcar.racing.optimum import find_optimum, fingerprint
from diffcar.racing.search import CannotLap, Hazards, improved
from diffcar.racing.stint import Terms
from diffcar.runtime import cache
from diffcar.world import Track, World

_ROUNDS = (125, 1.0), (125, 1.0), (250, 0.4)
# A lap each: in the dry, with less grip that it does not feel, with less that it does, as a novice.
_IN_A_GAME = Hazards(
    margin_m=0.4,
    terms=Terms(
        grip=np.array([1, 0.92, 0.97, 1]),
        wetness=np.array([1, 1, 0.85, 1]),
        skill=np.array([1, 1, 1, 0.4]),
        push_m_per_s=0.2,
    ),
)


def tune_driver(car: Car, world: World, track: Track) -> Driver:
    """Its line, pace and gains, by the gradient through the step. The cache on disk keeps it."""
    if found := cache.load(key := f"driver {fingerprint(track, car, world)}"):
        return found
    best = find_optimum(car, world, track)
    _, plan = improved(best.ground, best.plan, _IN_A_GAME, _ROUNDS)[0]
    trial = best.ground.trial(plan, Terms())
    if not np.isfinite(lap_s := float(trial.time_s[0])):
        raise CannotLap(trial.ended)
    return cache.store(key, Driver(plan.waypoints(), plan.named_gains(), lap_s, best.time_s))
