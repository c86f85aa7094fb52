"""The tuning half of the page: dials, bands, lights and fits."""

import asyncio
import contextlib
import dataclasses
import math
import time
from collections.abc import Callable, Hashable
from typing import Any

from diffcar.analysis.difference import changed_dials
from diffcar.base.errors import InputError
from diffcar.battery.bench import extras
from diffcar.live.chores import Chores, Refresh
from diffcar.live.design import Design, History, as_car, by_path
from diffcar.live.gauges import Gauges
from diffcar.live.locks import Locks
from diffcar.live.opening import Opening
from diffcar.live.tabs import Tabs
from diffcar.tuning.bands import Band, check_metric
from diffcar.tuning.fit import Fit
from diffcar.tuning.probe import Cancelled
from diffcar.tuning.search import Progress
from diffcar.tuning.space import Dials
from diffcar.views.explain import conflict_lines, guard_lines
from diffcar.views.json import verdict_json

# A band that is still being dragged is fitted once it has rested this long.
_REST_S = 0.12
# Showing a step costs a whole battery, for its lights.
_SHOWN_EVERY_S = 0.7


class Tuner:
    """`changed` is called whenever what `state` says is no longer so."""

    def __init__(
        self, opening: Opening, tabs: Tabs, chores: Chores, changed: Callable[[], None]
    ) -> None:
        self._tabs, self._chores, self._changed = tabs, chores, changed
        bands = opening.bands
        self._maneuvers, self.gauges = bands.maneuvers, Gauges(bands)
        self.history, self.other = History(Design(opening.dials)), opening.other
        self._locks = Locks(opening.dials, opening.options, extras(bands.world, bands.maneuvers))
        self._lights = Refresh(chores, self._measure)
        self._fitting: asyncio.Task[None] | None = None
        self._report: dict[str, Any] | None = None
        self._version, self._has_bands = 0, bool(bands.bands)
        self._other_is = opening.other_path.name if opening.other_path else "the car as opened"

    def state(self) -> dict[str, Any]:
        return {
            "version": self._version,
            "dials": by_path(self.history.now.dials),
            "other": by_path(self.other),
            "other_is": self._other_is,
            "unlocked": sorted(self._locks.unlocked),
            "undo": len(self.history.past),
            "redo": len(self.history.future),
            "fit": self._report,
        }

    def refresh(self) -> None:
        self._version += 1
        self._changed()
        self._lights.ask()

    def dial(self, path: str, value: float, gesture: Hashable) -> None:
        design = self.history.now.with_dial(path, value)
        self.stop(forget=True)
        self.history.change(design, gesture)
        self.refresh()

    def lock(self, path: str, locked: bool) -> None:
        self._locks.set(path, locked)
        self.stop()

    def band(self, band: Band, gesture: Hashable, done: bool) -> None:
        """The dials follow from where they were as the drag began, whatever path it took."""
        check_metric(band.metric, self._maneuvers)
        gesture, now = gesture or object(), self.history.now
        start = self.history.before(gesture).dials
        if now.bands.get(band.metric) != band or self.history.before(gesture) is now:
            self.history.change(now.with_band(band), gesture)
            # A band whose fit this cuts short is taken along.
            earlier = fit["leads"] if (fit := self._running()) else []
            leads = list(dict.fromkeys([*earlier, band.metric]))
            self._begin(start, gesture, leads, 0 if done else _REST_S)

    def fit(self) -> None:
        if not (self._has_bands or self.history.now.bands):
            raise InputError("There is no band to fit to. Add one beside a metric.")
        self._begin(self.history.now.dials, object(), [], 0)

    def stop(self, *, forget: bool = False) -> None:
        """The dials stay where the fit had got to."""
        if self._fitting:
            self._fitting.cancel()
        if forget:
            self._report = None
        elif self._report and self._report["phase"] != "done":
            self._report["phase"] = "stopped" if self._report["phase"] == "fitting" else "done"
        self._changed()

    def step(self, *, back: bool) -> None:
        # Undoing a fit of all that has moved nothing yet only stops it.
        idle = (fit := self._running()) and not (fit["leads"] or fit["moved"])
        self.stop(forget=True)
        if not idle:
            self.history.step(back=back)
        self.refresh()

    def keep(self) -> None:
        self.other, self._other_is = self.history.now.dials, "the copy of B"
        self.refresh()

    def _running(self) -> dict[str, Any] | None:
        """The report of a fit that is still moving dials."""
        return self._report if self._report and self._report["phase"] == "fitting" else None

    async def _measure(self) -> None:
        version, design, other = self._version, self.history.now, self.other
        # A problem takes the lights' place, so that a page which opens later shows it too.
        with self._chores.reported(lambda problem: self._tabs.send("lights", problem=problem)):
            own, before = await self._chores.aside(
                lambda: [self.gauges.verdict(car, design.bands) for car in (design.dials, other)]
            )
            self._tabs.send("lights", version=version, other=before.metrics, **verdict_json(own))
            await self._chores.aside(self.gauges.prepare_fit, design.dials)

    def _begin(self, start: Dials, gesture: Hashable, leads: list[str], delay_s: float) -> None:
        self.stop()
        self._report = {"leads": leads, "phase": "fitting", "step": 0, "moved": {}, "why": []}
        self._fitting = self._chores.start(self._fit(self._report, start, gesture, delay_s))
        self.refresh()

    async def _fit(
        self, report: dict[str, Any], start: Dials, gesture: Hashable, delay_s: float
    ) -> None:
        loop, aside, moved = asyncio.get_running_loop(), self._chores.aside, self.history.now.bands
        shown = -math.inf

        def show(dials: Dials, **news: Any) -> None:
            if report is self._running():
                report.update(news, moved=changed_dials(start, dials))
                self.history.change(dataclasses.replace(self.history.now, dials=dials), gesture)
                self.refresh()

        def on_progress(progress: Progress) -> None:
            nonlocal shown
            if time.perf_counter() - shown >= _SHOWN_EVERY_S:
                shown, dials = time.perf_counter(), job.best_dials()
                loop.call_soon_threadsafe(lambda: show(dials, step=progress.step))

        with contextlib.ExitStack() as cleanup, contextlib.suppress(Cancelled):
            cleanup.callback(lambda: report is self._report and self.stop())
            await asyncio.sleep(delay_s)
            began, bands = time.perf_counter(), await aside(self.gauges.bands, moved)
            job = await aside(lambda: Fit(as_car(start), bands, self._locks.options(start)))
            cleanup.callback(job.cancel)
            if quick := bool(report["leads"]):
                broken = await aside(job.follow, report["leads"], on_progress)
                show(job.best_dials(), phase="explaining", seconds=time.perf_counter() - began)
                await self._lights.settled()  # The reasons would slow them.
                conflicts = await aside(job.conflicts)
            else:
                result = await aside(job.run, on_progress)
                conflicts, broken = result.conflicts, result.broken_guards
                show(job.best_dials(), phase="explaining", seconds=time.perf_counter() - began)
            report["why"] = [
                list(conflict_lines(conflict, bands.bands, on_page=True, quick=quick))
                for conflict in conflicts
            ] + [list(guard_lines(broken, on_page=True))] * bool(broken)
