"""The car that is being driven and the ghost beside it, a tick at a time."""

import dataclasses
import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from diffcar.car import Car, Dials
from diffcar.live.driving.controls import Controls, Shifter, Switch
from diffcar.live.driving.scenery import looks
from diffcar.live.tuning.design import as_car
from diffcar.physics.drawing import POSITION
from diffcar.playback.play import INPUTS, Packed, Playback
from diffcar.world import Track, World

FARTHEST_M = 15.0
_CRASH_M_PER_S = 1.0
# A playback's columns after one tick, by name.
Seen = dict[str, float]


class CarOnTrack:
    """A car on a track. Making one may compile, so that is no work for the clock's thread."""

    def __init__(self, dials: Dials, world: World, track_path: Path, track: Track) -> None:
        self.dials, self.track_path, self.track, self.line = dials, track_path, track, track.line
        self.world = dataclasses.replace(world, terrain=track.terrain)
        self.car: Car = as_car(dials)
        self.playback = Playback(self.car, self.world)
        self.start = self.playback.start(0.0, self.line)
        self.looks = looks(dials)

    def fits(self, other: "CarOnTrack") -> bool:
        """Whether it can go on from that car's state."""
        same_size = self.start[0].shape == other.start[0].shape
        return same_size and self.playback.played == other.playback.played

    def taking_over(self, other: "CarOnTrack", state: Packed, seen: Seen) -> Packed:
        """That car's state if it fits, and else a new one at its place and speed, with its ruts."""
        if self.fits(other):
            return state
        place = seen["x_m"], seen["y_m"], seen["yaw_deg"]
        return [self.playback.place(seen["forward_m_per_s"], *place)[0], *state[1:]]

    def step(self, state: Packed, inputs: Mapping[str, float]) -> tuple[Packed, Seen | None]:
        """The state a tick later, and its columns, which are None if the simulation diverged."""
        state, (row,) = self.playback.advance(state, np.array([[inputs[k] for k in INPUTS]]))
        seen = dict(zip(self.playback.played, row.tolist(), strict=True))
        return state, seen if np.isfinite(row).all() else None

    def drawn(self, seen: Seen, time_s: float) -> np.ndarray:
        """The row for the page. A state that was made anew has its own time, which is not shown."""
        return np.array([time_s if k == "time_s" else seen[k] for k in self.looks["columns"]])


class DrivenCar:
    def __init__(self, setup: CarOnTrack, controls: Controls) -> None:
        self.setup, self._controls, self.shifter = setup, controls, Shifter()
        self.inputs = dict[str, float]()  # of the last tick, as `seen` is
        self.restart()

    def restart(self) -> None:
        self._controls.reset()
        self.shifter.restart()
        self.state = self.before = self.setup.start
        self.seen, self._ticks = Seen(), 0

    def change(self, setup: CarOnTrack) -> None:
        """To another car, which drives on from where this one is."""
        if not setup.fits(self.setup):
            self.shifter.restart()
        state = setup.taking_over(self.setup, self.state, self.seen) if self.seen else setup.start
        self.setup, self.state = setup, state

    @property
    def time_s(self) -> float:
        return self._ticks / self.setup.world.tick_hz

    @property
    def ruts(self) -> Packed:
        """No later tick changes these arrays, so another thread may read them."""
        return self.state[1:]

    def tick(self) -> np.ndarray | None:
        """The drawn columns a tick later, or None if the simulation diverged."""
        pressed = self._controls.next(self.shifter.waiting)
        self.inputs = self.shifter.passed(pressed, self.setup.looks)
        state, seen = self.setup.step(self.state, self.inputs)
        if not seen:
            return None
        self.before, self.state, self.seen = self.state, state, seen
        self._ticks += 1
        self.shifter.saw(seen["gear"], bool(seen["shift_waiting"]))
        return self.setup.drawn(seen, self.time_s)


class Rival:
    """The other car as a ghost. It gets the driven car's inputs, and never acts on that car.

    Once it strays or crashes, the inputs no longer suit it. It rejoins the driven car.
    """

    def __init__(self, setup: CarOnTrack) -> None:
        self.setup, self.joined_s = setup, 0.0
        self._state: Packed | None = None
        self._switch = Switch()

    def drop_out(self) -> None:
        self._state = None

    def follow(self, driven: DrivenCar) -> np.ndarray | None:
        """Its drawn columns, after the tick that the driven car has just made."""
        setup = self.setup
        if self._state is not None and (seen := self._step(self._state, driven)):
            gap = math.dist(*([car[k] for k in POSITION] for car in (seen, driven.seen)))
            if gap <= FARTHEST_M and seen["impact_m_per_s"] < _CRASH_M_PER_S:
                return setup.drawn(seen, driven.time_s)
        self.joined_s = round(driven.time_s, 4)
        self._state = setup.taking_over(driven.setup, driven.state, driven.seen)
        if setup.fits(driven.setup):
            self._switch, seen = driven.shifter.switch, driven.seen
        else:
            # Only a tick gives its columns, and the next one starts from here again.
            self._switch, seen = Switch(), setup.step(self._state, driven.inputs)[1]
        return setup.drawn(seen, driven.time_s) if seen else None

    def _step(self, state: Packed, driven: DrivenCar) -> Seen | None:
        self._switch = self._switch.toward(driven.shifter.manual, self.setup.looks)
        inputs = driven.inputs | {"shift_mode": float(self._switch.pressed)}
        self._state, seen = self.setup.step(state, inputs)
        return seen
