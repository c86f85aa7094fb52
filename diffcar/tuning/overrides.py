"""Dials, the world and maneuvers' settings, changed by PATH=VALUE as `--set` takes it."""

import dataclasses
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from diffcar.base.errors import InputError, located
from diffcar.battery.plugins import Kinds
from diffcar.car.build import flatten
from diffcar.car.paths import DIALS
from diffcar.tuning.bands import Bands, with_settings
from diffcar.tuning.bands_file import changed_world, read_bands, usual_runs
from diffcar.world.model import World


@dataclasses.dataclass(frozen=True)
class Changes:
    """The `--set` flags."""

    car: list[tuple[str, Any]]
    world: dict[str, Any]
    # Of the world and the maneuvers, by path, once the bands have said which those are.
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)

    @staticmethod
    def parse(flags: Sequence[str]) -> "Changes":
        changes = Changes([], {})
        for flag in flags:
            path, equals, text = (part.strip() for part in flag.partition("="))
            if not (path and equals and text):
                raise InputError(f"--set {flag}: write PATH=VALUE, as in chassis.mass_kg=1200.")
            for name, value in flatten({path: _value(text)}):
                if name.startswith("world."):
                    changes.world[name.removeprefix("world.")] = value
                else:
                    changes.car.append((name, value))
        return changes

    def on_world(self, world: World) -> World:
        with located("--set"):
            return changed_world(world, self.world)

    def on_bands(self, path: Path | None, kinds: Kinds) -> "tuple[Bands, Changes]":
        """The changed bands, and the changes with the maneuvers' taken out of the car's."""
        bands = Bands(maneuvers=usual_runs(kinds)) if path is None else read_bands(path, kinds)
        runs = bands.maneuvers.keys() - {name.partition(".")[0] for name in DIALS}
        settings = {f"world.{name}": value for name, value in self.world.items()}
        settings |= {name: value for name, value in self.car if name.partition(".")[0] in runs}
        car = [(name, value) for name, value in self.car if name not in settings]
        with located("--set"):
            return with_settings(bands, settings), Changes(car, self.world, settings)


def _value(text: str) -> Any:
    try:
        return float(text)
    except ValueError:
        pass
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text
