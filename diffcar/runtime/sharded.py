"""A function of one row, compiled by XLA for many rows over all local devices."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec

from diffcar.base.jax_internals import deserialized, serialized
from diffcar.compiler.kernel import Call

# A GPU takes about as long for thousands of rows as for one.
_ROWS_PER_CPU, _ROWS_PER_ACCELERATOR = 16, 4096


def rows_per_call() -> int:
    each = _ROWS_PER_CPU if jax.default_backend() == "cpu" else _ROWS_PER_ACCELERATOR
    return each * jax.local_device_count()


def traced(function: Callable[..., list[Any]], types: Sequence[Any], mapped: Sequence[bool]) -> Any:
    """Each device drives its own rows to their end, and none waits for another."""
    if not any(mapped):
        return jax.jit(lambda *args: [x[None] for x in function(*args)]).trace(*types)
    rows = PartitionSpec("rows")
    spread = jax.shard_map(
        jax.vmap(function, [0 if each else None for each in mapped]),
        mesh=Mesh(np.array(jax.local_devices()), ("rows",)),
        in_specs=tuple(rows if each else PartitionSpec() for each in mapped),
        out_specs=rows,
        check_vma=False,
    )
    stacked = [
        jax.ShapeDtypeStruct((rows_per_call(), *x.shape), x.dtype) if each else x
        for x, each in zip(types, mapped, strict=True)
    ]
    return jax.jit(spread).trace(*stacked)


@dataclasses.dataclass(frozen=True)
class Sharded:
    """Called as a `Kernel` is."""

    executable: Any
    mapped: Sequence[bool]

    def __call__(self, rows: int, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        size, parts = rows_per_call(), []
        for first in range(0, rows, size):
            taken = np.minimum(first + np.arange(size), rows - 1)
            given = (x[taken] if each else x for x, each in zip(arrays, self.mapped, strict=True))
            parts.append(self.executable(*given))
        return [np.concatenate(jax.device_get(part))[:rows] for part in zip(*parts, strict=True)]

    def given(self, first: Sequence[np.ndarray]) -> Call:
        return lambda rows, arrays: self(rows, [*first, *arrays])

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (serialized(self.executable), self.mapped)


def _restored(content: Any, mapped: Sequence[bool]) -> Sharded:
    return Sharded(deserialized(content, jax.local_devices()[: None if any(mapped) else 1]), mapped)
