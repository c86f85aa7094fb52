"""The maneuvers, to pass to `measure` with settings of your own: `Launch(to_kmh=50)`.

`Custom`, `Metric` and `setting` are for writing another.
"""

from diffcar.base.dial import setting
from diffcar.battery.custom import Custom
from diffcar.battery.maneuver import Metric
from diffcar.battery.maneuvers import KINDS as _KINDS

_PUBLIC = {item.__name__: item for item in (*_KINDS.values(), Custom, Metric, setting)}
globals().update(_PUBLIC)
__all__ = sorted(_PUBLIC)  # pyright: ignore[reportUnsupportedDunderAll]
