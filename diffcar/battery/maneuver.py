"""What a maneuver is: a settled start, a pilot that only produces inputs, and metrics."""

import abc
import dataclasses
from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from diffcar.base.dial import Settings, setting
from diffcar.base.safe import Real
from diffcar.car.model import LEVELS, Car
from diffcar.physics.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.world.model import World

# Named numbers that a pilot carries from tick to tick.
Memory = dict[str, Array]


@dataclasses.dataclass(frozen=True)
class Metric:
    unit: str
    meaning: str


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
    def _start(self, rig: Rig, world: World) -> tuple[Array, Memory]:
        """The entry speed, and the pilot's first memory."""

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

    def _usual_level(self, car: Car) -> Array:
        """The assist level that "usual" means."""
        return car.assists.level
