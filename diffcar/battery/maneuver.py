"""What a maneuver is: a settled start, a pilot that only produces inputs, and metrics."""

import abc
import copy
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from diffcar.base.dial import Dial, Settings, declared, setting
from diffcar.base.safe_math import Real, floats
from diffcar.battery.needs import Need
from diffcar.car import Car, Dials
from diffcar.car.feel import LEVELS
from diffcar.physics import Inputs, Observation, Rig
from diffcar.world import Terrain, World

# Named numbers that a pilot carries from tick to tick, or a maneuver from leg to leg.
Memory = dict[str, Array]
# The metrics, and the shortfall: 0 for a finished run, else how far it was from one.
Score = tuple[dict[str, Array], Array]
INPUTS = {"analog": 0.0, "binary": 1.0}


@dataclasses.dataclass(frozen=True)
class Metric:
    """What a maneuver measures.

    A `count` has no slope. So its score also has "NAME_margin", which is continuous, and passes 0
    as the count leaves 0. A change under `felt` is none to a driver, however small the value was.
    A `label` names it on the page, where its key would not do. "$to_kmh" in it is that setting.
    """

    unit: str
    meaning: str
    count: bool = dataclasses.field(default=False, kw_only=True)
    felt: float = dataclasses.field(default=0.0, kw_only=True)
    label: str = dataclasses.field(default="", kw_only=True)


@dataclasses.dataclass(frozen=True)
class Run:
    """A leg as its maneuver sees it. `run["x_m"]` is a column, of one tick or of the trace."""

    rig: Rig
    world: World
    columns: Observation
    rival: "Run | None" = None  # the other car's, in a maneuver that has one

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def select(self, *names: str) -> Observation:
        return {name: self[name] for name in names}

    @property
    def tick_s(self) -> float:
        return self.rig.tick_s


class Entry(eqx.Module):
    """The speed, gear and place with which the car starts a leg."""

    speed_m_per_s: Real
    memory: Memory = eqx.field(default_factory=dict)
    # It enters in the lowest gear that goes this many times as fast, and may hold that gear.
    headroom: Real = 1.0
    hold_gear: Array | bool = False
    x_m: Real = 0.0
    y_m: Real = 0.0
    lift_m: Real = 0.0
    yaw_rad: Real = 0.0
    grade_pct: Real | None = None  # in place of the world's
    rival: "Entry | None" = None


def input_setting(default: str) -> Any:
    meaning = "Binary taps each input fully on and off, as a touch player does"
    return setting(default, "", (0, 1), meaning, choices=INPUTS)


class Maneuver(Settings):
    """One test of the battery. Its settings are keyword arguments.

    The car starts settled at its entry speed, a pilot gives it inputs, and the metrics are read
    from the trace. A moving start is in the lowest gear that suits its speed, with a quarter in
    hand for corners. So a metric can step where a change of gearing changes that gear.

    One value serves both the verdict and the fit. So that it moves smoothly with the dials,
    crossings are interpolated inside the tick, and pilots fade between phases. A swing within 20%
    of a settling level counts in part, or a settling time would leap as that swing died away. The
    counts, `strikes` and `flips`, are fitted through the clearance and the tilt.

    A run that does not finish turns its bands red, and says why. A rollover of the car or its
    trailer ends any run, unfinished. So is a run in which the thing to be measured never happened:
    one about a turn needs the car to turn, and one about a slide needs 15° of slip at the rear
    axle.

    A maneuver about a part, such as a trailer, is in the battery only for a car that has it.

    With `input = "binary"`, each input is tapped fully on and off five times a second, with the
    mean that the pilot asked for.

    To add a metric, subclass a maneuver, extend its `metrics`, and define `score`.
    """

    kind: ClassVar[str]
    purpose: ClassVar[str] = ""  # what it tests, in a sentence
    metrics: ClassVar[dict[str, Metric]]
    # The bundled maneuvers that have one name here, and one ground, are compiled as one program.
    _program: ClassVar[str | None] = "battery"
    # The part that a car must have for it.
    _needs: ClassVar[Need | None] = None
    # Whether it stays out of the battery until it is named or has a band.
    _on_request: ClassVar[bool] = False
    # The inputs that its pilot uses besides the usual ones. A program without them is smaller.
    _buttons: ClassVar[tuple[str, ...]] = ()
    # The longest that a leg lasts. If that depends on a setting, override `_seconds`.
    _duration_s: ClassVar[float]
    # Why a run may not finish. "{to_kmh:g}" in it is that setting.
    _unfinished: ClassVar[str]
    # The trace's columns that the score needs from every tick. A {} stands for each wheel, and
    # those that a car does not have are left out.
    _columns: ClassVar[tuple[str, ...]] = ()
    # And the signals that it needs besides, each worked out from the columns of a tick.
    _signals: ClassVar[dict[str, Callable[[Run], Array]]] = {}
    # How many times it is driven. Each such leg gets the last one's score, with these extras.
    _legs: ClassVar[int] = 1
    _carried: ClassVar[tuple[str, ...]] = ()
    # Whether a leg that rolls over is only a failed try.
    _tries: ClassVar[bool] = False
    # Whether it tests the chassis, which an assist would hide.
    _unassisted: ClassVar[bool] = False
    # Whether it starts on the plain part of its own terrain, where a spawn is quicker to compile.
    _starts_level: ClassVar[bool] = False

    assist: Real | str = setting(
        "usual",
        "",
        (0, 1),
        "Assist level for this run; the usual one is the car's own, unless the maneuver has one",
        choices={**LEVELS, "usual": -1.0},
    )
    input: Real | str = input_setting("analog")

    def score(self, trace: Observation) -> Mapping[str, Any]:
        """Metrics of your own, from the trace's columns. The run's last row repeats to the end."""
        return {}

    def terrain(self) -> Terrain | None:
        """Ground of its own, in place of the world's."""
        return None

    def _start(self, run: Run, earlier: Memory) -> Entry:
        """How the car enters. `earlier` has the last leg's score, or zeros, and "leg", from 0."""
        return Entry(0.0)

    @abc.abstractmethod
    def _pilot(self, run: Run, memory: Memory) -> tuple[Inputs, Memory]:
        """The next inputs, and the entries of the memory that change."""

    @abc.abstractmethod
    def _score(self, trace: Run, memory: Memory) -> Score:
        """From the last memory, and the trace of `_columns` and `_signals`."""

    def _seconds(self) -> float:
        return self._duration_s

    def _why_unfinished(self) -> str:
        return self._unfinished.format_map(vars(self))

    def _done(self, run: Run, memory: Memory) -> Array:
        """Whether the metrics have all they need."""
        return jnp.zeros((), bool)

    def _detour(self, memory: Memory) -> Array:
        """Like the shortfall, for a run that finished the long way round. A fit avoids that."""
        return jnp.zeros(())

    def _rival(self) -> Car | None:
        """Another car in the same run. It needs a program of its own, and a `_rival_pilot`."""
        return None

    def _rival_pilot(self, run: Run, memory: Memory) -> Inputs:
        """That car's next inputs. The `run` is its own."""
        return Inputs()

    def _cones(self, dials: Dials) -> list[tuple[float, float]]:
        """Places to mark for someone who watches. Nothing collides with them."""
        return []

    def _level(self, car: Car) -> Array:
        return jnp.where(floats(self.assist) < 0, self._usual_level(car), floats(self.assist))

    def _usual_level(self, car: Car) -> Array:
        """The assist level that "usual" means."""
        return floats(LEVELS["sim"]) if self._unassisted else car.assists.level

    def _companions(self) -> "tuple[type[Maneuver], ...]":
        """For one that is not in the battery: the kinds to compile as one program, with its own."""
        return ()

    def _prelude(self) -> "Maneuver | None":
        """A maneuver to run first, whose score the first leg gets."""
        return None

    def _search(self, slots: list[int], like: Mapping[str, Any], world: World) -> Any:
        """For one that no pilot drives: what stands in for its `ManeuverRunner`."""
        return None

    def _exact(self) -> Self:
        """Right for any car, as it was before it was `_renewed`."""
        return self

    def _renewed(self, dials: Dials, world: World) -> Self:
        """For one that is right only near the car that it was made for: one made for this car.

        It has the same metrics and settings. The same object means that nothing had to change.
        """
        return self

    @classmethod
    def _numbers(cls) -> dict[str, Dial]:
        """The settings that are arguments of the compiled program."""
        return {k: spec for k, spec in declared(cls).items() if "." not in k and not spec.static}

    def _with(self, numbers: Any) -> Self:
        """With these values of `_numbers`, unchecked."""
        changed = copy.copy(self)
        for index, name in enumerate(self._numbers()):
            object.__setattr__(changed, name, numbers[index])
        return changed

    @classmethod
    def _results(cls) -> tuple[str, ...]:
        """The names of all that a leg gives."""
        margins = (f"{name}_margin" for name, metric in cls.metrics.items() if metric.count)
        return "shortfall", "detour", "rolled", *cls.metrics, *margins, *cls._carried
