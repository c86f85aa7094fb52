"""Which dials a log may move, and how far."""

from collections.abc import Collection, Sequence

import numpy as np

from diffcar.car.paths import DIALS, locate
from diffcar.tuning.space import DEFAULT, Bounds, Dials, Space, expand, fit_range

# Besides those of a fit. Mass and sizes are not here: they are known, and give the rest its scale.
_ALSO = (
    "tire.rolling_resistance", "tire.relaxation_m", "engine.braking_nm", "engine.inertia_kg_m2",
    "tire.longitudinal.tail_grip", "tire.lateral.tail_grip",
)  # fmt: skip
# With the rear's and the curves' peaks, it would be one too many.
_BUT = ("tire.grip_scale.front",)
# The given car is only a guess, so a dial may leave its plausible range by this factor.
_REACH = 4.0
# A dial that may be 0 counts as at least this share of its range.
_LEAST_SHARE = 0.25


def space_for(dials: Dials, free: Sequence[str] | None, fixed: Collection[str]) -> Space:
    usual = [p for name in (DEFAULT, *_ALSO) for p in expand(name, dials) if p not in _BUT]
    names = [DEFAULT] if free is None else free
    asked = {p for name in names for p in (usual if name == DEFAULT else expand(name, dials))}
    # This refuses what cannot be free.
    plain = Space(dials, asked, fixed)
    paths = [path for path in plain.all_paths if path in plain.bounds]
    # In a fit, some dials follow others. Here, only the log may move one.
    followers = [name for name, spec in DIALS.items() if spec.follows and name not in paths]
    return Space(dials, {path: _bounds(path, dials) for path in paths}, [*fixed, *followers])


def shares(space: Space, point: np.ndarray) -> np.ndarray:
    """What a unit of each coordinate is, as a share of its dial's value there."""
    low, high = np.array(list(space.bounds.values())).T
    size = np.maximum(np.abs(low + (high - low) * point), _LEAST_SHARE * (high - low))
    return np.where(low > 0, np.log(high / np.where(low > 0, low, high)), (high - low) / size)


def _bounds(path: str, dials: Dials) -> Bounds:
    name, index = locate(path, dials)
    value, (low, high), valid = float(dials[name][index]), fit_range(path, dials), DIALS[name].valid
    return max(min(low, value / _REACH), valid[0]), min(max(high, value * _REACH), valid[1])
