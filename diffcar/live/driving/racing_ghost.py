"""A ghost that the tuned driver drives, and the line that it takes."""

import numpy as np

from diffcar.base.errors import InputError
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.live.driving.driven_car import CarOnTrack, DrivenCar, Seen
from diffcar.live.driving.lap_timer import LapTimer
from diffcar.live.driving.scenery import Scenery
from diffcar.playback.play import INPUTS, Packed
from diffcar.racing import Autopilot, Orders, tune_driver
from diffcar.racing.edges import Edges

_LINE_STEP_M = 1.5
# Its first two laps may take as long as this many of its best.
_MOST_LAPS = 4


class RacingGhost:
    """Making one tunes the driver, which takes many seconds.

    It sets out from wherever the driven car is, and at that car's speed, so the race is fair.
    """

    def __init__(self, setup: CarOnTrack, edges: Edges, scenery: Scenery) -> None:
        self.setup, self.driver = setup, tune_driver(setup.car, setup.world, setup.track)
        self._pilot = Autopilot(setup.car, setup.world, self.driver)
        self.line = scenery.standing(self._flying_lap(LapTimer(edges)))
        self.joined_s = 0.0
        self.drop_out()

    def drop_out(self) -> None:
        self._state: Packed | None = None

    def follow(self, driven: DrivenCar, skill: float) -> np.ndarray | None:
        """Its drawn columns, after the tick that the driven car has just made."""
        if self._state is None:
            self._state = self.setup.taking_over(driven.setup, driven.before, driven.seen)
            self.joined_s = round(driven.time_s, 4)
            self._pilot.reset()
        self._state, seen = self._step(self._state, skill)
        return self.setup.drawn(seen, driven.time_s) if seen else self.drop_out()

    def _step(self, state: Packed, skill: float) -> tuple[Packed, Seen | None]:
        inputs = self._pilot.inputs(state, Orders(skill=skill))  # pyright: ignore[reportArgumentType]
        return self.setup.step(state, dict(zip(INPUTS, inputs, strict=True)))

    def _flying_lap(self, timer: LapTimer) -> list[list[float]]:
        """Rows of x, y and km/h. A waypoint's speed is only what it aims for."""
        state, rate = self.setup.start, self.setup.world.tick_hz
        rows, gone_m = list[list[float]](), 0.0
        for tick in range(1, round(_MOST_LAPS * self.driver.lap_s * rate)):
            state, seen = self._step(state, 1.0)
            if not seen:
                break
            is_new_lap = timer.saw(seen, tick / rate)
            gone_m += seen["speed_m_per_s"] / rate
            if timer.last_s and (is_new_lap or gone_m >= _LINE_STEP_M):
                rows.append([seen["x_m"], seen["y_m"], seen["speed_m_per_s"] / M_PER_S_PER_KMH])
                gone_m = 0.0
                if is_new_lap and rows[1:]:
                    return rows
        raise InputError("the driver did not get this car around the lap.")
