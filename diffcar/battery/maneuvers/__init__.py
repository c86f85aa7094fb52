"""The battery, a file per maneuver. A class here that has a `kind` is found by itself."""

import importlib
import inspect
import pkgutil
from collections.abc import Iterator
from types import MappingProxyType

from diffcar.battery.maneuver import Maneuver

# Every fit keeps the core's metrics from drifting, and `sweep --only core` runs it.
_CORE = "launch top_speed brake skidpad step_steer jturn"
# Scripts read outputs by position, so these keep their places. Any other comes last, by name.
_NEXT = """
    tap brake_in_turn power_oversteer wind_on handbrake_turn power_corner lane_change slalom liftoff
    catch drift drift_exit spin_recovery figure8 jump washboard drop hill park drag_strip wall
    course overtake sway off_tracking jackknife tip_in coast boost hop_drift pit lap
"""


def _discover() -> Iterator[type[Maneuver]]:
    for file in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{file.name}")
        for _, item in inspect.getmembers(module, inspect.isclass):
            is_own = item.__module__ == module.__name__
            if is_own and issubclass(item, Maneuver) and "kind" in vars(item):
                yield item


_FOUND = {item.kind: item for item in sorted(_discover(), key=lambda item: item.kind)}
CORE = MappingProxyType({kind: _FOUND[kind] for kind in _CORE.split()})
KINDS = MappingProxyType(CORE | {kind: _FOUND[kind] for kind in _NEXT.split()} | _FOUND)
