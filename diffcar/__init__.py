"""A differentiable vehicle model: state how the car should drive, and get the dials.

The public names are those in `__init__.pyi`, `diffcar.terrain` and `diffcar.maneuvers`.
These arguments mean the same in each function that has them, unless it says more.

Args:
    car: A `Car`, a car file or a bundled name.
    only: The maneuvers to drive. By default, all of them.
    changes: Values to set first, by path, such as `{"world.friction": 0.8}`, or as `--set` takes
        them. They may be of dials, of the world, or of the maneuvers that the function drives.
    plugins: Python files with maneuvers of your own.
    replace: Whether an output may replace a file that holds something else.
    on_stage: A function that is told, in a sentence, of each stage as it begins.
"""

import lazy_loader

# Each is imported on first use, so that `diffcar --help` does not wait for JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
