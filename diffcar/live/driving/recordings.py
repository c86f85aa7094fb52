"""A recording, as far as it has got, with all that a replay of it needs."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from diffcar.base.dial import declared, plain
from diffcar.live.driving.driven_car import Recording
from diffcar.playback.scripts import script_text
from diffcar.tuning.dial_space import Dials
from diffcar.world.model import World

# A car that went less far than this was not driven.
_LEAST_M = 1.0


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class RecordedDrive:
    name: str
    began_s: float
    dials: Dials
    track: Path
    world: Mapping[str, Any]  # the dials that are not as usual, by path
    script: str
    times_s: Sequence[float]
    motion: np.ndarray

    @property
    def is_driven(self) -> bool:
        speeds = np.linalg.norm(self.motion[:, 3:5], axis=1)
        return bool(np.trapezoid([0, *speeds], [0, *self.times_s]) >= _LEAST_M)


def recorded_drive(recording: Recording, name: str, began_s: float) -> RecordedDrive:
    setup, usual, rate = recording.setup, World(), recording.setup.world.tick_hz
    world = {
        f"world.{key}": value
        for key in declared(World)
        if (value := plain(getattr(setup.world, key))) != plain(getattr(usual, key))
    }
    last = next(reversed(recording.inputs.values()))
    return RecordedDrive(
        name=name, began_s=began_s, dials=setup.dials, track=setup.track_path, world=world,
        script=script_text(recording.inputs | {recording.ticks: last}, rate),
        times_s=[tick / rate for tick in recording.motion],
        motion=np.array([*recording.motion.values()], float),
    )  # fmt: skip
