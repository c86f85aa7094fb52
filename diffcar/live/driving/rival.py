"""The car that is not driven. It gets the driven car's inputs, and never acts on that car."""

import math

import numpy as np

from diffcar.live.driving.driven_car import CarOnTrack, DrivenCar, drawn
from diffcar.live.driving.shifter import Switch
from diffcar.physics.body.poses import POSITION
from diffcar.playback.play import PLAYED, Packed

FARTHEST_M = 15.0
_CRASH_M_PER_S = 1.0
_TIME, _IMPACT, *_PLACE = map(PLAYED.index, ("time_s", "impact_m_per_s", *POSITION))


class Rival:
    """Once it strays or crashes, the inputs no longer suit it. It rejoins the driven car."""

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
                return drawn(row)
        self._state, self._switch = driven.state, driven.shifter.switch
        self.joined_s = round(float(driven.row[_TIME]), 4)
        return drawn(driven.row)
