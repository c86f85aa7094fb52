"""Patches of another surface."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp

from diffcar.base.dial import declared, setting
from diffcar.base.errors import InputError
from diffcar.base.jax_internals import is_traced
from diffcar.base.safe_math import Real, lerp, smoothstep
from diffcar.base.shapes import Batch
from diffcar.world.surfaces import Soil, Surface, surface_of
from diffcar.world.terrain import SIZE_M, Flat, Terrain, pieces

MAX_RUT_CELLS = 1_000_000


class Patch(Flat):
    """A rectangle of another surface, centered on its place. Later patches cover earlier ones."""

    surface: Surface = eqx.field(default="asphalt", converter=surface_of, kw_only=True)
    length_m: Real = setting(10.0, "m", SIZE_M, "Size along its heading")
    width_m: Real = setting(10.0, "m", SIZE_M, "Size across its heading")
    edge_m: Real = setting(0.5, "m", SIZE_M, "Distance over which the surfaces blend")
    rut_cell_m: float = setting(
        0.2, "m", (0.05, 2), "Grid that soil keeps its ruts on; a change recompiles", static=True
    )
    # Empty unless the surface is soil.
    _cells: tuple[int, ...] = eqx.field(default=(), static=True, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        sizes = self.length_m, self.width_m
        super().__post_init__()
        if not isinstance(surface_of(self.surface), Soil):
            return
        if any(is_traced(size) for size in sizes):
            raise InputError("the size of a patch of soil is traced. Give it as plain numbers.")
        cells = tuple(math.ceil(float(size) / self.rut_cell_m) + 1 for size in sizes)
        if math.prod(cells) > MAX_RUT_CELLS:
            raise InputError(
                f"a patch of soil needs {math.prod(cells):,} cells for its ruts, over the limit of "
                f"{MAX_RUT_CELLS:,}. Shrink it, raise rut_cell_m, or use a Surface, which has none."
            )
        object.__setattr__(self, "_cells", cells)

    def _inside(self, x: Batch, y: Batch) -> Batch:
        ahead, left = self._local(x, y)
        inside = smoothstep((self.length_m / 2 - jnp.abs(ahead)) / self.edge_m + 0.5)
        return inside * smoothstep((self.width_m / 2 - jnp.abs(left)) / self.edge_m + 0.5)


class SurfaceValues(eqx.Module):
    """The numbers of `Surface`, at each of many points."""

    friction: Real
    drag: Real
    sinkage_m: Real

    @staticmethod
    def of(surface: Surface) -> "SurfaceValues":
        return SurfaceValues(**{name: getattr(surface, name) for name in declared(Surface)})


def patches(terrain: Terrain) -> list[Patch]:
    return [piece for piece in pieces(terrain) if isinstance(piece, Patch)]


def surface_at(terrain: Terrain, x: Batch, y: Batch) -> SurfaceValues:
    footing = SurfaceValues.of(Surface())
    for patch in patches(terrain):
        inside, own = patch._inside(x, y), SurfaceValues.of(patch.surface)
        footing = jax.tree.map(lambda old, new, share=inside: lerp(old, new, share), footing, own)
    return footing
