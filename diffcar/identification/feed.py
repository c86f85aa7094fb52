"""What the model is given from the logs: inputs, gears, and the motion that a run-in follows."""

from collections.abc import Mapping

import numpy as np

from diffcar.base.units import RAD_PER_DEG
from diffcar.car.paths import DIALS
from diffcar.identification import gears
from diffcar.identification.channels import MOTION
from diffcar.identification.sensors import (
    CENTER,
    MOST_LATE_S,
    PEDALS_LATE,
    STEERING_LATE,
    flaws_of,
    on_time,
)
from diffcar.identification.shooting import GUIDES, PEDALS, Rows
from diffcar.identification.timeline import Timeline
from diffcar.identification.windows import RUN_IN_S, Windows

FULL_LOCK_DEG = DIALS["steering.lock_deg"].valid[1]
_FULL_LOCK_RAD = FULL_LOCK_DEG * RAD_PER_DEG
# How far a run-in may end from the true forward speed, side speed and yaw rate. Kicks are in these.
KICKS = np.array([0.1, 0.05, 0.01], np.float32)
# So many times as far, in one that the log does not show.
_UNSEEN = 8
# A run-in forgets in one of these times. The longer passes less noise, and more of the model's
# error. Wheels slip, so they always get the longer.
MEMORIES_S = (0.04, 0.2)
_BACKING_M_PER_S = 0.2
_AS_GUIDES = {"sideslip": ("side_speed", "forward_speed")}

Sizes = Mapping[str, float]  # of the flaws, in SI


class Feed:
    """Over a whole timeline. With `wired` steering, the input is the logged angle of the wheels."""

    def __init__(
        self, line: Timeline, dials: gears.Dials, tick_hz: float, ticks: int, wired: bool
    ) -> None:
        self.line, self.tick_hz, self.ticks, self.wired = line, tick_hz, ticks, wired
        self.run_in, self.margin = round(RUN_IN_S * tick_hz), round(MOST_LATE_S * tick_hz) + 3
        compared = line.channels.keys() - (["steer_angle"] if wired else [])
        self.channels = [name for name in MOTION if name in compared]

        pedals = {name: line.get(name, 0) for name in PEDALS}
        if wired:
            pedals["steer"] = line.get("steer_angle", 0) / _FULL_LOCK_RAD
        self.pedals = np.stack(list(pedals.values()), axis=1)
        self.flaws = flaws_of(self.channels, bool(pedals["steer"].any()), wired)

        self.gears, selector = gears.known_gears(line, dials), line.get("selector")
        radius = float(dials["tire.radius_m"])
        self.forward, self.guides = line.forward_m_per_s(radius), _guides(line, radius)
        for other in (np.sign(line.get("gear")), np.where(self.forward < -_BACKING_M_PER_S, -1, 1)):
            selector = np.where(np.isnan(selector), other, selector)
        self.levers = np.stack([selector, self.gears], axis=1).astype(np.float32)
        self.start_gears, self.memory_s = np.maximum(self.gears, 1), MEMORIES_S[0]
        seen = {name: np.mean(~np.isnan(values)) for name, values in self.guides.items()}
        seen = seen["speed"] + seen["forward_speed"], seen["side_speed"], seen["yaw_rate"]
        self.kicks = KICKS * np.where(np.array(seen) > 0.5, 1, _UNSEEN).astype(np.float32)

    def follow(self, dials: gears.Dials) -> None:
        """Start each window in the gear that this car would be in, where the log does not tell."""
        if gears.shifts(dials) and not self.gears.all():
            shifted = gears.automatic_gears(self.line, dials, self.forward)
            self.start_gears = np.where(self.gears > 0, self.gears, shifted)


class Batch:
    """Some windows, as arrays that start with an axis of windows."""

    def __init__(self, feed: Feed, windows: Windows) -> None:
        self._feed, first, margin = feed, 1 - feed.run_in, feed.margin
        self._lead = windows.ticks(first, 0)
        self._levers = feed.levers[windows.ticks(first, feed.ticks)]
        self._pedals = feed.pedals[windows.ticks(first - margin, feed.ticks + margin)]
        self._yaw = feed.guides["yaw_rate"][windows.ticks(first - margin, margin)]
        self._guides = np.stack([feed.guides[name][self._lead] for name in GUIDES], axis=-1)
        # A mean of all so far, and then a moving one. Before the fragment, its first sample.
        count = np.maximum(self._lead - self._lead[:, :1], 1)[..., None]
        self._gains = (1 / count).astype(np.float32)
        motion = feed.forward, feed.guides["side_speed"], feed.guides["yaw_rate"]
        self._start = np.stack([_first(values[self._lead]) for values in motion], axis=1)

        ticks = windows.ticks(-margin, feed.ticks + margin)
        self._logged = np.stack([feed.line.channels[name][ticks] for name in feed.channels], 1)
        inside = np.arange(feed.ticks) < windows.lengths[:, None]
        self.known = inside[:, None] & ~np.isnan(self.logged({})[..., 1:])

    def logged(self, sizes: Sizes) -> np.ndarray:
        """By channels, by the ticks from the window's start itself, with each channel on time."""
        feed = self._feed
        values = self._logged[..., feed.margin : -feed.margin].copy()
        for key, flaw in feed.flaws.items():
            if flaw.channel and flaw.is_delay and sizes.get(key):
                index = feed.channels.index(flaw.channel)
                values[:, index] = self._on_time(self._logged[:, index], sizes[key])
        return values

    def rows(self, sizes: Sizes, kicks: np.ndarray) -> Rows:
        """As a `Shooter` takes them."""
        feed, guides, names = self._feed, self._guides.copy(), list(GUIDES)
        yaw = self._on_time(self._yaw, sizes.get("yaw_rate.late_s", 0))
        guides[..., names.index("yaw_rate")] = yaw
        sources = {"forward_speed": feed.forward[self._lead], "yaw_rate": yaw}
        for key, flaw in feed.flaws.items():
            if flaw.channel and flaw.drives and not flaw.is_delay and sizes[key]:
                name, per = _AS_GUIDES.get(flaw.channel, (flaw.channel, flaw.per))
                guides[..., names.index(name)] -= sizes[key] * np.nan_to_num(
                    sources[per] if per else 1
                )
        blank = np.isnan(guides)
        memory = [MEMORIES_S[-1] if name == "wheel_speed" else feed.memory_s for name in names]
        least = -np.expm1(-1 / (np.array(memory, np.float32) * feed.tick_hz))
        gains, guides = np.maximum(self._gains, least) * ~blank, np.where(blank, 0, guides)

        pedals = self._on_time(self._pedals[..., :-1], sizes[PEDALS_LATE])
        steer = self._on_time(self._pedals[..., -1:], sizes.get(STEERING_LATE, 0))
        pedals = np.concatenate([pedals, steer - sizes.get(CENTER, 0) / _FULL_LOCK_RAD], axis=-1)
        start = np.c_[self._start, feed.start_gears[self._lead[:, 0]]].astype(np.float32)
        return [pedals, guides, kicks * feed.kicks, gains, self._levers, start]

    def _on_time(self, values: np.ndarray, late_s: float) -> np.ndarray:
        return on_time(values, late_s * self._feed.tick_hz, self._feed.margin)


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
