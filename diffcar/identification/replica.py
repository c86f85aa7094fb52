"""The logs as the model would have recorded them: misses and their slopes, for any dials.

A point is the free dials, as `Space` has them, and then each flaw in units of its usual size.
"""

from collections.abc import Mapping

import numpy as np

from diffcar.car.paths import DIALS
from diffcar.identification import gears
from diffcar.identification.channels import MOTION
from diffcar.identification.sensors import CENTER, LAG, flaws_of
from diffcar.identification.shooting import GUIDES, OUTPUTS, PEDALS, Rows, Shooter
from diffcar.identification.timeline import Timeline
from diffcar.identification.windows import RUN_IN_S, Windows
from diffcar.tuning.space import Space
from diffcar.world.model import World

FULL_LOCK_DEG = DIALS["steering.lock_deg"].valid[1]
# With these, the wheels go just where a logged angle says.
WIRED_STEERING = {
    "steering.lock_deg": FULL_LOCK_DEG,
    "steering.fast_lock_deg": FULL_LOCK_DEG,
    "steering.input_rate_per_s": 1000,
    "steering.centering_rate_per_s": 1000,
    "arcade.drift_assist_strength": 0,
    "profile.drift_assist_strength": 0,
}
# The run-in forgets in about this long. Longer would pass less noise, and more of the model's error.
_MEMORY_S = {"side_speed": 0.2, "yaw_rate": 0.1}
_SPEED_MEMORY_S = 0.2
_MOST_LAG_S = 0.4
# How far the run-in may be from the true forward speed, side speed and yaw rate. Kicks are in these.
KICKS = np.array([0.1, 0.05, 0.01], np.float32)
_AS_GUIDES = {"sideslip": ("side_speed", "forward_speed")}
_STEP = 0.01


class Batch:
    """Some windows, as arrays that start with an axis of windows."""

    def __init__(self, replica: "Replica", windows: Windows) -> None:
        line, run_in, ticks = replica.line, replica.run_in, replica.ticks
        self.windows, self.lead = windows, windows.ticks(1 - run_in, 0)
        inside = np.arange(ticks) < windows.lengths[:, None]
        logged = np.stack([line.channels[k][windows.ticks(1, ticks)] for k in replica.channels], 1)
        self.known = inside[:, None] & ~np.isnan(logged)
        self.logged = np.where(self.known, logged, 0)
        self.levers = replica.levers[windows.ticks(1 - run_in, ticks)]
        self.pedals = replica.pedals[windows.ticks(*replica.reach)]
        guides = replica.guides[self.lead]
        # A mean of all so far, and then a moving one. Before the fragment, its first sample.
        count = np.maximum(self.lead - self.lead[:, :1], 1)[..., None]
        gains = np.maximum(1 / count, replica.least_gains)
        self.gains = np.where(np.isnan(guides), 0, gains).astype(np.float32)
        self.guides = np.nan_to_num(guides)
        self.start = np.stack([_first(x[self.lead]) for x in replica.motion], axis=1)


class Replica:
    def __init__(self, space: Space, world: World, line: Timeline, ticks: int, wired: bool) -> None:
        self.space, self.line, self.ticks = space, line, ticks
        self.tick_hz, self.run_in = world.tick_hz, round(RUN_IN_S * world.tick_hz)
        dials, radius = space.dials_given, float(space.dials_given["tire.radius_m"])
        self.shooter = Shooter(dials, world, self.run_in, ticks)
        self._wired = {space.all_paths.index(k): v for k, v in WIRED_STEERING.items() if wired}
        self.channels = [
            k for k in MOTION if k in line.channels and not (wired and k == "steer_angle")
        ]
        self._outputs = [OUTPUTS.index(name) for name in self.channels]

        pedals = {name: line.get(name, 0) for name in PEDALS}
        if wired:
            pedals["steer"] = line.get("steer_angle", 0) / np.float32(np.radians(FULL_LOCK_DEG))
        self.pedals = np.stack(list(pedals.values()), axis=1)
        self._margin = round(_MOST_LAG_S * self.tick_hz) + 2
        self.reach = 1 - self.run_in - self._margin, ticks + self._margin
        self.flaws = flaws_of(self.channels, wired and bool(pedals["steer"].any()))
        self._usual = np.array([flaw.usual for flaw in self.flaws.values()])
        self.dials = len(space.start)
        self.start = np.r_[space.start, np.zeros(len(self.flaws))]

        gear, selector = line.get("gear", 1), line.get("selector")
        self.gears = gears.known_gears(line, dials)
        selector = np.where(np.isnan(selector), np.sign(gear), selector)
        self.levers = np.stack([selector, self.gears], axis=1).astype(np.float32)
        self.forward = line.forward_m_per_s(radius)
        guides = _guides(line, radius)
        self.guides = np.stack([guides[name] for name in GUIDES], axis=1)
        self.motion = self.forward, guides["side_speed"], guides["yaw_rate"]
        memory = np.array([_MEMORY_S.get(name, _SPEED_MEMORY_S) for name in GUIDES])
        self.least_gains = -np.expm1(-1 / (memory * self.tick_hz))
        self.follow(self.start)

    def follow(self, point: np.ndarray) -> None:
        """Start each window in the gear that this car would be in, where the log does not tell."""
        dials = self.space.dials(point[: self.dials])
        self._start_gears = np.maximum(self.gears, 1)
        if gears.shifts(dials) and not self.gears.all():
            shifted = gears.automatic_gears(self.line, dials, self.forward)
            self._start_gears = np.where(self.gears > 0, self.gears, shifted)

    def sizes(self, point: np.ndarray) -> dict[str, float]:
        """Of each flaw, in SI."""
        sizes = dict(zip(self.flaws, (point[self.dials :] * self._usual).tolist(), strict=True))
        return sizes | {LAG: float(np.clip(sizes[LAG], -_MOST_LAG_S, _MOST_LAG_S))}

    def outputs(self, point: np.ndarray, batch: Batch, kicks: np.ndarray) -> np.ndarray:
        """Windows by `OUTPUTS` by ticks."""
        return self.shooter.values(self._car(point), self._rows(self.sizes(point), batch, kicks))

    def misses(self, point: np.ndarray, batch: Batch, outputs: np.ndarray) -> np.ndarray:
        """Model less log. 0 where the log is blank, and all that is possible where it diverged."""
        misses = self._sensed(self.sizes(point), outputs, 1) - batch.logged
        if "sideslip" in self.channels:
            slip = misses[:, self.channels.index("sideslip")]
            slip -= 2 * np.pi * np.round(slip / (2 * np.pi))
        most = np.array([MOTION[name].most for name in self.channels], np.float32)[:, None]
        return np.where(batch.known, np.fmax(np.fmin(misses, most), -most), 0)

    def slopes(
        self, point: np.ndarray, batch: Batch, kicks: np.ndarray, outputs: np.ndarray, which: list
    ) -> np.ndarray:
        """Of the misses: windows, by these coordinates and then the kicks, by channels, by ticks."""
        sizes, car, keys = self.sizes(point), self._car(point), list(self.flaws)
        rows = self._rows(sizes, batch, kicks)
        directions, still = self.space.directions(point[: self.dials]), [0 * x for x in rows[:3]]
        directions[:, list(self._wired)] = 0
        shape = len(outputs), len(which) + len(KICKS), len(self.channels), self.ticks
        found = np.zeros(shape, np.float32)

        def driven(along: np.ndarray, moves: Rows) -> np.ndarray:
            return self._sensed(sizes, self.shooter.slopes(car, rows, along, moves), 0)

        for place, index in enumerate(which):
            if index < self.dials:
                found[:, place] = driven(directions[index], still)
                continue
            flaw = self.flaws[key := keys[index - self.dials]]
            if flaw.drives:
                ahead = self._rows(sizes | {key: sizes[key] + _STEP * flaw.usual}, batch, kicks)
                found[:, place] = driven(0 * car, [(ahead[n] - rows[n]) / _STEP for n in range(3)])
            if flaw.channel:
                per = outputs[:, OUTPUTS.index(flaw.per)] if flaw.per else 1
                found[:, place, self.channels.index(flaw.channel)] += flaw.usual * per
        for place, kick in enumerate(np.diag(KICKS), len(which)):
            found[:, place] = driven(0 * car, [*still[:2], still[2] + kick])
        return found

    def _sensed(self, sizes: Mapping[str, float], outputs: np.ndarray, offsets: int) -> np.ndarray:
        """The log's channels, as its sensors would show them. A slope has no offsets."""
        shown = outputs[:, self._outputs]
        for key, flaw in self.flaws.items():
            if flaw.channel and sizes[key] and (flaw.per or offsets):
                per = outputs[:, OUTPUTS.index(flaw.per)] if flaw.per else 1
                shown[:, self.channels.index(flaw.channel)] += sizes[key] * per
        return shown

    def _car(self, point: np.ndarray) -> np.ndarray:
        car = self.space.cars(point[None, : self.dials], rounded=False)[0]
        car[list(self._wired)] = list(self._wired.values())
        return car

    def _pedals(self, sizes: Mapping[str, float], batch: Batch) -> np.ndarray:
        """Delayed by a cubic, which has a slope at a lag of exactly none."""
        whole, u = divmod(-sizes[LAG] * self.tick_hz, 1)
        taps = (
            -u * (1 - u) ** 2,
            2 - 5 * u**2 + 3 * u**3,
            u * (1 + 4 * u - 3 * u**2),
            u**2 * (u - 1),
        )
        first, count = self._margin + int(whole) - 1, self.run_in + self.ticks
        parts = (x / 2 * batch.pedals[:, first + n : first + n + count] for n, x in enumerate(taps))
        return sum(parts, np.array([0, 0, 0, -sizes.get(CENTER, 0)], np.float32))

    def _rows(self, sizes: Mapping[str, float], batch: Batch, kicks: np.ndarray) -> Rows:
        guides = batch.guides.copy()
        sources = {"forward_speed": self.forward, "yaw_rate": self.motion[2]}
        for key, flaw in self.flaws.items():
            if flaw.channel and flaw.drives and sizes[key]:
                name, per = _AS_GUIDES.get(flaw.channel, (flaw.channel, flaw.per))
                per = np.nan_to_num(sources[per][batch.lead]) if per else 1
                guides[..., list(GUIDES).index(name)] -= sizes[key] * per
        start = np.c_[batch.start, self._start_gears[batch.lead[:, 0]]].astype(np.float32)
        return [self._pedals(sizes, batch), guides, kicks * KICKS, batch.gains, batch.levers, start]


def _guides(line: Timeline, radius_m: float) -> dict[str, np.ndarray]:
    """Of the three speeds, each tick has only its best."""
    speed, forward, side = (line.get(name) for name in ("speed", "forward_speed", "side_speed"))
    slip, rims = line.get("sideslip"), line.rim_m_per_s(radius_m)
    forward = np.where(np.isnan(forward), speed * np.cos(slip), forward)
    return {
        "speed": np.where(np.isnan(forward), speed, np.nan),
        "forward_speed": forward,
        "wheel_speed": np.where(np.isnan(forward) & np.isnan(speed), rims, np.nan),
        "side_speed": np.where(np.isnan(side), speed * np.sin(slip), side),
        "yaw_rate": line.get("yaw_rate"),
    }


def _first(values: np.ndarray) -> np.ndarray:
    """Of each row: the median of the first three that are known, or else 0."""
    first = np.argmax(~np.isnan(values), axis=1)[:, None]
    three = np.take_along_axis(values, np.minimum(first + np.arange(3), values.shape[1] - 1), 1)
    return np.nan_to_num(np.median(np.where(np.isnan(three), three[:, :1], three), axis=1))
