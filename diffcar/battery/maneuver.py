"""What a maneuver is: a settled start, a pilot that only produces inputs, and metrics."""

import abc
import dataclasses
from typing import ClassVar

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from diffcar.base.dial import Settings, setting
from diffcar.base.safe import Real
from diffcar.car.feel import LEVELS
from diffcar.car.model import Car
from diffcar.physics.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.world.model import World

# Named numbers that a pilot carries from tick to tick.
Memory = dict[str, Array]
# A gear with this much speed in hand keeps the outer wheels clear of the limiter.
CORNER_HEADROOM = 1.25


@dataclasses.dataclass(frozen=True)
class Metric:
    unit: str
    meaning: str


class Entry(eqx.Module):
    speed_m_per_s: Array
    memory: Memory = eqx.field(default_factory=dict)
    # It enters in the lowest gear that goes this many times as fast, and may hold that gear.
    headroom: Real = 1.0
    hold_gear: bool = eqx.field(default=False, static=True)


class Maneuver(Settings):
    """One test of the battery. Its settings are keyword arguments; its methods are private."""

    kind: ClassVar[str]
    metrics: ClassVar[dict[str, Metric]]

    assist: Real | str = setting(
        "usual",
        "",
        (0, 1),
        "Assist level for this run; the usual one is the car's own, but see jturn",
        choices={**LEVELS, "usual": -1.0},
    )
    input: Real | str = setting(
        "analog",
        "",
        (0, 1),
        "Binary taps each input fully on and off, as a touch player does",
        choices={"analog": 0.0, "binary": 1.0},
    )

    @abc.abstractmethod
    def _seconds(self) -> float:
        """The longest that the run lasts."""

    @abc.abstractmethod
    def _start(self, rig: Rig, world: World) -> Entry:
        """How the car enters."""

    @abc.abstractmethod
    def _pilot(
        self, rig: Rig, world: World, memory: Memory, seen: Observation
    ) -> tuple[Inputs, Memory]:
        """The next inputs, and the entries of the memory that change."""

    @abc.abstractmethod
    def _score(
        self, rig: Rig, memory: Memory, trace: Observation
    ) -> tuple[dict[str, Array], Array]:
        """The metrics, and the shortfall: 0 for a finished run, else how far it was from one."""

    @abc.abstractmethod
    def _why_unfinished(self) -> str:
        """What a shortfall means."""

    def _done(self, memory: Memory, seen: Observation) -> Array:
        """Whether the metrics have all they need. Later rows of the trace must not change them."""
        return jnp.zeros((), bool)

    def _detour(self, memory: Memory) -> Array:
        """Like the shortfall, for a run that finished the long way round. A fit avoids that."""
        return jnp.zeros(())

    def _usual_level(self, car: Car) -> Array:
        """The assist level that "usual" means."""
        return car.assists.level
