"""A fit for the page, and its report."""

import asyncio
import contextlib
import dataclasses
import math
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Any

from diffcar.base.errors import InputError
from diffcar.car.paths import changed_dials
from diffcar.live.background import Background
from diffcar.live.tuning import fit_explanations
from diffcar.live.tuning.design import BandEdits, as_car
from diffcar.live.tuning.locks import Locks
from diffcar.live.tuning.measuring import Measurer
from diffcar.tuning.conflicts import Conflict
from diffcar.tuning.dial_space import Dials
from diffcar.tuning.fit_job import Fit
from diffcar.tuning.guards import BrokenGuard
from diffcar.tuning.solver.evaluator import Cancelled
from diffcar.tuning.solver.search import Progress

# Showing a step costs a whole battery, for its lights.
_SHOWN_EVERY_S = 0.7
_ALL_LOCKED = "Every dial is locked. Unlock those that may move."


@dataclasses.dataclass
class FitReport:
    leads: list[str]  # the bands that were dragged, or none for a fit of all
    phase: str = "fitting"  # then "explaining" and "done", or "stopped"
    step: int = 0
    seconds: float = 0.0
    missed: list[str] = dataclasses.field(default_factory=list)  # leads that moved no dial
    moved: dict[str, tuple[float, float]] = dataclasses.field(default_factory=dict)
    effects: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    why: list[fit_explanations.Line] = dataclasses.field(default_factory=list)
    cure: list[str] = dataclasses.field(default_factory=list)  # the dials to unlock


@dataclasses.dataclass(kw_only=True)
class Refit:
    """One run of the page's fit. It gives the car new dials through `show`."""

    report: FitReport
    start: Dials
    moved: BandEdits
    measurer: Measurer
    locks: Locks
    background: Background
    show: Callable[[Dials], None]
    wait_for_lights: Callable[[], Awaitable[None]]
    _jobs: contextlib.ExitStack = dataclasses.field(default_factory=contextlib.ExitStack)

    async def run(self) -> None:
        with self._jobs, contextlib.suppress(Cancelled):
            await (self._follow() if self.report.leads else self._fit_all())

    async def _fit_all(self) -> None:
        loop, began, shown = asyncio.get_running_loop(), time.perf_counter(), -math.inf
        if not (job := await self._job(self.start)):
            raise InputError(_ALL_LOCKED)

        def on_progress(progress: Progress) -> None:
            nonlocal shown
            if time.perf_counter() - shown >= _SHOWN_EVERY_S:
                shown, dials = time.perf_counter(), job.best_dials()
                loop.call_soon_threadsafe(lambda: self._show(dials, step=progress.step))

        result = await self.background.in_thread(job.run, on_progress)
        self._show(job.best_dials(), phase="explaining", seconds=time.perf_counter() - began)
        self._give_reasons(result.conflicts, cured=False)
        await self._report_side_effects(job.best_dials(), result.broken_guards)
        self.report.cure = [path for c in result.conflicts[:1] for path in c.to_free][:1]

    async def _follow(self) -> None:
        """Each lead in turn. One that is not met leaves the car as it was."""
        report, began, in_thread = self.report, time.perf_counter(), self.background.in_thread
        dials, broken, missed = self.start, [], dict[str, Fit | None]()
        for lead in report.leads:
            job = await self._job(dials)
            met, gave_way = await in_thread(job.follow, lead) if job else (False, [])
            if job and met:
                dials, broken = job.best_dials(), broken + gave_way
            else:
                missed[lead] = job
        seconds = time.perf_counter() - began
        self._show(dials, phase="explaining", missed=list(missed), seconds=seconds)
        await self.wait_for_lights()  # The reasons would slow them.
        for lead, job in missed.items():
            conflicts = await in_thread(job.conflicts, lead) if job else []
            # One button cures one band, and the next fit's report has another.
            cure = [] if report.cure else await self._cure(dials, lead, conflicts)
            report.cure += cure
            self._give_reasons(conflicts, cured=bool(cure))
        if None in missed.values():
            report.why.append([_ALL_LOCKED])
        await self._report_side_effects(dials, broken)

    async def _cure(self, start: Dials, lead: str, conflicts: Sequence[Conflict]) -> list[str]:
        """Dials that are worth a click, because the fit with them unlocked was seen to succeed."""

        async def met_with(unlocked: Collection[str]) -> Dials | None:
            job = await self._job(start, unlocked)
            met = job and (await self.background.in_thread(job.follow, lead))[0]
            return job.best_dials() if job and met else None

        helpful = [path for conflict in conflicts for path in conflict.to_free]
        turned = self.locks.usual - self.locks.unlocked
        tries = [*(frozenset([path]) for path in helpful), turned, turned.union(helpful)]
        for paths in dict.fromkeys(filter(None, tries)):
            if dials := await met_with(paths):
                used = paths & changed_dials(start, dials).keys()
                return sorted(used if used and (used == paths or await met_with(used)) else paths)
        return []

    async def _job(self, start: Dials, also: Collection[str] = ()) -> Fit | None:
        if not (options := self.locks.options(start, also)):
            return None
        job = await self.background.in_thread(
            lambda: Fit(as_car(start), self.measurer.bands(self.moved), options)
        )
        self._jobs.callback(job.cancel)
        return job

    def _show(self, dials: Dials, **news: Any) -> None:
        if self.report.phase == "fitting":
            vars(self.report).update(news, moved=changed_dials(self.start, dials))
            self.show(dials)

    def _give_reasons(self, conflicts: Sequence[Conflict], *, cured: bool) -> None:
        for conflict in conflicts:
            quick = bool(self.report.leads)
            self.report.why += fit_explanations.conflict(
                conflict, self.measurer.maneuvers, quick, cured
            )

    async def _report_side_effects(self, dials: Dials, broken: Sequence[BrokenGuard]) -> None:
        await self.wait_for_lights()
        report, maneuvers = self.report, self.measurer.maneuvers
        before, after = await self.background.in_thread(
            lambda: [self.measurer.verdict(car, self.moved) for car in (self.start, dials)]
        )
        report.effects = fit_explanations.side_effects(before, after, maneuvers, report.leads)
        report.why += fit_explanations.guards(broken, maneuvers)
