"""A fit for the page, and its report."""

import asyncio
import contextlib
import dataclasses
import math
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Any

from diffcar.analysis.difference import changed_dials
from diffcar.base.errors import InputError
from diffcar.live import reasons
from diffcar.live.chores import Chores
from diffcar.live.design import Moved, as_car
from diffcar.live.gauges import Gauges
from diffcar.live.locks import Locks
from diffcar.tuning.conflicts import Conflict
from diffcar.tuning.fit import Fit
from diffcar.tuning.guards import BrokenGuard
from diffcar.tuning.probe import Cancelled
from diffcar.tuning.search import Progress
from diffcar.tuning.space import Dials

# Showing a step costs a whole battery, for its lights.
_SHOWN_EVERY_S = 0.7
_ALL_LOCKED = "Every dial is locked. Unlock those that may move."


@dataclasses.dataclass
class Report:
    leads: list[str]  # the bands that were dragged, or none for a fit of all
    phase: str = "fitting"  # then "explaining" and "done", or "stopped"
    step: int = 0
    seconds: float = 0.0
    missed: bool = False  # A lead stayed red, so the car is as it was.
    moved: dict[str, tuple[float, float]] = dataclasses.field(default_factory=dict)
    effects: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    why: list[reasons.Line] = dataclasses.field(default_factory=list)
    cure: list[str] = dataclasses.field(default_factory=list)  # the dials to unlock


@dataclasses.dataclass(kw_only=True)
class Refit:
    """`show` gives the car new dials, and `lit` waits for its lights."""

    report: Report
    start: Dials
    moved: Moved
    gauges: Gauges
    locks: Locks
    chores: Chores
    show: Callable[[Dials], None]
    lit: Callable[[], Awaitable[None]]
    _jobs: contextlib.ExitStack = dataclasses.field(default_factory=contextlib.ExitStack)

    async def run(self) -> None:
        with self._jobs, contextlib.suppress(Cancelled):
            await (self._follow() if self.report.leads else self._fit_all())

    async def _fit_all(self) -> None:
        loop, began, shown = asyncio.get_running_loop(), time.perf_counter(), -math.inf
        if not (job := await self._job()):
            raise InputError(_ALL_LOCKED)

        def on_progress(progress: Progress) -> None:
            nonlocal shown
            if time.perf_counter() - shown >= _SHOWN_EVERY_S:
                shown, dials = time.perf_counter(), job.best_dials()
                loop.call_soon_threadsafe(lambda: self._show(dials, step=progress.step))

        result = await self.chores.aside(job.run, on_progress)
        self._show(job.best_dials(), phase="explaining", seconds=time.perf_counter() - began)
        await self._explain(job.best_dials(), result.conflicts, result.broken_guards)
        self.report.cure = [path for c in result.conflicts[:1] for path in c.to_free][:1]

    async def _follow(self) -> None:
        """The car changes only at the end, and only if the leads are met."""
        report, began, aside = self.report, time.perf_counter(), self.chores.aside
        job = await self._job()
        met, broken = await aside(job.follow, report.leads) if job else (False, [])
        dials = job.best_dials() if job and met else self.start
        self._show(dials, phase="explaining", missed=not met, seconds=time.perf_counter() - began)
        await self.lit()  # The reasons would slow them.
        if job and met:
            await self._explain(dials, [], broken)
            return
        conflicts = await aside(job.conflicts, report.leads) if job else []
        report.cure = await self._cure(conflicts)
        await self._explain(dials, conflicts, [])
        if not job:
            report.why.append([_ALL_LOCKED])

    async def _cure(self, conflicts: Sequence[Conflict]) -> list[str]:
        """Dials that are worth a click, because the fit with them unlocked was seen to succeed."""
        helpful = list(dict.fromkeys(path for c in conflicts for path in c.to_free))
        turned = sorted(self.locks.usual - self.locks.unlocked)
        tries = [*((path,) for path in helpful), tuple(turned), tuple({*helpful, *turned})]
        for paths in dict.fromkeys(filter(None, tries)):
            if dials := await self._met_with(paths):
                moved = changed_dials(self.start, dials)
                used = [path for path in sorted(paths) if path in moved]
                is_enough = used and (len(used) == len(paths) or await self._met_with(used))
                return used if is_enough else sorted(paths)
        return []

    async def _met_with(self, unlocked: Collection[str]) -> Dials | None:
        job = await self._job(unlocked)
        met = job and (await self.chores.aside(job.follow, self.report.leads))[0]
        return job.best_dials() if job and met else None

    async def _job(self, also: Collection[str] = ()) -> Fit | None:
        if not (options := self.locks.options(self.start, also)):
            return None
        job = await self.chores.aside(
            lambda: Fit(as_car(self.start), self.gauges.bands(self.moved), options)
        )
        self._jobs.callback(job.cancel)
        return job

    def _show(self, dials: Dials, **news: Any) -> None:
        if self.report.phase == "fitting":
            vars(self.report).update(news, moved=changed_dials(self.start, dials))
            self.show(dials)

    async def _explain(
        self, dials: Dials, conflicts: Sequence[Conflict], broken: Sequence[BrokenGuard]
    ) -> None:
        await self.lit()
        report, maneuvers = self.report, self.gauges.maneuvers
        before, after = await self.chores.aside(
            lambda: [self.gauges.verdict(car, self.moved) for car in (self.start, dials)]
        )
        report.effects = reasons.side_effects(before, after, maneuvers, report.leads)
        for conflict in conflicts:
            report.why += reasons.conflict(
                conflict, maneuvers, bool(report.leads), bool(report.cure)
            )
        report.why += reasons.guards(broken, maneuvers)
