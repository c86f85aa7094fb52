"""Line charts, as SVG."""

import dataclasses
import math
from collections.abc import Iterator, Sequence

import numpy as np

from diffcar.io.html.markup import Html, tag

_WIDTH, _HEIGHT = 280, 170
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 12, 8, 36
_MOST_POINTS = 600
# Of an axis, so that rounding error does not fill a chart.
_LEAST_SIZE = 0.05


@dataclasses.dataclass(frozen=True)
class Line:
    x: np.ndarray
    y: np.ndarray
    style: str  # a class of the style sheet


@dataclasses.dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: float  # in the picture
    end: float

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self, whole: bool = False) -> list[float]:
        rough = (self.high - self.low) / 6
        unit = 10.0 ** math.floor(math.log10(rough))
        step = max(next(unit * n for n in (1, 2, 5, 10) if unit * n >= rough), float(whole))
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return [step * n for n in range(first, last + 1)]


def chart(
    title: str,
    x_label: str,
    lines: Sequence[Line],
    *,
    to_scale: bool = False,
    steps: bool = False,
    width: int = _WIDTH,
) -> Html:
    """`to_scale` is for a map, and `steps` for whole numbers along x, each with a dot."""
    lines = [line for line in map(_finite, lines) if len(line.x)]
    if not lines:
        return Html()
    xs, ys = np.concatenate([a.x for a in lines]), np.concatenate([a.y for a in lines])
    wide, tall = width - _LEFT - _RIGHT, _HEIGHT - _TOP - _BOTTOM
    x_size, y_size = np.ptp(xs) or 1.0, 1.1 * np.ptp(ys) or 1.0
    if to_scale:
        x_size = max(1.1 * x_size, y_size * wide / tall, 1.0)
        y_size = x_size * tall / wide
    x = Axis(*_around(xs, x_size), _LEFT, _LEFT + wide)
    y = Axis(*_around(ys, y_size), _TOP + tall, _TOP)

    def marks() -> Iterator[Html]:
        for value in x.ticks(steps):
            yield tag("path", d=f"M{x(value)} {y.start}V{y.end}", class_="rule")
            yield tag("text", f"{value:g}", x=x(value), y=y.start + 14, text_anchor="middle")
        for value in y.ticks(steps and not (ys % 1).any()):
            yield tag("path", d=f"M{x.start} {y(value)}H{x.end}", class_="rule")
            yield tag("text", f"{value:g}", x=x.start - 5, y=y(value) + 3.5, text_anchor="end")
        yield tag("text", x_label, x=_LEFT + wide / 2, y=_HEIGHT - 6, text_anchor="middle")
        for line in lines:
            points = [(x(line.x[i]), y(line.y[i])) for i in _thinned(line.y)]
            text = " ".join(f"{a:g},{b:g}" for a, b in points)
            yield tag("polyline", points=text, class_=line.style)
            for a, b in points if steps else points[:1] if to_scale else []:
                yield tag("circle", cx=a, cy=b, r=2.5, class_=line.style)

    picture = tag("svg", marks(), viewBox=f"0 0 {width} {_HEIGHT}", role="img", aria_label=title)
    return tag("figure", tag("figcaption", title), picture)


def _finite(line: Line) -> Line:
    known = np.isfinite(line.x) & np.isfinite(line.y)
    return Line(line.x[known], line.y[known], line.style)


def _around(values: np.ndarray, size: float) -> tuple[float, float]:
    middle = float(values.min() + values.max()) / 2
    size = max(size, 0.02 * abs(middle), _LEAST_SIZE)
    return middle - size / 2, middle + size / 2


def _thinned(values: np.ndarray) -> Sequence[int]:
    """The points to draw. Each stretch keeps its peaks, so a shake does not vanish."""
    if len(values) <= _MOST_POINTS:
        return range(len(values))
    parts = np.array_split(np.arange(len(values)), _MOST_POINTS // 2)
    peaks = {int(part[pick(values[part])]) for part in parts for pick in (np.argmin, np.argmax)}
    return sorted(peaks | {0, len(values) - 1})
