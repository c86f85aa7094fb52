"""Three road cars, made from their spec sheets, against their published test results.

Each sheet says where its figures come from. Before any fit, the trap speed is held to 4% of the
test and the quarter mile's time to 6%; the rest depend on tires and a driver that no sheet
describes. After a fit of the car's recipe, in which mass, gearing and power stay as quoted, all are
held to 2%.
"""

import dataclasses
from collections.abc import Iterator, Sequence

from diffcar import Car, car_from_sheet
from diffcar.tuning.verdict import judge
from validation.figures import verdict

NAMES = ("mx5", "370z", "mustang")
# Before a fit, only what follows from power, mass and gearing is held to the tests.
UNFITTED_SHARES = {"drag_strip.trap_speed_kmh": 0.04, "drag_strip.time_s": 0.06}
FITTED_SHARE = 0.02
_UNITS = {"time_s": "s", "trap_speed_kmh": "km/h", "distance_m": "m", "lateral_g": "g"}


@dataclasses.dataclass(frozen=True)
class Comparison:
    test: str
    metric: str
    tested: float
    unfitted: float | None
    fitted: float | None

    @property
    def ok(self) -> bool:
        limits = (self.unfitted, UNFITTED_SHARES.get(self.metric)), (self.fitted, FITTED_SHARE)
        return all(
            ours is not None and abs(ours / self.tested - 1) <= share
            for ours, share in limits
            if share
        )


def from_sheet(name: str) -> Car:
    return car_from_sheet(f"bundled:{name}").car


def compared(name: str) -> tuple[Car, Car, list[Comparison]]:
    """The car from `diffcar new`, the car that its recipe then gives, and the figures of both."""
    made = car_from_sheet(f"bundled:{name}")
    car, fitted, bands, results = made.car, made.fit().car, made.bands, made.tests
    before, after = (judge(c, bands, [r.run for r in results]).metrics for c in (car, fitted))
    metrics = [(r.key, f"{r.run}.{k}", value) for r in results for k, value in r.figures.items()]
    return (
        car,
        fitted,
        [Comparison(key, m, value, before[m], after[m]) for key, m, value in metrics],
    )


def rows() -> Iterator[Sequence[str]]:
    yield "Car", "Test", "Tested", "From the sheet", "Fitted", ""
    for name in NAMES:
        for row in compared(name)[2]:
            unit = _UNITS[row.metric.partition(".")[2]]
            ours = (
                "unfinished"
                if x is None
                else f"{x:.4g} {unit} ({100 * (x / row.tested - 1):+.1f}%)"
                for x in (row.unfitted, row.fitted)
            )
            test = f"{row.test}, trap speed" if unit == "km/h" else row.test
            yield name, test, f"{row.tested:.4g} {unit}", *ours, verdict(row.ok)
