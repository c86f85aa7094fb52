"""What the ground is made of."""

from collections.abc import Callable

from diffcar.base.dial import Settings, setting
from diffcar.base.errors import InputError, suggest
from diffcar.base.safe_math import Real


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
