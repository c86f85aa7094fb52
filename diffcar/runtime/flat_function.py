"""A function from a list of arrays to a list of arrays, and its derivatives, traced on demand."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax import Array

Flags = tuple[bool, ...]


@dataclasses.dataclass(frozen=True, eq=False)
class FlatFunction:
    function: Callable[..., Sequence[Array]] = dataclasses.field(repr=False)
    in_types: Sequence[Any] = dataclasses.field(repr=False)
    out_types: Sequence[Any] = dataclasses.field(repr=False)
    x64: bool
    # If it is the `jvp` of another function: that function, and which of its arguments move.
    tangent_of: "tuple[FlatFunction, Flags] | None" = None
    # The same, if it is the `vjp` of another.
    cotangent_of: "tuple[FlatFunction, Flags] | None" = None
    # Whether it takes less time than one pass over a large array.
    single_tick: bool = False

    @functools.cached_property
    def jaxpr(self) -> Any:
        with jax.enable_x64(self.x64):
            return jax.make_jaxpr(self.function)(*self.in_types)

    def with_results(self, wanted: Flags) -> "FlatFunction":
        """The same function, with only the wanted results."""
        if all(wanted):
            return self
        if self.tangent_of:
            return self.tangent_of[0].with_results(wanted).jvp(self.tangent_of[1])
        if self.cotangent_of:
            whole, moving = self.cotangent_of
            return whole.vjp(tuple(merge(moving, wanted, moving)))
        return FlatFunction(
            lambda *args: select(self.function(*args), wanted),
            self.in_types,
            select(self.out_types, wanted),
            self.x64,
            single_tick=self.single_tick,
        )

    def jvp(self, moving: Flags) -> "FlatFunction":
        """From the arguments and the tangents of those that move, to the results' tangents."""

        def tangents(*args: Array) -> Sequence[Array]:
            own, along = args[: len(moving)], list(args[len(moving) :])
            return jax.jvp(of_moving(self.function, own, moving), select(own, moving), along)[1]

        in_types = [*self.in_types, *select(self.in_types, moving)]
        return FlatFunction(tangents, in_types, self.out_types, self.x64, (self, moving))

    def vjp(self, moving: Flags) -> "FlatFunction":
        """From the arguments and the results' cotangents, to those of the arguments that move."""

        def cotangents(*args: Array) -> Sequence[Array]:
            own, back = args[: len(moving)], list(args[len(moving) :])
            return jax.vjp(of_moving(self.function, own, moving), *select(own, moving))[1](back)

        in_types = [*self.in_types, *self.out_types]
        out_types = select(self.in_types, moving)
        return FlatFunction(cotangents, in_types, out_types, self.x64, cotangent_of=(self, moving))


def of_moving(function: Callable[..., Any], args: Sequence[Array], moving: Flags) -> Any:
    """As a function of the arguments that move, with the others fixed."""
    return lambda *moved: list(function(*merge(moving, moved, args)))


def select(items: Sequence[Any], flags: Flags) -> list[Any]:
    return list(itertools.compress(items, flags))


def merge(flags: Flags, flagged: Sequence[Any], others: Sequence[Any]) -> list[Any]:
    """Undo `select`: a copy of `others`, with the next of `flagged` in each flagged place."""
    rest = iter(flagged)
    return [next(rest) if flag else other for flag, other in zip(flags, others, strict=True)]
