"""The car that is being driven, a tick at a time, and the recording of it."""

import dataclasses
from pathlib import Path

import numpy as np

from diffcar.live.driving.controls import Controls
from diffcar.live.driving.scenery import looks
from diffcar.live.driving.shifter import Shifter
from diffcar.live.tuning.design import as_car
from diffcar.physics.body.poses import DRAWN
from diffcar.playback.play import INPUTS, PLAYED, Packed, Playback
from diffcar.playback.scripts import LIMIT_TICKS
from diffcar.replays import MOTION, checkpoint_ticks
from diffcar.tuning.dial_space import Dials
from diffcar.world.model import World
from diffcar.world.track import Track

LONGEST_RECORDING_S = 1800
_DRAWN, _MOTION = ([PLAYED.index(name) for name in names] for names in (DRAWN, MOTION))
_GEAR, _WAITING = PLAYED.index("gear"), PLAYED.index("shift_waiting")


class CarOnTrack:
    """A car on a track. Making one may compile, so that is no work for the clock's thread."""

    def __init__(self, dials: Dials, world: World, track_path: Path, track: Track) -> None:
        self.dials, self.track_path, self.line = dials, track_path, track.line
        self.world = dataclasses.replace(world, terrain=track.terrain)
        self.playback = Playback(as_car(dials), self.world)
        self.looks = looks(dials)

    def step(self, state: Packed, inputs: dict[str, float]) -> tuple[Packed, np.ndarray]:
        """The state a tick later, and its `PLAYED` columns."""
        state, (row,) = self.playback.advance(state, np.array([[inputs[k] for k in INPUTS]]))
        return state, row


def drawn(row: np.ndarray) -> np.ndarray:
    return row[_DRAWN]


@dataclasses.dataclass
class Recording:
    setup: CarOnTrack
    ticks: int = 0
    inputs: dict[int, dict[str, float]] = dataclasses.field(default_factory=dict)  # as they change
    motion: dict[int, np.ndarray] = dataclasses.field(default_factory=dict)  # after these ticks

    def add(self, inputs: dict[str, float], motion: np.ndarray) -> None:
        if inputs != next(reversed(self.inputs.values()), None):
            self.inputs[self.ticks] = inputs
        if self.ticks % checkpoint_ticks(self.setup.world.tick_hz):
            del self.motion[self.ticks]
        self.ticks += 1
        self.motion[self.ticks] = motion

    @property
    def full(self) -> bool:
        return self.ticks >= min(LONGEST_RECORDING_S * self.setup.world.tick_hz, LIMIT_TICKS)


class DrivenCar:
    def __init__(self, setup: CarOnTrack, controls: Controls) -> None:
        self.setup, self._controls, self.shifter = setup, controls, Shifter()
        self.recording: Recording | None = None
        self.inputs, self.row = dict[str, float](), np.zeros(len(PLAYED))  # of the last tick
        self.restart()

    def restart(self) -> None:
        self._controls.reset()
        self.shifter.restart()
        self.state = self.setup.playback.start(0.0, self.setup.line)

    @property
    def ruts(self) -> Packed:
        """No later tick changes these arrays, so another thread may read them."""
        return self.state[1:]

    def tick(self) -> np.ndarray | None:
        """The `DRAWN` columns a tick later, or None if the simulation diverged."""
        pressed = self._controls.next(self.shifter.waiting)
        self.inputs = self.shifter.passed(pressed, self.setup.looks)
        state, row = self.setup.step(self.state, self.inputs)
        if not np.isfinite(row).all():
            return None
        self.state, self.row = state, row
        self.shifter.saw(float(row[_GEAR]), bool(row[_WAITING]))
        if self.recording:
            self.recording.add(self.inputs, row[_MOTION])
        return drawn(row)
