"""What the ground is made of, and the patches that lay a surface on it."""

import math
from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp

from diffcar.base.dial import Settings, declared, setting
from diffcar.base.errors import InputError, suggest
from diffcar.base.jax_internals import is_traced
from diffcar.base.safe_math import Real, lerp, smoothstep
from diffcar.base.shapes import Batch
from diffcar.world.terrain import SIZE_M, Flat, Terrain, pieces

MAX_RUT_CELLS = 1_000_000


class Surface(Settings):
    """Ground that keeps its shape."""

    friction: Real = setting(1.0, "", (0, 5), "Multiplies tire grip")
    drag: Real = setting(0.0, "", (0, 1), "Adds to the tire's rolling resistance")
    sinkage_m: Real = setting(0.0, "m", (0, 1), "How deep a wheel sits in it")


class Soil(Surface):
    """A surface that ruts, in a `Patch`."""

    rut_depth_m: Real = setting(0.15, "m", (0.001, 1), "Deepest that a rut gets")
    rutting_l_per_kj: Real = setting(
        3.0, "L/kJ", (0, 1000), "Soil moved by the work that a tire loses to slip and drag"
    )


# Built on use: an array made at import would fix the float type.
SURFACES: dict[str, Callable[[], Surface]] = {
    "asphalt": Surface,
    "wet": lambda: Surface(friction=0.7),
    "gravel": lambda: Surface(friction=0.6, drag=0.02, sinkage_m=0.01),
    "ice": lambda: Surface(friction=0.1),
    "mud": lambda: Soil(friction=0.45, drag=0.08, sinkage_m=0.03),
}


def surface_of(given: Surface | str) -> Surface:
    if isinstance(given, Surface):
        return given
    if not isinstance(given, str) or given not in SURFACES:
        raise InputError(f"unknown surface {given}. {suggest(str(given), SURFACES)}")
    return SURFACES[given]()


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
    surface = SurfaceValues.of(Surface())
    for patch in patches(terrain):
        inside, own = patch._inside(x, y), SurfaceValues.of(patch.surface)
        surface = jax.tree.map(lambda old, new, share=inside: lerp(old, new, share), surface, own)
    return surface
