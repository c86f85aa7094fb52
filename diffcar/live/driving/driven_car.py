"""The car that is being driven and the one beside it, a tick at a time."""

import dataclasses
import math
from pathlib import Path

import numpy as np

from diffcar.car import Dials
from diffcar.live.driving.controls import Controls, Shifter, Switch
from diffcar.live.driving.scenery import looks
from diffcar.live.tuning.design import as_car
from diffcar.physics.drawing import DRAWN, POSITION
from diffcar.playback.play import INPUTS, PLAYED, Packed, Playback
from diffcar.world import Track, World

FARTHEST_M = 15.0
_CRASH_M_PER_S = 1.0
_DRAWN = [PLAYED.index(name) for name in DRAWN]
_TIME, _IMPACT, *_PLACE = map(PLAYED.index, ("time_s", "impact_m_per_s", *POSITION))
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


class DrivenCar:
    def __init__(self, setup: CarOnTrack, controls: Controls) -> None:
        self.setup, self._controls, self.shifter = setup, controls, Shifter()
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
        return row[_DRAWN]


class Rival:
    """The car that is not driven. It gets the driven car's inputs, and never acts on that car.

    Once it strays or crashes, the inputs no longer suit it. It rejoins the driven car.
    """

    def __init__(self, setup: CarOnTrack) -> None:
        self.setup, self.joined_s = setup, 0.0
        self._state: Packed | None = None
        self._switch = Switch()

    def drop_out(self) -> None:
        self._state = None

    def follow(self, driven: DrivenCar) -> np.ndarray:
        """Its `DRAWN` columns, after the tick that the driven car has just made."""
        if self._state is not None:
            self._switch = self._switch.toward(driven.shifter.manual, self.setup.looks)
            inputs = driven.inputs | {"shift_mode": float(self._switch.pressed)}
            self._state, row = self.setup.step(self._state, inputs)
            is_near = math.dist(row[_PLACE], driven.row[_PLACE]) <= FARTHEST_M
            if is_near and row[_IMPACT] < _CRASH_M_PER_S and np.isfinite(row).all():
                return row[_DRAWN]
        self._state, self._switch = driven.state, driven.shifter.switch
        self.joined_s = round(float(driven.row[_TIME]), 4)
        return driven.row[_DRAWN]
