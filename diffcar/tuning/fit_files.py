"""What a fit saves: the tuned car, and its bands if their settings have changed."""

import dataclasses
from pathlib import Path

from diffcar.car.car_file import car_destination, car_text, load_car
from diffcar.io.files import Folder, same_file
from diffcar.io.outputs import Destination, check_folder
from diffcar.io.stamps import made_by, origin, stamped
from diffcar.tuning.bands import maneuver_of
from diffcar.tuning.bands_file import bands_text
from diffcar.tuning.car_setup import Setup
from diffcar.tuning.result import FitResult
from diffcar.tuning.verdict import judge


class FitFiles:
    """Made before the fit runs, so that a name that cannot be used costs no wait.

    With no `out`, the car is NAME-tuned.toml, or takes a numbered name if that is in use.
    """

    def __init__(self, setup: Setup, out: Path | None, replace: bool) -> None:
        source = setup.car_path
        stem = source.stem.removesuffix("-tuned") if source else setup.name
        self.path, self._replace = out or Path(f"{stem}-tuned.toml"), replace
        inputs: dict[Folder, Path | None] = {"cars": source, "bands": setup.bands_path}
        self._origin = origin("fit", self.path, [(k, path) for k, path in inputs.items() if path])
        if out or replace:
            self._car = car_destination(self.path, source, self._origin, replace)
            self._car.check([*setup.files()][1:])
        else:
            self._car = Destination(self.path)
            check_folder(self.path)

    def save(self, result: FitResult) -> FitResult:
        """The result with its files. What it shows is measured again, on the saved car."""
        setup = result.before
        text = car_text(
            result.car, setup.car_path, setup.name if setup.car_path else self.path.stem
        )
        out, bands_out = self._car.keep(stamped(text, self._origin)), None
        # The car is green only in the world and the maneuvers that it was fitted in.
        if setup.bands_path and (settings := {**setup.settings, **result._settings}):
            text = bands_text(setup.bands_path, settings, self.path.parent)
            path = out.with_name(f"{out.stem}-bands.toml")
            is_input = any(file and same_file(path, file) for _, file in setup.files())
            own = Destination(path, self._replace, made_by(self._origin))
            bands_out = (Destination(path) if is_input else own).keep(stamped(text, self._origin))
        verdict = judge(
            load_car(out), result.bands, dict.fromkeys(map(maneuver_of, result.metrics))
        )
        return dataclasses.replace(result, out=out, bands_out=bands_out, _verdict=verdict)
