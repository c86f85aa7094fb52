"""A lap's line on a map, colored by speed: on a page with charts, and in a terminal."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np
from rich.text import Text

from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.io.html.chart import Axis, Line, chart
from diffcar.io.html.document import document
from diffcar.io.html.markup import Html, tag
from diffcar.world.layout import distances, leftward

# In the picture's own units, which are about pixels.
_WIDTH, _MOST_HEIGHT, _MARGIN, _KEY_HEIGHT, _KEY_WIDTH = 1000, 640, 58, 44, 320
_LABEL_GAP, _ARROW = 20, 28
# From slow to fast. They also differ in lightness, for those who see few colors.
_COLORS = np.array([[150, 10, 50], [235, 80, 30], [240, 180, 20], [40, 175, 150], [30, 100, 220]])
_SHADES = 48
# In a terminal: the map's size, and the bit of each dot in a Braille letter.
_COLUMNS, _ROWS = 76, 16
_DOTS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])
# A lap at one speed must not look as if it had corners.
_LEAST_SPAN_KMH = 10.0
# A speed is marked if it is the least or the greatest within this share of the lap.
_MARKED_SHARE = 0.035


def map_page(
    title: str, facts: Mapping[str, str], outline: np.ndarray, lap: Mapping[str, np.ndarray]
) -> str:
    """`outline` is a closed line's, and `lap` has the columns of a trace, for each tick."""
    path, kmh = lap["x_m"] + 1j * lap["y_m"], lap["speed_m_per_s"] / M_PER_S_PER_KMH
    along = distances(path)

    def strip(name: str, **lines: np.ndarray) -> Html:
        drawn = [Line(along, values, style) for style, values in lines.items()]
        return chart(name, "distance (m)", drawn, width=_WIDTH)

    strips = (
        strip("Speed (km/h)", after=kmh),
        strip("Throttle (green) and brake (red)", throttle=lap["throttle"], brake=lap["brake"]),
        strip("Steering (up is left)", after=lap["steer"]),
        strip("Gear", after=lap["gear"]),
        strip("Time (s)", after=lap["time_s"] - lap["time_s"][0]),
    )
    tally = " · ".join(f"{name}: {fact}" for name, fact in facts.items())
    note = "The line is the path of the center of mass. Bold numbers are speeds in km/h."
    sections = ("Map", _map(outline, path, kmh)), ("Along the lap", strips)
    return document(title, tally, [note], sections)


def map_text(lap: Mapping[str, np.ndarray]) -> Iterator[Text]:
    """The driven line in Braille dots, for a terminal, and then its key."""
    x, y, kmh = (
        lap["x_m"] - lap["x_m"].min(),
        lap["y_m"].max() - lap["y_m"],
        lap["speed_m_per_s"] / M_PER_S_PER_KMH,
    )
    scale = min((2 * _COLUMNS - 1) / x.max(), (4 * _ROWS - 1) / y.max())
    (row, down), (column, across) = (
        np.divmod((y * scale).astype(int), 4),
        np.divmod((x * scale).astype(int), 2),
    )
    dots, shades = np.zeros((2, row.max() + 1, column.max() + 1), int)
    np.bitwise_or.at(dots, (row, column), _DOTS[down, across])
    low, span = kmh.min(), max(np.ptp(kmh), _LEAST_SPAN_KMH)
    shades[row, column] = (kmh - low) / span * (_SHADES - 1)
    for cells in np.stack([dots, shades], axis=-1):
        yield Text.assemble(
            *((chr(0x2800 + bits), _color(shade)) if bits else " " for bits, shade in cells)
        )
    key = (("■", _color(shade)) for shade in range(0, _SHADES, 3))
    yield Text.assemble(f"{low:.0f} ", *key, f" {low + span:.0f} km/h")


def _map(outline: np.ndarray, path: np.ndarray, kmh: np.ndarray) -> Html:
    center = outline[:, 0] + 1j * outline[:, 1]
    left = leftward(center, closed=True)
    edges = center - left * outline[:, 2], center + left * outline[:, 3]
    every = np.concatenate([*edges, path])
    wide, tall = np.ptp(every.real), np.ptp(every.imag)
    scale = min((_WIDTH - 2 * _MARGIN) / wide, (_MOST_HEIGHT - 2 * _MARGIN) / tall)
    height = scale * tall + 2 * _MARGIN
    middle = every.real.min() + wide / 2 + 1j * (every.imag.min() + tall / 2)

    def placed(places: np.ndarray) -> np.ndarray:
        return np.conj(places - middle) * scale + (_WIDTH + 1j * height) / 2

    rings, driven = [placed(np.append(edge, edge[0])) for edge in edges], placed(path)
    across = leftward(path, closed=False)
    is_inside_left = (np.conj(center) * np.roll(center, -1)).imag.sum() > 0

    def beside(tick: int, outside: bool) -> complex:
        """Clear of the road, on one side of the lap or the other."""
        near = np.argmin(np.abs(center - path[tick]))
        side = int(is_inside_left != outside)
        away = np.conj(across[tick]) * (2 * side - 1)
        to_edge = ((rings[side][near] - driven[tick]) / away).real
        edge = driven[tick] + away * np.clip(to_edge, 0, scale * outline[near, 2:].sum())
        return edge + _LABEL_GAP * (1.3 * away.real + 0.7j * away.imag)

    spare = max(_LEAST_SPAN_KMH - np.ptp(kmh), 0) / 2
    speeds = Axis(kmh.min() - spare, kmh.max() + spare, 0, _KEY_WIDTH)
    along = distances(path)
    posts = Axis(0, along[-1], 0, 1).ticks()[1:]
    forward = np.conj(-1j * left[0])
    tip = beside(0, outside=False) + forward * _ARROW
    barbs = tip - forward * _ARROW / 4 * np.exp([0.5j, -0.5j])
    parts = (
        # The two edges run opposite ways, so that a crossing is filled too.
        tag("path", d=f"M{_points(rings[0])}ZM{_points(rings[1][::-1])}Z", class_="road"),
        (tag("polyline", points=_points(ring), class_="edge") for ring in rings),
        _colored(driven, kmh, speeds, np.clip(2 * scale, 2.5, 5)),
        tag("path", d=f"M{_points(np.array([ring[0] for ring in rings]))}", class_="start"),
        tag("path", d=f"M{_points(np.array([tip - forward * _ARROW, tip]))}", class_="start"),
        tag("path", d=f"M{_points(np.insert(barbs, 1, tip))}", class_="start"),
        (_text(f"{x:g} m", beside(int(along.searchsorted(x)), False)) for x in posts),
        (_text(f"{kmh[i]:.0f}", beside(i, True), "speed") for i in _extremes(along, kmh)),
        tag("g", _key(speeds), transform=f"translate({(_WIDTH - _KEY_WIDTH) / 2} {height:.0f})"),
    )
    box = f"0 0 {_WIDTH} {height + _KEY_HEIGHT:.0f}"
    return tag("svg", parts, viewBox=box, class_="map", role="img", aria_label="Map of the lap")


def _colored(driven: np.ndarray, kmh: np.ndarray, speeds: Axis, width: float) -> Iterator[Html]:
    shares = (kmh - speeds.low) / (speeds.high - speeds.low)
    shades = np.minimum(shares * _SHADES, _SHADES - 1).astype(int)
    changes = 0, *(np.flatnonzero(np.diff(shades)) + 1), len(shades)
    for first, last in itertools.pairwise(changes):
        style = f"stroke:{_color(shades[first])};stroke-width:{width:.1f}"
        yield tag(
            "polyline", points=_points(driven[first : last + 1]), style=style, class_="driven"
        )


def _key(speeds: Axis) -> Iterator[Html]:
    step = _KEY_WIDTH / _SHADES
    for shade in range(_SHADES):
        yield tag("rect", x=shade * step, width=step + 0.5, height=10, fill=_color(shade))
    yield from (_text(f"{value:g}", speeds(value) + 22j) for value in speeds.ticks())
    yield _text("km/h", _KEY_WIDTH + 28 + 5j)


def _extremes(along: np.ndarray, kmh: np.ndarray) -> Iterator[int]:
    """The ticks at the bottom of each corner, and at the end of each straight."""
    if np.ptp(kmh) < _LEAST_SPAN_KMH:
        return
    reach, lap = _MARKED_SHARE * along[-1], along[-1]
    laps, speeds = np.r_[along - lap, along, along + lap], np.tile(kmh, 3)
    windows = zip(laps.searchsorted(along - reach), laps.searchsorted(along + reach), strict=True)
    for tick, (first, last) in enumerate(windows):
        near = speeds[first:last]
        if tick + len(kmh) - first in (near.argmin(), near.argmax()):
            yield tick


def _color(shade: int) -> str:
    stops = np.linspace(0, _SHADES - 1, len(_COLORS))
    return "#" + "".join(f"{round(np.interp(shade, stops, part)):02x}" for part in _COLORS.T)


def _points(places: np.ndarray) -> str:
    return " ".join(f"{place.real:.1f},{place.imag:.1f}" for place in places)


def _text(text: str, place: complex, style: str | None = None) -> Html:
    return tag("text", text, x=round(place.real), y=round(place.imag), class_=style)
