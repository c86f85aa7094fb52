"""The fastest lap as a run of the battery. It is a search for each car, and no compiled leg."""

import dataclasses
import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from diffcar.base.errors import InputError
from diffcar.base.jax_internals import is_traced
from diffcar.base.safe_math import floats
from diffcar.base.threads import start_thread
from diffcar.battery.maneuver import Maneuver
from diffcar.car import Dials, car_from_dials, from_vector, to_vector
from diffcar.physics.drawing import drawn
from diffcar.racing.optimum import Optimum, find_optimum, fingerprint
from diffcar.racing.search import CannotLap
from diffcar.runtime.backend import is_float64
from diffcar.world import Track, World, changed
from diffcar.world.model import NUMBERS

_KEPT = 32
_LEVEL = "assists.level"


def numbers_of(dials: Dials, world: World) -> np.ndarray:
    """As a row of the battery starts. In single precision, so that a car is known again."""
    return np.append(to_vector(dials), [getattr(world, key) for key in NUMBERS]).astype(np.float32)


class LapRunner:
    """Like a `ManeuverRunner`. With numbers to be `around`, it goes by the slopes there."""

    plain = False

    def __init__(
        self, maneuver: Maneuver, track: Track, around: bytes, slots: list[int], like: Dials,
        world: World,
    ) -> None:  # fmt: skip
        self.maneuver, self.slots = maneuver, slots
        self._around = np.frombuffer(around, np.float32)
        shapes = tuple(np.shape(value) for value in like.values())
        self._size = sum(map(math.prod, shapes)) + len(NUMBERS)
        self._job = _Job(track, world, shapes, float(maneuver.assist))

    def prepare(self, slopes: bool) -> None:
        """A search compiles as it begins, like the next two."""

    def prepare_trace(self) -> None: ...

    def wait(self, slopes: bool) -> None: ...

    def run(self, slopes: bool, rows: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        """Each row's `_results`. For slopes, all rows but the first are directions."""
        if not slopes:
            return np.array([self._results(row) for row in rows])
        first, along = self._results(rows[0]), np.zeros((len(rows) - 1, 4))
        along[:, -1] = rows[1:, : self._size] @ self._gradient(rows[0])
        return np.vstack([first, along])

    def trace(
        self, row: np.ndarray, earlier: np.ndarray
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        if not (best := _optimum(self._job.of(row[: self._size]))):
            raise InputError(f"there is no lap to show: the search {self.maneuver._unfinished}.")
        trace = {name: best.trace[name] for name in drawn(best.ground.structure)}
        trace["time_s"] = trace["time_s"] - trace["time_s"][0]
        return self._results(row), trace | {
            "grade_pct": 0 * trace["time_s"] + best.ground.world.grade_pct
        }

    def differentiable(self, numbers: Array) -> Array:
        """The `_results` for the numbers of a car and a world, as `jax.grad` can follow them."""
        results = jax.custom_jvp(lambda numbers: floats(self._results(_known(numbers))))

        @results.defjvp
        def _(given: tuple[Array], along: tuple[Array]) -> tuple[Array, Array]:
            # On a thread of its own, where JAX is tracing nothing.
            gradient = start_thread(jax.enable_x64(is_float64())(self._gradient), _known(*given))
            slope = jnp.dot(floats(gradient.result()), *along)
            return results(*given), floats([0, 0, 0, 1]) * slope

        return results(numbers)

    def _gradient(self, row: np.ndarray) -> np.ndarray:
        best, _, rates = self._near(row)
        return self._job.slopes(best) * rates if best else 0 * rates

    def _results(self, row: np.ndarray) -> np.ndarray:
        best, moves, _ = self._near(row)
        if not best:
            return np.array([1.0, 1.0, 0.0, 0.0])
        change = self._job.slopes(best) @ moves if moves.any() else 0.0
        return np.array([0.0, 0.0, 0.0, best.time_s + change])

    def _near(self, row: np.ndarray) -> tuple[Optimum | None, np.ndarray, np.ndarray]:
        """The lap to go by, how far each number is from that lap's, and the rates of that.

        A positive number counts by its logarithm, since most dials give less as they grow.
        """
        numbers = row[: self._size].astype(np.float32)
        base = self._around if len(self._around) else numbers
        scaled = (numbers > 0) & (base > 0)
        ratio = np.divide(numbers, base, out=np.ones(len(base)), where=scaled)
        moves = np.where(scaled, base * np.log(ratio), numbers - base)
        return _optimum(self._job.of(base)), moves, 1 / ratio


@dataclasses.dataclass(frozen=True)
class _Job:
    """Equal jobs share one search."""

    track: Track = dataclasses.field(compare=False)
    world: World = dataclasses.field(compare=False)
    shapes: tuple[tuple[int, ...], ...]
    assist: float
    numbers: bytes = b""
    ground: str = ""

    def of(self, numbers: np.ndarray) -> "_Job":
        return dataclasses.replace(
            self, numbers=numbers.astype(np.float32).tobytes(), ground=self._ground
        )

    @functools.cached_property
    def _ground(self) -> str:
        return fingerprint(self.track, self.world.tick_hz, self.world.substeps)

    def slopes(self, best: Optimum) -> np.ndarray:
        slopes = best.slopes.copy()
        if self.assist >= 0:
            from_vector(slopes, self.shapes)[_LEVEL][...] = 0
        return slopes


@functools.lru_cache(_KEPT)
def _optimum(job: _Job) -> Optimum | None:
    numbers = np.frombuffer(job.numbers, np.float32).astype(float)
    dials = from_vector(numbers, job.shapes) | (
        {_LEVEL: np.array(job.assist)} if job.assist >= 0 else {}
    )
    world = changed(
        job.world, **dict(zip(NUMBERS, map(floats, numbers[-len(NUMBERS) :]), strict=True))
    )
    try:
        best = find_optimum(car_from_dials(dials), world, job.track)
    except CannotLap:
        return None
    return None if best.off_track_m else best


def _known(numbers: Array) -> np.ndarray:
    if is_traced(numbers):
        raise InputError("a lap is a search, which jit and vmap cannot trace. Measure it outside.")
    return np.asarray(numbers)
