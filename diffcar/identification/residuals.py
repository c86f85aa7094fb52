"""The logs as the model would have recorded them: misses and their slopes, for any dials.

A point is the free dials, as `Space` has them, and then each flaw in units of its usual size.
"""

import functools
from collections.abc import Sequence

import numpy as np

from diffcar.identification import priors, road
from diffcar.identification.logs.channels import MOTION
from diffcar.identification.loss import LOST
from diffcar.identification.model_inputs import FULL_LOCK_DEG, KICKS, Batch, Feed, Sizes
from diffcar.identification.multiple_shooting import MOVING, OUTPUTS, Rows, Shooter
from diffcar.tuning.dial_space import Space
from diffcar.world.model import World

# With these, the wheels go just where a logged angle says.
WIRED_STEERING = {
    "steering.lock_deg": FULL_LOCK_DEG,
    "steering.fast_lock_deg": FULL_LOCK_DEG,
    "steering.input_rate_per_s": 1000,
    "steering.centering_rate_per_s": 1000,
    "arcade.drift_assist_strength": 0,
    "profile.drift_assist_strength": 0,
}
_STEP = 0.01


class Replica:
    def __init__(self, space: Space, world: World, feed: Feed) -> None:
        self.space, self.feed, self.flaws, self.channels = space, feed, feed.flaws, feed.channels
        self.shooter = Shooter(space.dials_given, world, feed.run_in, feed.ticks)
        self.dials, self.names = len(space.start), [*space.bounds, *feed.flaws]
        self.start = np.r_[space.start, np.zeros(len(self.flaws))]
        self._usual = np.array([flaw.usual for flaw in self.flaws.values()])
        within = np.transpose([flaw.within for flaw in self.flaws.values()]) / self._usual
        self.low, self.high = np.hstack([priors.plausible(space), within])
        wired = WIRED_STEERING if feed.wired else {}
        self._wired = {space.all_paths.index(path): value for path, value in wired.items()}
        self._outputs = [OUTPUTS.index(name) for name in self.channels]

    def follow(self, point: np.ndarray) -> None:
        self.feed.follow(self.space.dials(point[: self.dials]))

    def sizes(self, point: np.ndarray) -> dict[str, float]:
        return dict(zip(self.flaws, (point[self.dials :] * self._usual).tolist(), strict=True))

    def outputs(self, point: np.ndarray, batch: Batch, kicks: np.ndarray) -> np.ndarray:
        """Windows by `OUTPUTS` by ticks."""
        return self.shooter.values(self._car(point), batch.rows(self.sizes(point), kicks))

    def sensed(self, sizes: Sizes, outputs: np.ndarray, is_slope: bool = False) -> np.ndarray:
        """The log's channels, as its sensors would show them."""
        shown = outputs[:, self._outputs]
        for key, flaw in self.flaws.items():
            if flaw.channel and sizes[key] and not flaw.is_delay and (flaw.per or not is_slope):
                per = outputs[:, OUTPUTS.index(flaw.per)] if flaw.per else 1
                shown[:, self.channels.index(flaw.channel)] += sizes[key] * per
        return shown

    def misses(self, point: np.ndarray, batch: Batch, outputs: np.ndarray) -> np.ndarray:
        """Model less log: 0 where the log is blank, and `LOST` where the car has tipped over."""
        sizes = self.sizes(point)
        logged = batch.logged(sizes)[..., 1:]
        known = batch.known & ~np.isnan(logged)
        with np.errstate(all="ignore"):
            misses = np.where(known, self.sensed(sizes, outputs) - logged, 0)
            if "sideslip" in self.channels:
                slip = misses[:, self.channels.index("sideslip")]
                slip -= 2 * np.pi * np.round(slip / (2 * np.pi))
        upright = (np.abs(outputs[:, OUTPUTS.index("roll")]) < MOTION["roll"].most).all(axis=1)
        lost = ~(upright & (np.abs(misses).max(axis=(1, 2)) < LOST))
        misses[lost] = LOST * known[lost]
        return misses

    def slopes(
        self,
        point: np.ndarray,
        batch: Batch,
        kicks: np.ndarray,
        outputs: np.ndarray,
        which: Sequence[int],
    ) -> np.ndarray:
        """Of the misses: windows by these coordinates and the kicks, by channels, by ticks.

        A shape that the road does not have is no kick.
        """
        sizes, car = self.sizes(point), self._car(point)
        rows, directions = batch.rows(sizes, kicks), self.space.directions(point[: self.dials])
        directions[:, list(self._wired)] = 0
        still = [np.zeros_like(row) for row in rows[:MOVING]]
        units, used = self.feed.kicks, np.flatnonzero(self.feed.kicks)
        found = np.zeros((len(kicks), len(which) + len(used), *batch.known.shape[1:]), np.float32)

        def driven(along: np.ndarray, moves: Rows) -> np.ndarray:
            with np.errstate(all="ignore"):
                return self.sensed(sizes, self.shooter.slopes(car, rows, along, moves), True)

        @functools.cache
        def tilted(shape: int) -> np.ndarray:
            return driven(0 * car, [*still[:-1], batch.shapes[:, shape]])

        for place, index in enumerate(which):
            if index < self.dials:
                found[:, place] = driven(directions[index], still)
                continue
            flaw = self.flaws[key := self.names[index]]
            if flaw.grade_of is not None:
                on_it = batch.log == flaw.grade_of
                found[on_it, place] = flaw.usual * tilted(road.GRADE)[on_it]
            elif flaw.drives:
                ahead = batch.rows(sizes | {key: sizes[key] + _STEP * flaw.usual}, kicks)
                found[:, place] = driven(
                    0 * car, [(ahead[n] - rows[n]) / _STEP for n in range(MOVING)]
                )
            if flaw.channel:
                per = outputs[:, OUTPUTS.index(flaw.per)] if flaw.per else 1
                if flaw.is_delay:
                    # The model's rate of change stands in for the log's, which is mostly noise.
                    own = outputs[:, OUTPUTS.index(flaw.channel)]
                    per = -np.gradient(own, axis=1) * self.feed.tick_hz
                found[:, place, self.channels.index(flaw.channel)] += flaw.usual * per
        for place, index in enumerate(used, len(which)):
            if index < len(KICKS):
                kick = still[2] + np.eye(len(KICKS))[index] * units[index]
                found[:, place] = driven(0 * car, [*still[:2], kick, still[3]])
            else:
                found[:, place] = units[index] * tilted(index - len(KICKS))
        return found

    def _car(self, point: np.ndarray) -> np.ndarray:
        car = self.space.cars(point[None, : self.dials], rounded=False)[0]
        car[list(self._wired)] = list(self._wired.values())
        return car
