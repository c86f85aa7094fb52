"""Racing the clock on a closed line: the player's laps, and a tuned driver to race against."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from diffcar.base.errors import InputError
from diffcar.live.context import CoalescedTask, Context, in_thread
from diffcar.live.driving.driven_car import CarOnTrack, DrivenCar
from diffcar.live.driving.lap_timer import LapTimer
from diffcar.live.driving.racing_ghost import RacingGhost
from diffcar.live.driving.scenery import Scenery
from diffcar.live.tuning.design import same_dials
from diffcar.racing.edges import Edges

# A longer lap is not timed: its edges would fill the memory.
_LONGEST_LAP_M = 100_000


@dataclasses.dataclass
class _Venue:
    """What is kept for one track, while the player is on another too."""

    edges: Edges
    scenery: Scenery
    timer: LapTimer
    shows_driver: bool
    tuned_for: CarOnTrack | None = None  # whether or not that worked
    is_tuning: bool = False
    ghost: RacingGhost | None = None
    problem: str = ""


class TimeTrial:
    def __init__(self, context: Context) -> None:
        self._context, self._tuning = context, CoalescedTask(context, self._tune)
        self.skill = 1.0
        self._venues: dict[Path, _Venue] = {}
        self._setup: CarOnTrack | None = None
        self._shown: RacingGhost | None = None
        self._row: np.ndarray | None = None
        self._time_s = 0.0

    @property
    def _venue(self) -> _Venue | None:
        return self._setup and self._venues.get(self._setup.track_path)

    def use(self, setup: CarOnTrack, scenery: Scenery) -> None:
        """The car that is driven, on its track."""
        self._setup, line = setup, setup.line
        if not self._venue and line and line.closed and line.length_m < _LONGEST_LAP_M:
            edges = Edges(setup.track)
            self._venues[setup.track_path] = _Venue(
                edges, scenery, LapTimer(edges), line.is_circuit
            )
        self._refresh()

    def use_driver(self, on: bool) -> None:
        if venue := self._venue:
            venue.shows_driver = on
            self._refresh()

    def tune_again(self) -> None:
        """For the car as it is now."""
        if (venue := self._venue) and not venue.is_tuning:
            venue.tuned_for = None
            self._refresh()

    def restart(self) -> None:
        if venue := self._venue:
            venue.timer.restart()

    def follow(self, driven: DrivenCar) -> None:
        """After each tick. The ghost begins each lap with the player."""
        self._row, self._time_s = None, driven.time_s
        if not (venue := self._venue):
            return
        is_new_lap = venue.timer.saw(driven.seen, driven.time_s)
        if self._shown and venue.timer.began_s is not None:
            if is_new_lap:
                self._shown.drop_out()
            self._row = self._shown.follow(driven, self.skill)

    def state(self) -> dict[str, Any] | None:
        if not (self._setup and (venue := self._venue)):
            return None
        driver, tuned = venue.ghost and venue.ghost.driver, venue.tuned_for
        return {
            "driver": venue.shows_driver,
            "skill": self.skill,
            "tuning": venue.is_tuning or not tuned,
            "stale": bool(tuned and not same_dials(tuned.dials, self._setup.dials)),
            "problem": venue.problem,
            "lap_s": driver and driver.lap_s,
            "optimum_s": driver and driver.optimum_s,
        }

    def frame(self) -> dict[str, Any] | None:
        if not (venue := self._venue):
            return None
        timer, ghost = venue.timer, None
        if self._shown and self._row is not None:
            ghost = {"row": self._row.round(4).tolist(), "joined_s": self._shown.joined_s}
        return {
            "lap_s": 0.0 if timer.began_s is None else round(self._time_s - timer.began_s, 3),
            "is_cut": timer.is_cut,
            "last_s": timer.last_s,
            "was_cut": timer.was_cut,
            "best_s": timer.best_s,
            "ghost": ghost,
        }

    def _refresh(self) -> None:
        venue = self._venue
        if (ghost := venue.ghost if venue and venue.shows_driver else None) is not self._shown:
            self._shown, self._row = ghost, None
            if ghost:
                ghost.drop_out()
            looks, line = (ghost.setup.looks, ghost.line) if ghost else (None, [])
            self._context.tabs.send("driver", looks=looks, line=line)
        self._tuning.request()
        self._context.changed()

    async def _tune(self) -> None:
        setup, venue = self._setup, self._venue
        if not (setup and venue and venue.shows_driver) or venue.tuned_for:
            return
        venue.tuned_for, venue.is_tuning, venue.problem = setup, True, ""
        try:
            venue.ghost = await in_thread(RacingGhost, setup, venue.edges, venue.scenery)
        except InputError as error:
            venue.ghost, venue.problem = None, str(error)
        finally:
            venue.is_tuning = False
            self._refresh()
