"""What a fit gives."""

import dataclasses

from diffcar.car.model import Car
from diffcar.tuning import design_checks
from diffcar.tuning.bands import Bands
from diffcar.tuning.car_setup import Setup
from diffcar.tuning.conflicts import Conflict
from diffcar.tuning.guards import BrokenGuard
from diffcar.tuning.solver.search import Progress


@dataclasses.dataclass(frozen=True, kw_only=True)
class FitResult:
    car: Car  # the best one found, even if the fit failed or was interrupted
    bands: Bands  # with the settings that were free, as fitted
    ok: bool  # every band is green, in every condition
    centered: bool  # and in its middle half
    red: list[str]
    metrics: dict[str, float | None]  # None for a run that did not finish
    conditions: dict[str, dict[str, float | None]]  # the metrics in a robust fit's other ones
    design: dict[str, design_checks.Figure]
    conflicts: list[Conflict]
    broken_guards: list[BrokenGuard]
    # Before and after, for each metric of the battery that has no band and moved by over 5%.
    side_effects: dict[str, tuple[float | None, float | None]]
    changed: dict[str, tuple[float, float]]  # before and after, by path
    at_bound: list[str]  # free dials that ended at an end of their range
    iterations: int
    seconds: float  # compiling apart
    compile_seconds: float
    interrupted: bool
    before: Setup  # the car and the bands that it started from, with their names and files
    # The start, and the best car after each step. The last is `car`.
    history: list[Progress] = dataclasses.field(default_factory=list, repr=False)

    def _repr_html_(self) -> str:
        from diffcar.tuning.fit_tables import fit_html

        return fit_html(self)
