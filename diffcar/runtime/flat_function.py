"""A flat function of arrays and its derivatives, each traced only when it is needed."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax import Array

Flags = tuple[bool, ...]


@dataclasses.dataclass(frozen=True, eq=False)
class Routine:
    function: Callable[..., Sequence[Array]] = dataclasses.field(repr=False)
    takes: Sequence[Any] = dataclasses.field(repr=False)
    gives: Sequence[Any] = dataclasses.field(repr=False)
    wide: bool
    # If it gives another's tangents: that one, and which of its arguments move.
    tangent_of: "tuple[Routine, Flags] | None" = None
    # Whether it takes less time than one pass over a large array.
    brief: bool = False

    @functools.cached_property
    def jaxpr(self) -> Any:
        with jax.enable_x64(self.wide):
            return jax.make_jaxpr(self.function)(*self.takes)

    def plain(self, mapped: Flags, *args: Array) -> Sequence[Array]:
        """For each row of the mapped arguments."""
        axes = [0 if each else None for each in mapped]
        with jax.enable_x64(self.wide):
            return (jax.vmap(self.function, axes) if any(mapped) else self.function)(*args)

    def over(self, mapped: Flags, types: Sequence[Any]) -> Any:
        """The jaxpr of that."""
        with jax.enable_x64(self.wide):
            return jax.make_jaxpr(functools.partial(self.plain, mapped))(*types)

    def only(self, wanted: Flags) -> "Routine":
        """With fewer results."""
        if all(wanted):
            return self
        if self.tangent_of:
            return self.tangent_of[0].only(wanted).forward(self.tangent_of[1])
        return Routine(
            lambda *args: chosen(self.function(*args), wanted),
            self.takes,
            chosen(self.gives, wanted),
            self.wide,
            brief=self.brief,
        )

    def forward(self, moving: Flags) -> "Routine":
        """From the arguments and the tangents of those that move, to the results' tangents."""

        def tangents(*args: Array) -> Sequence[Array]:
            own, along = args[: len(moving)], list(args[len(moving) :])
            return jax.jvp(self._of(own, moving), chosen(own, moving), along)[1]

        takes = [*self.takes, *chosen(self.takes, moving)]
        return Routine(tangents, takes, self.gives, self.wide, (self, moving))

    def backward(self, moving: Flags) -> "Routine":
        """From the arguments and the results' cotangents, to those of the arguments that move."""

        def cotangents(*args: Array) -> Sequence[Array]:
            own, back = args[: len(moving)], list(args[len(moving) :])
            return jax.vjp(self._of(own, moving), *chosen(own, moving))[1](back)

        takes = [*self.takes, *self.gives]
        return Routine(cotangents, takes, chosen(self.takes, moving), self.wide)

    def _of(self, args: Sequence[Array], moving: Flags) -> Callable[..., list[Array]]:
        return lambda *moved: list(self.function(*merged(moving, moved, args)))


def chosen(items: Sequence[Any], flags: Flags) -> list[Any]:
    return list(itertools.compress(items, flags))


def merged(flags: Flags, flagged: Sequence[Any], others: Sequence[Any]) -> list[Any]:
    """The others, with the next of `flagged` in each flagged place."""
    rest = iter(flagged)
    return [next(rest) if flag else other for flag, other in zip(flags, others, strict=True)]
