"""The course of a fit: check the input, search, prune, test for robustness, and explain."""

import dataclasses
import functools
import time
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from diffcar.base.errors import InputError
from diffcar.battery.batched import BatchedBattery
from diffcar.car import Car, Dials, car_from_dials, check_sag, from_vector, plain_dials
from diffcar.playtesting import Guard
from diffcar.tuning import design_checks, guards
from diffcar.tuning.bands import Band, Bands, maneuver_of, renewed, with_settings
from diffcar.tuning.car_setup import UNNAMED, Setup
from diffcar.tuning.conflicts import AT_BOUND, Conflict, explain
from diffcar.tuning.dial_space import Space
from diffcar.tuning.fit_options import Options
from diffcar.tuning.playtest import check_level, findings_of
from diffcar.tuning.result import FitResult
from diffcar.tuning.solver import gauss_newton
from diffcar.tuning.solver.evaluator import Evaluator, conditions
from diffcar.tuning.solver.goals import Goal, band_goals, following_goals
from diffcar.tuning.solver.loss import Loss
from diffcar.tuning.solver.pruning import prune, revert_needless_moves
from diffcar.tuning.solver.robustness import make_robust
from diffcar.tuning.solver.search import Progress, Search, Trial
from diffcar.tuning.solver.stages import Optimize, search_in_stages
from diffcar.tuning.verdict import Verdict, absolute, read_verdict, shifts

DEFAULT_OPTIMIZER = "gauss-newton"
MAX_STARTS = 64
_START_SPREAD = 0.15
_ROBUSTNESS_PARTS = 8
# The most times that it fits, if its maneuvers have to be renewed for each car that it finds.
MAX_ROUNDS = 8
# For a band that was just moved. If it stays red, the others are made to give way.
_LEAD_WEIGHT, _LEAD_STEPS = 3.5, 7
_FORCED_WEIGHT, _FORCED_STEPS = 100.0, 4


class Fit:
    """A fit whose input has been checked. `setup` says where the car and the bands came from."""

    def __init__(
        self, car: Car, bands: Bands, options: Options, setup: Setup | None = None
    ) -> None:
        if not bands.bands:
            raise InputError("there are no bands to fit to. Load some, each with a min or a max.")
        self._starts = 1 if options.starts is None else options.starts
        if type(self._starts) is not int or not 1 <= self._starts <= MAX_STARTS:
            raise InputError(f"starts is {self._starts!r}. Use a whole number, 1 to {MAX_STARTS}.")
        if not isinstance(options.playtest, bool | None):
            raise InputError(f"playtest is {options.playtest!r}. Use true or false.")
        self.setup = setup or Setup(car=car, name=UNNAMED, bands=bands)
        if options.playtest:
            check_level(bands.world)
            runs = {**bands.maneuvers, guards.PLAYTEST: Guard()}
            bands = dataclasses.replace(bands, maneuvers=runs)
        dials, self._bands, self._options = plain_dials(car), bands, options
        self._banded = {maneuver_of(band.metric) for band in bands.bands}
        self._lifted = guards.lifted(options.unguarded)
        wanted = {*self._banded, *guards.GUARDED, guards.PLAYTEST}
        measured = {name: run for name, run in bands.maneuvers.items() if name in wanted}
        battery = BatchedBattery(dials, bands.world, measured)
        tables = {name.partition(".")[0] for name in dials}
        unbanded = bands.maneuvers.keys() - self._banded - tables
        _check_settings([options.free, options.tied], unbanded)
        self.space = Space(
            dials,
            options.free,
            [options.fixed] if isinstance(options.fixed, str) else options.fixed or (),
            tied=options.tied,
            ordered=options.ordered,
            settings=battery.extras,
        )
        check_sag(self.space.dials(self.space.start))
        _check_relative(self.space, bands)
        self._optimize, self._max_steps = _optimizer(options.optimizer, options.max_steps)
        self._plausible = design_checks.ranges(options.plausible)
        among = conditions(options.robust, float(dials["chassis.mass_kg"]))
        self._evaluator = Evaluator(self.space, battery, among)
        rest = {name: run for name, run in bands.maneuvers.items() if name not in measured}
        self._others = BatchedBattery(dials, bands.world, rest)
        self._latest: Search | None = None
        self._renewed_for: np.ndarray | None = None

    def cancel(self) -> None:
        """From another thread: the run soon raises `Cancelled`."""
        self._evaluator.cancelled = True

    def best_dials(self) -> Dials:
        """So far, while it runs."""
        best = self._latest and self._latest.best
        return self.space.dials(best.point) if best else self.space.dials_given

    def follow(self, lead: str) -> tuple[bool, list[guards.BrokenGuard]]:
        """A quick fit after this band has moved: whether it met it, and what gave way.

        It mends no other band, and does not test for robustness.
        """
        self._renew(None)
        evaluator, bands = self._evaluator, absolute(self._bands).bands
        given = evaluator.values(self.space.vector[None], evaluator.battery.maneuvers)[0]
        kept = following_goals(band_goals(evaluator, bands), given, lead)
        # A red band is no goal here, so it is guarded like a metric that has no band.
        guard_goals = self._guards(given, kept, mend=False)
        search = self._latest = Search(evaluator, Loss(kept))

        def lead_by(weight: float) -> None:
            own = [dataclasses.replace(g, weight=weight) if g.name == lead else g for g in kept]
            search.set_goals([*own, *guard_goals])

        def lead_is_red(trial: Trial) -> bool:
            return Loss(kept).only(lead).score(trial.values).red > 0

        def search_from(point: np.ndarray, steps: int, **restarting: Any) -> Trial:
            start, last = search.evaluate(point[None]), search.steps + steps
            gauss_newton.gauss_newton(search, start, last, **restarting)
            return search.best or start[0]

        lead_by(_LEAD_WEIGHT)
        # Restarts double the wait, and help only a lead that stays red when it is forced.
        first = search_from(self.space.start, _LEAD_STEPS, restarts=0)
        if lead_is_red(first):
            lead_by(_FORCED_WEIGHT)
            search_from(first.point, _FORCED_STEPS, worth_restart=lead_is_red)
            # The forced car is kept only if it did not cost too many of the others.
            lead_by(_LEAD_WEIGHT)
            search.evaluate(first.point[None])
        revert_needless_moves(search)
        best = search.best or first
        return not lead_is_red(best), guards.broken(guard_goals, given, best.values)

    def conflicts(self, lead: str) -> list[Conflict]:
        """Why `follow` left it red."""
        return explain(self._latest, self._max_steps, lead) if self._latest else []

    def run(
        self,
        on_progress: Callable[[Progress], None] | None = None,
        on_start: Callable[[Verdict], None] | None = None,
        on_interrupt: Callable[[], None] | None = None,
    ) -> FitResult:
        space, evaluator = self.space, self._evaluator
        began, interrupted, conflicts = time.perf_counter(), False, []
        self._renew(None)
        first_row, first = space.vector.copy(), (evaluator.battery, self._others)
        battery, others = first
        # One that is quick to trace gives the other core work, and then the slowest goes.
        battery.prepare(battery.on_plain_ground())
        battery.prepare(battery.on_plain_ground(), slopes=True)
        battery.prepare()
        others.prepare()
        battery.wait(slopes=False)
        bands = absolute(self._bands).bands
        plain = Loss(band_goals(evaluator, bands))
        search = self._latest = Search(evaluator, plain, on_progress)
        given = evaluator.values(space.vector[None], battery.maneuvers)[0]
        guard_goals = self._guards(given, plain.goals, mend=True)
        start = _verdict(battery, evaluator.in_condition(given, 0), bands)
        try:
            if on_start:
                on_start(start)
            ticks = guards.tick_guards(evaluator, plain.goals, self._bands.world.tick_hz)
            search.set_goals(
                [*plain.goals, *guard_goals, *ticks, *guards.playtest_guards(evaluator)]
            )
            self._search_in_rounds(search)
            conflicts = explain(search, self._max_steps) if search.steps else []
            others.wait(slopes=False)
        except KeyboardInterrupt:
            interrupted = True
            if on_interrupt:
                on_interrupt()
        self._renew_for_best(search)
        best, battery = search.best or search.evaluate(space.start[None])[0], evaluator.battery
        search.note(best)
        values = evaluator.values(space.cars(best.point[None]), battery.maneuvers)[0]
        verdicts = {
            str(condition): _verdict(battery, evaluator.in_condition(values, index), bands)
            for index, condition in enumerate(evaluator.conditions)
        }
        red = [b.metric for b in bands if not all(v.holds(b) for v in verdicts.values())]
        verdict = verdicts.pop(str(evaluator.conditions[0]))
        dials, changed = space.dials(best.point), space.changes(best.point)
        settings = {path: new for path, (_, new) in changed.items() if path in space.settings}
        # A fit that is stopped does not wait for the rest of the battery to compile.
        batteries = [*zip(first, (battery, self._others), strict=True)][: 1 if interrupted else 2]
        rows = np.array([first_row, *space.cars(best.point[None])])
        effects = self._side_effects(batteries, rows) if changed else {}
        waited_s = sum(each.waited_s for each in first)
        ends = zip(space.bounds, best.point, best.moves, strict=True)
        car, fitted = car_from_dials(dials), self._bands_at(rows[1])
        runs = {k: run._exact() for k, run in fitted.maneuvers.items() if k != guards.PLAYTEST}
        findings = (
            findings_of(car, self.setup.name, fitted.world) if self._options.playtest else None
        )
        return FitResult(
            car=car,
            bands=dataclasses.replace(fitted, bands=bands, maneuvers=runs),
            ok=not (red or findings),
            findings=findings,
            centered=plain.score(values).centered,
            red=red,
            metrics=verdict.metrics,
            conditions={name: other.metrics for name, other in verdicts.items()},
            design=design_checks.review(dials, self._plausible),
            conflicts=conflicts,
            broken_guards=guards.broken(guard_goals, given, values),
            side_effects=effects,
            changed=changed,
            at_bound=[path for path, at, moved in ends if moved and min(at, 1 - at) < AT_BOUND],
            iterations=search.steps,
            seconds=time.perf_counter() - began - waited_s,
            compile_seconds=waited_s,
            interrupted=interrupted,
            before=self.setup,
            _settings=settings,
            _start=start,
            _verdict=verdict,
            _checks_design=self._options.plausible is not False,
            history=list(search.history.values()),
        )

    def _renew(self, point: np.ndarray | None) -> bool:
        """Renew the maneuvers for the car at a point, or the given one. True if any changed."""
        space, last = self.space, self._renewed_for
        row = space.vector if point is None else space.cars(point[None])[0]
        if last is not None and np.array_equal(row, last):
            return False
        dials, fitted = from_vector(row, space.shapes), self._bands_at(row)
        runs = renewed(fitted.maneuvers, dials, fitted.world)
        new = {name: run for name, run in runs.items() if run is not fitted.maneuvers[name]}
        if new:
            runs = {**self._bands.maneuvers, **new}
            self._bands = dataclasses.replace(self._bands, maneuvers=runs)

            def anew(old: BatchedBattery) -> BatchedBattery:
                own = {name: runs[name] for name in old.maneuvers}
                return BatchedBattery(space.dials_given, self._bands.world, own)

            self._evaluator.measure_with(anew(self._evaluator.battery))
            self._others = anew(self._others)
        self._renewed_for = space.vector.copy() if point is None else space.cars(point[None])[0]
        return bool(new)

    def _bands_at(self, row: np.ndarray) -> Bands:
        """With the free settings of a row."""
        space, numbers = self.space, dict(zip(self.space.all_paths, row.tolist(), strict=True))
        return with_settings(self._bands, {k: numbers[k] for k in space.settings if space.moves(k)})

    def _renew_for_best(self, search: Search) -> bool:
        if changed := bool(search.best and self._renew(search.best.point)):
            search.set_goals(search.loss.goals)
        return changed

    def _guards(self, given: np.ndarray, bands: Sequence[Goal], *, mend: bool) -> list[Goal]:
        exempt = self._lifted | {goal.name for goal in bands}
        found = guards.metric_guards(self._evaluator, given, exempt, mend=mend)
        found += guards.rollover_guards(self._evaluator, given, self._banded)
        if self._options.plausible is not False:
            start = design_checks.review(self.space.dials(self.space.start), self._plausible)
            found += guards.design_guards(self._evaluator, start, exempt)
        return found

    def _side_effects(
        self, batteries: Sequence[tuple[BatchedBattery, BatchedBattery]], rows: np.ndarray
    ) -> dict[str, tuple[float | None, float | None]]:
        """The batteries and the rows are pairs: for the given car, and for the fitted one."""
        found = {}
        for pair in batteries:
            # Each battery has the world's numbers, and then the settings of its own maneuvers.
            width = rows.shape[1] - len(self.space.settings.keys() - pair[0].extras.keys())
            values = {battery: battery.values(rows[:, :width]) for battery in {*pair}}
            before, after = (_verdict(b, values[b][i], ()) for i, b in enumerate(pair))
            moved = shifts(before, after, guards.SIDE_EFFECT_PCT)
            found |= {shift.metric: (shift.before, shift.after) for shift in moved}
        banded = {band.metric for band in self._bands.bands}
        return {metric: pair for metric, pair in found.items() if metric not in banded}

    def _search_in_rounds(self, search: Search) -> None:
        """One round, and more while the maneuvers that are renewed for its car find it wanting."""
        shape = self._starts, len(self.space.start)
        offsets = np.random.default_rng(0).normal(0, _START_SPREAD, shape)
        offsets[0] = 0
        starts = search.evaluate(self.space.start + offsets)
        search.note(starts[0])
        for _ in range(MAX_ROUNDS):
            first = search.steps
            search_in_stages(search, starts, self._optimize, self._max_steps)
            prune(search)
            if search.steps > first:
                make_robust(search, functools.partial(self._search_on, search, first))
            if not (self._renew_for_best(search) and search.best):
                return
            # The other guards had their turn, and have not changed.
            musts = [g for g in search.loss.goals if not g.guard or g.maneuver == guards.PLAYTEST]
            if Loss(musts).holds(search.best.values).all():
                return
            starts = [search.best]

    def _search_on(self, search: Search, first_step: int) -> None:
        if search.best:
            most = first_step + self._max_steps
            steps = min(search.steps + self._max_steps // _ROBUSTNESS_PARTS, most)
            self._optimize(search, [search.best], steps)
            revert_needless_moves(search)


def _verdict(battery: BatchedBattery, values: np.ndarray, bands: Sequence[Band]) -> Verdict:
    """Without the playtest's guards, whose metrics mean nothing outside the fit."""
    whole = read_verdict(battery, values, bands)
    metrics = {k: x for k, x in whole.metrics.items() if maneuver_of(k) != guards.PLAYTEST}
    unfinished = {k: why for k, why in whole.unfinished.items() if k != guards.PLAYTEST}
    return dataclasses.replace(whole, metrics=metrics, unfinished=unfinished)


def _check_settings(paths: Any, unbanded: Collection[str]) -> None:
    """Of a path, or of lists of them at any depth."""
    if isinstance(paths, str):
        if (name := paths.partition(".")[0]) in unbanded:
            raise InputError(f"{paths} is free, but {name} has no band. Add one, or fix it.")
    elif isinstance(paths, Collection):
        for item in paths:
            _check_settings(item, unbanded)


def _check_relative(space: Space, bands: Bands) -> None:
    for band in (band for band in bands.bands if band.relative_to is not None):
        for path in filter(space.moves, space.settings):
            if maneuver_of(path) in ("world", maneuver_of(band.metric)):
                raise InputError(
                    f"{band.metric} is relative to another car, whose value would move with "
                    f"{path}. Give that band plain limits, or fix the setting."
                )


def _optimizer(optimizer: Any, max_steps: int | None) -> tuple[Optimize, int]:
    if max_steps is not None and (type(max_steps) is not int or max_steps < 0):
        raise InputError(f"max_steps is {max_steps!r}. Use a whole number, 0 or more.")
    if isinstance(optimizer, str):
        optimizer = optimizer.lower().replace("gauss_", "gauss-")
    if optimizer is None or optimizer == DEFAULT_OPTIMIZER:
        steps = gauss_newton.MAX_STEPS if max_steps is None else max_steps
        return functools.partial(gauss_newton.gauss_newton, restarts=0), steps

    # Late, because importing optax takes longer than some whole fits.
    from diffcar.tuning.solver import optax_descent

    if isinstance(optimizer, str):
        optimizer = optax_descent.named_optimizer(optimizer)
    if not (hasattr(optimizer, "init") and hasattr(optimizer, "update")):
        raise InputError(f"optimizer is {optimizer!r}. Use a name, or one like optax.adam(0.03).")
    steps = optax_descent.MAX_STEPS if max_steps is None else max_steps
    return functools.partial(optax_descent.descend, optimizer), steps
