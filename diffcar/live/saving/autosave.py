"""Keeps this run's work on disk as it changes, and brings back that of earlier runs."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path

from diffcar.base.errors import InputError
from diffcar.car.difference import changed_dials
from diffcar.io.files import bundled_name, same_file
from diffcar.live.catalog import sources
from diffcar.live.options import Opening
from diffcar.live.prompts import Prompt
from diffcar.live.saving.drafts import Draft, DraftWriter, Work, last_on, name_of
from diffcar.live.saving.merging import check_steps, merged, resumed
from diffcar.live.saving.save import Saving, when
from diffcar.live.tuning.design import Design
from diffcar.live.tuning.tuner import Tuner


class Keeper:
    """Work that the opened files hold goes on where it stopped. Any other is offered."""

    def __init__(self, opening: Opening, tuner: Tuner, saving: Saving) -> None:
        self._opening, self._tuner, self._saving = opening, tuner, saving
        self._writer, self._car = DraftWriter(opening.dials), name_of(opening.car_path)
        self._offers = {draft.folder.name: draft for draft in reversed(opening.drafts)}
        self._spent: list[Path] = []
        self._is_resumed, self.has_work, self.problem = False, False, ""
        self.notes: dict[str, Prompt] = {}
        if last := last_on(opening.drafts, opening.car_path):
            self._go_on(last)
        self._unlocked_at_first = frozenset(tuner.locks.unlocked)
        self._summaries = {name: self._summary(draft) for name, draft in self._offers.items()}
        if newest := next(iter(self._offers.values()), None):
            restore = functools.partial(self._restore, newest)
            self._note(
                "offer", self._summaries[newest.folder.name], {"Restore": restore}, "Not now"
            )

    def shelf(self) -> dict[str, Prompt]:
        acts = {"Restore": self._restore, "Discard": self._spend}
        return {
            name: Prompt(
                self._summaries[name], {k: functools.partial(act, draft) for k, act in acts.items()}
            )
            for name, draft in self._offers.items()
        }

    def keeping(self, *, last: bool = False) -> Callable[[], None]:
        """A job for any thread, which writes the work as it stands now."""
        tuner, history, storage = self._tuner, self._tuner.history, self._saving.storage
        steps, takes, spent, self._spent = history.steps(), self._saving.takes, self._spent, []
        work = Work(
            car=self._car, origin=storage.origin, files=storage.filed(history.now),
            bands=tuner.gauges.filed({metric for step in steps for metric in step.bands}),
            read=storage.read, written=storage.written(), steps=steps, at=len(history.past),
            other=None if tuner.other is self._opening.other else tuner.other,
            unlocked=frozenset(tuner.locks.unlocked), usual=tuner.locks.usual,
            takes=list(takes.values()),
            saved_take=next((k for k, take in takes.items() if storage.holds("replay", take)), ""),
        )  # fmt: skip
        is_new = steps[1:] or takes or work.other or work.unlocked != work.usual
        is_wanted = self._is_resumed or is_new or work.files["car"].path != self._car
        self.has_work = bool(is_wanted)

        def keep() -> None:
            try:
                self._writer.keep(work if is_wanted else None, spent, last=last)
                self.problem = ""
            except InputError as error:
                self._spent += spent
                self.problem = (
                    f"Your work is not being kept for the next start, so save it often. {error} "
                    "DIFFCAR_DRAFTS_DIR names the folder."
                )

        return keep

    def _go_on(self, last: Draft) -> None:
        """With the car that it ended on, or was saved to."""
        opening, tuner, work = self._opening, self._tuner, last.work
        self._is_resumed = True
        self._resume_locks(work)
        with contextlib.suppress(InputError):
            if work.is_saved or not any(self._differences(work)):
                self._resume_steps(work)
                self._take_over(last)
                # If this run saves the car elsewhere, the opened file still needs its draft.
                if (out := opening.outputs["car"]) and not same_file(out, opening.car_path):
                    self._spent[-1:] = last.take_files()
        for older in [draft for draft in self._offers.values() if draft is not last]:
            if older.work.is_in_files and older.work.was_in("car", opening.car_path):
                self._take_over(older)
        back = {
            f"the bands of {sources(opening)['bands']}": opening.bands_recalled,
            "its padlocks": tuner.locks.unlocked != tuner.locks.usual,
            "the steps to undo": tuner.history.past,
            "its recordings, under Kept": self._saving.takes,
        }
        if parts := [part for part, is_back in back.items() if is_back]:
            text = f"As last time, {opening.car_path.name} has {_listed(parts)}."
            self._note("resumed", text, {}, "OK")
        path = work.files["bands"].own_path if "bands" in work.files else None
        is_usual = not opening.bands_path or bundled_name(opening.bands_path, "bands")
        if path and not path.exists() and is_usual:
            text = f"Its bands were in {path}, which is gone. Name them with --bands."
            self._note("bands", text, {}, "OK")

    def _resume_steps(self, work: Work) -> None:
        """If the files were edited since, that is one more step."""
        if work.steps[1:]:
            steps = self._checked([resumed(step, work, self._opening) for step in work.steps])
            opened = self._tuner.history.now
            is_edited = not self._tuner.same(steps[work.at], opened)
            at, after = (work.at + 1, []) if is_edited else (work.at, steps[work.at + 1 :])
            self._tuner.history.resume([*steps[:at], opened, *after], at)

    def _restore(self, draft: Draft) -> None:
        """Its steps are taken again, from the car that is on screen."""
        tuner, locks, work = self._tuner, self._tuner.locks, draft.work
        tuner.stop(forget=True)
        now = tuner.history.now
        steps = self._checked([merged(step, work, self._opening, now) for step in work.steps])
        own = [*tuner.history.past, *[now] * (not any(tuner.same(now, step) for step in steps))]
        tuner.history.resume([*own, *steps], len(own) + work.at)
        # Padlocks have no undo, so those that were turned in this run stay.
        turned = {
            path: path not in locks.unlocked for path in locks.unlocked ^ self._unlocked_at_first
        }
        self._resume_locks(work)
        for path, locked in turned.items():
            locks.set(path, locked)
        self._saving.storage.resume(work)
        self._take_over(draft)
        tuner.refresh()

    def _take_over(self, draft: Draft) -> None:
        work, self._is_resumed = draft.work, True
        if work.other and self._tuner.other is self._opening.other:
            self._tuner.compare_with(work.other)
        self._saving.takes = {take.name: take for take in work.takes} | self._saving.takes
        self._saving.storage.resume_replay(work)
        self._spend(draft)

    def _spend(self, draft: Draft) -> None:
        if draft is next(iter(self._offers.values())):
            self.notes.pop("offer", None)
        self._spent.append(self._offers.pop(draft.folder.name).folder)

    def _resume_locks(self, work: Work) -> None:
        """A recipe, or the same car's facts, may have been edited. A saved car has no recipe."""
        locks = self._tuner.locks
        is_own = self._opening.recipe_path or work.car == self._car
        locks.resume(work.unlocked, work.usual if is_own else locks.usual)

    def _checked(self, steps: list[Design]) -> list[Design]:
        steps = [Design(step.dials, self._tuner.gauges.changed(step.bands)) for step in steps]
        check_steps(reversed(steps), self._opening)
        return steps

    def _differences(self, work: Work) -> tuple[int, int]:
        """How many of the opened dials and bands it would change."""
        opened = self._opening.dials
        now = merged(work.now, work, self._opening, Design(opened))
        return len(changed_dials(opened, now.dials)), len(self._tuner.gauges.changed(now.bands))

    def _summary(self, draft: Draft) -> str:
        work = draft.work
        counts = *self._differences(work), len(work.unlocked ^ work.usual), len(work.takes)
        kinds = "changed dial", "changed band", "turned padlock", "recording"
        parts = [f"{n} {kind}{'s' * (n > 1)}" for n, kind in zip(counts, kinds, strict=True) if n]
        car = work.files["car"]
        is_saved = work.is_in_files and car.path != work.car
        place = f", which was saved as {Path(car.path).name}," if is_saved else ""
        holds = _listed(parts or ["steps to undo"])
        return f"Your work from {when(draft.changed_s)}{place} is kept, with {holds}."

    def _note(
        self, about: str, text: str, choices: dict[str, Callable[[], object]], no: str
    ) -> None:
        self.notes[about] = Prompt(text, choices | {no: lambda: self.notes.pop(about)})


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
