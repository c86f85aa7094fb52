"""A replay's drive, and the checkpoints that say where the car should be along the way."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from diffcar.base.errors import InputError
from diffcar.car.model import Car
from diffcar.physics.body.poses import POSITION, VELOCITY
from diffcar.playback.play import play
from diffcar.world.model import World, changed
from diffcar.world.track import Line

MOTION = (*POSITION, *VELOCITY)
_SPACING_S = 1.0
# Several times what another processor's rounding amounts to.
_NUDGE = 2e-6


@dataclasses.dataclass(frozen=True, kw_only=True)
class Drive:
    car: Car
    world: World
    line: Line | None
    speed_m_per_s: float
    inputs: Mapping[str, np.ndarray]
    ticks: int

    def motion(self, times_s: Sequence[float]) -> np.ndarray:
        """A row of `MOTION` for each time."""
        played = play(self.car, self.world, self.speed_m_per_s, self.inputs, self.ticks, self.line)
        columns = np.concatenate([[part[name] for name in MOTION] for part in played], axis=1)
        ends = np.arange(1, self.ticks + 1) / self.world.tick_hz
        return np.stack([np.interp(times_s, ends, column) for column in columns], axis=1)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Checkpoint:
    time_s: float
    motion: np.ndarray
    position_tolerance_m: float
    velocity_tolerance_m_per_s: float


@dataclasses.dataclass(frozen=True)
class CheckpointResult:
    """How the car passed a checkpoint. The errors are NaN if the simulation diverged."""

    number: int  # from 1
    count: int  # of the replay's checkpoints
    checkpoint: Checkpoint
    motion: np.ndarray

    @property
    def position_error_m(self) -> float:
        return float(np.linalg.norm((self.motion - self.checkpoint.motion)[:3]))

    @property
    def velocity_error_m_per_s(self) -> float:
        return float(np.linalg.norm((self.motion - self.checkpoint.motion)[3:]))

    @property
    def holds(self) -> bool:
        return (
            self.position_error_m <= self.checkpoint.position_tolerance_m
            and self.velocity_error_m_per_s <= self.checkpoint.velocity_tolerance_m_per_s
        )


def checkpoint_ticks(tick_hz: float) -> int:
    """A new replay has a checkpoint after each stretch this long, and one at its end."""
    return round(_SPACING_S * tick_hz)


def unchecked_times_s(drive: Drive, checkpoints: Sequence[Checkpoint]) -> list[float]:
    """The times of the checkpoints that a new replay would have after the last of these."""
    rate, spacing = drive.world.tick_hz, checkpoint_ticks(drive.world.tick_hz)
    last = checkpoints[-1].time_s * rate + 1 if checkpoints else 0
    ticks = *range(spacing, drive.ticks, spacing), drive.ticks
    return [tick / rate for tick in ticks if tick > last]


def check_in_order(drive: Drive, checkpoints: Sequence[Checkpoint]) -> Iterator[CheckpointResult]:
    """Up to the first that strays."""
    found = drive.motion([checkpoint.time_s for checkpoint in checkpoints])
    for number, pair in enumerate(zip(checkpoints, found, strict=True), 1):
        yield (result := CheckpointResult(number, len(checkpoints), *pair))
        if not result.holds:
            return


def finite_motion(drive: Drive, times_s: Sequence[float]) -> np.ndarray:
    found = drive.motion(times_s)
    for index in np.flatnonzero(~np.isfinite(found).all(axis=1)).tolist():
        raise InputError(
            f"the simulation diverged by {times_s[index]:g} s, so nothing was written. "
            "Raise world.tick_hz, or soften the car."
        )
    return found


def chaotic_from_s(drive: Drive, checkpoints: Sequence[Checkpoint]) -> float | None:
    """The first checkpoint that a change in the last digits upsets, as after a crash or a spin."""
    gravity = drive.world.gravity_m_per_s2 * (1 + _NUDGE)
    nudged = dataclasses.replace(drive, world=changed(drive.world, gravity_m_per_s2=gravity))
    *_, last = check_in_order(nudged, checkpoints)
    return None if last.holds else last.checkpoint.time_s
