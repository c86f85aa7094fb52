"""Dials, the world and maneuvers' settings, changed by PATH=VALUE as `--set` takes it."""

import dataclasses
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from diffcar.base.dial import plain
from diffcar.base.errors import InputError, located
from diffcar.battery.plugins import Kinds
from diffcar.car.build import flatten
from diffcar.car.paths import DIALS
from diffcar.tuning.bands import Bands, with_settings
from diffcar.tuning.bands_file import changed_world, read_bands, usual_runs
from diffcar.world.model import World

# Values by path, or "PATH=VALUE" texts.
Overrides = Mapping[str, Any] | Sequence[str]


@dataclasses.dataclass(frozen=True)
class Changes:
    """The `--set` flags, or a function's `changes`, sorted by what they change."""

    car: list[tuple[str, Any]]
    world: dict[str, Any]
    # Of the world and the maneuvers, by path, once the bands have said which those are.
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)
    # Each change as PATH=VALUE.
    flags: Sequence[str] = ()
    # What an error calls them.
    label: str = "--set"

    @staticmethod
    def parse(given: Overrides | None) -> "Changes":
        if isinstance(given, Mapping):
            pairs = [(path, _plain(value)) for path, value in flatten(given)]
            changes = Changes([], {}, flags=[f"{k}={v}" for k, v in pairs], label="changes")
        else:
            changes = Changes([], {}, flags=[given] if isinstance(given, str) else given or ())
            pairs = [pair for flag in changes.flags for pair in _pairs(flag)]
        for path, value in pairs:
            if path.startswith("world."):
                changes.world[path.removeprefix("world.")] = value
            else:
                changes.car.append((path, value))
        return changes

    def on_world(self, world: World) -> World:
        with located(self.label):
            return changed_world(world, self.world)

    def on_bands(self, bands: Bands | Path | None, kinds: Kinds) -> "tuple[Bands, Changes]":
        """The changed bands, and the changes with the maneuvers' taken out of the car's."""
        if isinstance(bands, Path):
            bands = read_bands(bands, kinds)
        else:
            bands = bands or Bands()
            bands = dataclasses.replace(bands, maneuvers={**bands.maneuvers, **usual_runs(kinds)})
        runs = bands.maneuvers.keys() - {name.partition(".")[0] for name in DIALS}
        settings = {f"world.{name}": value for name, value in self.world.items()}
        settings |= {name: value for name, value in self.car if name.partition(".")[0] in runs}
        car = [(name, value) for name, value in self.car if name not in settings]
        with located(self.label):
            bands = with_settings(bands, settings)
        return bands, dataclasses.replace(self, car=car, settings=settings)


def _plain(value: Any) -> Any:
    """An array, such as `get_dial` gives, as the numbers that a file would hold."""
    return plain(value) if hasattr(value, "shape") else value


def _pairs(flag: str) -> Iterator[tuple[str, Any]]:
    path, equals, text = (part.strip() for part in flag.partition("="))
    if not (path and equals and text):
        raise InputError(f"--set {flag}: write PATH=VALUE, as in chassis.mass_kg=1200.")
    return flatten({path: _value(text)})


def _value(text: str) -> Any:
    try:
        return float(text)
    except ValueError:
        pass
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text
