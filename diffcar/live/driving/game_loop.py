"""The driving half of the page: the clock, the track, and recordings."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from diffcar.base.errors import InputError, suggest
from diffcar.live.background import Chores, Refresh
from diffcar.live.driving.controls import Controls
from diffcar.live.driving.driven_car import Recording, Ride, Setup
from diffcar.live.driving.rival import Rival
from diffcar.live.driving.scenery import Scenery
from diffcar.live.options import Opening
from diffcar.live.tabs import Tab, Tabs
from diffcar.live.tuning.design import same_dials
from diffcar.physics.controls.inputs import LETTERS
from diffcar.tuning.dial_space import Dials

# A higher tick rate runs several ticks for each frame.
_MOST_FRAMES_PER_S = 125
# After a longer stall, such as a laptop's sleep, the time is lost.
_MOST_CATCHING_UP_S = 0.25
# A clock that is later than this leaves the other car out.
_MOST_LATE_S = 0.1


class Driving:
    """`recorded` gets each finished recording, and why it ended if nobody asked for that."""

    def __init__(
        self,
        opening: Opening,
        tabs: Tabs,
        chores: Chores,
        changed: Callable[[], None],
        recorded: Callable[[Recording, str], None],
    ) -> None:
        self._opening, self._tabs, self._chores = opening, tabs, chores
        self._changed, self._recorded = changed, recorded
        self.controls, self.scenery = Controls(), dict[str, Scenery]()
        self._dials, self._track = opening.dials, next(iter(opening.tracks))
        self._other = opening.other
        self._ride: Ride | None = None
        self._rival: Rival | None = None
        self._ground: Scenery | None = None
        self._rebuild, self._rematch = Refresh(chores, self._build), Refresh(chores, self._match)
        self._starts = 0  # A page that sees this change wipes its skid marks.

    def state(self) -> dict[str, Any]:
        return {
            "track": self._track,
            "selector": LETTERS[self.controls.selector],
            "ready": self._is_built(),
            "alike": same_dials(self._dials, self._other),
            "recording": bool(self.recording),
        }

    def obey(self, tab: Tab, kind: str, said: dict[str, Any]) -> None:
        match kind:
            case "hold" | "press" | "select" | "restart" if not tab.driving:
                return None
            case "hold":
                return self.controls.hold(tab, said)
            case "press":
                return self.controls.press(said["request"])
            case "select":
                self.controls.select(said["selector"])
            case "presence":
                tab.driving = said["driving"]
                if not tab.driving:
                    self.leave(tab)
            case "restart":
                self.restart()
            case "track":
                self.use_track(said["name"])
        self._changed()

    def leave(self, tab: Tab) -> None:
        self.controls.release(tab)

    @property
    def recording(self) -> Recording | None:
        return self._ride.recording if self._ride else None

    def use_dials(self, dials: Dials, other: Dials) -> None:
        """The car that is driven, and the one that it is compared with."""
        if dials is not self._dials:
            self._dials = dials
            self._rebuild.ask()
        if other is not self._other:
            self._other = other
            self._rematch.ask()

    def use_track(self, name: str) -> None:
        if name not in self._opening.tracks:
            raise InputError(f"unknown track {name}. {suggest(name, self._opening.tracks)}")
        self._track = name
        self._rebuild.ask()

    def restart(self, why: str = "the car went back to the start") -> None:
        if self._ride:
            self.end_recording(why)
            self._ride.restart()
            self._show_ruts()
            if self._rival:
                self._rival.drop_out()
            self._starts += 1
            self._changed()

    async def ready(self) -> None:
        await self._rebuild.settled()

    async def prepare(self, dials: Dials) -> None:
        """Compile for a car that may be asked for later."""
        world, track = self._opening.bands.world, self._opening.tracks[self._track]
        await self._chores.aside(Setup, dials, world, *track)

    async def record(self) -> None:
        await self.ready()
        if self._ride and not self._ride.recording:
            self.restart()
            self._ride.recording = Recording(self._ride.setup)
            self._changed()

    def end_recording(self, why: str = "") -> None:
        if recording := self.take_recording():
            self._recorded(recording, why)

    def take_recording(self) -> Recording | None:
        if not (self._ride and (recording := self._ride.recording)):
            return None
        self._ride.recording = None
        self._changed()
        return recording if recording.ticks else None

    async def run(self) -> None:
        """Time stands still while no page is driving."""
        self._rebuild.ask()
        clock, rate = asyncio.get_running_loop().time, self._opening.bands.world.tick_hz
        due, least = clock(), 1 / _MOST_FRAMES_PER_S if rate > _MOST_FRAMES_PER_S else 0
        while True:
            await asyncio.sleep(max(due - clock(), least))
            due, rows = max(due, clock() - _MOST_CATCHING_UP_S), None
            for _ in range(1 + int(max(clock() - due, 0) * rate)):
                due += 1 / rate
                if self._ride and any(tab.driving for tab in self._tabs.open):
                    rows = self._tick(self._ride, late=clock() - due > _MOST_LATE_S)
            if rows:
                self._show_ruts()
                self._send_frame(*rows)

    def _tick(self, ride: Ride, late: bool) -> list[np.ndarray]:
        """The driven car's row, and the other's if it has one."""
        if (row := ride.tick()) is None:
            self.restart("the simulation diverged")
            text = "The simulation diverged. Soften the car, or raise world.tick_hz."
            self._tabs.send("notice", text=text, bad=True)
            return []
        if ride.shifter.refusal:
            self._tabs.send("refusal", text=ride.shifter.refusal)
        if ride.recording and ride.recording.full:
            self.end_recording("it reached the longest that a recording can be")
        if self._rival and late:
            self._rival.drop_out()
        return [row, self._rival.follow(ride)] if self._rival and not late else [row]

    def _send_frame(self, *rows: np.ndarray) -> None:
        row, *other = (row.astype(float).round(4).tolist() for row in rows)
        rival = (
            {"row": other[0], "joined_s": self._rival.joined_s} if self._rival and other else None
        )
        self._tabs.send("frame", start=self._starts, at_s=time.time(), row=row, rival=rival)

    def _show_ruts(self) -> None:
        if self._ride and self._ground:
            self._ground.ruts = self._ride.ruts

    def _is_built(self) -> bool:
        setup, path = self._ride and self._ride.setup, self._opening.tracks[self._track][0]
        return bool(setup and setup.track_path == path and same_dials(setup.dials, self._dials))

    async def _build(self) -> None:
        if not self._is_built():
            await self._change_car()
        # Afterwards, so that the driven car never waits for the other.
        self._rematch.ask()

    async def _change_car(self) -> None:
        name, dials, ride = self._track, self._dials, self._ride
        path, track = self._opening.tracks[name]
        moved = ride is None or ride.setup.track_path != path
        setup = await self._chores.aside(Setup, dials, self._opening.bands.world, path, track)
        key = f"track {name}"
        if key not in self.scenery:
            self.scenery[key] = await self._chores.aside(Scenery, setup.world, track.line)
        self.end_recording("the track changed" if moved else "the car changed")
        self._ride = ride or Ride(setup, self.controls)
        self._ride.setup = setup
        self._tabs.send("car", looks=setup.looks)
        self._changed()
        if moved:
            self._rival, self._ground = None, self.scenery[key]
            self._tabs.send("scene", key=key, **self._ground.summary)
            self.restart()

    async def _match(self) -> None:
        """Sets the other car beside the driven one, unless they are the same."""
        other, (path, track) = self._other, self._opening.tracks[self._track]
        if same_dials(other, self._dials):
            self._rival = None
        elif not (self._rival and same_dials(self._rival.setup.dials, other)):
            self._rival = None
            await self.ready()
            setup = await self._chores.aside(Setup, other, self._opening.bands.world, path, track)
            if self._ride and self._ride.setup.track_path == path:
                self._rival = Rival(setup)
                self._tabs.send("rival", looks=setup.looks)
