"""One car on the page, shared by all tabs. This joins tuning to driving, and answers messages."""

import asyncio
import json
import time
from typing import Any

from diffcar.live.background import Background, CoalescedTask
from diffcar.live.catalog import catalog
from diffcar.live.driving.game_loop import GameLoop
from diffcar.live.driving.maneuver_playback import maneuver_runs
from diffcar.live.messages import DRIVING, parsed
from diffcar.live.options import PageOptions
from diffcar.live.prompts import Prompt, answer, prompts_json
from diffcar.live.saving.autosave import Autosave
from diffcar.live.saving.save import Saver
from diffcar.live.tabs import Tab, Tabs
from diffcar.live.tuning.tuner import Tuner

# How often the files are looked at, and a running recording is written.
_POLL_S = 1.0
# A long recording is written less often, so that this takes a small share of the time.
_POLL_SHARE = 0.05


class Session:
    def __init__(self, options: PageOptions) -> None:
        self.options, self.tabs = options, Tabs()
        self.background = Background(lambda text: self.tabs.send("notice", text=text, bad=True))
        joined = self.tabs, self.background, self._changed
        self.tuner = Tuner(options, *joined)
        self.saver = Saver(options, self.tuner, *joined)
        self.autosave = Autosave(options, self.tuner, self.saver)
        self.game_loop = GameLoop(options, *joined, self.saver.recorded)
        self._side, self._state_sender = "B", CoalescedTask(self.background, self._send_state)
        self._sent_state: dict[str, Any] | None = None
        self._is_news = False
        self._altered: set[str] = set()

    def start(self) -> None:
        self.tabs.send("hello", **catalog(self.options))
        for work in (self.game_loop.run(), self._warm_up(), self._poll_files()):
            self.background.start(work)

    async def _warm_up(self) -> None:
        self._changed()
        # Programs compile in the order asked, and the battery's take longest.
        await self.game_loop.ready()
        await self.game_loop.prepare(self.tuner.other)
        self.tuner.refresh()

    async def _poll_files(self) -> None:
        while True:
            began = time.perf_counter()
            if (recording := self.game_loop.recording) and recording.ticks:
                await self.saver.follow(recording)
            self._state_sender.request()
            await asyncio.sleep(max(_POLL_S, (time.perf_counter() - began) / _POLL_SHARE))

    def close(self) -> None:
        self.background.close()

    def leave(self, tab: Tab) -> None:
        self.tabs.open.discard(tab)
        self.game_loop.leave(tab)

    def receive(self, tab: Tab, text: Any) -> None:
        def refuse(problem: str) -> None:
            tab.send("notice", text=problem, bad=True)
            self._changed()

        with self.background.reporting_errors(refuse):
            self._handle(tab, *parsed(text))

    def _handle(self, tab: Tab, kind: str, fields: dict[str, Any]) -> None:
        tuner, game_loop = self.tuner, self.game_loop
        gesture = None if fields.get("gesture") is None else (tab, fields["gesture"])
        match kind:
            case _ if kind in DRIVING:
                return game_loop.handle(tab, kind, fields)
            case "side":
                self._side = fields["side"]
            case "keep":
                tuner.compare_with(tuner.history.now.dials)
                tuner.refresh()
            case "record" if fields["on"]:
                tuner.stop()
                self.background.start(game_loop.record())
            case "record":
                game_loop.end_recording()
            case "dial":
                tuner.dial(fields["path"], fields["value"], gesture)
            case "lock":
                tuner.lock(fields["path"], fields["locked"])
            case "band":
                tuner.band(fields["metric"], fields["min"], fields["max"], gesture, fields["done"])
            case "fit":
                tuner.fit()
            case "cure":
                tuner.cure()
            case "stop" | "close_report":
                tuner.stop(forget=kind == "close_report")
            case "undo" | "redo":
                tuner.step(back=kind == "undo")
            case "save":
                self.saver.save(tab)
            case "answer":
                answer(self._questions() | self._kept_items(), fields["about"], fields["choice"])
        # Whoever changes B wants to feel it.
        if kind in ("dial", "band", "fit", "cure", "undo", "redo"):
            self._side = "B"
        self._changed()

    async def watch(self, name: str) -> str:
        """As JSON: B's run and A's, and their scene."""
        cars, key = [self.tuner.history.now.dials, self.tuner.other], f"run {name}"
        measurer, bands = self.tuner.measurer, self.options.bands
        scenery, runs = await self.background.in_thread(maneuver_runs, measurer, bands, name, cars)
        self.game_loop.scenery[key] = scenery
        content = {"scene": {"key": key, **scenery.summary}, "runs": runs}
        return json.dumps(content, allow_nan=False, separators=(",", ":"))

    def _changed(self) -> None:
        """However many things change at once, the pages are told once."""
        cars = (self.tuner.other, self.tuner.history.now.dials)
        self.game_loop.use_dials(*cars if self._side == "A" else reversed(cars))
        self._is_news = True
        self._state_sender.request()

    async def _send_state(self) -> None:
        """Work is on disk before a page hears of it."""
        is_news, self._is_news = self._is_news, False
        keep, files = self.autosave.prepare_write(), self.saver.state()
        state = {"side": self._side, **self.tuner.state(), **self.game_loop.state()}
        state["shelf"] = prompts_json(self._kept_items())
        known = dict(self.saver.storage.known)

        def on_disk() -> set[str]:
            keep()
            return {kind for kind, file in known.items() if not file.is_intact()}

        altered = await self.background.in_thread(on_disk)
        # A file that is being saved has not changed behind the page's back.
        altered = {k for k in altered if k in self._altered or self.saver.is_settled(k, known[k])}
        if altered != self._altered:
            self._altered = altered
            self._state_sender.request()
        state["files"] = files | dict.fromkeys(altered & files.keys(), "changed on disk")
        state["questions"] = prompts_json(self._questions())
        if is_news or state != self._sent_state:
            self._sent_state = state
            self.tabs.send("state", **state)

    def _questions(self) -> dict[str, Prompt]:
        problem = (
            {"drafts": Prompt(self.autosave.problem, {}, True)} if self.autosave.problem else {}
        )
        return problem | self.autosave.notes | self.saver.questions

    def _kept_items(self) -> dict[str, Prompt]:
        return self.saver.kept_items(self._altered) | self.autosave.kept_items()
