"""What a fit gives, and how that is shown."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich.text import Text

from diffcar.car.model import Car
from diffcar.car.tables import changes_table
from diffcar.io.display import Part, Shown
from diffcar.tuning import fit_tables
from diffcar.tuning.bands import Bands
from diffcar.tuning.car_setup import Setup
from diffcar.tuning.conflicts import MAX_EXPLAINED, Conflict
from diffcar.tuning.design_checks import Figure
from diffcar.tuning.guards import BrokenGuard
from diffcar.tuning.json import verdict_json
from diffcar.tuning.solver.search import Progress
from diffcar.tuning.verdict import Verdict
from diffcar.tuning.verdict_tables import tally_line, unfinished_lines, verdict_table


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class FitResult(Shown):
    """The car that a fit found, and how it got there.

    Attributes
    ----------
    car
        The best car that was found, even if the fit failed or was interrupted.
    bands
        The bands, with relative limits worked out and with free settings as they were fitted.
    before
        What the fit started from: its `car` and `bands`, and the car's `name`.
    ok
        Whether every band is green, in every condition of a robust fit.
    centered
        Whether every metric is also in the middle half of its band.
    red
        The metrics that are outside their bands.
    metrics
        Each measured metric by name, with None for a run that did not finish.
    conditions
        The metrics in each other condition of a robust fit.
    design
        Each design figure, with its `value`, its range from `low` to `high`, and `plausible`.
    conflicts
        Why a band stayed red. Each has the `metric`, its `nearest` value in this car, its nearest
        value `alone` with no other band, and whether it is `reachable` then. `rivals` are the
        bands that it cannot be met with, or only not with all `together`. `at_bound` maps dials to
        the bounds that hold it back, and `to_free` maps fixed dials to a value that would help
        and the metric at that value.
    broken_guards
        Each guard that does not hold, with its `name`, `kind`, `min`, `max`, `before`, `after`
        and `held_before`.
    side_effects
        `(before, after)` for each metric that has no band and moved by over 5%.
    changed
        `(before, after)` for each dial that moved, by path.
    at_bound
        The moved dials that ended within 2% of their range from a bound.
    history
        What `on_progress` gets, from the start at step 0. The last entry is for `car`.
    iterations
        How many steps were taken.
    seconds
        How long the fit took, apart from compiling.
    compile_seconds
        How long it waited for programs to compile or load.
    interrupted
        Whether Ctrl-C ended it early.
    out
        The file that the car was saved as, if any.
    bands_out
        The file that the bands were saved as, if any.
    """

    car: Car
    bands: Bands
    before: Setup
    ok: bool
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
            yield from (fit_tables.conditions_table(self), "")
            yield from (f"Conditions: {'; '.join(self.conditions)}.", "")
        yield changes_table(self.changed, self.at_bound) if self.changed else "No dial moved."
        yield from ("", fit_tables.design_table(self.design, judged=self._checks_design), "")
        if self.side_effects:
            yield from (fit_tables.side_effects_table(self.side_effects), "")
        yield from unfinished_lines(verdict)
        yield from (Text(line, "yellow") for line in fit_tables.guard_lines(self.broken_guards))
        for conflict in self.conflicts:
            yield from (*fit_tables.conflict_lines(conflict, verdict.bands), "")
        if self.conflicts and len(self.red) > MAX_EXPLAINED:
            yield f"Only {MAX_EXPLAINED} red bands are explained. Mend those, and fit again."
        if self.interrupted:
            yield "Interrupted: this is the best car so far."
        yield tally_line(self._all_red, len(verdict.bands))
        if self.ok and not self.centered:
            yield "Some are outside the middle half of their band."
        if self.out:
            saved = " and ".join(str(path) for path in (self.out, self.bands_out) if path)
            yield (
                f"Saved {saved} after {self.iterations} steps: "
                f"{self.seconds:.1f} s, and {self.compile_seconds:.1f} s to compile or load."
            )

    def as_json(self) -> dict[str, Any]:
        return verdict_json(self._verdict) | {
            "ok": not self._all_red,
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
            "side_effects": self.side_effects,
            "out": self.out and str(self.out),
            "bands_out": self.bands_out and str(self.bands_out),
        }
