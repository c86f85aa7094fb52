"""The playtester against planted faults, a random search, the bundled cars, and in a fit."""

import dataclasses
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

import diffcar
from diffcar.io.files import bundled
from diffcar.playtesting import Drives, confirmed
from diffcar.playtesting.moves import effort_s
from diffcar.playtesting.search import Tried, drive
from diffcar.tuning import Changes, changed_car
from diffcar.tuning.playtest import Finding
from validation.figures import verdict

ROAD_CARS = ("hatch", "coupe", "pickup", "chase", "cop", "ev")
_SEEDS = (1, 2, 3)
_RANDOM_BATCH = 2048

Rows = Iterator[Sequence[str]]


@dataclasses.dataclass(frozen=True)
class Fault:
    slip: str
    kind: str
    name: str  # of the class, whose tuned car it is planted in
    changes: Mapping[str, Any]

    @property
    def car(self) -> diffcar.Car:
        return changed_car(f"{self.name}-tuned", Changes.parse(self.changes))[0]


WEAK_STABILITY = Fault(
    "Stability control at 0.1 in place of 1", "spin", "coupe", {"assists.stability_strength": 0.1}
)
HIGH_LOAD = Fault(
    "Center of mass 25 cm too high", "rollover", "pickup", {"chassis.com_height_m": 0.95}
)
WEAK_DAMPERS = Fault(
    "Dampers given in N·s/cm",
    "wobble",
    "cop",
    {"suspension.bump_ns_per_m": 43, "suspension.rebound_ns_per_m": 43},
)
STICKY_TIRES = Fault("Tires with 40% more grip", "rollover", "hatch", {"tire.grip_scale": 1.4})
FAULTS = (
    WEAK_STABILITY,
    Fault(
        "Brake bias back to front, and no ABS",
        "spin",
        "cop",
        {"brakes.front_share": 0.24, "assists.abs_strength": 0},
    ),
    HIGH_LOAD,
    STICKY_TIRES,
    WEAK_DAMPERS,
    Fault("No weight on the hitch", "wobble", "pickup-trailer", {"trailer.hitch_load_share": 0}),
)


def replays(car: diffcar.Car, finding: Finding) -> bool:
    """Read from the trace of `diffcar run`, by no code of the playtester's."""
    trace = diffcar.run_script(car, finding.script).columns
    if trace["handbrake"].any():
        return False
    if finding.kind == "spin":
        return bool(np.abs(trace["sideslip_deg"][trace["speed_m_per_s"] > 2]).max() >= 45)
    if finding.kind == "rollover":
        return any(np.abs(x).max() > 70 for name, x in trace.items() if name.endswith("roll_deg"))
    swing, least = (
        (trace["hitch_deg"], 3) if "hitch_deg" in trace else (trace["yaw_rate_deg_per_s"], 5)
    )
    time_s = trace["time_s"]
    late = swing[time_s > time_s[(trace["steer"] != 0) | (trace["brake"] != 0)][-1] + 4]
    return bool(late.max() >= least and late.min() <= -least)


def randomly(car: diffcar.Car, kind: str, cpu_s: float, seed: int) -> tuple[float, int]:
    """The least effort that upsets it, of random moves driven for this long, and their count."""
    drives, random, parts = Drives(car, diffcar.World()), np.random.default_rng(seed), []
    began = time.process_time()
    while time.process_time() - began < cpu_s:
        parts.append(drive(drives, drives.moves.sample(random, _RANDOM_BATCH)))
    tried = Tried.joined(parts)
    efforts = [effort_s(x.move) for x in confirmed(drives, tried) if x.kind == kind]
    return float(min(efforts, default=math.inf)), len(tried.moves)


def fault_rows() -> Rows:
    """Each fault is one slip in a tuned car, which must be found, and its script must replay.

    The random search draws from the moves that the playtest starts from, through the same kernel,
    for as many CPU seconds as the whole playtest took. The playtest's effort must be less than that
    of each of three seeds. Without the fault, the car must take twice the effort, or not be upset.
    """
    head = "Fault", "Car", "Finding", "Effort", "Random, by seed", "CPU", "Random moves"
    yield *head, "Effort without it", "Replays", ""
    for fault in FAULTS:
        # This one also compiles, so that the timed one does not.
        sound = diffcar.playtest(f"{fault.name}-tuned").findings
        without = min((x.effort_s for x in sound if x.kind == fault.kind), default=math.inf)
        diffcar.playtest(car := fault.car)
        began = time.process_time()
        findings = diffcar.playtest(car).findings
        cpu_s = time.process_time() - began
        own = next((x for x in findings if x.kind == fault.kind), None)
        effort = own.effort_s if own else math.inf
        efforts, counts = zip(
            *(randomly(car, fault.kind, cpu_s, seed) for seed in _SEEDS), strict=True
        )
        replayed = sum(replays(car, finding) for finding in findings)
        yield (
            fault.slip,
            fault.name,
            f"{own.kind} from {own.speed_kmh:g} km/h" if own else "none",
            _effort_text(effort),
            ", ".join(map(_effort_text, efforts)),
            f"{cpu_s:.1f} s",
            f"{min(counts):,}",
            _effort_text(without),
            f"{replayed} of {len(findings)}",
            verdict(effort < min(*efforts, without / 2) and replayed == len(findings)),
        )


def car_rows() -> Rows:
    """Every bundled car, on its own assists. A road car must have no finding.

    The others may: a drift car spins, and a tall or towing one can be thrown. Theirs must replay.
    """
    yield "Car", "Speeds", "Findings, with their effort", ""
    for name in sorted(bundled("cars")):
        result = diffcar.playtest(car := diffcar.load_car(name))
        found = [
            f"{x.kind} from {x.speed_kmh:g} km/h ({x.effort_s:.2f} s)" for x in result.findings
        ]
        ok = all(replays(car, finding) for finding in result.findings)
        ok &= result.ok or name.removesuffix("-tuned") not in ROAD_CARS
        yield (
            name,
            "{:g} to {:g} km/h".format(*result.speeds_kmh),
            ", ".join(found) or "none",
            verdict(ok),
        )


def fit_rows() -> Rows:
    """A faulty car is fitted to the bands of its class, without `playtest` and with it.

    With it, every band must be green, and neither a playtest nor 10 s of random moves may upset the
    car.
    """
    yield "Fault", "Left by a plain fit", "Left with guards", "Red bands", "Steps", ""
    for fault in (WEAK_STABILITY, HIGH_LOAD, STICKY_TIRES):
        free = ["default", *fault.changes]
        plain, guarded = (
            diffcar.fit(fault.car, fault.name, free=free, playtest=x) for x in (False, True)
        )
        left = [[x.kind for x in diffcar.playtest(each.car).findings] for each in (plain, guarded)]
        ok = guarded.ok and not left[1] and math.isinf(randomly(guarded.car, fault.kind, 10, 1)[0])
        kinds = (", ".join(each) or "none" for each in left)
        yield fault.slip, *kinds, str(len(guarded.red)), str(guarded.iterations), verdict(ok)


def _effort_text(effort: float) -> str:
    return f"{effort:.3f} s" if math.isfinite(effort) else "none"
