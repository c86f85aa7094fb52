"""Each function of the runtime, traced: its parameters, and its work as a graph."""

import dataclasses
import functools
import inspect
import typing
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from diffcar.base.errors import InputError
from diffcar.base.safe_math import floats
from diffcar.compiler.ir.graph import DTYPES, Graph, Unsupported
from diffcar.compiler.ir.translate import translate
from diffcar.export import circuit, dials, engine_step, extra_casts, functions, rivals, towing
from diffcar.export.records import Field, Leaf, Opaque, Record, flat_record, type_of
from diffcar.export.sizes import SMALL

# In the order of the header. The templates call those that have no docstring.
FUNCTIONS = (
    functions.make_rig, functions.get_mass, functions.spawn, functions.get_casts,
    extra_casts.next_casts, functions.get_probes, functions.to_model, functions.compute_forces,
    functions.to_engine, engine_step.get_reactions, functions.unflip, engine_step.precess,
    engine_step.cap_spin, engine_step.glance, functions.set_damage, functions.get_poses,
    towing.get_hitch, towing.spawn_trailer, towing.unflip_trailer, towing.get_trailer_inputs,
    circuit.get_section, circuit.time_lap, rivals.watch, rivals.drive,
)  # fmt: skip


@dataclasses.dataclass(frozen=True)
class Parameter:
    name: str
    type: Record | str
    written: bool

    @property
    def by_value(self) -> bool:
        return isinstance(self.type, str) or self.type.name == "Vec3"

    @property
    def leaves(self) -> list[Leaf]:
        return [Field("", self.type)] if isinstance(self.type, str) else self.type.leaves


@dataclasses.dataclass(frozen=True)
class Routine:
    name: str
    doc: str
    parameters: list[Parameter]
    graph: Graph
    # Of each of the graph's arguments: the inputs, and then the outputs.
    places: list[tuple[Parameter, Leaf]]


def routines(wheels: int = SMALL) -> dict[str, Routine]:
    return _routines(wheels)


@functools.cache
def _routines(wheels: int) -> dict[str, Routine]:
    known: dict[Any, Record] = {dials.Dials: dials.RECORD}
    # In float32, one last digit of a wheel's speed is 1e-4 of what a differential passes.
    with jax.enable_x64(True):
        known[rivals.Racer] = flat_record(rivals.Racer.like())
        return {function.__name__: traced(function, known, wheels) for function in FUNCTIONS}


def records(wheels: int = SMALL) -> dict[str, Record]:
    """All that the functions take, each after its parts."""
    types = (p.type for routine in routines(wheels).values() for p in routine.parameters)
    wholes = [record for record in types if isinstance(record, Record)]
    return {record.name: record for whole in wholes for record in (*whole.parts(), whole)}


def traced(function: Callable[..., Any], known: dict[Any, Record], wheels: int = SMALL) -> Routine:
    """A result is written to the parameter of its type's name, which it may also be read from.

    The record of an opaque result goes into `known`. A parameter `wheels` gets the code's size.
    """
    hints = typing.get_type_hints(function, include_extras=True)
    gives, sized = hints.pop("return"), {"wheels": wheels} if hints.pop("wheels", None) else {}
    gives = typing.get_args(gives) or (gives,)
    written = [kind.__name__.lower() for kind in gives]
    given = [
        Parameter(name, known.get(kind) or type_of(kind, wheels), name in written)
        for name, kind in hints.items()
    ]
    results: list[Parameter] = []

    def flat(*leaves: jax.Array) -> list[jax.Array]:
        # A table is widened row by row, or each call would copy all of it.
        narrow = (x.dtype == jnp.float32 and x.size != circuit.MOST_ROWS for x in leaves)
        rest = (floats(x) if widen else x for x, widen in zip(leaves, narrow, strict=True))
        found = function(
            *(next(rest) if isinstance(p.type, str) else p.type.filled(rest) for p in given),
            **sized,
        )
        found = found if isinstance(found, tuple) else (found,)
        for name, kind, value in zip(written, gives, found, strict=True):
            if issubclass(kind, Opaque):
                known.setdefault(kind, flat_record(value))
            results.append(Parameter(name, known.get(kind) or type_of(kind, wheels), True))
        pairs = zip(jax.tree.leaves(found), _types(results), strict=True)
        return [_shaped(value, like) for value, like in pairs]

    try:
        graph = translate(jax.make_jaxpr(flat)(*_types(given)), None)
    except Unsupported as reason:
        raise untranslatable(function.__name__, reason) from None
    places = [(p, leaf) for p in (*given, *results) for leaf in p.leaves]
    parameters = list({p.name: p for p in (*given, *results)}.values())
    return Routine(function.__name__, inspect.getdoc(function) or "", parameters, graph, places)


def untranslatable(name: str, reason: object) -> InputError:
    return InputError(
        f"the model cannot be exported: {name} needs {reason}, which has no translation to C or "
        "C#. Write that part of the model with arithmetic, comparisons and jnp.where."
    )


def _types(parameters: Sequence[Parameter]) -> Iterator[jax.ShapeDtypeStruct]:
    for leaf in (leaf for parameter in parameters for leaf in parameter.leaves):
        yield jax.ShapeDtypeStruct((leaf.count,) * bool(leaf.count), DTYPES[leaf.type])


def _shaped(value: Any, like: jax.ShapeDtypeStruct) -> jax.Array:
    value = jnp.asarray(value).astype(like.dtype)
    return jnp.broadcast_to(value.ravel() if value.ndim else value, like.shape)
