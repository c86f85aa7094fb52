"""The driving half of the page: the clock, the track, and recordings."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from diffcar.base.errors import InputError, suggest
from diffcar.car import Dials
from diffcar.live.context import CoalescedTask, Context, in_thread
from diffcar.live.driving.controls import Controls
from diffcar.live.driving.driven_car import CarOnTrack, DrivenCar, Rival
from diffcar.live.driving.recordings import Recording
from diffcar.live.driving.scenery import Scenery
from diffcar.live.driving.solid_rival import SolidRival, piloted
from diffcar.live.driving.time_trial import TimeTrial
from diffcar.live.tuning.design import same_dials
from diffcar.physics.controls.inputs import LETTERS

# A higher tick rate runs several ticks for each frame.
_MOST_FRAMES_PER_S = 125
# After a longer stall, such as a laptop's sleep, the time is lost.
_MOST_CATCHING_UP_S = 0.25
# A clock that is later than this leaves the ghost out.
_MOST_LATE_S = 0.1
_HIT = "the cars touched, and a replay has only one car. It holds the drive up to there"


class GameLoop:
    """`recorded` gets each finished recording, and why it ended if nobody asked for that."""

    def __init__(self, context: Context, recorded: Callable[[Recording, str], None]) -> None:
        self._options, self._tabs, self._changed = context.options, context.tabs, context.changed
        self._recorded = recorded
        self.controls, self.scenery = Controls(), dict[str, Scenery]()
        self._dials, self._other = self._options.dials, self._options.other
        self._track = next(iter(self._options.tracks))
        self._driven: DrivenCar | None = None
        self._solid = self._options.solid
        self._rival: Rival | SolidRival | None = None
        self._rival_dials = self._other
        self._ground: Scenery | None = None
        self.recording: Recording | None = None
        self.time_trial = TimeTrial(context)
        self.builder = CoalescedTask(context, self._build)
        self.rival_builder = CoalescedTask(context, self._build_rival)
        self._starts = 0  # A page that sees this change wipes its skid marks.

    def state(self) -> dict[str, Any]:
        return {
            "track": self._track,
            "selector": LETTERS[self.controls.selector],
            "ready": self._is_built(),
            "alike": same_dials(self._dials, self._other),
            "solid": self._solid,
            "recording": bool(self.recording),
            "trial": self.time_trial.state(),
        }

    def use_dials(self, dials: Dials, other: Dials) -> None:
        """The car that is driven, and the one that it is compared with."""
        if dials is not self._dials:
            self._dials = dials
            self.builder.request()
        if other is not self._other:
            self._other = other
            self.rival_builder.request()

    def use_solid(self, solid: bool) -> None:
        """Whether the other car is a rival that can be hit, or a ghost."""
        if solid != self._solid:
            self._solid, self._rival = solid, None
            self.rival_builder.request()

    def use_track(self, name: str) -> None:
        if name not in self._options.tracks:
            raise InputError(f"unknown track {name}. {suggest(name, self._options.tracks)}")
        self._track = name
        self.builder.request()

    def restart(self, why: str = "the car went back to the start") -> None:
        if self._driven:
            self.end_recording(why)
            self._driven.restart()
            self.time_trial.restart()
            self._show_ruts()
            if self._rival:
                self._rival.drop_out()
            self._starts += 1
            self._changed()

    async def _set_up(self, dials: Dials) -> CarOnTrack:
        """On the chosen track."""
        world, track = self._options.bands.world, self._options.tracks[self._track]
        return await in_thread(CarOnTrack, dials, world, *track)

    async def record(self) -> None:
        await self.builder.finished()
        if self._driven and not self.recording:
            self.restart()
            self.recording = Recording(self._driven.setup)

    def end_recording(self, why: str = "") -> None:
        if recording := self.take_recording():
            self._recorded(recording, why)

    def take_recording(self) -> Recording | None:
        recording, self.recording = self.recording, None
        self._changed()
        return recording if recording and recording.ticks else None

    async def run(self) -> None:
        """Time stands still while no page is driving."""
        self.builder.request()
        clock, rate = asyncio.get_running_loop().time, self._options.bands.world.tick_hz
        due, least = clock(), 1 / _MOST_FRAMES_PER_S if rate > _MOST_FRAMES_PER_S else 0
        while True:
            await asyncio.sleep(max(due - clock(), least))
            due, rows = max(due, clock() - _MOST_CATCHING_UP_S), None
            for _ in range(1 + int(max(clock() - due, 0) * rate)):
                due += 1 / rate
                if self._driven and any(tab.driving for tab in self._tabs.open):
                    rows = self._tick(self._driven, late=clock() - due > _MOST_LATE_S)
            if rows:
                self._show_ruts()
                self._send_frame(*rows)

    def _tick(self, driven: DrivenCar, late: bool) -> list[np.ndarray]:
        """The driven car's row, and the other's if it has one."""
        if (row := driven.tick()) is None:
            self.restart("the simulation diverged")
            text = "The simulation diverged. Soften the car, or raise world.tick_hz."
            self._tabs.send("notice", text=text, bad=True)
            return []
        if driven.shifter.refusal:
            self._tabs.send("refusal", text=driven.shifter.refusal)
        if self.recording:
            self.recording.add(driven)
            if self.recording.full:
                self.end_recording("it reached the longest that a recording can be")
        self.time_trial.follow(driven)
        if not (rival := self._rival):
            return [row]
        if isinstance(rival, Rival) and late:
            rival.drop_out()
            return [row]
        other = rival.follow(driven)
        if isinstance(rival, SolidRival) and rival.touched and self.recording:
            self.end_recording(_HIT)
        return [row] if other is None else [row, other]

    def _send_frame(self, *rows: np.ndarray) -> None:
        (row, *other), rival = (row.round(4).tolist() for row in rows), None
        if self._rival and other:
            rival = {"row": other[0], "joined_s": self._rival.joined_s, "solid": self._solid}
        shown = {"row": row, "rival": rival, "trial": self.time_trial.frame()}
        self._tabs.send("frame", start=self._starts, at_s=time.time(), **shown)

    def _show_ruts(self) -> None:
        if self._driven and self._ground:
            self._ground.ruts = self._driven.ruts

    def _is_built(self) -> bool:
        setup, path = self._driven and self._driven.setup, self._options.tracks[self._track][0]
        return bool(setup and setup.track_path == path and same_dials(setup.dials, self._dials))

    async def _build(self) -> None:
        if not self._is_built():
            await self._change_car()
        # Afterwards, so that the driven car never waits for the other.
        self.rival_builder.request()

    async def _change_car(self) -> None:
        key, driven = f"track {self._track}", self._driven
        setup = await self._set_up(self._dials)
        moved = driven is None or driven.setup.track_path != setup.track_path
        if key not in self.scenery:
            self.scenery[key] = await in_thread(Scenery, setup.world, setup.line)
        self.end_recording("the track changed" if moved else "the car changed")
        self._driven = driven or DrivenCar(setup, self.controls)
        self._driven.change(setup)
        self._tabs.send("car", looks=setup.looks)
        self.time_trial.use(setup, self.scenery[key])
        self._changed()
        if moved:
            self._rival, self._ground = None, self.scenery[key]
            self._tabs.send("scene", key=key, **self._ground.summary)
            self.restart()

    async def _build_rival(self) -> None:
        """Sets the other car beside the driven one, unless it would be a ghost of the same car."""
        other, solid = self._other, self._solid
        if not solid and same_dials(other, self._dials):
            self._rival = None
            return
        if not same_dials(other, self._rival_dials):
            self._rival = None
        await self.builder.finished()
        if not (driven := self._driven):
            return
        if not (rival := self._rival):
            setup = await self._set_up(await in_thread(piloted, other) if solid else other)
            rival = await in_thread(SolidRival if solid else Rival, setup)
        if isinstance(rival, SolidRival):
            rival.against = await in_thread(rival.crash_with, driven.setup)
        is_wanted = solid == self._solid and driven.setup.track_path == rival.setup.track_path
        if is_wanted and rival is not self._rival:
            self._rival, self._rival_dials = rival, other
            self._tabs.send("rival", looks=rival.setup.looks)
