"""Which dials a log may move, and how far."""

from collections.abc import Collection, Sequence

import numpy as np

from diffcar.car.paths import DIALS, locate
from diffcar.tuning.space import DEFAULT, Bounds, Dials, Space, expand, fit_range, plausible_range

# Besides those of a fit. Mass and sizes are not here: they are known, and give the rest its scale.
_ALSO = (
    "tire.rolling_resistance", "tire.relaxation_m", "engine.braking_nm", "engine.inertia_kg_m2",
    "tire.longitudinal.tail_grip", "tire.lateral.tail_grip", "gearbox.shift_down_rpm",
)  # fmt: skip
# With the rear's and the curves' peaks, it would be one too many.
_BUT = ("tire.grip_scale.front",)
# A curve of more points is taken to be measured. Its highest is engine.peak_torque_nm itself.
_CURVE, _SKETCHED_POINTS = "engine.torque_curve", 8
NEAR_ZERO = 1e-6
# The factor by which any dial may move.
_REACH = 8.0
_SPANS, _MOST_PRIOR, _LEAST_SHARE = (1.6, 8.0), 0.7, 0.25


def space_for(dials: Dials, free: Sequence[str] | None, fixed: Collection[str]) -> Space:
    usual = [p for name in (DEFAULT, *_ALSO) for p in expand(name, dials) if p not in _BUT]
    if len(curve := dials[_CURVE][:, 1]) <= _SKETCHED_POINTS:
        usual += [f"{_CURVE}.{n}.1" for n in range(len(curve)) if n != curve.argmax()]
    names = [DEFAULT] if free is None else free
    asked = {p for name in names for p in (usual if name == DEFAULT else expand(name, dials))}
    # This refuses what cannot be free.
    plain = Space(dials, asked, fixed)
    paths = [path for path in plain.all_paths if path in plain.bounds]
    # In a fit, some dials follow others. Here, only the log may move one.
    followers = [name for name, spec in DIALS.items() if spec.follows and name not in paths]
    return Space(dials, {path: _bounds(path, dials) for path in paths}, [*fixed, *followers])


def shares(space: Space, point: np.ndarray, least: float = NEAR_ZERO) -> np.ndarray:
    """What a unit of each coordinate is, as a share of its dial's value there.

    A dial that may be 0 counts as at `least` that share of its range.
    """
    low, high = np.array(list(space.bounds.values())).T
    size = np.maximum(np.abs(low + (high - low) * point), least * (high - low))
    return np.where(low > 0, np.log(high / np.where(low > 0, low, high)), (high - low) / size)


def prior(space: Space) -> np.ndarray:
    """Each coordinate's standard deviation. It only steadies those that the log says little of."""
    spans = [_span(path, space.dials_given) for path in space.bounds]
    return np.minimum(np.log(spans) / 2, _MOST_PRIOR) / shares(space, space.start, _LEAST_SHARE)


def _span(path: str, dials: Dials) -> float:
    """The top of a dial's plausible range over its bottom."""
    low, high = plausible_range(path, dials) or (0, 1)
    return float(np.clip(high / low if low > 0 else np.inf, *_SPANS))


def _bounds(path: str, dials: Dials) -> Bounds:
    """The given car is only a guess, and a game's may be far from any real one."""
    name, index = locate(path, dials)
    value, (low, high), valid = float(dials[name][index]), fit_range(path, dials), DIALS[name].valid
    return max(min(low, value / _REACH), valid[0]), min(max(high, value * _REACH), valid[1])
