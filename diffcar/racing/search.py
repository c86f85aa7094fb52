"""The search for a car's fastest lap, and for a driver that can be trusted with it."""

import dataclasses
import hashlib

import jax
import numpy as np
from scipy import ndimage

from diffcar.car import Car
from diffcar.racing.autopilot import Driver
from diffcar.racing.descent import Descent
from diffcar.racing.driver import Gains
from diffcar.racing.edges import Edges
from diffcar.racing.first_line import smooth_lines
from diffcar.racing.plan import Plan, first_plan
from diffcar.racing.point_mass import times_s
from diffcar.racing.proving_ground import LANES, ProvingGround
from diffcar.racing.relay import Hazards, Relay
from diffcar.runtime import cache
from diffcar.world import Track, World

_LAP_TURNS, _DRIVER_TURNS = 1500, 800
_SURVEY_TURNS = 25
# The pace falls by this share where the car was lost, which no gradient can be trusted to mend.
_SLOWED = 0.003
_MARGIN_RATE, _MOST_MARGIN_M = 0.02, 1.5
_IN_A_GAME = Hazards(margin_m=0.4, doubt=0.04, wet=0.12, push_m_per_s=0.3)
_MENDS = 12
_CLEAR_M = 0.02


def fastest_plan(track: ProvingGround, log=None) -> tuple[Plan, float, float]:
    """The plan, the skill to drive it with, and its lap time."""
    lines, steps = smooth_lines(track.edges)
    line = min(lines, key=lambda line: times_s(line, track.limits).sum())
    plan = first_plan(line, steps, track.limits).surveyed(track.edges, track.grip)
    return on_track(track, improved(track, plan, Hazards(), _LAP_TURNS, log=log))


def tune_driver(car: Car, world: World, track: Track) -> Driver:
    """From the fastest lap, eased until it stands up to pushes and to a loss of grip."""
    edges = Edges(track)
    leaves, structure = jax.tree.flatten((car, world, track.terrain, vars(edges)))
    key = hashlib.sha256(b"".join(np.asarray(x).tobytes() for x in leaves)).hexdigest()
    if found := cache.load(key := f"driver {structure} {key}"):
        return found
    own = ProvingGround(car, world, track)
    plan, _, optimum_s = fastest_plan(own)
    plan = improved(own, plan, _IN_A_GAME, _DRIVER_TURNS)
    lap_s = own.trial(plan, np.ones(1)).time_s[0]
    return cache.store(
        key, Driver(plan.waypoints(), Gains(*plan.gains.tolist()), float(lap_s), optimum_s)
    )


def improved(
    track: ProvingGround, plan: Plan, hazards: Hazards, turns: int, size: float = 1.0, log=None
) -> Plan:
    """After so many steps down the gradient, which shrink from `size` to nothing."""
    relay = Relay(track, plan, hazards)
    # The plan takes over whatever caution the first lap needed.
    plan = plan.at_skill(relay.skill)
    relay.skill = 1.0
    descent, least = Descent(len(plan.path), relay.lap_s), hazards.margin_m
    for turn in range(turns):
        if turn % _SURVEY_TURNS == 0:
            plan = plan.surveyed(track.edges, track.grip)
        found = relay.turn(plan)
        margin = plan.margin_m + _MARGIN_RATE * np.clip(found.past_edge_m + least, -0.5, 0.5)
        plan = dataclasses.replace(plan, margin_m=np.clip(margin, least, least + _MOST_MARGIN_M))
        share = min(turn / 20, 1, 1.5 * (1 - turn / turns))
        shift, pace, *rest = descent.step(found.slopes, size * share)
        plan = plan.moved(shift, pace - _SLOWED * found.lost, *rest).tamed(track.limits)
        if log:
            log(turn, plan, found)
    return plan.surveyed(track.edges, track.grip)


def on_track(track: ProvingGround, plan: Plan) -> tuple[Plan, float, float]:
    """With its line moved in wherever a real drive still crosses an edge."""
    skills, tried = 1 - np.linspace(0, 1, LANES) ** 3, []
    for _ in range(_MENDS):
        trial = track.trial(plan, skills)
        past = np.maximum(trial.past_edge_m + _CLEAR_M, 0)
        tried += [
            (x.max(), time, plan, skill)
            for x, time, skill in zip(past, trial.time_s, skills, strict=True)
            if np.isfinite(time)
        ]
        if not (worst := past[np.isfinite(trial.time_s).argmax()]).any():
            break
        # As a smooth bump, about a second wide, that covers it.
        covered = ndimage.maximum_filter1d(worst + _CLEAR_M * (worst > 0), 13, mode="wrap")
        shift = ndimage.gaussian_filter1d(
            covered * np.sign(plan.left_m - plan.right_m), 6, mode="wrap"
        )
        plan = plan.moved(1.3 * shift, 0, 0, 0).surveyed(track.edges, track.grip)
    _, time_s, plan, skill = min(tried, key=lambda one: one[:2])
    return plan, float(skill), float(time_s)
