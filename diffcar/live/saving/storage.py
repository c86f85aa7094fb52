"""The designer's own files. Only those that the command line names are written."""

import contextlib
import dataclasses
import datetime
import functools
import hashlib
from pathlib import Path
from typing import Any

from diffcar.base.errors import InputError
from diffcar.car.build import plain_dials
from diffcar.car.car_file import car_text, read_car
from diffcar.car.difference import changed_dials
from diffcar.io.outputs import Destination
from diffcar.io.text import read_text
from diffcar.io.toml import FORMAT, LIMIT_MB
from diffcar.live.driving.recordings import Take
from diffcar.live.options import Opening
from diffcar.live.saving.drafts import Filed, Work, digest_of, name_of
from diffcar.live.tuning.design import Design, Moved, as_car, same_dials
from diffcar.live.tuning.measuring import Gauges
from diffcar.replays import Replay, replay_text
from diffcar.tuning.band_revisions import revised
from diffcar.tuning.bands_file import moved_text, never_empty, with_values, without
from diffcar.tuning.dial_space import Dials

_REASON = "Dragged on the tuning page"
_SUFFIXES = {"car": "tuned", "bands": "bands", "replay": "drive"}
# A design is in the "car" and the "bands" file, and a take in the "replay" file.
Content = Design | Take


@dataclasses.dataclass(frozen=True)
class Held:
    """A file as the page last read or wrote it. Its content is None if the page has no such one."""

    path: Path
    digest: str
    content: Content | None

    @functools.cached_property
    def name(self) -> str:
        """It takes a look at the disk, and the clock's thread asks at every change."""
        return name_of(self.path)

    def is_intact(self) -> bool:
        return digest_of(self.path) == self.digest


class InTheWay(InputError):
    """The file holds something that the page has not seen."""

    def __init__(self, problem: str, digest: str) -> None:
        super().__init__(problem)
        self.digest = digest


class Storage:
    def __init__(self, opening: Opening, gauges: Gauges) -> None:
        self._opening, self._gauges = opening, gauges
        car, bands, filed = opening.car_path, opening.bands_path, None
        self._bands_text = read_text(bands, LIMIT_MB) if bands else f"format = {FORMAT}\n"
        with contextlib.suppress(InputError):  # It may take a --set to make it valid.
            filed = Design(plain_dials(read_car(car)[0]))
        self.held = {"car": Held(car, digest_of(car), filed)}
        if bands:
            is_set = opening.settings and opening.outputs["bands"]
            self.held["bands"] = Held(bands, digest_of(bands), None if is_set else Design({}))
        self.read = filed or Design(opening.dials)
        self.origin = {kind: held.digest for kind, held in self.held.items()}
        self.origin["bands"] = self.origin.get("bands", "") + repr(sorted(opening.settings.items()))
        # What a file may hold and still be replaced unasked: what was read from it, or written.
        self._own = {path: digest_of(path) for path in opening.overwritten()}

    def holds(self, kind: str, content: Content) -> bool:
        """Unless the file has changed since."""
        filed = self.held[kind].content if kind in self.held else Design({})
        if not (isinstance(filed, Design) and isinstance(content, Design)):
            return filed is content
        if kind == "car":
            return same_dials(filed.dials, content.dials)
        return self._gauges.changed(filed.bands) == self._gauges.changed(content.bands)

    def filed(self, now: Design) -> dict[str, Filed]:
        return {
            kind: Filed(held.name, held.digest, self.holds(kind, now))
            for kind, held in list(self.held.items())
        }

    def written(self) -> Design:
        """What the car's and the bands' files hold between them."""

        def of(kind: str) -> Design:
            content = self.held[kind].content if kind in self.held else None
            return content if isinstance(content, Design) else self.read

        return Design(of("car").dials, of("bands").bands)

    def resume_replay(self, work: Work) -> None:
        """Its file is still asked about before another recording replaces it."""
        if file := work.files.get("replay"):
            take = next((take for take in work.takes if take.name == work.saved_take), None)
            self.held.setdefault("replay", Held(Path(file.path), file.digest, take))

    def resume(self, work: Work) -> None:
        """The files that this work was saved to are its files again, unless this run has others."""
        for kind, source in (("car", self._opening.car_path), ("bands", self._opening.bands_path)):
            file, out = work.files.get(kind), self._opening.outputs[kind]
            if not (file and file.own_path and file.is_intact) or work.was_in(kind, source):
                continue
            if kind in self.held and self.held[kind].path != source:
                continue
            # Only then would saving give the same comments, settings and other bands.
            is_alike = work.origin.get(kind) == self.origin.get(kind)
            path = out if out and work.was_in(kind, out) else file.own_path
            content = work.written if is_alike or kind == "car" else None
            self.held[kind] = Held(path, file.digest, content)
            if is_alike:
                self._own[path] = file.digest

    def allow(self, kind: str, digest: str) -> None:
        """To be replaced while it holds just this."""
        self._own[self._output(kind)] = digest

    def write(self, kind: str, content: Content) -> None:
        path = self._output(kind)
        text = self.text(kind, content, path.parent)
        digest, found = hashlib.sha256(text.encode()).hexdigest(), digest_of(path)
        if found and found not in (self._own.get(path), digest):
            problem = "has changed on disk" if path in self._own else "exists already"
            raise InTheWay(f"{path} {problem}.", found)
        Destination(path, replace=True).write(text)
        self._own[path], self.held[kind] = digest, Held(path, digest, content)

    def download_name(self, kind: str) -> str:
        stem = self._opening.car_path.stem.removesuffix("-tuned")
        return (self._opening.outputs[kind] or Path(f"{stem}-{_SUFFIXES[kind]}.toml")).name

    def text(self, kind: str, content: Content, folder: Path | None) -> str:
        """For a file in that folder, or for None in any."""
        if isinstance(content, Take):
            return replay_text(self.replay(content), folder)
        return self._car(content.dials) if kind == "car" else self._bands(content.bands, folder)

    def replay(self, take: Take) -> Replay:
        """It names the saved car if that is what was driven, and else the source with changes."""
        car, changes = self._nearest_file(take.dials)
        replay = Replay(
            car=car, track=take.track, changes={**changes, **take.world}, script=take.script
        )
        return replay.through(take.times_s, take.motion)

    def _output(self, kind: str) -> Path:
        path = self._opening.outputs[kind]
        assert path
        return path

    def _car(self, dials: Dials) -> str:
        try:
            return car_text(as_car(dials), self._opening.car_path, self._opening.name)
        except InputError:  # The source has since been moved or broken.
            return car_text(as_car(dials), None, self._opening.name)

    def _bands(self, moved: Moved, folder: Path | None) -> str:
        opening, text = self._opening, self._bands_text
        old = {band.metric: {"min": band.min, "max": band.max} for band in opening.bands.bands}
        added: dict[str, Any] = dict(opening.settings)
        for metric, band in self._gauges.changed(moved).items():
            if not (limits := band and self._gauges.as_filed(band)):
                text = without(text, metric)
            elif metric not in old:
                added[metric] = {end: x for end, x in limits.items() if x is not None}
            elif limits != old[metric]:
                text = revised(text, metric, limits, _REASON, datetime.date.today()).text
        text = with_values(text, added) if added else text
        text = text if self._gauges.bands(moved).bands else never_empty(text)
        source = opening.bands_path
        return moved_text(text, source.parent, folder or Path()) if source else text

    def _nearest_file(self, dials: Dials) -> tuple[Path, dict[str, Any]]:
        opening, driven, found = self._opening, plain_dials(as_car(dials)), []
        for path in filter(None, (opening.car_path, opening.outputs["car"], opening.other_path)):
            with contextlib.suppress(InputError):
                changed = changed_dials(plain_dials(read_car(path)[0]), driven)
                found.append((path, {name: new for name, (_, new) in changed.items()}))
        if not found:
            raise InputError(f"{opening.car_path} can no longer be read. Restore it, and save.")
        return min(found, key=lambda entry: bool(entry[1]))
