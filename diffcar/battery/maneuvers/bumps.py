"""The ground that the jump and the washboard share, so that one program serves both."""

from diffcar.world.ramp import Ramp
from diffcar.world.terrain import Ridges, Terrain

_OUT_OF_THE_WAY_M = -1e4


def bumps(ramp: Ramp | None = None, ridges: Ridges | None = None) -> Terrain:
    return (ramp or Ramp(x_m=_OUT_OF_THE_WAY_M)) + (ridges or Ridges(rise_m=0))
