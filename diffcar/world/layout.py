"""A line as it was given, at full precision: its points, its corners and its edges."""

import dataclasses
from typing import Any

import numpy as np

from diffcar.base.dial import OFF, Dial
from diffcar.base.errors import InputError
from diffcar.world.terrain import PLACE_M

MAX_POINTS = 50_000
CORNER = Dial(
    15.0, "m", (1, 1e4), "Radius that corners are rounded to, where there is room", choices=OFF
)
WIDTH = Dial(10.0, "m", (0.2, 1000), "Width of the road, from edge to edge")
EDGE = Dial(WIDTH.default / 2, "m", (0, 500), "From the center line to one edge")
_SAME_M = 1e-3
_SHARPEST_DEG = 170.0
_STRAIGHT_RAD = 1e-6
# The path that a pilot follows passes this near each surveyed point.
_SURVEYED_M = 0.5
_OUTLINE_STEP_M = 1.0
_OUTLINE_ROWS = 200_000


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Layout:
    """Each array has an entry for each point, from the start to the end. A lap's are one place."""

    points: np.ndarray  # as complex numbers
    edges_m: np.ndarray  # right and left
    radii_m: np.ndarray | None  # None if the points are surveyed
    closed: bool
    has_width: bool  # of its own

    # JAX sees no difference between two layouts, so that a new line compiles nothing.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout)

    def __hash__(self) -> int:
        return 0

    def __repr__(self) -> str:
        return "Layout"

    def rounded(self, step_m: float) -> tuple[np.ndarray, np.ndarray]:
        """The path with an arc at each corner, and how far along it each given point is passed."""
        path, sides = self.points, np.diff(self.points)
        # A corner may take half of a side that it shares, and all of one at an end.
        spare = np.abs(sides) / 2
        spare[[0, -1]] *= 2
        parts, passed, gone = [path[:1]], [0.0], 0.0
        for i, corner in enumerate(path[1:-1]):
            turn, inward = np.angle(sides[i + 1] / sides[i]), sides[i] / abs(sides[i])
            if abs(turn) < _STRAIGHT_RAD:
                passed.append(gone + abs(corner - parts[-1][-1]))
                continue
            if self.radii_m is None:
                cut = _SURVEYED_M / np.tan(abs(turn) / 4)
            else:
                cut = self.radii_m[i + 1] * np.tan(abs(turn) / 2)
            cut = min(cut, spare[i], spare[i + 1])
            to_center = 1j * inward * cut / np.tan(turn / 2)
            swept = np.exp(1j * np.linspace(0, turn, 2 + int(abs(to_center * turn) / step_m)))
            arc = corner - inward * cut + to_center * (1 - swept)
            length = abs(arc[1] - arc[0]) * (len(arc) - 1)
            gone += abs(arc[0] - parts[-1][-1]) + length
            passed.append(gone - length / 2)
            parts.append(arc)
        passed.append(gone + abs(path[-1] - parts[-1][-1]))
        return np.concatenate([*parts, path[-1:]]), np.array(passed)

    def outline(self) -> np.ndarray:
        path, edges = self.points, self.edges_m.T
        if self.radii_m is not None:
            step = max(_OUTLINE_STEP_M, distances(path)[-1] / _OUTLINE_ROWS)
            path, passed = self.rounded(step)
            along = distances(path)
            # The points of the arcs stay, and the straights between them are divided evenly.
            gaps = np.diff(along)
            counts = np.append(0, np.cumsum(np.ceil(gaps / step) * (gaps > _SAME_M)))
            at = np.interp(np.arange(counts[-1] + 1), counts, along)
            at[0] = 0
            path, edges = np.interp(at, along, path), [np.interp(at, passed, x) for x in edges]
        return np.column_stack([np.real(path), np.imag(path), *edges])[
            : -1 if self.closed else None
        ]


def distances(path: np.ndarray) -> np.ndarray:
    """How far along a path of complex numbers each of them is."""
    return np.append(0, np.cumsum(np.abs(np.diff(path))))


def leftward(path: np.ndarray, closed: bool) -> np.ndarray:
    """At each point of a path, the unit step to the left: halfway between those of its sides."""
    sides = np.diff(np.r_[path[-1], path, path[0]]) if closed else np.pad(np.diff(path), 1, "edge")
    sides /= np.abs(sides)
    return 1j * np.exp(1j * np.angle(sides[:-1] + sides[1:]))


def layout_of(points_m: Any, closed: bool, corner_m: Any, width_m: Any) -> Layout:
    """From the arguments of a `Line`, checked."""
    points = _points(points_m)
    has_width = width_m is not None
    edges = _edges(width_m if has_width else WIDTH.default, len(points))
    radii = _radii(corner_m, len(points))
    kept = np.flatnonzero(np.abs(np.diff(points, prepend=np.inf)) > _SAME_M)
    if closed and len(kept) > 1 and abs(points[kept[-1]] - points[0]) <= _SAME_M:
        kept = kept[:-1]
    if len(kept) < 2 + closed:
        raise InputError(f"points_m has too few different points. Give at least {2 + closed}.")
    _check_turns(points[np.r_[kept, kept[:2]] if closed else kept])
    if closed and radii is not None:
        # A lap starts and ends in the middle of its first side.
        points, edges, radii = (
            np.concatenate([x, [x[kept[:2]].sum(axis=0) / 2]]) for x in (points, edges, radii)
        )
        kept = np.r_[-1, kept[1:], 0, -1]
    elif closed:
        kept = np.r_[kept, 0]
    radii = None if radii is None else radii[kept]
    return Layout(points[kept], edges[kept], radii, bool(closed), has_width)


def _points(points_m: Any) -> np.ndarray:
    try:
        points = np.array(points_m, float)
    except (TypeError, ValueError, OverflowError):
        points = np.zeros(0)
    if points.shape[1:] != (2,) or len(points) > MAX_POINTS:
        raise InputError(
            f"points_m must be a list of at most {MAX_POINTS:,} pairs, such as [[0, 0], [80, 0]]."
        )
    if len(bad := np.flatnonzero(~(np.abs(points) <= PLACE_M[1]).all(axis=1))):
        raise InputError(f"points_m.{bad[0]} is not a place. Use numbers within ±{PLACE_M[1]:g} m.")
    return points[:, 0] + 1j * points[:, 1]


def _edges(width_m: Any, count: int) -> np.ndarray:
    if (pairs := _each("width_m", width_m, count, "a pair [right, left]")) is None:
        return np.full((count, 2), WIDTH.number("width_m", width_m) / 2)
    edges = []
    for index, pair in enumerate(pairs):
        place = f"width_m.{index}"
        if np.ndim(np.array(pair, object)) != 1 or len(pair) != 2:
            raise InputError(f"{place} is no pair. Give the distance to each edge, [right, left].")
        edges.append([EDGE.number(f"{place}.{side}", x) for side, x in enumerate(pair)])
        WIDTH.number(f"the sum of {place}", sum(edges[-1]))
    return np.array(edges)


def _radii(corner_m: Any, count: int) -> np.ndarray | None:
    if (radii := _each("corner_m", corner_m, count, "a radius")) is None:
        radius = CORNER.number("corner_m", corner_m)
        return np.full(count, radius) if radius else None
    one = dataclasses.replace(CORNER, choices={})
    return np.array([one.number(f"corner_m.{index}", x) for index, x in enumerate(radii)])


def _each(name: str, given: Any, count: int, entry: str) -> list[Any] | None:
    """The entries of a list with one for each point, or None for what is no list."""
    if not isinstance(given, list | tuple) and not getattr(given, "ndim", 0):
        return None
    if len(given) != count:
        raise InputError(
            f"{name} has {len(given)} entries, and points_m has {count}. "
            f"Give one number, or {entry} for each point."
        )
    return list(given) if isinstance(given, list | tuple) else given.tolist()


def _check_turns(path: np.ndarray) -> None:
    sides = np.diff(path)
    for corner in path[1:-1][np.abs(np.angle(sides[1:] / sides[:-1], deg=True)) > _SHARPEST_DEG]:
        raise InputError(
            f"points_m turns back on itself at [{corner.real:g}, {corner.imag:g}]. "
            "Add a point to make that turn two corners."
        )
