"""What makes two sweeps the same one, in parts, so that an error can say which differs."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import jax
import numpy as np

from diffcar.battery import plugins
from diffcar.io import read_text
from diffcar.runtime.backend import is_native
from diffcar.sweeps.result_columns import Sweep
from diffcar.world import Line

Fingerprint = Mapping[str, str]

_PACKAGE = Path(__file__).resolve().parents[1]


def fingerprint(sweep: Sweep, plugin_files: Sequence[Path]) -> Fingerprint:
    """Of content alone: other machines keep their files in other places."""
    layout, variants = sweep.layout, sweep.variants
    leaves, structure = jax.tree.flatten((layout.bands.world, list(layout.maneuvers.items())))
    # A line's widths are no leaves.
    parts_of = jax.tree.leaves(dict(layout.maneuvers), is_leaf=lambda x: isinstance(x, Line))
    leaves += [part.outline() for part in parts_of if isinstance(part, Line)]
    limits = [(band.metric, band.min, band.max) for band in layout.bands.bands]
    references = [x for metric, car in sweep.references for x in (metric, *car.dials.values())]
    columns = [(each.path, each.in_words) for each in variants.variables]
    sources = sorted(_PACKAGE.rglob("*.py"), key=Path.as_posix)
    parts = {
        "car": layout.dials.values(),
        "bands": [*limits, *references],
        "maneuvers": [structure, *leaves],
        "variants": [columns, variants.count, *variants.identity],
        "plugins": [read_text(path, plugins.LIMIT_MB) for path in plugin_files],
        "diffcar version": [source.read_text(encoding="utf-8") for source in sources],
        # SciPy draws the Sobol sequence.
        "JAX or SciPy version": [metadata.version(name) for name in ("jax", "jaxlib", "scipy")],
        "device or engine": [
            jax.default_backend(),
            is_native(),
            jax.dtypes.canonicalize_dtype(float),
        ],
    }
    return {name: _digest(items) for name, items in parts.items()}


def differences(own: Fingerprint, other: Fingerprint) -> str:
    return ", ".join(name for name in {**own, **other} if own.get(name) != other.get(name))


def _digest(items: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for item in items:
        if isinstance(item, np.ndarray | jax.Array):
            digest.update(np.asarray(item).tobytes())
            item = item.shape
        digest.update(f"{item!r}\n".encode())
    return digest.hexdigest()[:32]
