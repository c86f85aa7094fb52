"""What a fit gives, and how that is shown."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.table import Table
from rich.text import Text

from diffcar.car import Car
from diffcar.car.tables import changes_table
from diffcar.io import Part, Shown, table
from diffcar.tuning.bands import Band, Bands, limits_text, maneuver_of
from diffcar.tuning.car_setup import Setup
from diffcar.tuning.conflicts import MAX_EXPLAINED, Conflict
from diffcar.tuning.design_checks import Figure
from diffcar.tuning.guards import BrokenGuard
from diffcar.tuning.playtest import Finding
from diffcar.tuning.solver.search import Progress
from diffcar.tuning.verdict import Verdict
from diffcar.tuning.verdict_tables import measured_text, tally_line, unfinished_lines, verdict_table


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class FitResult(Shown):
    """The car that a fit found, and how it got there.

    Attributes:
        car: The best car that was found, even if the fit failed or was interrupted.
        bands: The bands, with relative limits worked out and with free settings as they were
            fitted.
        before: What the fit started from: its `car` and `bands`, and the car's `name`.
        ok: Whether every band is green, in every condition of a robust fit, and no finding is left.
        findings: What a playtest still finds in the car, or None for a fit without `playtest`.
        centered: Whether every metric is also in the middle half of its band.
        red: The metrics that are outside their bands.
        metrics: Each measured metric by name, with None for a run that did not finish.
        conditions: The metrics in each other condition of a robust fit.
        design: Each design figure, with its `value`, its range from `low` to `high`, and
            `plausible`.
        conflicts: Why a band stayed red. Each has the `metric`, its `nearest` value in this car,
            its nearest value `alone` with no other band, and whether it is `reachable` then.
            `rivals` are the bands that it cannot be met with, or only not with all `together`.
            `at_bound` maps dials to the bounds that hold it back, and `to_free` maps fixed dials to
            a value that would help and the metric at that value.
        broken_guards: Each guard that does not hold, with its `name`, `kind`, `min`, `max`,
            `before`, `after` and `held_before`.
        side_effects: `(before, after)` for each metric that has no band and moved by over 5%.
        changed: `(before, after)` for each dial that moved, by path.
        at_bound: The moved dials that ended within 2% of their range from a bound.
        history: What `on_progress` gets, from the start at step 0. The last entry is for `car`.
        iterations: How many steps were taken.
        seconds: How long the fit took, apart from compiling.
        compile_seconds: How long it waited for programs to compile or load.
        interrupted: Whether Ctrl-C ended it early.
        out: The file that the car was saved as, if any.
        bands_out: The file that the bands were saved as, if any.
    """

    car: Car
    bands: Bands
    before: Setup
    ok: bool
    findings: list[Finding] | None
    centered: bool
    red: list[str]
    metrics: dict[str, float | None]
    conditions: dict[str, dict[str, float | None]]
    design: dict[str, Figure]
    conflicts: list[Conflict]
    broken_guards: list[BrokenGuard]
    side_effects: dict[str, tuple[float | None, float | None]]
    changed: dict[str, tuple[float, float]]
    at_bound: list[str]
    history: list[Progress]
    iterations: int
    seconds: float
    compile_seconds: float
    interrupted: bool
    out: Path | None = None
    bands_out: Path | None = None
    _settings: dict[str, float]  # of the world and the maneuvers, that the fit moved
    _start: Verdict
    _verdict: Verdict
    _checks_design: bool

    def __repr__(self) -> str:
        return f"FitResult(ok={self.ok}, red={self.red}, changed={list(self.changed)})"

    @property
    def _all_red(self) -> list[str]:
        """In the saved car, or in any condition."""
        return list(dict.fromkeys([*self._verdict.red, *self.red]))

    def parts(self) -> Iterator[Part]:
        verdict = self._verdict
        yield from (verdict_table(verdict, self._start, everything=False), "")
        if self.conditions:
            yield from (conditions_table(self), "")
            yield from (f"Conditions: {'; '.join(self.conditions)}.", "")
        yield changes_table(self.changed, self.at_bound) if self.changed else "No dial moved."
        yield from ("", design_table(self.design, judged=self._checks_design), "")
        if self.side_effects:
            yield from (side_effects_table(self.side_effects), "")
        yield from unfinished_lines(verdict)
        yield from (Text(line, "yellow") for line in guard_lines(self.broken_guards))
        for conflict in self.conflicts:
            yield from (*conflict_lines(conflict, verdict.bands), "")
        if self.conflicts and len(self.red) > MAX_EXPLAINED:
            yield f"Only {MAX_EXPLAINED} red bands are explained. Mend those, and fit again."
        if self.interrupted:
            yield "Interrupted: this is the best car so far."
        yield tally_line(self._all_red, len(verdict.bands))
        if not (self.red or self.centered):
            yield "Some are outside the middle half of their band."
        if self.findings is not None:
            yield from finding_lines(self.findings)
        if self.out:
            saved = " and ".join(str(path) for path in (self.out, self.bands_out) if path)
            yield (
                f"Saved {saved} after {self.iterations} steps: "
                f"{self.seconds:.1f} s, and {self.compile_seconds:.1f} s to compile or load."
            )

    def as_json(self) -> dict[str, Any]:
        return self._verdict.as_json() | {
            "ok": not (self._all_red or self.findings),
            "red": self._all_red,
            "iterations": self.iterations,
            "seconds": self.seconds,
            "compile_seconds": self.compile_seconds,
            "changed": self.changed,
            "at_bound": self.at_bound,
            "interrupted": self.interrupted,
            "conditions": self.conditions,
            "design": {
                name: {"value": f.value, "min": f.low, "max": f.high, "ok": f.plausible}
                for name, f in self.design.items()
            },
            "conflicts": [dataclasses.asdict(conflict) for conflict in self.conflicts],
            "broken_guards": [dataclasses.asdict(guard) for guard in self.broken_guards],
            "findings": self.findings and [finding.as_json() for finding in self.findings],
            "side_effects": self.side_effects,
            "out": self.out and str(self.out),
            "bands_out": self.bands_out and str(self.bands_out),
        }


def design_table(figures: Mapping[str, Figure], *, judged: bool) -> Table:
    rows = [
        [
            name,
            f"{figure.value:.2f}",
            f"{figure.low:g} to {figure.high:g}",
            "" if figure.plausible else Text("unusual", "yellow" if judged else ""),
        ]
        for name, figure in figures.items()
    ]
    return table(["design figure", "value", "plausible", ""], rows, right=(1,))


def conditions_table(result: FitResult) -> Table:
    """Each band's least and most value over the conditions of a robust fit."""
    rows = []
    for band in result.bands.bands:
        values = [each[band.metric] for each in (result.metrics, *result.conditions.values())]
        known = [value for value in values if value is not None]
        ends = (min(known), max(known)) if len(known) == len(values) else (None, None)
        light = Text("RED", "bold red") if band.metric in result.red else Text("green", "green")
        rows.append(
            [band.metric, *(measured_text(x, band) for x in ends), limits_text(band), light]
        )
    return table(["in every condition", "least", "most", "band", ""], rows, right=(1, 2))


def side_effects_table(effects: Mapping[str, tuple[float | None, float | None]]) -> Table:
    rows = []
    for metric, (before, after) in effects.items():
        texts = [measured_text(value, None) for value in (before, after)]
        comparable = before and after is not None and float(texts[0])
        change = f"{(after - before) / abs(before):+.0%}" if comparable else ""  # pyright: ignore
        rows.append([metric, *texts, change])
    return table(["side effect", "before", "after", "change"], rows, right=(1, 2, 3))


def guard_lines(guards: Sequence[BrokenGuard]) -> Iterator[str]:
    def state(guard: BrokenGuard) -> str:
        if guard.name.endswith(".rolled"):
            return f"it rolls over in {maneuver_of(guard.name)}"
        low, high = (x if x is None else float(f"{x:.3g}") for x in (guard.min, guard.max))
        limits = limits_text(Band(metric=guard.name, min=low, max=high))
        return f"{guard.name} is {measured_text(guard.after, None)}, and its guard is {limits}"

    for kind in ("stability", "design", "character"):
        if own := [guard for guard in guards if guard.kind == kind and guard.held_before]:
            yield f"To meet the bands, these guards of {kind} gave way:"
            yield from (f"  {state(guard)}." for guard in own)
    if unmet := [guard for guard in guards if not guard.held_before]:
        yield "It was not stable at speed before, and the bands and free dials allowed no cure:"
        yield from (f"  {state(guard)}." for guard in unmet)
    if any(guard.kind == "stability" for guard in guards):
        yield (
            "It may be hard to hold with the assists off. "
            "If that is meant, --unguard stability says so."
        )


def finding_lines(findings: Sequence[Finding]) -> Iterator[Part]:
    if not findings:
        yield Text("A playtest finds no spin, rollover or wobble.", "green")
        return
    yield Text("A playtest still upsets this car:", "bold red")
    yield from (f"  {finding} Its script is {finding.script}." for finding in findings)
    yield "The fit ended before it found a cure. Free more dials, or widen a band."


def conflict_lines(conflict: Conflict, bands: Sequence[Band]) -> Iterator[str]:
    band = next(band for band in bands if band.metric == conflict.metric)

    def reached(value: float | None) -> str:
        return "an unfinished run" if value is None else measured_text(value, band)

    head = f"{conflict.metric} ({limits_text(band)})"
    rivals = ", ".join(conflict.rivals)
    if not conflict.reachable:
        yield f"{head} is out of reach of the free dials, even with no other band."
    elif not conflict.rivals:
        yield f"{head} can be met, but the search stopped short. Try --starts 8, or --max-steps."
    elif conflict.together:
        yield f"{head} can be met alone, but was not met together with all of: {rivals}."
    else:
        yield f"{head} conflicts with: {rivals}."
    yield f"  Nearest: {reached(conflict.nearest)} in this car, {reached(conflict.alone)} alone."
    for path, (end, value) in conflict.to_free.items():
        yield f"  Free {path}: it is fixed, and at {end:g} gives {reached(value)}."
    for path, bound in conflict.at_bound.items():
        yield f"  Widen {path}: alone, this band takes it to its bound, {bound:g}."
