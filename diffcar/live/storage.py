"""What the page saves. It writes only the files that the command line names."""

import contextlib
import dataclasses
import datetime
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from diffcar.analysis.difference import changed_dials
from diffcar.base.dial import declared, plain
from diffcar.base.errors import InputError
from diffcar.car.build import plain_dials
from diffcar.formats.bands import moved_text, with_values
from diffcar.formats.cars import car_text, read_car
from diffcar.formats.outputs import Destination
from diffcar.formats.replays import Replay, replay_text
from diffcar.formats.revisions import Limits, revised
from diffcar.formats.scripts import script_text
from diffcar.formats.text import read_text
from diffcar.formats.toml import FORMAT, LIMIT_MB
from diffcar.live.design import as_car
from diffcar.live.opening import Opening
from diffcar.live.ride import Recording
from diffcar.tuning.space import Dials
from diffcar.world.model import World

_REASON = "Dragged on the tuning page"


@dataclasses.dataclass(frozen=True)
class Saved:
    """Without a `path`, the text is for the browser to download."""

    name: str
    text: str
    path: Path | None = None
    problem: str = ""
    in_the_way: bool = False  # The file holds something that the page has not seen.


class Storage:
    def __init__(self, opening: Opening) -> None:
        self._opening, source = opening, opening.bands_path
        self._bands_text = read_text(source, LIMIT_MB) if source else f"format = {FORMAT}\n"
        # What a file may hold and still be replaced unasked: what was read from it, or written.
        self._own = {path: _content(path) for path in opening.overwritten()}

    def car(self, dials: Dials) -> Saved:
        source, name = self._opening.car_path, self._opening.name
        try:
            text = car_text(as_car(dials), source, name)
        except InputError:  # The source has since been moved or broken.
            text = car_text(as_car(dials), None, name)
        return self._keep("car", "tuned", text)

    def bands(self, moved: Mapping[str, Limits]) -> Saved:
        opening, text = self._opening, self._bands_text
        old = {band.metric: {"min": band.min, "max": band.max} for band in opening.bands.bands}
        added: dict[str, Any] = dict(opening.settings)
        for metric, limits in moved.items():
            if metric not in old:
                added[metric] = {end: x for end, x in limits.items() if x is not None}
            elif limits != old[metric]:
                text = revised(text, metric, limits, _REASON, datetime.date.today()).text
        text, target = with_values(text, added) if added else text, opening.outputs["bands"]
        if opening.bands_path:
            text = moved_text(text, opening.bands_path.parent, target.parent if target else Path())
        return self._keep("bands", "bands", text)

    def replay(self, recording: Recording) -> tuple[Replay, Saved]:
        """It names the saved car if that is what was driven, and else the source with changes."""
        setup, target = recording.setup, self._opening.outputs["replay"]
        car, changes = self._nearest_file(setup.dials)
        usual, rate = World(), setup.world.tick_hz
        for name in declared(World):
            if (value := plain(getattr(setup.world, name))) != plain(getattr(usual, name)):
                changes[f"world.{name}"] = value
        last = next(reversed(recording.inputs.values()))
        script = script_text(recording.inputs | {recording.ticks: last}, rate)
        replay = Replay(car=car, track=setup.track_path, changes=changes, script=script).through(
            [tick / rate for tick in recording.motion], np.array([*recording.motion.values()])
        )
        text = replay_text(replay, target and target.parent)
        return replay, self._keep("replay", "drive", text)

    def _nearest_file(self, dials: Dials) -> tuple[Path, dict[str, Any]]:
        opening, driven, found = self._opening, plain_dials(as_car(dials)), []
        for path in filter(None, (opening.car_path, opening.outputs["car"], opening.other_path)):
            with contextlib.suppress(InputError):
                changed = changed_dials(plain_dials(read_car(path)[0]), driven)
                found.append((path, {name: new for name, (_, new) in changed.items()}))
        if not found:
            raise InputError(f"{opening.car_path} can no longer be read. Restore it, and record.")
        return min(found, key=lambda entry: bool(entry[1]))

    def _keep(self, kind: str, suffix: str, text: str) -> Saved:
        name = f"{self._opening.car_path.stem.removesuffix('-tuned')}-{suffix}.toml"
        if (path := self._opening.outputs[kind]) is None:
            return Saved(name, text)
        if (found := _content(path)) and found not in (self._own.get(path), text.encode()):
            problem = "has changed on disk" if path in self._own else "exists already"
            return Saved(path.name, text, problem=f"{path} {problem}.", in_the_way=True)
        return self.write(kind, text)

    def write(self, kind: str, text: str) -> Saved:
        """Over whatever is there."""
        path = self._opening.outputs[kind]
        assert path
        try:
            Destination(path, replace=True).write(text)
        except InputError as error:
            return Saved(path.name, text, problem=str(error))
        self._own[path] = text.encode()
        return Saved(path.name, text, path)


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None
