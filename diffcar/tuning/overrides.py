"""Dials, the world and maneuvers' settings, changed by PATH=VALUE as `--set` takes it."""

import dataclasses
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from diffcar.base.dial import plain
from diffcar.base.errors import InputError, located
from diffcar.car.paths import flatten
from diffcar.tuning.bands_file import changed_world
from diffcar.world import World

# Values by path, or "PATH=VALUE" texts.
Overrides = Mapping[str, Any] | Sequence[str]


@dataclasses.dataclass(frozen=True)
class Changes:
    """The `--set` flags, or a function's `changes`, sorted by what they change."""

    car: list[tuple[str, Any]]
    world: dict[str, Any]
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
