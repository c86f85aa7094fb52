"""One car on the page, shared by all tabs. This joins tuning to driving, and answers messages."""

import asyncio
import json
from typing import Any

from diffcar.analysis.replay import chaotic_from_s
from diffcar.base.errors import InputError
from diffcar.live.catalog import catalog
from diffcar.live.chores import Chores
from diffcar.live.design import Design, same_dials
from diffcar.live.driving import Driving
from diffcar.live.messages import DRIVING, parsed
from diffcar.live.opening import Opening
from diffcar.live.ride import Recording
from diffcar.live.storage import Saved, Storage
from diffcar.live.tabs import Tab, Tabs
from diffcar.live.tuner import Tuner
from diffcar.live.watching import watched
from diffcar.tuning.bands import Band
from diffcar.views.terminal import chaos_line


class Session:
    def __init__(self, opening: Opening) -> None:
        self._opening, self.tabs, self.storage = opening, Tabs(), Storage(opening)
        self.chores = Chores(lambda text: self.tabs.send("notice", text=text, bad=True))
        self.tuner = Tuner(opening, self.tabs, self.chores, self._changed)
        self.driving = Driving(opening, self.tabs, self.chores, self._changed, self._recorded)
        self.saved = self._offered = self.tuner.history.now
        self.downloads: dict[str, Saved] = {}
        self._side, self._telling, self._saving = "B", False, asyncio.Lock()

    def start(self) -> None:
        self.tabs.send("hello", **catalog(self._opening))
        self.chores.start(self.driving.run())
        self.chores.start(self._light_up())

    async def _light_up(self) -> None:
        self._changed()
        # Programs compile in the order asked, and the battery's take longest.
        await self.driving.ready()
        await self.driving.prepare(self.tuner.other)
        self.tuner.refresh()

    def close(self) -> None:
        self.chores.close()

    def leave(self, tab: Tab) -> None:
        self.tabs.open.discard(tab)
        self.driving.leave(tab)

    def hear(self, tab: Tab, text: Any) -> None:
        def refuse(problem: str) -> None:
            tab.send("notice", text=problem, bad=True)
            self._changed()

        with self.chores.reported(refuse):
            self._obey(tab, *parsed(text))

    def _obey(self, tab: Tab, kind: str, said: dict[str, Any]) -> None:
        tuner, driving = self.tuner, self.driving
        gesture = None if said.get("gesture") is None else (tab, said["gesture"])
        match kind:
            case _ if kind in DRIVING:
                return driving.obey(tab, kind, said)
            case "side":
                self._side = said["side"]
            case "keep":
                tuner.keep()
            case "record" if said["on"]:
                tuner.stop()
                self.chores.start(driving.record())
            case "record":
                driving.end_recording()
            case "dial":
                tuner.dial(said["path"], said["value"], gesture)
            case "lock":
                tuner.lock(said["path"], said["locked"])
            case "band":
                band = Band(metric=said["metric"], min=said["min"], max=said["max"])
                tuner.band(band, gesture, said["done"])
            case "fit":
                tuner.fit()
            case "stop":
                tuner.stop()
            case "undo" | "redo":
                tuner.step(back=kind == "undo")
            case "save":
                self.chores.start(self._save(tab, tuner.history.now))
            case "replace":
                self.chores.start(self._replace(tab, said["kind"]))
        # Whoever changes B wants to feel it.
        if kind in ("dial", "band", "fit", "undo", "redo"):
            self._side = "B"
        self._changed()

    async def watch(self, name: str) -> str:
        """As JSON: B's run and A's, and their scene."""
        cars, key = [self.tuner.history.now.dials, self.tuner.other], f"run {name}"
        gauges, bands = self.tuner.gauges, self._opening.bands
        scenery, runs = await self.chores.aside(watched, gauges, bands, name, cars)
        self.driving.scenery[key] = scenery
        content = {"scene": {"key": key, **scenery.summary}, "runs": runs}
        return json.dumps(content, allow_nan=False, separators=(",", ":"))

    def _changed(self) -> None:
        """However many things change at once, the pages are told once."""
        if not self._telling:
            self._telling = True
            asyncio.get_running_loop().call_soon(self._tell)

    def _tell(self) -> None:
        self._telling, now = False, self.tuner.history.now
        cars = (self.tuner.other, now.dials)
        self.driving.use_dials(*cars if self._side == "A" else reversed(cars))
        unsaved = not same_dials(now.dials, self.saved.dials) or now.bands != self.saved.bands
        own = {"side": self._side, "unsaved": unsaved, "last_drive": "replay" in self.downloads}
        self.tabs.send("state", **own, **self.tuner.state(), **self.driving.state())

    async def _save(self, tab: Tab, design: Design) -> None:
        def write() -> dict[str, Saved]:
            saved = {"car": self.storage.car(design.dials)}
            if design.bands or self._opening.outputs["bands"]:
                moved = {k: self.tuner.gauges.as_filed(band) for k, band in design.bands.items()}
                saved["bands"] = self.storage.bands(moved)
            return saved

        async with self._saving:
            saved = await self.chores.aside(write)
        self._offered = design
        self._announce(tab, saved)

    async def _replace(self, tab: Tab, kind: str) -> None:
        async with self._saving:
            if not (kind in self.downloads and self.downloads[kind].in_the_way):
                raise InputError("nothing waits to replace that file. Save again.")
            saved = await self.chores.aside(self.storage.write, kind, self.downloads[kind].text)
        self._announce(tab, {kind: saved})

    def _recorded(self, recording: Recording, why: str) -> None:
        async def keep() -> None:
            async with self._saving:
                replay, saved = await self.chores.aside(self.storage.replay, recording)
            self._announce(self.tabs, {"replay": saved}, why and f"Recording ended: {why}.")
            if since := await self.chores.aside(
                lambda: chaotic_from_s(replay.drive(), replay.checkpoints)
            ):
                self.tabs.send("notice", text=chaos_line(since), bad=False)

        self.chores.start(keep())

    def _announce(self, to: Tab | Tabs, saved: dict[str, Saved], first: str = "") -> None:
        self.downloads |= saved
        if not any(file.problem for kind, file in self.downloads.items() if kind != "replay"):
            self.saved = self._offered
        lines = [f"Saved {file.path}." for file in saved.values() if file.path]
        offered = {kind: file for kind, file in saved.items() if not (file.path or file.problem)}
        lines += [f"Downloading {file.name}." for file in offered.values()]
        if text := " ".join([first, *lines]).strip():
            to.send("notice", text=text, bad=False, downloads=list(offered))
        for kind, file in saved.items():
            if file.problem:
                to.send("unsaved", text=file.problem, of=kind, replaceable=file.in_the_way)
        self._changed()
