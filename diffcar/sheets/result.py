"""A car that was made from a spec sheet: how it shows itself, is fitted and is saved."""

import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich.text import Text

from diffcar.base.errors import InputError
from diffcar.battery.maneuvers import KINDS
from diffcar.car.build import plain_dials
from diffcar.car.model import Car
from diffcar.car.paths import DIALS
from diffcar.car.tables import value_text
from diffcar.io.display import Part, Shown, table
from diffcar.io.files import Source
from diffcar.io.outputs import Destination, Inputs, check_writable
from diffcar.sheets.output_files import bands_text, free_dials, noted_car_text, recipe_text
from diffcar.sheets.road_tests import RoadTest
from diffcar.tuning.bands import Band, Bands
from diffcar.tuning.fit import fit
from diffcar.tuning.result import FitResult


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class SheetResult(Shown):
    """What `car_from_sheet` made.

    Attributes
    ----------
    car, name
        The car, and the name on its sheet.
    estimated
        How each estimated dial was worked out, by its path.
    facts
        The paths of the dials that the sheet settles, which a fit leaves alone.
    tests
        The sheet's test results. They play no part in the car until it is fitted.
    warnings
        The text of each warning about the sheet or its torque curve.
    inputs
        The files that were read, each after its role. Saving never replaces one.
    """

    car: Car
    name: str
    estimated: dict[str, str]
    facts: list[str]
    tests: list[RoadTest]
    warnings: list[str]
    inputs: Inputs

    @property
    def bands(self) -> Bands:
        """A band of 2% either way around each test result, with the maneuver that measures it."""
        limits = [(test.run, *band) for test in self.tests for band in test.bands().items()]
        return Bands(
            bands=[Band(metric=f"{run}.{metric}", **band) for run, metric, band in limits],
            maneuvers={test.run: KINDS[test.kind](**test.settings) for test in self.tests},
        )

    def fit(self, **options: Any) -> FitResult:
        """Fit the car to its test results, as its saved recipe does.

        Only what a sheet cannot say is free, such as the grip, the brakes and the time of a shift.
        Any options are those of `diffcar.fit`, and take the place of the recipe's.
        """
        if not self.tests:
            raise InputError(f"the sheet of {self.name} has no test results. Add a [tested] table.")
        recipe: dict[str, Any] = {"free": free_dials(self.car, self.facts), "fixed": self.facts}
        return fit(self.car, self.bands, **recipe | options)

    def save(self, out: Source, *, replace: bool = False) -> list[Path]:
        """Write the car to `out`, with a comment on each estimate, and return the files written.

        If the sheet has test results, their bands and a recipe go beside it, as NAME-bands.toml
        and NAME-fit.toml. A file that holds something else is replaced only with `replace`.
        """
        out = Path(os.path.expanduser(out))
        check_writable(out)
        texts = {out: noted_car_text(self.car, self.name, self.estimated, self.facts)}
        if self.tests:
            bands, recipe = (out.with_name(f"{out.stem}-{kind}.toml") for kind in ("bands", "fit"))
            texts[bands] = bands_text(self.tests)
            texts[recipe] = recipe_text(free_dials(self.car, self.facts), out.name, bands.name)
        for file, text in texts.items():
            flag = "--out" if file == out else "the output"
            Destination(file, replace).check(self.inputs, flag, text)
        for file, text in texts.items():
            Destination(file, replace).write(text)
        return list(texts)

    def parts(self) -> Iterator[Part]:
        dials = plain_dials(self.car)
        rows = [
            [k, "…" if DIALS[k].shape == "curve" else value_text(DIALS[k], dials[k]), how]
            for k, how in self.estimated.items()
        ]
        yield Text(f"Estimates for {self.name}", style="bold")
        yield from ("", table(["dial", "value", "how"], rows), "")
        yield "The other dials are from the sheet, or defaults."

    def as_json(self) -> dict[str, Any]:
        dials = plain_dials(self.car)
        estimated = {k: {"value": dials[k].tolist(), "how": v} for k, v in self.estimated.items()}
        return {"ok": True, "name": self.name, "estimated": estimated, "warnings": self.warnings}

    def __repr__(self) -> str:
        return f"SheetResult({self.name!r}, {len(self.estimated)} dials estimated)"
