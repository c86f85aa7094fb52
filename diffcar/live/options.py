"""What the page opens with: its cars, bands and tracks, and the files that it may write."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from diffcar.base.errors import InputError
from diffcar.car import plain_dials, read_car
from diffcar.car.car_file import read_table
from diffcar.car.car_json import has_json_name, parse_json
from diffcar.car.exported_car import ExportedCar
from diffcar.io import Destination, Source, bundled, bundled_name, find, read_text, same_file
from diffcar.io.toml import LIMIT_MB, is_of_kind
from diffcar.live.saving.drafts import Draft, drafts_for, last_on
from diffcar.playback.play import Drive
from diffcar.traces import scripted_drive
from diffcar.tuning import Changes, Overrides
from diffcar.tuning.recipes import Recipe, load_recipe, recipe_setup
from diffcar.world import Track
from diffcar.world.track_file import heightmaps_of, read_track

_FLAGS = {"car": "--out", "bands": "--bands-out", "replay": "--record"}


class PageOptions:
    """The arguments of `drive`, with their files read and checked."""

    def __init__(
        self,
        car: Recipe | Source,
        bands: Source | None,
        track: Source | None,
        against: Source | None,
        changes: Overrides,
        plugins: Sequence[Source],
        outputs: Mapping[str, Path | None],  # for "car", "bands" and "replay"
        replace: bool = False,
        export: Path | None = None,
        solid: bool = False,
        script: Path | None = None,
        speed_kmh: float | None = None,
    ) -> None:
        recipe = car if isinstance(car, Recipe) else load_recipe(car)
        # A car that is exported onto its own file is saved at each change.
        is_in_place = bool(export and same_file(export, recipe.car))
        if is_in_place and not outputs["car"]:
            outputs = {**outputs, "car": export}
        self.drafts = drafts_for(recipe.car, outputs["car"])
        # If nothing names the bands, they are those that the car had last time.
        self.recalled = None if bands or recipe.bands else _last_bands(self.drafts, recipe.car)
        try:
            self.setup = setup = recipe_setup(recipe, bands or self.recalled, changes, plugins)
        except InputError as error:
            if not (self.recalled and self.recalled in str(error)):
                raise
            fix = "The car had these bands last time. --bands names others."
            raise InputError(f"{error} {fix}") from None
        self.dials, self.bands = plain_dials(setup.car), setup.bands
        self.car_path, self.bands_path = recipe.car, setup.bands_path
        self.fit_options = recipe.options
        self.inputs = {"car": self.car_path, "bands": self.bands_path}
        self.outputs, self.export, self.solid = outputs, export, solid

        self.script, self._speed_kmh, self._changes = script, speed_kmh, Changes.parse(changes)
        if speed_kmh is not None and not script:
            raise InputError("--speed-kmh is the speed at a script's start. Add --script FILE.")
        named, track = track, find(track or "pad", "tracks")
        self.other_path = find(against, "cars") if against else _untuned(recipe.car)
        # The outputs that are replaced without asking, as when one is the car's own file.
        self.overwritten = {
            kind: path
            for kind, path in outputs.items()
            if path and (replace or same_file(path, self.inputs.get(kind) or Path()))
        }
        self.exported_car = self._exported_car(export) if export and not is_in_place else None
        self._check_outputs(track, replace)
        # The A side, and the ghost.
        self.other = plain_dials(read_car(self.other_path)[0]) if self.other_path else self.dials
        # The page starts on the first.
        paths = {bundled_name(track, "tracks") or track.name: track}
        paths |= {name: path for name, path in bundled("tracks").items() if name not in paths}
        self.tracks = {name: (path, read_track(path)) for name, path in paths.items()}
        # With no track, `run` drives on bare ground.
        self._script_track = next(iter(self.tracks.values()))[1] if named else Track()
        if script:
            self.scripted_drive()

    def scripted_drive(self) -> Drive:
        """As `run` drives the script. Its file is read anew, so that an edit shows."""
        assert self.script
        drive = scripted_drive(self.setup.car, self.script, self._changes, self._speed_kmh)
        return dataclasses.replace(drive, track=self._script_track)

    def _exported_car(self, path: Path) -> ExportedCar:
        # `export` names its file for the car's, so no other relative of this car could want it.
        relatives = filter(None, (self.outputs["car"], _untuned(self.car_path)))
        sources = [self.car_path, *(file for file in relatives if file.stem == path.stem)]
        car = ExportedCar.of(path, self.setup.name, self.dials, sources)
        if not os.path.isfile(path):
            return car
        # A tuned or saved copy keeps the name, but one that is only the file's proves nothing.
        is_named = bool(read_table(self.car_path)[0].get("name"))
        with contextlib.suppress(InputError):
            car = car.inheriting(read_text(path, LIMIT_MB), by_name=is_named)
        return car

    def _check_outputs(self, track: Path, replace: bool) -> None:
        files = [*self.setup.files(), ("track", track)]
        files += [("heightmap", file) for file in heightmaps_of(track)]
        files += [("script", self.script)] if self.script else []
        if self.other_path and not same_file(self.other_path, self.car_path):
            files.append(("A car's", self.other_path))
        for kind, path in self.outputs.items():
            others = [(role, file) for role, file in files if role != kind]
            others += [(_FLAGS[k], file) for k, file in self.outputs.items() if k != kind]
            if path:
                # The page asks before it replaces a file of the right kind.
                is_own = functools.partial(_is_of_kind, kind, path)
                Destination(path, kind in self.overwritten, is_own).check(others, _FLAGS[kind])
        if not self.export:
            return
        if not has_json_name(self.export):
            raise InputError(f"--export {self.export}: name a file that ends in .json.")
        files += [(_FLAGS[kind], file) for kind, file in self.outputs.items()]
        if car := self.exported_car:
            Destination(self.export, replace, car.is_own).check(files, "--export")
        else:
            others = [(role, file) for role, file in files if role not in ("car", _FLAGS["car"])]
            Destination(self.export, replace=True).check(others, "--export")


def _is_of_kind(kind: str, path: Path, text: str) -> bool:
    if kind == "car" and has_json_name(path):
        with contextlib.suppress(InputError):
            return bool(parse_json(text))
    return is_of_kind(text, kind)


def _last_bands(drafts: Sequence[Draft], car: Path) -> str | None:
    """Those that the page last had for this car, unless they are gone, or its usual ones."""
    if not ((last := last_on(drafts, car)) and (on_file := last.work.files.get("bands"))):
        return None
    if not (path := on_file.own_path):
        return None if on_file.path == f"bundled:{read_car(car)[1]}" else on_file.path
    here = Path.cwd().resolve()
    shown = path.relative_to(here) if path.is_relative_to(here) else path
    return str(shown) if path.is_file() else None


def _untuned(path: Path) -> Path | None:
    """The car that `diffcar fit` would have made this one from, by its name."""
    stem = path.stem.rpartition("-tuned")[0]
    source = path.with_stem(stem) if stem else None
    source = source if source is None or source.is_file() else bundled("cars").get(stem)
    with contextlib.suppress(InputError):
        if source and read_car(source)[1] == read_car(path)[1]:
            return source
    return None
