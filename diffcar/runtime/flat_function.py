"""A function from a list of arrays to a list of arrays, and its derivatives, traced on demand."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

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
    # If it is several functions that share nothing, so that each can be a kernel of its own.
    parts: "Sequence[Part]" = dataclasses.field(default=(), repr=False)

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
            parts=[
                Part(flat.with_results(_among(wanted, gives)), takes, _among(gives, wanted))
                for flat, takes, gives in self.parts
            ],
        )

    def jvp(self, moving: Flags) -> "FlatFunction":
        """From the arguments and the tangents of those that move, to the results' tangents."""

        def tangents(*args: Array) -> Sequence[Array]:
            own, along = args[: len(moving)], list(args[len(moving) :])
            return jax.jvp(of_moving(self.function, own, moving), select(own, moving), along)[1]

        in_types = [*self.in_types, *select(self.in_types, moving)]
        parts = [
            Part(flat.jvp(_among(moving, takes)), takes + _among(takes, moving), gives)
            for flat, takes, gives in self.parts
        ]
        return FlatFunction(
            tangents, in_types, self.out_types, self.x64, tangent_of=(self, moving), parts=parts
        )

    def vjp(self, moving: Flags) -> "FlatFunction":
        """From the arguments and the results' cotangents, to those of the arguments that move."""

        def cotangents(*args: Array) -> Sequence[Array]:
            own, back = args[: len(moving)], list(args[len(moving) :])
            return jax.vjp(of_moving(self.function, own, moving), *select(own, moving))[1](back)

        in_types, out_types = [*self.in_types, *self.out_types], select(self.in_types, moving)
        parts = [
            Part(flat.vjp(_among(moving, takes)), takes + gives, _among(takes, moving))
            for flat, takes, gives in self.parts
        ]
        return FlatFunction(
            cotangents, in_types, out_types, self.x64, cotangent_of=(self, moving), parts=parts
        )


class Part(NamedTuple):
    flat: FlatFunction
    # Which of the whole function's arguments and results are its own.
    takes: Flags
    gives: Flags


def side_by_side(functions: Sequence[FlatFunction]) -> FlatFunction:
    """From the arguments of each in turn, to the results of each."""
    if len(functions) == 1:
        return functions[0]
    parts = [
        Part(
            flat,
            tuple(other is flat for other in functions for _ in other.in_types),
            tuple(other is flat for other in functions for _ in other.out_types),
        )
        for flat in functions
    ]
    return FlatFunction(
        lambda *args: [x for flat, takes, _ in parts for x in flat.function(*select(args, takes))],
        [x for flat in functions for x in flat.in_types],
        [x for flat in functions for x in flat.out_types],
        functions[0].x64,
        parts=parts,
    )


def _among(flags: Flags, places: Flags) -> Flags:
    return tuple(itertools.compress(flags, places))


def of_moving(function: Callable[..., Any], args: Sequence[Array], moving: Flags) -> Any:
    """As a function of the arguments that move, with the others fixed."""
    return lambda *moved: list(function(*merge(moving, moved, args)))


def select(items: Sequence[Any], flags: Flags) -> list[Any]:
    return list(itertools.compress(items, flags))


def merge(flags: Flags, flagged: Sequence[Any], others: Sequence[Any]) -> list[Any]:
    """Undo `select`: a copy of `others`, with the next of `flagged` in each flagged place."""
    rest = iter(flagged)
    return [next(rest) if flag else other for flag, other in zip(flags, others, strict=True)]
