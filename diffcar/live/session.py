"""One car on the page, shared by all tabs. This joins tuning to driving, and answers messages."""

import asyncio
import json
import time
from typing import Any

from diffcar.base.errors import InputError
from diffcar.live.catalog import catalog
from diffcar.live.context import CoalescedTask, Context, in_thread
from diffcar.live.driving.controls import HELD
from diffcar.live.driving.game_loop import GameLoop
from diffcar.live.driving.scenery import maneuver_runs, script_runs
from diffcar.live.messages import Message, Prompt, Tab, answer, prompts_json
from diffcar.live.options import PageOptions
from diffcar.live.saving.autosave import Autosave
from diffcar.live.saving.game_file import GameFile
from diffcar.live.saving.save import Saver
from diffcar.live.saving.storage import altered_kinds
from diffcar.live.tuning.tuner import Tuner

# How often the files are looked at, and a running recording is written.
_POLL_S = 1.0
# A long recording is written less often, so that this takes a small share of the time.
_POLL_SHARE = 0.05
# What the page watches a script by, among the maneuvers.
_SCRIPT = "--script"


class Session:
    def __init__(self, options: PageOptions) -> None:
        self.options = options
        self.context = Context(options, self._changed)
        self.tuner = Tuner(self.context, self._drivable)
        self.saver = Saver(self.context, self.tuner)
        self.autosave = Autosave(options, self.tuner, self.saver)
        path = options.export
        self.game_file = path and GameFile(path, self.context, self.tuner, self.saver)
        self.game_loop = GameLoop(self.context, self.saver.recorded)
        self._side, self._state_sender = "B", CoalescedTask(self.context, self._send_state)
        self._sent_state: dict[str, Any] | None = None
        self._altered: set[str] = set()

    def start(self) -> None:
        self.context.tabs.send("hello", **catalog(self.options))
        for work in (self.game_loop.run(), self._warm_up(), self._poll_files()):
            self.context.start(work)

    async def _warm_up(self) -> None:
        self._changed()
        await self._drivable()
        self.tuner.refresh()

    async def _drivable(self) -> None:
        """Programs compile in the order asked, and both cars' go before the battery's."""
        await self.game_loop.builder.finished()
        await self.game_loop.rival_builder.finished()

    async def _poll_files(self) -> None:
        while True:
            began = time.perf_counter()
            if (recording := self.game_loop.recording) and recording.ticks:
                await self.saver.follow(recording)
            self._publish()
            await asyncio.sleep(max(_POLL_S, (time.perf_counter() - began) / _POLL_SHARE))

    def leave(self, tab: Tab) -> None:
        self.context.tabs.open.discard(tab)
        self.game_loop.controls.release(tab)

    def receive(self, tab: Tab, text: str | bytes) -> None:
        def refuse(problem: str) -> None:
            tab.send("notice", text=problem, bad=True)
            self._changed()

        with self.context.reporting_errors(refuse):
            self._handle(tab, Message(text))

    def _handle(self, tab: Tab, message: Message) -> None:
        tuner, game_loop = self.tuner, self.game_loop
        gesture = None if message["gesture"] is None else (tab, message["gesture"])
        match message.kind:
            case "hold" | "press" | "select" | "restart" if not tab.driving:
                return None
            case "hold":
                return game_loop.controls.hold(tab, {name: message[name] or 0 for name in HELD})
            case "press":
                return game_loop.controls.press(message["request"])
            case "select":
                game_loop.controls.select(message["selector"])
            case "presence":
                tab.driving = message["driving"]
                if not tab.driving:
                    game_loop.controls.release(tab)
            case "restart":
                game_loop.restart()
            case "track":
                game_loop.use_track(message["name"])
            case "side":
                self._side = message["side"]
            case "solid":
                game_loop.use_solid(message["on"])
            case "driver":
                game_loop.time_trial.use_driver(message["on"])
            case "skill":
                game_loop.time_trial.skill = message["skill"]
            case "retune":
                game_loop.time_trial.tune_again()
            case "keep":
                tuner.compare_with(tuner.history.now.dials)
                tuner.refresh()
            case "record" if message["on"]:
                tuner.stop()
                self.context.start(game_loop.record())
            case "record":
                game_loop.end_recording()
            case "dial":
                tuner.dial(message["path"], message["value"], gesture)
            case "lock":
                tuner.lock(message["path"], message["locked"])
            case "band":
                metric, low, high = message["metric"], message["min"], message["max"]
                tuner.band(metric, low, high, gesture, message["done"])
            case "fit":
                tuner.fit()
            case "cure":
                tuner.cure()
            case "stop" | "close_report":
                tuner.stop(forget=message.kind == "close_report")
            case "undo" | "redo":
                tuner.step(back=message.kind == "undo")
            case "save":
                self.saver.save(tab)
            case "answer":
                answer(self._questions() | self._kept_items(), message["about"], message["choice"])
            case _:
                raise InputError("a message was not understood. Reload the page.")
        # Whoever changes B wants to feel it.
        if message.kind in ("dial", "band", "fit", "cure", "undo", "redo"):
            self._side = "B"
        self._changed()

    async def watch(self, name: str) -> str:
        """As JSON: B's run and A's, and their scene."""
        cars, key = [self.tuner.history.now.dials, self.tuner.other], f"run {name}"
        if name == _SCRIPT and self.options.script:
            drive = await in_thread(self.options.scripted_drive)
            scenery, runs = await in_thread(script_runs, drive, cars)
        else:
            scenery, runs = await in_thread(maneuver_runs, self.tuner.measurer, name, cars)
        self.game_loop.scenery[key] = scenery
        content = {"scene": {"key": key, **scenery.summary}, "runs": runs}
        return json.dumps(content, allow_nan=False, separators=(",", ":"))

    def _changed(self) -> None:
        """However many things change at once, the pages are told once."""
        cars = (self.tuner.other, self.tuner.history.now.dials)
        self.game_loop.use_dials(*cars if self._side == "A" else reversed(cars))
        self._sent_state = None  # A page may show what was refused, so it gets even the same state.
        self._publish()

    def _publish(self) -> None:
        if self.game_file:
            self.game_file.follow()
        self._state_sender.request()

    async def _send_state(self) -> None:
        """Work is on disk before a page hears of it."""
        keep, files = self.autosave.prepare_write(), self.saver.state()
        state = {"side": self._side, **self.tuner.state(), **self.game_loop.state()}
        state["shelf"] = prompts_json(self._kept_items())
        known = dict(self.saver.storage.known)
        await in_thread(keep)
        altered = await in_thread(altered_kinds, known)
        # A file that is being saved has not changed behind the page's back.
        altered = {k for k in altered if k in self._altered or self.saver.is_settled(k, known[k])}
        if altered != self._altered:
            self._altered = altered
            self._state_sender.request()
        state["files"] = files | dict.fromkeys(altered & files.keys(), "changed on disk")
        state["export"] = self.game_file and self.game_file.state()
        state["questions"] = prompts_json(self._questions())
        if state != self._sent_state:
            self._sent_state = state
            self.context.tabs.send("state", **state)

    def _questions(self) -> dict[str, Prompt]:
        prompts = self.autosave.notes | self.saver.questions
        prompts |= self.game_file.questions() if self.game_file else {}
        problem = self.autosave.problem
        return {"drafts": Prompt(problem, {}, bad=True), **prompts} if problem else prompts

    def _kept_items(self) -> dict[str, Prompt]:
        return self.saver.kept_items(self._altered) | self.autosave.offers
