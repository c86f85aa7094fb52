"""What the page opens with: its cars, bands and tracks, and the files that it may write."""

import contextlib
import dataclasses
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from diffcar.base.errors import InputError
from diffcar.car.build import plain_dials
from diffcar.car.car_file import read_car
from diffcar.io.files import Source, bundled, bundled_name, find, same_file
from diffcar.io.outputs import Destination
from diffcar.io.toml import is_of_kind
from diffcar.live.saving.drafts import Draft, drafts_for, last_on
from diffcar.tuning.bands import Bands
from diffcar.tuning.dial_space import Dials
from diffcar.tuning.fit_options import Options
from diffcar.tuning.overrides import Overrides
from diffcar.tuning.recipes import Recipe, load_recipe, recipe_setup
from diffcar.world.track import Track
from diffcar.world.track_file import heightmaps_of, read_track

_FLAGS = {"car": "--out", "bands": "--bands-out", "replay": "--record"}


@dataclasses.dataclass(frozen=True, kw_only=True)
class PageOptions:
    name: str
    dials: Dials
    car_path: Path
    recipe_path: Path | None
    other: Dials  # the A side, and the ghost
    other_path: Path | None
    bands: Bands
    bands_path: Path | None
    bands_recalled: bool  # nothing named them, and they are those that the car had last time
    settings: Mapping[str, Any]  # of the world and the maneuvers, that flags changed
    fit_options: Options
    tracks: Mapping[str, tuple[Path, Track]]  # it starts on the first
    outputs: Mapping[str, Path | None]  # for "car", "bands" and "replay"
    drafts: Sequence[Draft]  # of earlier runs on this car
    replace: bool = False  # what those files hold now, without asking

    def overwritten(self) -> list[Path]:
        """The outputs that were asked to be replaced, as by naming the car's own file."""
        if self.replace:
            return [out for out in self.outputs.values() if out]
        pairs = (self.outputs["car"], self.car_path), (self.outputs["bands"], self.bands_path)
        return [out for out, source in pairs if out and source and same_file(out, source)]


def read_options(
    car: Recipe | Source,
    bands: Source | None,
    track_source: Source,
    against: Source | None,
    changes: Overrides,
    plugins: Sequence[Source],
    outputs: Mapping[str, Path | None],
    replace: bool = False,
) -> PageOptions:
    recipe = car if isinstance(car, Recipe) else load_recipe(car)
    drafts = drafts_for(recipe.car, outputs["car"])
    recalled = None if bands or recipe.bands else _last_bands(drafts, recipe.car)
    try:
        setup = recipe_setup(recipe, bands or recalled, changes, plugins)
    except InputError as error:
        if not (recalled and recalled in str(error)):
            raise
        raise InputError(
            f"{error} The car had these bands last time. --bands names others."
        ) from None
    track = find(track_source, "tracks")
    other_path = find(against, "cars") if against else _untuned(recipe.car)
    tracks = bundled("tracks")
    first = bundled_name(track, "tracks") or track.name
    tracks = {first: track} | {name: path for name, path in tracks.items() if name != first}

    files = [*setup.files(), ("track", track), *(("heightmap", f) for f in heightmaps_of(track))]
    files += [("A car's", other_path)] * (not same_file(other_path or Path(), recipe.car))
    for kind, path in outputs.items():
        if path:
            # The page asks before it replaces a file of the right kind.
            is_own = functools.partial(is_of_kind, kind=kind)
            others = [(_FLAGS[k], file) for k, file in outputs.items() if k != kind]
            inputs = [file for file in files if file[0] != kind] + others
            is_source = any(role == kind and file and same_file(path, file) for role, file in files)
            Destination(path, replace or is_source, is_own).check(inputs, _FLAGS[kind])
    dials = plain_dials(setup.car)
    return PageOptions(
        name=setup.name, dials=dials, car_path=recipe.car,
        other=plain_dials(read_car(other_path)[0]) if other_path else dials,
        other_path=other_path, bands=setup.bands, bands_path=setup.bands_path,
        recipe_path=setup.recipe_path,
        bands_recalled=bool(recalled), drafts=drafts,
        settings=setup.settings, fit_options=recipe.options, outputs=outputs, replace=replace,
        tracks={name: (path, read_track(path)) for name, path in tracks.items()},
    )  # fmt: skip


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
    stem, tuned, _ = path.stem.rpartition("-tuned")
    source = path.with_stem(stem) if stem and tuned else None
    source = source if source is None or source.is_file() else bundled("cars").get(stem)
    with contextlib.suppress(InputError):
        if source and read_car(source)[1] == read_car(path)[1]:
            return source
    return None
