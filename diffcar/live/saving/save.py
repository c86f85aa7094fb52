"""Save, recordings and downloads, and the truth about what the files hold."""

import asyncio
import dataclasses
import functools
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from diffcar.base.errors import InputError
from diffcar.live.background import Chores
from diffcar.live.driving.driven_car import Recording
from diffcar.live.driving.recordings import Take, take_of
from diffcar.live.options import Opening
from diffcar.live.prompts import Prompt
from diffcar.live.saving.drafts import name_of
from diffcar.live.saving.storage import Content, Held, InTheWay, Storage
from diffcar.live.tabs import Tab, Tabs
from diffcar.live.tuning.tuner import Tuner
from diffcar.replays import chaos_line, chaotic_from_s


class Saving:
    """Whatever it writes is what is on screen at that moment, however long ago it was asked."""

    def __init__(
        self,
        opening: Opening,
        tuner: Tuner,
        tabs: Tabs,
        chores: Chores,
        changed: Callable[[], None],
    ) -> None:
        self._outputs, self._tuner, self._tabs = opening.outputs, tuner, tabs
        self._sources = {"car": opening.car_path, "bands": opening.bands_path}
        self._names = {kind: path and name_of(path) for kind, path in opening.outputs.items()}
        self._chores, self._changed = chores, changed
        self.storage, self._writing = Storage(opening, tuner.gauges), asyncio.Lock()
        self.questions: dict[str, Prompt] = {}
        self.takes: dict[str, Take] = {}
        self._running: tuple[Recording, str, float] | None = None

    def state(self) -> dict[str, str]:
        """For the car and the bands, unless their files have changed on disk."""

        def word(kind: str, source: Path | None) -> str:
            held = self.storage.held.get(kind)
            if not self.storage.holds(kind, self._tuner.history.now):
                return "not saved"
            if held and held.name == self._names[kind]:
                return "saved"
            return "unchanged" if (held and held.path) == source else "not saved"

        return {kind: word(kind, source) for kind, source in self._sources.items()}

    def is_settled(self, kind: str, held: Held) -> bool:
        return self.storage.held[kind] is held and not self._writing.locked()

    def shelf(self, altered: set[str]) -> dict[str, Prompt]:
        prompts, out = {}, self._outputs["replay"]
        for take in sorted(self.takes.values(), key=lambda take: -take.began_s):
            if self._running and take.name == self._running[1]:
                continue
            is_saved = self.storage.holds("replay", take) and "replay" not in altered
            save = {f"Save as {out.name}": functools.partial(self._save_take, take)} if out else {}
            place = f"saved as {self.storage.held['replay'].path.name}" if is_saved else "not saved"
            prompts[take.name] = Prompt(
                f"A drive of {take.times_s[-1]:.0f} s on {take.track.stem}, from "
                f"{when(take.began_s)}, is {place}.",
                ({} if is_saved else save)
                | {"Download": take.name, "Discard": functools.partial(self._discard, take)},
            )
        return prompts

    def save(self, tab: Tab) -> None:
        moved = self._tuner.gauges.changed(self._tuner.history.now.bands)
        kinds = ["car", *["bands"] * bool(moved or self._outputs["bands"])]
        self._chores.start(self._save(tab, kinds))

    async def download(self, what: str) -> tuple[str, str]:
        """A file's name and text."""
        kind = "replay" if what in self.takes else what
        if kind not in ("car", "bands") and what not in self.takes:
            raise InputError("that recording is no longer there.")
        content = self.takes.get(what) or self._tuner.history.now
        text = await self._chores.aside(self.storage.text, kind, content, None)
        return self.storage.download_name(kind), text

    async def follow(self, recording: Recording) -> None:
        """Take a recording as far as it has got."""
        running = self._named(recording)
        so_far = dataclasses.replace(
            recording, inputs=dict(recording.inputs), motion=dict(recording.motion)
        )
        take = await self._chores.aside(take_of, so_far, *running[1:])
        if self._running is running:
            self.takes[take.name] = take

    def finish(self, recording: Recording) -> Take:
        take, self._running = take_of(*self._named(recording)), None
        self.takes[take.name] = take
        return take

    def recorded(self, recording: Recording, why: str) -> None:
        take, first = self.finish(recording), why and f"Recording ended: {why}."
        if take.is_driven:
            return self._save_take(take, first)
        text = "The car did not move, so that recording is only listed under Kept."
        self._tabs.send("notice", text=f"{first} {text}".strip(), bad=False)

    def _named(self, recording: Recording) -> tuple[Recording, str, float]:
        if not (self._running and self._running[0] is recording):
            began_s = time.time() - recording.ticks / recording.setup.world.tick_hz
            self._running = recording, uuid.uuid4().hex, began_s
        return self._running

    def _discard(self, take: Take) -> None:
        del self.takes[take.name]
        self.questions.pop(f"save {take.name}", None)

    def _save_take(self, take: Take, first: str = "") -> None:
        async def save() -> None:
            await self._save(self._tabs, ["replay"], take, first)
            replay = await self._chores.aside(self.storage.replay, take)
            if since := await self._chores.aside(
                lambda: chaotic_from_s(replay.drive(), replay.checkpoints)
            ):
                self._tabs.send("notice", text=chaos_line(since), bad=False)

        self._chores.start(save())

    async def _save(
        self, to: Tab | Tabs, kinds: list[str], take: Take | None = None, first: str = ""
    ) -> None:
        lines, downloads = [first], []
        if not take:
            await self._tuner.followed()
        async with self._writing:
            content: Content = take or self._tuner.history.now
            for kind in kinds:
                what = take.name if take else kind
                if not self._outputs[kind]:
                    lines.append(f"Downloading {self.storage.download_name(kind)}.")
                    downloads.append(what)
                elif await self._written(kind, content, what):
                    lines.append(f"Saved {self._outputs[kind]}.")
            if not take and self._tuner.history.now is not content:
                lines.append("What has changed since is not saved.")
        if text := " ".join(lines).strip():
            to.send("notice", text=text, bad=False, downloads=downloads)
        self._changed()

    async def _written(self, kind: str, content: Content, what: str) -> bool:
        """If not, it asks what to do."""
        about, choices = f"save {what}", {}
        self.questions.pop(about, None)

        def again(digest: str = "") -> None:
            del self.questions[about]
            if digest:
                self.storage.allow(kind, digest)
            take = content if isinstance(content, Take) else None
            self._chores.start(self._save(self._tabs, [kind], take))

        try:
            await self._chores.aside(self.storage.write, kind, content)
        except InputError as error:
            if isinstance(error, InTheWay):
                choices["Replace it"] = functools.partial(again, error.digest)
            else:
                choices["Try again"] = again
            choices |= {"Download instead": what, "Not now": lambda: self.questions.pop(about)}
            self.questions[about] = Prompt(f"Not saved: {error}", choices, bad=True)
            return False
        return True


def when(time_s: float) -> str:
    return time.strftime("%d %b at %H:%M:%S", time.localtime(time_s)).lstrip("0")
