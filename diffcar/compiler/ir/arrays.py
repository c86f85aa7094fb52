"""JAX's primitives that move or combine the elements of arrays."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from jax import lax

from diffcar.compiler.ir import scalars, tensors
from diffcar.compiler.ir.graph import BOOL, F32, F64, FLOATS, I32, Graph, Node, Unsupported
from diffcar.compiler.ir.tensors import Index, Place, Shape, Stored, Table, Tensor, Unset, View

# Past this many products, XLA's matrix kernels make up for its slower tick.
_MOST_PRODUCTS = 4096
# A longer sum, one term after another, would lose too many of float32's digits.
_MOST_TERMS = 256
# A loop would redo a longer reduction in every round, where XLA can take it out.
_MOST_REPEATED = 2**16


@dataclasses.dataclass(frozen=True)
class Result:
    """What a rule is to make."""

    graph: Graph
    shape: Shape
    kind: str
    # An array to update: this one's own memory, if nothing reads it afterward, or else a copy.
    writable: Callable[[Tensor], Stored]

    def view(self, at: Callable[[Index], Node]) -> Tensor:
        return View(self.graph, self.shape, self.kind, at)


def elementwise(rule: Callable[..., Node], out: Result, *args: Tensor, **params: Any) -> Tensor:
    count = math.prod(out.shape)
    if count <= tensors.SMALL and all(x.shape in ((), out.shape) for x in args):
        columns = [x.numbers() * (1 if x.shape else count) for x in args]
        nodes = [rule(*row, **params) for row in zip(*columns, strict=True)]
        return Table(out.graph, out.shape, out.kind, nodes)
    return out.view(lambda i: rule(*(x.at(_within(i, x.shape)) for x in args), **params))


def _within(index: Sequence[Place], shape: Shape) -> Index:
    return tuple(place if size > 1 else 0 for place, size in zip(index, shape, strict=False))


def _with(index: Index, axis: int, place: Place) -> Index:
    return (*index[:axis], place, *index[axis + 1 :])


def _merged(kept: Index, axes: Sequence[int], places: Index) -> Index:
    given, rest = dict(zip(axes, places, strict=True)), iter(kept)
    return tuple(given[a] if a in given else next(rest) for a in range(len(kept) + len(axes)))


def _reshape(out: Result, x: Tensor, dimensions: Any = None, **_: Any) -> Tensor:
    if dimensions is not None:
        x = _transpose(
            dataclasses.replace(out, shape=tuple(x.shape[d] for d in dimensions)), x, dimensions
        )
    if isinstance(x, Table):
        return Table(out.graph, out.shape, out.kind, x.numbers())
    if [n for n in x.shape if n > 1] == [n for n in out.shape if n > 1]:
        ones = [axis for axis, size in enumerate(x.shape) if size == 1]
        long = [axis for axis, size in enumerate(out.shape) if size > 1]
        return out.view(lambda i: x.at(_merged(tuple(i[a] for a in long), ones, (0,) * len(ones))))

    def at(index: Index) -> Node:
        rest, places = tensors.offset(index, out.shape), []
        for size in x.shape[:0:-1]:
            rest, place = _divided(rest, size)
            places.append(place)
        return x.at((rest, *places[::-1]))

    return out.view(at)


def _divided(place: Place, size: int) -> tuple[Place, Place]:
    whole = place.to("div", size) if isinstance(place, Node) else place // size
    return whole, place - whole * size


def _transpose(out: Result, x: Tensor, permutation: Sequence[int]) -> Tensor:
    return out.view(lambda index: x.at(_merged((), permutation, index)))


def _broadcast(out: Result, x: Tensor, broadcast_dimensions: Sequence[int], **_: Any) -> Tensor:
    if isinstance(x, Unset):
        return _empty(out)
    return out.view(lambda i: x.at(_within([i[axis] for axis in broadcast_dimensions], x.shape)))


def _slice(out: Result, x: Tensor, start_indices: Any, strides: Any = None, **_: Any) -> Tensor:
    where = _strided(start_indices, strides or [1] * len(x.shape))
    return out.view(lambda index: x.at(where(index)))


def _strided(starts: Sequence[int], strides: Sequence[int]) -> Callable[[Index], Index]:
    steps = [(int(at), int(by)) for at, by in zip(starts, strides, strict=True)]
    return lambda index: tuple(i * by + at for i, (at, by) in zip(index, steps, strict=True))


def _reverse(out: Result, x: Tensor, dimensions: Sequence[int]) -> Tensor:
    return out.view(
        lambda index: x.at(
            tuple(x.shape[a] - 1 - i if a in dimensions else i for a, i in enumerate(index))
        )
    )


def _tile(out: Result, x: Tensor, **_: Any) -> Tensor:
    return out.view(lambda i: x.at(tuple(_divided(*p)[1] for p in zip(i, x.shape, strict=True))))


def _iota(out: Result, dimension: int, **_: Any) -> Tensor:
    return out.view(lambda index: scalars.convert(out.graph.index(index[dimension]), out.kind))


def _empty(out: Result, **_: Any) -> Tensor:
    return Unset(out.graph, out.shape, out.kind)


def _assembled(out: Result, parts: Sequence[tuple[Tensor, Callable[[Index], Index]]]) -> Tensor:
    """From parts, each with the place of its elements. A later one covers an earlier one."""
    if math.prod(out.shape) <= tensors.SMALL:
        found = {where(i): x.at(i) for x, where in parts for i in tensors.indices(x.shape)}
        return out.view(found.__getitem__)
    whole = Stored.blank(out.graph, out.shape, out.kind)
    for part, where in parts:
        whole.write(part, where)
    return whole


def _concatenate(out: Result, *parts: Tensor, dimension: int) -> Tensor:
    starts = itertools.accumulate((part.shape[dimension] for part in parts), initial=0)
    places = [lambda i, at=at: _with(i, dimension, i[dimension] + at) for at in starts]
    return _assembled(out, list(zip(parts, places, strict=False)))


def _stack(out: Result, *parts: Tensor, axis: int) -> Tensor:
    return _assembled(
        out, [(x, lambda i, n=n: _merged(i, [axis], (n,))) for n, x in enumerate(parts)]
    )


def _pad(out: Result, x: Tensor, filler: Tensor, padding_config: Any) -> Tensor:
    cuts = [(max(-low, 0), max(-high, 0)) for low, high, _ in padding_config]
    if any(map(sum, cuts)):
        shape = tuple(size + sum(cut) for size, cut in zip(out.shape, cuts, strict=True))
        config = [(max(low, 0), max(high, 0), between) for low, high, between in padding_config]
        uncut = _pad(dataclasses.replace(out, shape=shape), x, filler, config)
        return _slice(out, uncut, [low for low, _ in cuts])

    where = _strided([low for low, *_ in padding_config], [gap + 1 for *_, gap in padding_config])
    return _assembled(out, [(out.view(lambda _: filler.at(())), lambda i: i), (x, where)])


def _start(place: Node, most: int) -> Place:
    return tensors.plain(scalars.convert(scalars.clamp(place, 0, most), I32))


def _shifted(starts: Sequence[Tensor], whole: Shape, part: Shape) -> Callable[[Index], Index]:
    first = [_start(x.at(()), n - size) for x, n, size in zip(starts, whole, part, strict=True)]
    return lambda index: tuple(i + at for i, at in zip(index, first, strict=True))


def _dynamic_slice(out: Result, x: Tensor, *starts: Tensor, **_: Any) -> Tensor:
    where = _shifted(starts, x.shape, out.shape)
    return out.view(lambda index: x.at(where(index)))


def _dynamic_update(out: Result, x: Tensor, part: Tensor, *starts: Tensor) -> Tensor:
    where, part = _shifted(starts, x.shape, part.shape), _settled(part)
    whole = out.writable(x)
    whole.write(part, where)
    return whole


def _settled(x: Tensor) -> Tensor:
    # A view may read the very memory that it is about to be written to.
    return x.stored() if isinstance(x, View) else x


def _window(
    shape: Shape, sizes: Sequence[int], starts: Tensor, numbers: Any, index: Index
) -> tuple[Index, Node]:
    """For a gather or a scatter: the operand's index, kept in range, and whether it was."""
    window_axes, dropped, started, batched, batched_starts = tuple(numbers)
    batch = tuple(place for axis, place in enumerate(index) if axis not in window_axes)
    given = {axis: batch[other] for axis, other in zip(batched, batched_starts, strict=True)}
    given |= dict.fromkeys(dropped, 0)
    found = list(_merged(tuple(index[a] for a in window_axes), list(given), (*given.values(),)))
    inside = starts.graph.constant(True, BOOL)
    for number, axis in enumerate(started):
        start, most = starts.at((*batch, number)), shape[axis] - sizes[axis]
        inside &= start.to("ge", 0) & start.to("le", most)
        found[axis] += _start(start, most)
    return tuple(found), inside


def _gather(out: Result, x: Tensor, starts: Tensor, **params: Any) -> Tensor:
    def at(index: Index) -> Node:
        numbers = params["dimension_numbers"]
        place, inside = _window(x.shape, params["slice_sizes"], starts, numbers, index)
        fills = params["mode"] == lax.GatherScatterMode.FILL_OR_DROP
        return inside.pick(x.at(place), params["fill_value"]) if fills else x.at(place)

    return out.view(at)


def _scatter(
    adds: bool, out: Result, x: Tensor, starts: Tensor, part: Tensor, **params: Any
) -> Tensor:
    numbers, starts, part = params["dimension_numbers"], _settled(starts), _settled(part)
    if not adds and params["update_jaxpr"] is not None:
        raise Unsupported("a scatter with its own function")
    single = [*numbers.inserted_window_dims, *numbers.operand_batching_dims]
    lengths = tuple(part.shape[axis] for axis in numbers.update_window_dims)
    sizes, whole = _merged(lengths, single, (1,) * len(single)), out.writable(x)

    def update(index: Index) -> None:
        place, inside = _window(x.shape, sizes, starts, numbers, index)
        old = whole.again().at(place)
        new = old + part.at(index) if adds else part.at(index)
        clips = params["mode"] == lax.GatherScatterMode.CLIP
        whole.put(place, new if clips else inside.pick(new, old))

    tensors.each(out.graph, part.shape, update)
    return whole.again()


def _reduce(op: str, out: Result, x: Tensor, axes: Sequence[int], **_: Any) -> Tensor:
    sizes = tuple(x.shape[axis] for axis in axes)
    if x.size > _MOST_REPEATED and any(region.repeats for region in out.graph.here.path):
        raise Unsupported("a reduction of a large array inside a loop")
    kind = F64 if (op, x.kind) == ("add", F32) and math.prod(sizes) > _MOST_TERMS else x.kind

    def at(index: Index) -> Node:
        def element(inner: Index) -> Node:
            return scalars.convert(x.at(_merged(index, axes, inner)), kind)

        neutral = {"add": 0, "mul": 1, "or": 0, "and": -1}.get(op)
        start = element((0,) * len(axes)) if neutral is None else out.graph.constant(neutral, kind)
        (found,) = tensors.fold(
            out.graph, sizes, [start], lambda i, so_far: [scalars.RULES[op](*so_far, element(i))]
        )
        return scalars.convert(found, x.kind)

    return out.view(at)


def _best(op: str, out: Result, x: Tensor, axes: Sequence[int], **_: Any) -> Tensor:
    def at(index: Index) -> Node:
        def step(inner: Index, so_far: list[Node]) -> list[Node]:
            (best, place), new = so_far, x.at(_merged(index, axes, inner))
            better = new.to(op, best)
            if new.kind in FLOATS:
                better |= scalars.is_nan(new) & best.to("eq", best)
            return [better.pick(new, best), better.pick(out.graph.index(inner[0]), place)]

        start = [x.at(_merged(index, axes, (0,))), out.graph.index(0)]
        _, place = tensors.fold(out.graph, (x.shape[axes[0]],), start, step)
        return scalars.convert(place, out.kind)

    return out.view(at)


def _running(op: str, out: Result, x: Tensor, axis: int, reverse: bool) -> Tensor:
    whole, last = x.stored(), x.shape[axis] - 1

    def update(index: Index) -> None:
        steps = (index[axis], index[axis] + 1)
        before, here = (_with(index, axis, last - n if reverse else n) for n in steps)
        now = whole.again()
        whole.put(here, scalars.RULES[op](now.at(before), now.at(here)))

    tensors.each(out.graph, _with(x.shape, axis, max(last, 0)), update)
    return whole.again()


def _dot(out: Result, x: Tensor, y: Tensor, dimension_numbers: Any, **_: Any) -> Tensor:
    (x_summed, y_summed), (x_batch, y_batch) = dimension_numbers
    sizes, split = tuple(x.shape[axis] for axis in x_summed), len(x.shape) - len(x_summed)
    if math.prod(out.shape + sizes) > _MOST_PRODUCTS:
        raise Unsupported("a large matrix product")
    if out.kind == BOOL:
        raise Unsupported("a matrix product of booleans")

    def at(index: Index) -> Node:
        def step(inner: Index, so_far: list[Node]) -> list[Node]:
            shared = index[: len(x_batch)] + inner
            left = x.at(_merged(index[len(x_batch) : split], [*x_batch, *x_summed], shared))
            right = y.at(_merged(index[split:], [*y_batch, *y_summed], shared))
            return [so_far[0] + scalars.convert(left, out.kind) * scalars.convert(right, out.kind)]

        return tensors.fold(out.graph, sizes, [out.graph.constant(0, out.kind)], step)[0]

    return out.view(at)


def _any_lane(out: Result, x: Tensor) -> Tensor:
    own = _reduce("or", out, x, range(len(x.shape))).at(())
    return Table(out.graph, (), out.kind, [out.graph.pure("any", out.kind, (own,))])


# These only say where an element comes from.
VIEWS: dict[str, Callable[..., Tensor]] = {
    "broadcast_in_dim": _broadcast,
    "empty": _empty,
    "empty2": _empty,
    "iota": _iota,
    "reshape": _reshape,
    "rev": _reverse,
    "slice": _slice,
    "squeeze": lambda out, x, **_: _reshape(out, x),
    "stop_gradient": lambda out, x: out.view(lambda index: x.at(index).with_slope_of(0)),
    "tile": _tile,
    "transpose": _transpose,
}
# These read each element of their operands once.
STREAMING: dict[str, Callable[..., Tensor]] = {
    **{f"reduce_{op}": functools.partial(_reduce, op) for op in ("max", "min", "or", "and")},
    "argmax": functools.partial(_best, "gt"),
    "argmin": functools.partial(_best, "lt"),
    "concatenate": _concatenate,
    "cummax": functools.partial(_running, "max"),
    "cummin": functools.partial(_running, "min"),
    "cumsum": functools.partial(_running, "add"),
    "pad": _pad,
    "reduce_prod": functools.partial(_reduce, "mul"),
    "reduce_sum": functools.partial(_reduce, "add"),
    "stack": _stack,
    "unvmap_any": _any_lane,
}
RULES: dict[str, Callable[..., Tensor]] = {
    **{name: functools.partial(elementwise, rule) for name, rule in scalars.RULES.items()},
    **VIEWS,
    **STREAMING,
    "dot_general": _dot,
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update,
    "gather": _gather,
    "scatter": functools.partial(_scatter, False),
    "scatter-add": functools.partial(_scatter, True),
}
