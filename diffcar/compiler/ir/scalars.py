"""JAX's elementwise primitives, on single numbers."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from jax import lax

from diffcar.compiler.ir.elementary import FUNCTIONS, clamp
from diffcar.compiler.ir.graph import BOOL, COMPARISONS, DTYPES, F32, FLOATS, Node, Unsupported

_KINDS = {np.dtype(dtype): kind for kind, dtype in DTYPES.items()}
_FROM_LIBM = (
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp", "exp2",
    "expm1", "log", "log1p", "cbrt", "erf",
)  # fmt: skip


def kind_of(dtype: Any) -> str:
    if dtype not in _KINDS:
        raise Unsupported(f"the type {dtype}")
    return _KINDS[dtype]


def convert(x: Node, kind: str) -> Node:
    graph = x.region.graph
    if x.kind == kind:
        return x
    if kind == BOOL:
        return x.to("ne", 0)
    if x.kind == BOOL:
        return x.pick(graph.constant(1, kind), 0)
    if x.kind in FLOATS and kind not in FLOATS:
        ends = np.iinfo(DTYPES[kind])
        # Out of range, LLVM's result is undefined.
        whole = _cast(x.to("eq", x).pick((x < ends.min).pick(ends.min, x), 0), kind)
        return x.to("ge", -float(ends.min)).pick(ends.max, whole)
    return _cast(x, kind)


def _cast(x: Node, kind: str) -> Node:
    if x.op == "constant":
        return x.region.graph.constant(x.detail.astype(DTYPES[kind]), kind)
    return x.region.graph.pure("convert", kind, (x,))


def is_nan(x: Node) -> Node:
    return x.to("ne", x) if x.kind in FLOATS else x.region.graph.constant(False, BOOL)


def _extreme(op: str, x: Node, y: Node) -> Node:
    if x.kind == BOOL:
        return x | y if op == "gt" else x & y
    return is_nan(x).pick(x, x.to(op, y).pick(x, y))


def _select(which: Node, *cases: Node) -> Node:
    if which.kind == BOOL:
        return which.pick(cases[-1], cases[0])
    return functools.reduce(
        lambda x, n: (which < n).pick(x, cases[n]), range(1, len(cases)), cases[0]
    )


def _divide(op: str, x: Node, y: Node) -> Node:
    if x.kind in FLOATS:
        if op == "rem":
            return _library("fmod", x, y)
        if y.op == "constant" and 1e-30 < abs(y.detail) < 1e30:
            return x * (1 / y.detail)
        return x / y
    # Dividing by 0, or the least integer by -1, would stop the process.
    zero, minus = y.to("eq", 0), y.to("eq", -1)
    found = x.to(op, (zero | minus).pick(1, y))
    return zero.pick(-1, minus.pick(-x, found)) if op == "div" else zero.pick(x, found)


def _power(x: Node, y: int) -> Node:
    if y < 0:
        return _divide("div", x.like(1), _power(x, -y))
    if y < 2:
        return x if y else x.like(1)
    half = _power(x, y // 2)
    return half * half * x if y % 2 else half * half


def _library(name: str, *args: Node) -> Node:
    name += "f" if args[0].kind == F32 else ""
    return args[0].region.graph.pure("call", args[0].kind, args, name)


def _function(name: str, *args: Node, **_: Any) -> Node:
    if name in FUNCTIONS and args[0].kind == F32:
        return FUNCTIONS[name](*args)
    return _library(name, *args)


def _plain(op: str) -> Callable[..., Node]:
    return lambda x, *others, **_: x.to(op, *others)


# Each takes the operands, and the primitive's parameters by name.
RULES: dict[str, Callable[..., Node]] = {
    **{op: _plain(op) for op in ("add", "sub", "mul", "neg", "and", "or", "xor", *COMPARISONS)},
    **{op: _plain(op) for op in ("sqrt", "floor", "ceil")},
    **{name: functools.partial(_function, name) for name in _FROM_LIBM},
    "abs": lambda x: x.to("fabs") if x.kind in FLOATS else (x < 0).pick(-x, x),
    "add_any": _plain("add"),
    "clamp": lambda low, x, high: clamp(x, low, high),
    "convert_element_type": lambda x, new_dtype, **_: convert(x, kind_of(new_dtype)),
    "div": functools.partial(_divide, "div"),
    "integer_pow": _power,
    "is_finite": lambda x: x.to("fabs") < math.inf,
    "logistic": lambda x, **_: x.like(1) / (1 + _function("exp", -x)),
    "max": functools.partial(_extreme, "gt"),
    "min": functools.partial(_extreme, "lt"),
    "not": lambda x: x.to("xor", -1),
    "one_minus_square": lambda x: (1 - x) * (1 + x),
    "pow": lambda x, y: _library("pow", x, convert(y, x.kind)),
    "rem": functools.partial(_divide, "rem"),
    "round": lambda x, rounding_method: x.to(
        "roundeven" if rounding_method == lax.RoundingMethod.TO_NEAREST_EVEN else "round"
    ),
    "rsqrt": lambda x, **_: x.like(1) / x.to("sqrt"),
    "select_n": _select,
    "sign": lambda x: (x > 0).pick(1, (x < 0).pick(-1, x)),
    "square": lambda x: x * x,
    "with_slope": Node.with_slope_of,
}
