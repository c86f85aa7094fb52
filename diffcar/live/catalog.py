"""What the page builds its panels from: the declarations of dials and metrics."""

from typing import Any

from diffcar.car.paths import DIALS, entries
from diffcar.live import names
from diffcar.live.locks import can_unlock
from diffcar.live.opening import Opening
from diffcar.live.scenery import TILE_POINTS
from diffcar.physics.drawing import DRAWN
from diffcar.tuning.space import fit_range


def catalog(opening: Opening) -> dict[str, Any]:
    dials = [
        {
            "path": path,
            "dial": name,
            "unit": spec.unit,
            "meaning": spec.meaning,
            "valid": spec.valid,
            # A dial with words is a scale between them.
            "range": spec.valid if spec.choices else fit_range(path, opening.dials),
            "choices": dict(spec.choices),
            "slides": spec.shape != "choice",
            "lockable": can_unlock(path),
        }
        for name, spec in DIALS.items()
        for path in entries(name, opening.dials[name])
    ]
    metrics = {
        f"{name}.{key}": {"unit": metric.unit, "meaning": metric.meaning, "count": metric.count}
        for name, maneuver in opening.bands.maneuvers.items()
        for key, metric in maneuver.metrics.items()
    }
    return {
        "maneuvers": {
            name: {"title": names.words(name), "purpose": maneuver.purpose}
            for name, maneuver in opening.bands.maneuvers.items()
        },
        "name": opening.name,
        "dials": dials,
        "metrics": metrics,
        "tracks": list(opening.tracks),
        "outputs": {kind: path and str(path) for kind, path in opening.outputs.items()},
        "columns": DRAWN,
        "tick_hz": opening.bands.world.tick_hz,
        "tile_points": TILE_POINTS,
    }
