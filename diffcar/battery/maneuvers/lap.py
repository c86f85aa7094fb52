import dataclasses
from collections.abc import Mapping
from typing import Any, NoReturn, Self

import equinox as eqx

from diffcar.base.errors import InputError
from diffcar.base.jax_internals import is_traced
from diffcar.battery import Maneuver, Memory, Metric, Run
from diffcar.battery.lap_runner import LapRunner, numbers_of
from diffcar.car import Dials
from diffcar.racing.edges import Edges
from diffcar.world import Terrain, Track, World
from diffcar.world.track_file import load_track


class Lap(Maneuver):
    """The fastest flying lap of a circuit, as `fastest_lap` finds it.

    In a bands file, `track` is a bundled name or a path from that file's folder. In Python, it is
    what `load_track` gives. The usual one is the bundled tight. The maneuver runs only when it is
    named or has a band. It is unfinished if no lap stays on the track.

    Each lap is a search of some seconds. So a fit works on the lap's slopes to the dials, searches
    again for the car that it finds, and repeats if a band is then red. `sensitivity` and the
    reports use the slopes alone, and a sweep searches for every variant. `measure` works under
    `jax.grad`, but not under `jit` or `vmap`.
    """

    kind = "lap"
    purpose = "How quickly the car can lap a circuit, on the best line."
    metrics = {"time_s": Metric("s", "Time of the fastest flying lap", label="Fastest lap")}
    _program = None
    _on_request = True
    _unfinished = "found no lap that stays on the track"

    track: Track = eqx.field(default_factory=lambda: load_track("bundled:tight"), kw_only=True)
    # The numbers of the car and the world whose slopes stand in for a search, if any.
    _around: bytes = eqx.field(default=b"", static=True, kw_only=True, repr=False)

    def __check_init__(self) -> None:
        if not isinstance(self.track, Track):
            raise InputError("track is no Track. Get one from diffcar.load_track.")
        if not is_traced(self.input) and self.input:
            raise InputError('input is "binary", and a fastest lap is analog. Leave input out.')
        Edges.check(self.track)

    def terrain(self) -> Terrain:
        return self.track.terrain

    def _pilot(self, run: Run, memory: Memory) -> NoReturn:
        raise TypeError("a lap is searched for, and has no pilot or score")

    _score = _pilot  # pyright: ignore[reportAssignmentType]

    def _search(self, slots: list[int], like: Mapping[str, Any], world: World) -> LapRunner:
        return LapRunner(self, self.track, self._around, slots, like, world)

    def _exact(self) -> Self:
        return dataclasses.replace(self, _around=b"")

    def _renewed(self, dials: Dials, world: World) -> Self:
        around = numbers_of(dials, world).tobytes()
        return self if around == self._around else dataclasses.replace(self, _around=around)
