"""Plays an input script on a car and a track."""

import dataclasses
import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.car.model import Car
from diffcar.io.column_table import Columns, ColumnTable
from diffcar.io.files import Source, find, user_path
from diffcar.io.outputs import Destination
from diffcar.playback.play import play
from diffcar.playback.scripts import SPEED, read_script
from diffcar.traces.trace_file import is_trace, trace_columns, write_trace
from diffcar.tuning.car_setup import changed_car
from diffcar.tuning.overrides import Changes, Overrides
from diffcar.world.model import World
from diffcar.world.track import Track
from diffcar.world.track_file import heightmaps_of, read_track


@dataclasses.dataclass(frozen=True, kw_only=True)
class Trace(ColumnTable):
    """A table with a row for each tick of a drive, and the columns of a trace file.

    `pandas.DataFrame(trace)` takes it, and `trace["speed_m_per_s"]` is a NumPy array. A trace that
    was saved is not also kept in memory: the car drives again when its rows are asked for.

    Attributes
    ----------
    ticks
        How many rows there are.
    time_s
        How long the drive lasts.
    out
        The file that it was saved to, or None.
    """

    ticks: int
    time_s: float
    out: Path | None
    _read: Callable[[], Iterable[Columns]] = dataclasses.field(repr=False)

    def stretches(self) -> Iterable[Columns]:
        return self._read()

    def __len__(self) -> int:
        return self.ticks

    def parts(self) -> list[str]:
        saved = f"Saved {self.out}: " if self.out else ""
        return [f"{saved}{self.ticks} ticks, {self.time_s:g} s."]

    def as_json(self) -> dict[str, Any]:
        out = self.out and str(self.out)
        return {"ok": True, "out": out, "ticks": self.ticks, "time_s": self.time_s}


def run_script(
    car: Car | Source,
    script: Source,
    *,
    track: Track | Source | None = None,
    speed_kmh: float = 0.0,
    changes: Overrides = (),
    out: Source | None = None,
    replace: bool = False,
) -> Trace:
    """Drive a car by an input script, and return the trace of the drive.

    Parameters
    ----------
    car
        A car, a car file or a bundled name.
    script
        A CSV file with the column time_s, and inputs such as throttle, brake and steer.
    track
        A track, a track file or a bundled name. The car starts on its line. Without one, it starts
        at the origin, on level ground.
    speed_kmh
        The speed at the start.
    changes
        Dials and settings of the world to change, such as `{"world.friction": 0.8}`.
    out
        A CSV file to save the trace to.
    replace
        Whether to replace `out` even if it holds something other than a trace.
    """
    parsed = Changes.parse(changes)
    car, _, car_path = changed_car(car, parsed)
    world = parsed.on_world(World())
    speed = SPEED.number("--speed-kmh", speed_kmh) * M_PER_S_PER_KMH
    driver = read_script(script := user_path(script), world.tick_hz)
    files = [("car", car_path), ("script", script)]
    if track is None:
        track = Track()
    elif not isinstance(track, Track):
        track = read_track(path := find(track, "tracks"))
        files += [("track", path), *(("heightmap", file) for file in heightmaps_of(path))]
    world, line = dataclasses.replace(world, terrain=track.terrain), track.line
    out = None if out is None else user_path(out)

    def drive() -> Iterable[Columns]:
        played = play(car, world, speed, driver.inputs, driver.ticks, line)
        return trace_columns(played, world.tick_hz, out)

    if out:
        (target := Destination(out, replace, is_trace)).check(files)
        write_trace(target, drive())
    read = drive if out else functools.partial(iter, list(drive()))
    return Trace(ticks=driver.ticks, time_s=driver.ticks / world.tick_hz, out=out, _read=read)
