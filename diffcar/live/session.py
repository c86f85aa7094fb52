"""One car on the page, shared by all tabs. This joins tuning to driving, and answers messages."""

import asyncio
import json
import time
from typing import Any

from diffcar.live.background import Chores, Refresh
from diffcar.live.catalog import catalog
from diffcar.live.driving.game_loop import Driving
from diffcar.live.driving.maneuver_playback import watched
from diffcar.live.messages import DRIVING, parsed
from diffcar.live.options import Opening
from diffcar.live.prompts import Prompt, answer, prompts_json
from diffcar.live.saving.autosave import Keeper
from diffcar.live.saving.save import Saving
from diffcar.live.tabs import Tab, Tabs
from diffcar.live.tuning.tuner import Tuner

# How often the files are looked at, and a running recording is written.
_ROUND_S = 1.0
# A long recording is written less often, so that this takes a small share of the time.
_ROUND_SHARE = 0.05


class Session:
    def __init__(self, opening: Opening) -> None:
        self._opening, self.tabs = opening, Tabs()
        self.chores = Chores(lambda text: self.tabs.send("notice", text=text, bad=True))
        joined = self.tabs, self.chores, self._changed
        self.tuner = Tuner(opening, *joined)
        self.saving = Saving(opening, self.tuner, *joined)
        self.keeper = Keeper(opening, self.tuner, self.saving)
        self.driving = Driving(opening, *joined, self.saving.recorded)
        self._side, self._telling = "B", Refresh(self.chores, self._tell)
        self._told: dict[str, Any] | None = None
        self._is_news = False
        self._altered: set[str] = set()

    def start(self) -> None:
        self.tabs.send("hello", **catalog(self._opening))
        for work in (self.driving.run(), self._light_up(), self._make_rounds()):
            self.chores.start(work)

    async def _light_up(self) -> None:
        self._changed()
        # Programs compile in the order asked, and the battery's take longest.
        await self.driving.ready()
        await self.driving.prepare(self.tuner.other)
        self.tuner.refresh()

    async def _make_rounds(self) -> None:
        while True:
            began = time.perf_counter()
            if (recording := self.driving.recording) and recording.ticks:
                await self.saving.follow(recording)
            self._telling.ask()
            await asyncio.sleep(max(_ROUND_S, (time.perf_counter() - began) / _ROUND_SHARE))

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
                tuner.compare_with(tuner.history.now.dials)
                tuner.refresh()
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
                tuner.band(said["metric"], said["min"], said["max"], gesture, said["done"])
            case "fit":
                tuner.fit()
            case "cure":
                tuner.cure()
            case "stop" | "close_report":
                tuner.stop(forget=kind == "close_report")
            case "undo" | "redo":
                tuner.step(back=kind == "undo")
            case "save":
                self.saving.save(tab)
            case "answer":
                answer(self._questions() | self._shelf(), said["about"], said["choice"])
        # Whoever changes B wants to feel it.
        if kind in ("dial", "band", "fit", "cure", "undo", "redo"):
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
        cars = (self.tuner.other, self.tuner.history.now.dials)
        self.driving.use_dials(*cars if self._side == "A" else reversed(cars))
        self._is_news = True
        self._telling.ask()

    async def _tell(self) -> None:
        """Work is on disk before a page hears of it."""
        is_news, self._is_news = self._is_news, False
        keep, files = self.keeper.keeping(), self.saving.state()
        state = {"side": self._side, **self.tuner.state(), **self.driving.state()}
        state["shelf"] = prompts_json(self._shelf())
        held = dict(self.saving.storage.held)

        def on_disk() -> set[str]:
            keep()
            return {kind for kind, file in held.items() if not file.is_intact()}

        altered = await self.chores.aside(on_disk)
        # A file that is being saved has not changed behind the page's back.
        altered = {k for k in altered if k in self._altered or self.saving.is_settled(k, held[k])}
        if altered != self._altered:
            self._altered = altered
            self._telling.ask()
        state["files"] = files | dict.fromkeys(altered & files.keys(), "changed on disk")
        state["questions"] = prompts_json(self._questions())
        if is_news or state != self._told:
            self._told = state
            self.tabs.send("state", **state)

    def _questions(self) -> dict[str, Prompt]:
        problem = {"drafts": Prompt(self.keeper.problem, {}, True)} if self.keeper.problem else {}
        return problem | self.keeper.notes | self.saving.questions

    def _shelf(self) -> dict[str, Prompt]:
        return self.saving.shelf(self._altered) | self.keeper.shelf()
