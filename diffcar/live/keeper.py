"""Keeps this run's work on disk as it changes, and brings back that of earlier runs."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path

from diffcar.analysis.difference import changed_dials
from diffcar.base.errors import InputError
from diffcar.formats.files import bundled_name, same_file
from diffcar.live.design import Design, limits_of, rebased
from diffcar.live.drafts import Draft, DraftWriter, Work, is_lost, last_on, name_of
from diffcar.live.opening import Opening
from diffcar.live.prompts import Prompt
from diffcar.live.saving import Saving, when
from diffcar.live.tuner import Tuner
from diffcar.tuning.bands import check_metric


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
                    self._spent.remove(last.folder)
        for older in list(self._offers.values()):
            if (
                older is not last
                and older.work.is_saved
                and older.work.files["car"].path == self._car
            ):
                self._take_over(older)
        back = {
            f"the bands of {opening.bands_path}": opening.bands_recalled,
            "its padlocks": tuner.locks.unlocked != tuner.locks.usual,
            "the steps to undo": tuner.history.past,
            "its recordings, under Kept": self._saving.takes,
        }
        if parts := [part for part, is_back in back.items() if is_back]:
            text = f"As last time, {opening.car_path.name} has {_listed(parts)}."
            self._note("resumed", text, {}, "OK")
        filed, is_usual = (
            work.files.get("bands"),
            bundled_name(opening.bands_path or Path(), "bands"),
        )
        if filed and is_lost(filed.path) and (is_usual or not opening.bands_path):
            text = f"Its bands were in {filed.path}, which is gone. Name them with --bands."
            self._note("bands", text, {}, "OK")

    def _resume_steps(self, work: Work) -> None:
        """If the car's file was edited since, that is one more step."""
        if work.steps[1:]:
            steps, opened = self._openable(self._steps(work, merge=False)), self._tuner.history.now
            is_edited = not self._tuner.same(steps[work.at], opened)
            at, after = (work.at + 1, []) if is_edited else (work.at, steps[work.at + 1 :])
            self._tuner.history.resume([*steps[:at], opened, *after], at)

    def _restore(self, draft: Draft) -> None:
        """What is on screen becomes the first step to undo, unless that work has it too."""
        tuner, locks, work = self._tuner, self._tuner.locks, draft.work
        steps = self._openable(self._steps(work))
        tuner.stop(forget=True)
        own = [*tuner.history.past, tuner.history.now]
        if len(own) == 1 and any(tuner.same(own[0], step) for step in steps):
            own = []
        tuner.history.resume([*steps[: work.at], *own, *steps[work.at :]], work.at + len(own))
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

    def _steps(self, work: Work, *, merge: bool = True) -> list[Design]:
        """Its own changes, made to the files as they are today."""
        opening, steps = self._opening, []
        old = work.knew(opening.car_path, opening.bands_path)
        for step in work.steps:
            own = {
                metric: band
                for metric, band in step.bands.items()
                if metric not in old.bands or limits_of(band) != limits_of(old.bands[metric])
            }
            dials = rebased(step.dials, old.dials, opening.dials) if merge else step.dials
            steps.append(Design(dials, self._tuner.gauges.changed(own)))
        return steps

    def _openable(self, steps: list[Design]) -> list[Design]:
        """The page has sliders and lights only for what it opened."""
        for name, value in (dial for step in reversed(steps) for dial in step.dials.items()):
            if value.shape != self._opening.dials[name].shape:
                raise InputError(
                    f"{name} has another length in that work. To restore it, start with "
                    f'--set "{name}={value.tolist()}".'
                )
        try:
            for metric in {metric for step in steps for metric in step.bands}:
                check_metric(metric, self._opening.bands.maneuvers)
        except InputError as error:
            fix = "To restore that work, start with its --bands and --plugin."
            raise InputError(f"{str(error).partition('. ')[0]}. {fix}") from None
        return steps

    def _differences(self, work: Work) -> tuple[int, int]:
        """How many of the opened dials and bands it would change."""
        (now,) = self._steps(dataclasses.replace(work, steps=[work.now]))
        return len(changed_dials(self._opening.dials, now.dials)), len(now.bands)

    def _summary(self, draft: Draft) -> str:
        work = draft.work
        counts = *self._differences(work), len(work.unlocked ^ work.usual), len(work.takes)
        kinds = "changed dial", "changed band", "turned padlock", "recording"
        parts = [f"{n} {kind}{'s' * (n > 1)}" for n, kind in zip(counts, kinds, strict=True) if n]
        car = work.files["car"]
        is_saved = work.is_saved and car.path != work.car
        place = f", saved as {Path(car.path).name}," if is_saved else ""
        holds = _listed(parts or ["steps to undo"])
        return f"Your work from {when(draft.changed_s)}{place} is kept, with {holds}."

    def _note(
        self, about: str, text: str, choices: dict[str, Callable[[], object]], no: str
    ) -> None:
        self.notes[about] = Prompt(text, choices | {no: lambda: self.notes.pop(about)})


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
