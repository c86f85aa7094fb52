"""Keeps this run's work on disk as it changes, and brings back that of earlier runs."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path

from diffcar.analysis.difference import changed_dials
from diffcar.base.errors import InputError
from diffcar.live.design import Design
from diffcar.live.drafts import Draft, DraftWriter, Work, last_on, name_of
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
        if newest := next(iter(self._offers.values()), None):
            restore = functools.partial(self._restore, newest)
            self._note("offer", self._summary(newest), {"Restore": restore}, "Not now")

    def shelf(self) -> dict[str, Prompt]:
        acts = {"Restore": self._restore, "Discard": self._spend}
        return {
            name: Prompt(
                self._summary(draft), {k: functools.partial(act, draft) for k, act in acts.items()}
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
            steps=steps, at=len(history.past),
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
        tuner, work, back = self._tuner, last.work, []
        self._is_resumed = True
        self._resume_locks(work)
        if self._opening.bands_recalled:
            back.append(f"the bands of {self._opening.bands_path}")
        back += ["its padlocks"] * (tuner.locks.unlocked != tuner.locks.usual)
        is_saved = work.files["car"].current and work.has_saved_bands
        is_edited = any(self._differences(work))
        if is_saved or not is_edited:
            with contextlib.suppress(InputError):
                if work.steps[1:]:
                    # If the files were edited since, that is one more step.
                    steps, at = self._steps(work), work.at + is_edited
                    after = [] if is_edited else steps[at + 1 :]
                    tuner.history.resume([*steps[:at], tuner.history.now, *after], at)
                self._take_over(last)
        back += ["the steps to undo"] * bool(tuner.history.past)
        back += ["its recordings, under Kept"] * bool(self._saving.takes)
        if back:
            name = self._opening.car_path.name
            self._note("resumed", f"As last time, {name} has {_listed(back)}.", {}, "OK")

    def _restore(self, draft: Draft) -> None:
        """What is on screen becomes the first step to undo, unless that work has it too."""
        tuner, work, steps = self._tuner, draft.work, self._steps(draft.work)
        own = [*tuner.history.past, tuner.history.now]
        if len(own) == 1 and any(tuner.same(own[0], step) for step in steps):
            own = []
        tuner.stop(forget=True)
        tuner.history.resume([*steps[: work.at], *own, *steps[work.at :]], work.at + len(own))
        self._resume_locks(work)
        self._saving.storage.resume(work)
        self._take_over(draft)
        tuner.refresh()

    def _take_over(self, draft: Draft) -> None:
        work, self._is_resumed = draft.work, True
        if work.other:
            self._tuner.compare_with(work.other)
        self._saving.takes |= {take.name: take for take in work.unsaved_takes()}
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

    def _steps(self, work: Work) -> list[Design]:
        """The page has sliders and lights only for what it opened."""
        for name, value in work.now.dials.items():
            if value.shape != self._opening.dials[name].shape:
                raise InputError(
                    f"{name} has another length in that work. To restore it, start with "
                    f'--set "{name}={value.tolist()}".'
                )
        try:
            for metric in {metric for step in work.steps for metric in step.bands}:
                check_metric(metric, self._opening.bands.maneuvers)
        except InputError as error:
            fix = "To restore that work, start with its --bands and --plugin."
            raise InputError(f"{str(error).partition('. ')[0]}. {fix}") from None
        return [Design(step.dials, self._tuner.gauges.changed(step.bands)) for step in work.steps]

    def _differences(self, work: Work) -> tuple[int, int]:
        """How many dials and bands are not as they were opened."""
        held, filed = self._saving.storage.held.get("bands"), work.files.get("bands")
        is_filed = held and filed and filed.current and filed.digest == held.digest
        bands = 0 if is_filed else len(self._tuner.gauges.changed(work.now.bands))
        return len(changed_dials(self._opening.dials, work.now.dials)), bands

    def _summary(self, draft: Draft) -> str:
        work = draft.work
        counts = *self._differences(work), len(work.unlocked ^ work.usual), len(work.takes)
        kinds = "changed dial", "changed band", "turned padlock", "recording"
        parts = [f"{n} {kind}{'s' * (n > 1)}" for n, kind in zip(counts, kinds, strict=True) if n]
        car = work.files["car"]
        is_saved = car.current and car.path != work.car and work.has_saved_bands
        place = f", saved as {Path(car.path).name}," if is_saved else ""
        holds = _listed(parts or ["steps to undo"])
        return f"Your work from {when(draft.changed_s)}{place} is kept, with {holds}."

    def _note(
        self, about: str, text: str, choices: dict[str, Callable[[], object]], no: str
    ) -> None:
        self.notes[about] = Prompt(text, choices | {no: lambda: self.notes.pop(about)})


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
