"""The Save button, recordings and downloads, and whether each file holds what is on screen."""

import asyncio
import functools
import time
from pathlib import Path

from diffcar.base.errors import InputError
from diffcar.live.context import Context, in_thread
from diffcar.live.driving.recordings import RecordedDrive, Recording
from diffcar.live.messages import Prompt, Tab, Tabs
from diffcar.live.saving.drafts import name_of
from diffcar.live.saving.storage import Content, FileConflict, KnownFile, Storage
from diffcar.live.tuning.tuner import Tuner
from diffcar.replays import chaos_line, chaotic_from_s


class Saver:
    """Whatever it writes is what is on screen at that moment, however long ago it was asked."""

    def __init__(self, context: Context, tuner: Tuner) -> None:
        self._context, self._tuner = context, tuner
        self._outputs = context.options.outputs
        self._names = {kind: path and name_of(path) for kind, path in self._outputs.items()}
        self.storage, self.writing = Storage(context.options, tuner.measurer), asyncio.Lock()
        self.questions: dict[str, Prompt] = {}
        self.drives: dict[str, RecordedDrive] = {}
        self._running = ""  # the name of the drive that is still being recorded

    def state(self) -> dict[str, str]:
        """For the car and the bands, unless their files have changed on disk."""

        def word(kind: str, source: Path | None) -> str:
            known = self.storage.known.get(kind)
            if not self.storage.holds(kind, self._tuner.history.now):
                return "not saved"
            if known and known.name == self._names[kind]:
                return "saved"
            return "unchanged" if (known and known.path) == source else "not saved"

        return {kind: word(kind, source) for kind, source in self._context.options.inputs.items()}

    def is_settled(self, kind: str, known: KnownFile) -> bool:
        return self.storage.known[kind] is known and not self.writing.locked()

    def kept_items(self, altered: set[str]) -> dict[str, Prompt]:
        prompts, out = {}, self._outputs["replay"]
        for drive in sorted(self.drives.values(), key=lambda drive: -drive.began_s):
            choices, place = {}, "not saved"
            if self.storage.holds("replay", drive) and "replay" not in altered:
                place = f"saved as {self.storage.known['replay'].path.name}"
            elif out:
                choices[f"Save as {out.name}"] = functools.partial(self._save_drive, drive)
            choices |= {"Download": drive.name, "Discard": functools.partial(self._discard, drive)}
            what = f"A drive of {drive.times_s[-1]:.0f} s on {drive.track.stem}"
            text = f"{what}, from {time_text(drive.began_s)}, is {place}."
            prompts[drive.name] = Prompt(text, choices)
        prompts.pop(self._running, None)
        return prompts

    def save(self, tab: Tab) -> None:
        moved = self._tuner.measurer.changed(self._tuner.history.now.bands)
        kinds = ["car", *["bands"] * bool(moved or self._outputs["bands"])]
        self._context.start(self._save(tab, kinds))

    async def download(self, what: str) -> tuple[str, str]:
        """A file's name and text."""
        kind = "replay" if what in self.drives else what
        if kind not in ("car", "bands") and what not in self.drives:
            raise InputError("that recording is no longer there.")
        content = self.drives.get(what) or self._tuner.history.now
        text = await in_thread(self.storage.text, kind, content, None)
        return self.storage.download_name(kind), text

    async def follow(self, recording: Recording) -> None:
        """Take a recording as far as it has got."""
        self._running = recording.name
        drive = await in_thread(recording.prepare_drive())
        if self._running == drive.name:
            self.drives[drive.name] = drive

    def finish(self, recording: Recording) -> RecordedDrive:
        self._running = ""
        self.drives[recording.name] = drive = recording.prepare_drive()()
        return drive

    def recorded(self, recording: Recording, why: str) -> None:
        drive, first = self.finish(recording), why and f"Recording ended: {why}."
        if drive.is_driven:
            return self._save_drive(drive, first)
        text = "The car did not move, so that recording is only listed under Kept."
        self._context.tabs.send("notice", text=f"{first} {text}".strip(), bad=False)

    def _discard(self, drive: RecordedDrive) -> None:
        del self.drives[drive.name]
        self.questions.pop(f"save {drive.name}", None)

    def _save_drive(self, drive: RecordedDrive, first: str = "") -> None:
        async def save() -> None:
            await self._save(self._context.tabs, ["replay"], drive, first)
            replay = await in_thread(self.storage.replay, drive)
            if since := await in_thread(lambda: chaotic_from_s(replay.drive(), replay.checkpoints)):
                self._context.tabs.send("notice", text=chaos_line(since), bad=False)

        self._context.start(save())

    async def _save(
        self, to: Tab | Tabs, kinds: list[str], drive: RecordedDrive | None = None, first: str = ""
    ) -> None:
        lines, downloads = [first], []
        if not drive:
            await self._tuner.followed()
        async with self.writing:
            content: Content = drive or self._tuner.history.now
            for kind in kinds:
                what = drive.name if drive else kind
                if not (out := self._outputs[kind]):
                    lines.append(f"Downloading {self.storage.download_name(kind)}.")
                    downloads.append(what)
                elif await self._written(kind, content, what, out):
                    lines.append(f"Saved {out}.")
            if not drive and self._tuner.history.now is not content:
                lines.append("What has changed since is not saved.")
        if text := " ".join(lines).strip():
            to.send("notice", text=text, bad=False, downloads=downloads)
        self._context.changed()

    async def _written(self, kind: str, content: Content, what: str, out: Path) -> bool:
        """If not, it asks what to do."""
        about, choices = f"save {what}", {}
        self.questions.pop(about, None)

        def again(digest: str = "") -> None:
            del self.questions[about]
            if digest:
                self.storage.replaceable[kind] = digest
            drive = content if isinstance(content, RecordedDrive) else None
            self._context.start(self._save(self._context.tabs, [kind], drive))

        try:
            await in_thread(self.storage.write, kind, content, out)
        except InputError as error:
            if isinstance(error, FileConflict):
                choices["Replace it"] = functools.partial(again, error.digest)
            else:
                choices["Try again"] = again
            choices |= {"Download instead": what, "Not now": lambda: self.questions.pop(about)}
            self.questions[about] = Prompt(f"Not saved: {error}", choices, bad=True)
            return False
        return True


def time_text(time_s: float) -> str:
    return time.strftime("%d %b at %H:%M:%S", time.localtime(time_s)).lstrip("0")
