"""The checkpoints that say where the car should be along a replay's drive."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from diffcar.physics.drawing import POSITION, VELOCITY
from diffcar.playback.play import Drive
from diffcar.world import changed

MOTION = (*POSITION, *VELOCITY)
_SPACING_S = 1.0
# Several times what another processor's rounding amounts to.
_NUDGE = 2e-6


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
    ticks = *range(spacing, drive.script.ticks, spacing), drive.script.ticks
    return [tick / rate for tick in ticks if tick > last]


def motion_at(drive: Drive, times_s: Sequence[float]) -> np.ndarray:
    """A row of `MOTION` for each time."""
    columns = np.concatenate([[part[name] for name in MOTION] for part in drive.play()], axis=1)
    ends = np.arange(1, drive.script.ticks + 1) / drive.world.tick_hz
    return np.stack([np.interp(times_s, ends, column) for column in columns], axis=1)


def check_in_order(drive: Drive, checkpoints: Sequence[Checkpoint]) -> Iterator[CheckpointResult]:
    """Up to the first that strays."""
    found = motion_at(drive, [checkpoint.time_s for checkpoint in checkpoints])
    for number, pair in enumerate(zip(checkpoints, found, strict=True), 1):
        yield (result := CheckpointResult(number, len(checkpoints), *pair))
        if not result.holds:
            return


def chaotic_from_s(drive: Drive, checkpoints: Sequence[Checkpoint]) -> float | None:
    """The first checkpoint that a change in the last digits upsets, as after a crash or a spin."""
    gravity = drive.world.gravity_m_per_s2 * (1 + _NUDGE)
    nudged = dataclasses.replace(drive, world=changed(drive.world, gravity_m_per_s2=gravity))
    *_, last = check_in_order(nudged, checkpoints)
    return None if last.holds else last.checkpoint.time_s
