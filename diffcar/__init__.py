"""A differentiable vehicle model: state how the car should drive, and get the dials.

The public names are those in `__init__.pyi`, `diffcar.terrain` and `diffcar.maneuvers`.
"""

import lazy_loader

# Each is imported on first use, so that `diffcar --help` does not wait for JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
