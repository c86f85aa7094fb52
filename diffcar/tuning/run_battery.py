"""`run_battery`: a car's metrics, against its bands."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence

from rich.text import Text

from diffcar.car import Car
from diffcar.io import Part, Shown, Source
from diffcar.tuning.bands import Bands
from diffcar.tuning.car_setup import Setup, load_setup
from diffcar.tuning.overrides import Overrides
from diffcar.tuning.verdict import Verdict, judge
from diffcar.tuning.verdict_tables import tally_line, unfinished_lines, verdict_table


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class BatteryResult(Verdict, Shown):
    """What the battery measured of one car.

    Attributes:
        ok: Whether every band is green.
        red: The metrics that are outside their bands.
        metrics: Each metric by name, with `None` for a run that did not finish.
        unfinished: The maneuvers that did not finish, each with the reason.
        bands: The bands of the maneuvers that were driven.
    """

    setup: Setup = dataclasses.field(compare=False)

    def parts(self) -> Iterator[Part]:
        yield from (Text(self.setup.title, "bold"), verdict_table(self, everything=True), "")
        yield from unfinished_lines(self)
        if self.bands:
            yield tally_line(self.red, len(self.bands))
        else:
            yield "No band applies to these. Give some with --bands to compare them."


def run_battery(
    car: Car | Source,
    bands: Bands | Source | None = None,
    *,
    only: Iterable[str] | str | None = None,
    changes: Overrides | None = None,
    plugins: Sequence[Source] | None = None,
) -> BatteryResult:
    """Drive a car through the maneuvers and compare it with its bands, as `diffcar battery` does.

    Args:
        bands: Bands, a bands file or a bundled name. Without them, the car is only measured.
    """
    setup = load_setup(car, bands, changes, plugins, only=only)
    return BatteryResult(**vars(judge(setup.car, setup.bands, setup.only)), setup=setup)
