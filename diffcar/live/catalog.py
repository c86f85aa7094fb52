"""What the page builds its panels from: the declarations of dials and metrics."""

from pathlib import Path
from typing import Any

from diffcar.car.paths import DIALS, entries
from diffcar.io.files import Folder, bundled_name
from diffcar.live import names
from diffcar.live.driving.scenery import TILE_POINTS
from diffcar.live.options import PageOptions
from diffcar.live.tuning.locks import can_unlock
from diffcar.physics.body.poses import DRAWN
from diffcar.tuning.dial_space import fit_range


def catalog(options: PageOptions) -> dict[str, Any]:
    dials = [
        {
            "path": path,
            "dial": name,
            "name": names.dial_name(path),
            "title": names.FEEL.get(name) or names.words(name.partition(".")[2]),
            "part": names.part_of(path),
            "feel": name in names.FEEL,
            "usual": bool(spec.free),
            "also": names.other_words(name),
            "unit": spec.unit,
            "meaning": spec.meaning,
            "valid": spec.valid,
            # A dial with words is a scale between them.
            "range": spec.valid if spec.choices else fit_range(path, options.dials),
            "choices": dict(spec.choices),
            "slides": spec.shape != "choice",
            "lockable": can_unlock(path),
        }
        for name, spec in DIALS.items()
        for path in entries(name, options.dials[name])
    ]
    whole = names.metric_names(options.bands.maneuvers)
    metrics = {
        f"{name}.{key}": {
            "label": names.metric_label(maneuver, key),
            "name": whole[f"{name}.{key}"],
            "unit": metric.unit,
            "meaning": metric.meaning,
            "count": metric.count,
        }
        for name, maneuver in options.bands.maneuvers.items()
        for key, metric in maneuver.metrics.items()
    }
    return {
        "maneuvers": {
            name: {"title": names.words(name), "purpose": maneuver.purpose}
            for name, maneuver in options.bands.maneuvers.items()
        },
        "name": options.name,
        "dials": dials,
        "metrics": metrics,
        "tracks": list(options.tracks),
        "sources": sources(options),
        "outputs": {kind: path and str(path) for kind, path in options.outputs.items()},
        "columns": DRAWN,
        "tick_hz": options.bands.world.tick_hz,
        "tile_points": TILE_POINTS,
    }


def sources(options: PageOptions) -> dict[str, str]:
    """The files that it opened, as words."""

    def named(path: Path, folder: Folder) -> str:
        return f"the bundled {path.stem}" if bundled_name(path, folder) else str(path)

    car, recipe = named(options.car_path, "cars"), options.recipe_path
    return {
        "car": f"{car}, by {recipe}" if recipe and not bundled_name(recipe, "fit") else car,
        "bands": named(options.bands_path, "bands") if options.bands_path else "none",
    }
