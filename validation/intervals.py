"""Whether `identify`'s uncertainties hold the truth: on hills, at low rates, and with noise.

Each of twenty logs is two minutes of a tuned class, at a logger's own rate. The grade is a steady
one, plus or minus that of hills 400 to 1,200 m apart. Half of the drivers keep up the slope, and
half roam across it. Every log has the inputs, the gear, the speed and the yaw rate. That is
"fewest"; "logger" adds the rpm and an accelerometer that feels gravity, and "all" has the twelve
channels of harness/recordings.py. The noise is in multiples of what that file adds.

All the usual dials are free, and start up to 25% off. `identify` is told nothing of the road. Each
cell counts the dials whose uncertainty, which is two standard errors, holds the truth. That must be
so for 90% of the determined dials, and at least five a log must be determined on average. The rules
for an uncertainty were chosen on twenty other seeds of these same cases.
"""

import dataclasses
import itertools
from collections.abc import Iterator

import numpy as np

import diffcar
from diffcar.base.safe_math import all_floats
from diffcar.car.build import plain_dials
from diffcar.car.paths import assemble
from diffcar.identification import Identified, priors
from diffcar.terrain import Ridges
from harness import recordings
from validation.figures import verdict
from validation.logs import CLASSES, Rows, identified

COVERED = 0.9
# Calling nothing determined would be no way to pass.
FEWEST_PER_LOG = 5
LOGS, FIRST_SEED, _SECONDS, _MOST_OFF = 20, 100, 120, 0.25
_RATES_HZ = (10, 20, 50, 10, 12.5, 25)
# The steady grade and that of the hills on it, in percent.
_GROUNDS = ((5, 0), (0, 5), (-3, 0), (2, 3), (0, 0), (-5, 0), (0, 2), (3, 0), (-2, 3), (1, 0))
_ALWAYS = ("time_s", *recordings.EXACT, "speed_m_per_s", "yaw_rate_deg_per_s")
_CHANNELS = {
    "all": tuple(recordings.NOISE),
    "logger": ("longitudinal_g", "lateral_g", "rpm"),
    "fewest": (),
}


@dataclasses.dataclass(frozen=True)
class Case:
    seed: int
    car: str
    ground: tuple[float, float]
    rate_hz: float
    channels: str
    noise: float  # times the usual


def cases(first_seed: int = FIRST_SEED) -> Iterator[Case]:
    # The channels move on by one more with each round of the rates, so that all pairs come up.
    kinds = (list(_CHANNELS)[(n + n // len(_RATES_HZ)) % len(_CHANNELS)] for n in range(LOGS))
    lists = map(itertools.cycle, (CLASSES, _GROUNDS, _RATES_HZ, kinds, (1, 2, 0.5, 1)))
    return map(Case, range(first_seed, first_seed + LOGS), *lists)


def run(case: Case) -> tuple[diffcar.Car, Identified]:
    """The true car, and what is found with the usual dials free and all of them off."""
    truth, random = diffcar.load_car(f"{case.car}-tuned"), np.random.default_rng(case.seed)
    (steady, hills), apart = case.ground, random.uniform(400, 1200)
    ridges = Ridges(x_m=-1e4, rise_m=hills / 100 * apart / np.pi, spacing_m=apart, count=1e3)
    world = diffcar.World(grade_pct=steady, terrain=ridges)
    # Every other driver roams, and so also crosses the slope.
    trace = recordings.record(truth, _SECONDS, case.seed, world=world, along_x=case.seed % 4 < 2)
    if case.channels == "logger":
        trace = recordings.with_gravity(trace)
    log = recordings.sensed(
        recordings.at_rate(trace, case.rate_hz, case.seed), case.seed, case.noise
    )
    log = {k: v for k, v in log.items() if k in (*_ALWAYS, *_CHANNELS[case.channels])}

    space = priors.space_for(plain_dials(truth), None, ())
    off = np.log(random.uniform(1 - _MOST_OFF, 1 + _MOST_OFF, len(space.start)))
    point = np.clip(space.start + off / priors.shares(space, space.start), 0, 1)
    start = space.dials(point)
    # The curve's highest point is what the others are shares of, so it must stay the highest.
    torques = start["engine.torque_curve"][:, 1]
    torques[torques > 1] = 2 - torques[torques > 1]
    return truth, identified(all_floats(assemble(start)), log)


def tally(truth: diffcar.Car, found: Identified) -> np.ndarray:
    """For the determined dials and for the rough: how many hold the truth, and of how many."""
    counts = np.zeros((2, 2), int)
    for path, dial in found.dials.items():
        miss = abs(dial.after - float(diffcar.get_dial(truth, path)))
        counts[int(dial.is_rough)] += miss <= dial.uncertainty, 1
    return counts


def rows() -> Rows:
    yield "Car", "Grade", "Rate", "Channels", "Noise", "Determined", "Rough", ""
    total = np.zeros((2, 2), int)
    for case in cases():
        total += (counts := tally(*run(case)))
        grade = f"{case.ground[0]}%" + f" ± {case.ground[1]}%" * bool(case.ground[1])
        given = case.car, grade, f"{case.rate_hz:g} Hz", case.channels, f"{case.noise:g} ×"
        yield *given, *(f"{inside} of {count}" for inside, count in counts), ""
    shares = (f"{inside} of {count}, {inside / max(count, 1):.1%}" for inside, count in total)
    inside, count = total[0]
    ok = inside >= COVERED * count and count >= FEWEST_PER_LOG * LOGS
    yield "All", "", "", "", "", *shares, verdict(ok)
