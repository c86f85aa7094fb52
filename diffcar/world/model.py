"""The world that a car drives in."""

from typing import Any

import equinox as eqx

from diffcar.base.dial import Settings, declared, setting
from diffcar.base.errors import InputError
from diffcar.base.safe_math import Real, Tree
from diffcar.base.units import STANDARD_GRAVITY_M_PER_S2
from diffcar.world.terrain import Plane, Slope, Terrain


class World(Settings):
    """Gravity, air, terrain and tick rate. Only the last two arguments are compiled in."""

    gravity_m_per_s2: Real = setting(
        STANDARD_GRAVITY_M_PER_S2, "m/s²", (0, 50), "Downward acceleration"
    )
    friction: Real = setting(1.0, "", (0, 5), "Multiplies the friction of every surface")
    grade_pct: Real = setting(0.0, "%", (-100, 100), "Tilts the terrain uphill ahead, along x")
    air_density_kg_per_m3: Real = setting(1.225, "kg/m³", (0, 10), "Sets drag and downforce")
    terrain: Terrain = eqx.field(default_factory=Plane, kw_only=True)
    tick_hz: float = setting(50, "Hz", (20, 1000), "Ticks a second", static=True)
    substeps: int = setting(
        4, "", (1, 64), "Drivetrain and tire steps in a tick", static=True, shape="count"
    )

    def __check_init__(self) -> None:
        if not isinstance(self.terrain, Terrain):
            raise InputError(
                f"terrain is a {type(self.terrain).__name__}. "
                "Use a piece from diffcar.terrain, or add several with +."
            )


# The dials of a world that are arguments of a compiled program.
NUMBERS = tuple(name for name, spec in declared(World).items() if not spec.static)


def changed(old: Tree, **changes: Any) -> Tree:
    """Not through the constructor, whose range checks cannot take a batch."""
    return eqx.tree_at(lambda x: [getattr(x, name) for name in changes], old, [*changes.values()])


def ground_of(world: World) -> Terrain:
    """The terrain with the world's grade."""
    return world.terrain + changed(Slope(), grade_pct=world.grade_pct)
