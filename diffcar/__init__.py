"""A differentiable vehicle model: state how the car should drive, and get the dials.

The names here, in `diffcar.terrain` and in `diffcar.maneuvers` are the public interface.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from diffcar.api import *  # noqa: F403

__all__ = [
    "Band", "Bands", "Car", "FitResult", "InputError", "Inputs", "Maneuver", "Sensitivity", "State",
    "World", "fit", "get_dial", "load_bands", "load_car", "load_track", "maneuvers", "measure",
    "observe", "rollout", "rut_depth_m", "save_car", "sensitivity", "set_dials", "spawn",
    "stack_cars", "step", "terrain",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    # On first use, so that `diffcar --help` does not wait for JAX.
    if name not in __all__:
        raise AttributeError(f"module 'diffcar' has no attribute {name!r}")
    if name in ("maneuvers", "terrain"):
        return importlib.import_module(f"diffcar.{name}")
    value = globals()[name] = getattr(importlib.import_module("diffcar.api"), name)
    return value


def __dir__() -> list[str]:
    return __all__
