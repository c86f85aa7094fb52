"""The search for a car's fastest lap, and for a driver that can be trusted with it."""

import dataclasses
import hashlib
from typing import NamedTuple

import jax
import numpy as np
from scipy import ndimage

from diffcar.base.errors import InputError
from diffcar.car import Car
from diffcar.racing.autopilot import Driver
from diffcar.racing.descent import Descent
from diffcar.racing.driver import Gains
from diffcar.racing.edges import Edges
from diffcar.racing.first_line import smooth_lines
from diffcar.racing.plan import Plan, first_plan
from diffcar.racing.point_mass import times_s
from diffcar.racing.proving_ground import LANES, ProvingGround
from diffcar.racing.relay import Relay
from diffcar.racing.stint import Terms
from diffcar.runtime import cache
from diffcar.world import Track, World

_LAP_TURNS, _DRIVER_TURNS = 1500, 800
_SURVEY_TURNS = 25
# The pace falls by this share where the car was lost, which no gradient can be trusted to mend.
_SLOWED = 0.003
_MARGIN_RATE, _MOST_MARGIN_M = 0.02, 1.5


class Hazards(NamedTuple):
    """What a plan must stand up to."""

    margin_m: float = 0.06  # to keep from the edges
    terms: Terms = Terms()


# A lap each: in the dry, with less grip that it does not feel, with less that it does, as a novice.
_IN_A_GAME = Hazards(
    0.4,
    Terms(
        grip=np.array([1, 0.92, 0.97, 1]),
        wetness=np.array([1, 1, 0.85, 1]),
        skill=np.array([1, 1, 1, 0.4]),
        push_m_per_s=0.2,
    ),
)
_SLOWINGS, _SLOWING, _RECOVERABLE_M = 20, 0.05, 3.0
_MENDS = 12
_EASING_M = 0.1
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
    lap_s = own.trial(plan, Terms()).time_s[0]
    return cache.store(
        key, Driver(plan.waypoints(), Gains(*plan.gains.tolist()), float(lap_s), optimum_s)
    )


def improved(
    track: ProvingGround, plan: Plan, hazards: Hazards, turns: int, size: float = 1.0, log=None
) -> Plan:
    """After so many steps down the gradient, which shrink from `size` to nothing."""
    plan, lap_s = _within_reach(track, plan, hazards.terms)
    relay = Relay(track, plan, hazards.terms)
    descent, least = Descent(len(plan.path), lap_s), hazards.margin_m
    for turn in range(turns):
        if turn % _SURVEY_TURNS == 0:
            plan = plan.surveyed(track.edges, track.grip)
        found = relay.turn(plan)
        margin = plan.margin_m + _MARGIN_RATE * np.clip(found.past_edge_m + least, -_EASING_M, 0.5)
        plan = dataclasses.replace(plan, margin_m=np.clip(margin, least, least + _MOST_MARGIN_M))
        share = min(turn / 20, 1, 1.5 * (1 - turn / turns))
        shift, pace, *rest = descent.step(found.slopes, size * share)
        plan = plan.moved(shift, pace - _SLOWED * found.lost, *rest).tamed(track.limits)
        if log:
            log(turn, plan, found)
    return plan.surveyed(track.edges, track.grip)


def _within_reach(track: ProvingGround, plan: Plan, terms: Terms) -> tuple[Plan, float]:
    """Slowed as much as it takes to get round on all the terms, and its lap time then."""
    for _ in range(_SLOWINGS):
        trial = track.trial(plan, terms)
        if np.isfinite(trial.time_s).all() and trial.past_edge_m.max() < _RECOVERABLE_M:
            return plan, trial.time_s[0]
        plan, at = plan.moved(0, -_SLOWING, 0, 0), trial.ended
    raise InputError(
        f"the car cannot get round the track, even slowly. It leaves it or sticks near x = "
        f"{at.real:.0f} m, y = {at.imag:.0f} m. Widen or clear the track there, or use another car."
    )


def on_track(track: ProvingGround, plan: Plan) -> tuple[Plan, float, float]:
    """With its line moved in wherever a real drive still crosses an edge."""
    skills, tried = 1 - np.linspace(0, 1, LANES) ** 3, []
    for _ in range(_MENDS):
        trial = track.trial(plan, Terms(skill=skills))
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
