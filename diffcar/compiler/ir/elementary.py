"""The elementary functions of a float32, from arithmetic alone.

The C library would take one lane at a time. And its last digit differs from one system to the next,
which is enough for a fit to end at other dials.
"""

import functools
import math
from collections.abc import Callable, Sequence

from diffcar.compiler.ir.graph import Node

# Taylor series, in the square, that reach float32's last digit within π/4 and within tan(π/8).
_SINE = [(-1) ** n / math.factorial(2 * n + 1) for n in range(1, 5)]
_COSINE = [(-1) ** n / math.factorial(2 * n) for n in range(6)]
_ARCTANGENT = [(-1) ** n / (2 * n + 1) for n in range(1, 9)]
# The same within ln 2, and, again in the square, within (√2 - 1) / (√2 + 1).
_EXPONENTIAL = [1 / math.factorial(n) for n in range(2, 10)]
_LOGARITHM = [1 / (2 * n + 1) for n in range(1, 5)]
# Its first digits, whose product with any exponent is exact, and the rest.
_LN_2 = (355 / 512, math.log(2) - 355 / 512)
_EXPONENT_BITS = (64, 32, 16, 8, 4, 2, 1)


def clamp(x: Node, low: Node | float, high: Node | float) -> Node:
    x = (x < low).pick(low, x)
    return (x > high).pick(high, x)


def _series(x: Node, terms: Sequence[float]) -> Node:
    return functools.reduce(lambda sum, term: sum * x + term, terms[-2::-1], x.like(terms[-1]))


def _sine(x: Node, quarters: int) -> Node:
    """Of x plus so many quarter turns."""
    turns, rest = (x * (2 / math.pi)).to("roundeven"), math.pi / 2
    # In parts of few digits, whose products with the turns are exact.
    for scale in (2**7, 2**15, 2**23, 2**60):
        part = round(rest * scale) / scale
        x, rest = x.to("copy") - turns * part, rest - part
    # Past a billion, what is left has no true digit, but the result stays within ±1.
    x = clamp(x, -1, 1)
    turns = (turns - (turns * 0.25).to("floor") * 4).to("copy") + quarters
    square = x * x
    sin, cos = x * square * _series(square, _SINE) + x, _series(square, _COSINE)
    value = (turns.to("eq", 1) | turns.to("eq", 3)).pick(cos, sin)
    return (turns.to("eq", 2) | turns.to("eq", 3)).pick(-value, value)


def _arctangent(y: Node, x: Node) -> Node:
    up, along = y.to("fabs"), x.to("fabs")
    steep = up > along
    low, high = steep.pick(along, up), steep.pick(up, along)
    far = low > high * math.tan(math.pi / 8)
    ratio = far.pick(low - high, low) / far.pick(low + high, high.to("eq", 0).pick(1, high))
    square = ratio * ratio
    angle = ratio * square * _series(square, _ARCTANGENT) + ratio
    angle = far.pick(angle + math.pi / 4, angle)
    angle = steep.pick(math.pi / 2 - angle, angle)
    return (x.like(1).to("copysign", x) < 0).pick(math.pi - angle, angle).to("copysign", y)


def _exponential(x: Node, less: int) -> Node:
    x = clamp(x, -88.5, 89)
    twos = clamp((x * (1 / math.log(2))).to("roundeven"), -127, 127)
    rest = x - twos * _LN_2[0] - twos * _LN_2[1]
    left, scale = twos.to("fabs"), x.like(1)
    for bit in _EXPONENT_BITS:
        has = left.to("ge", bit)
        left, scale = has.pick(left - bit, left), has.pick(scale * 2.0**bit, scale)
    scale = (twos < 0).pick(x.like(1) / scale, scale)
    return scale * (rest * rest * _series(rest, _EXPONENTIAL) + rest) + (scale - less)


def _logarithm(x: Node) -> Node:
    is_small = x < math.sqrt(0.5)
    rest, twos = is_small.pick(x * 2.0**126, x), is_small.pick(x.like(-126), 0)
    for bit in (*_EXPONENT_BITS, 1):
        has = rest > 2 ** (bit - 0.5)
        rest, twos = has.pick(rest * 2.0**-bit, rest), has.pick(twos + bit, twos)
    ratio = (rest - 1) / (rest + 1)
    square = ratio * ratio
    half = ratio * square * _series(square, _LOGARITHM) + ratio
    found = half + half + twos * _LN_2[1] + twos * _LN_2[0]
    # The root is right for infinity, and for what has no logarithm.
    return _is_ordinary(x).pick(found, x.to("eq", 0).pick(-math.inf, x.to("sqrt")))


def _logarithm_past_one(x: Node) -> Node:
    whole = x + 1
    lost = (x - (whole - 1)) / whole
    return _logarithm(whole) + _is_ordinary(whole).pick(lost, 0)


def _cube_root(x: Node) -> Node:
    size = x.to("fabs")
    near = _exponential(_logarithm(size) * (1 / 3), 0)
    better = (size / (near * near) - near) * (1 / 3) + near
    return _is_ordinary(size).pick(better.to("copysign", x), x)


def _is_ordinary(x: Node) -> Node:
    return (x > 0) & (x < math.inf)


FUNCTIONS: dict[str, Callable[..., Node]] = {
    "sin": lambda x: _sine(x, 0),
    "cos": lambda x: _sine(x, 1),
    "tan": lambda x: _sine(x, 0) / _sine(x, 1),
    "atan": lambda x: _arctangent(x, x.like(1)),
    "atan2": _arctangent,
    "asin": lambda x: _arctangent(x, ((1 - x) * (1 + x)).to("sqrt")),
    "exp": lambda x: _exponential(x, 0),
    "expm1": lambda x: _exponential(x, 1),
    "log": _logarithm,
    "log1p": _logarithm_past_one,
    "cbrt": _cube_root,
}
