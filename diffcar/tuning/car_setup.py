"""The car and the bands that a command names, read and changed as its flags say."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from diffcar.base.errors import InputError, suggest
from diffcar.battery.plugins import load_plugins
from diffcar.car.car_file import read_car
from diffcar.car.model import Car
from diffcar.io.files import bundled, bundled_name, find
from diffcar.tuning.bands import Bands
from diffcar.tuning.bands_file import files_of
from diffcar.tuning.overrides import Changes


@dataclasses.dataclass(frozen=True, kw_only=True)
class Given:
    car: Car
    name: str
    bands: Bands
    car_path: Path
    bands_path: Path | None
    plugins: Sequence[Path]
    flags: Sequence[str]
    # Of the world and the maneuvers, that the flags changed.
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def files(self) -> Iterator[tuple[str, Path | None]]:
        """Each with its role, the car's first."""
        yield from (("car", self.car_path), ("bands", self.bands_path))
        yield from (("plugin", path) for path in self.plugins)
        yield from files_of(self.bands_path) if self.bands_path else ()

    def notes(self) -> list[str]:
        bands = [f"Bands: {short(self.bands_path)}."] if self.bands_path else []
        return bands + ([f"Set: {', '.join(self.flags)}."] if self.flags else [])


def read_given(
    source: str,
    bands_source: str | None,
    flags: Sequence[str],
    plugins: Sequence[Path],
    *,
    only: Sequence[str] = (),
    own_bands: bool = False,
) -> Given:
    """With `own_bands` and no others, the bands are the bundled ones of the car's name, if any."""
    changes, car_path = Changes.parse(flags), find(source, "cars")
    name = read_car(car_path)[1]
    bands_path = bundled("bands").get(name) if own_bands else None
    if bands_source is not None:
        bands_path = find(bands_source, "bands")
    bands, changes = changes.on_bands(bands_path, load_plugins(plugins))
    car = read_car(car_path, changes.car)[0]
    for maneuver in only:
        if maneuver not in bands.maneuvers:
            fix = suggest(maneuver, bands.maneuvers)
            raise InputError(f"--only: unknown maneuver {maneuver}. {fix}")
    return Given(
        car=car, name=name, bands=bands, car_path=car_path, bands_path=bands_path, plugins=plugins,
        flags=flags, settings=changes.settings,
    )  # fmt: skip


def titled(name: str, car: Path) -> str:
    return name if bundled_name(car, "cars") else f"{name} ({car})"


def short(bands: Path) -> str:
    return f"the bundled {bands.stem} bands" if bundled_name(bands, "bands") else str(bands)
