"""Plays an input script on a car and a track, and saves the trace as CSV with a row per tick."""

import csv
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from diffcar.base.errors import InputError
from diffcar.car import Car, Structure
from diffcar.car.structure import EVERY_PART
from diffcar.io import Destination, Source, find, user_path
from diffcar.io.display import Columns, ColumnTable
from diffcar.physics import COLUMNS, REQUESTS, columns_of
from diffcar.physics.controls.inputs import LETTERS
from diffcar.playback.play import Drive
from diffcar.playback.scripts import SPEED, read_script
from diffcar.tuning import Changes, Overrides, changed_car
from diffcar.world import Track, World
from diffcar.world.track_file import heightmaps_of, read_track

_WHOLE = ("gear", *REQUESTS, "manual", "hop")
_LAST_IN_ALL = "gap_rr_m"


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Trace(ColumnTable):
    """A table with a row for each tick of a drive, and the columns of a trace file.

    `pandas.DataFrame(trace)` takes it, and `trace["speed_m_per_s"]` is a NumPy array. A trace that
    was saved is not also kept in memory: the car drives again when its rows are asked for.

    Attributes:
        ticks: How many rows there are.
        time_s: How long the drive lasts.
        out: The file that it was saved to, or None.
    """

    ticks: int
    time_s: float
    out: Path | None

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
    speed_kmh: float | None = None,
    changes: Overrides = (),
    out: Source | None = None,
    replace: bool = False,
) -> Trace:
    """Drive a car by an input script, and return the trace of the drive.

    Args:
        script: A CSV file with the column time_s, and inputs such as throttle, brake and steer.
            It may be a trace, such as the log of a drive in a game.
        track: A track, a track file or a bundled name. The car starts on its line. Without one, it
            starts at the origin, on level ground.
        speed_kmh: The speed at the start. By default it is 0, or the script's own: its start_kmh,
            or a trace's first speed.
        out: A CSV file to save the trace to.
    """
    parsed = Changes.parse(changes)
    car, _, car_path = changed_car(car, parsed)
    drive = scripted_drive(car, script := user_path(script), parsed, speed_kmh)
    files = [("car", car_path), ("script", script)]
    if track is None:
        track = Track()
    elif not isinstance(track, Track):
        track = read_track(path := find(track, "tracks"))
        files += [("track", path), *(("heightmap", file) for file in heightmaps_of(path))]
    out = None if out is None else user_path(out)
    read = functools.partial(_stretches, dataclasses.replace(drive, track=track), out)
    if out:
        (target := Destination(out, replace, _is_trace)).check(files)
        _write(target, columns_of(Structure.of(car)), read())
    else:
        read = list(read()).copy
    ticks = drive.script.ticks
    return Trace(ticks=ticks, time_s=ticks / drive.world.tick_hz, out=out, stretches=read)


def scripted_drive(car: Car, script: Path, changes: Changes, speed_kmh: float | None) -> Drive:
    """On level ground, with the script's own tick rate and speed unless others are given."""
    world = changes.on_world(World())
    inputs = read_script(script, world.tick_hz if "tick_hz" in changes.world else None)
    world = dataclasses.replace(world, tick_hz=inputs.tick_hz)
    speed_kmh = SPEED.number("--speed-kmh", inputs.speed_kmh if speed_kmh is None else speed_kmh)
    return Drive(car, world, Track(), speed_kmh, inputs)


def _is_trace(text: str) -> bool:
    """Later releases add columns at the end. A header with any of the user's own is no trace's."""
    header = text.partition("\n")[0].split(",")
    usual, further = header[: len(COLUMNS)], set(header[len(COLUMNS) :])
    is_usual = _LAST_IN_ALL in usual and usual == list(COLUMNS)[: len(usual)]
    return is_usual and further <= set(columns_of(EVERY_PART))


def _stretches(drive: Drive, out: Path | None) -> Iterator[Columns]:
    """As a file has them: exact times, whole numbers for gears and letters for the selector."""
    done, names = 0, columns_of(Structure.of(drive.car))
    for stretch in drive.play():
        times = (done + 1 + np.arange(len(stretch["time_s"]))) / drive.world.tick_hz
        finite = np.isfinite([stretch[name] for name in names]).all(axis=0)
        if not finite.all():
            unsaved = f", so {out} was not written" if out else ""
            raise InputError(
                f"the simulation diverged at {times[~finite][0]:g} s{unsaved}. "
                "Raise world.tick_hz, or soften the car."
            )
        # Adding zero turns -0.0 into 0.0.
        columns = {name: stretch[name] + 0 for name in names}
        columns["time_s"] = times.round(9)
        columns |= {name: stretch[name].round().astype(int) for name in _WHOLE}
        columns["selector"] = np.array([LETTERS[value] for value in stretch["selector"].tolist()])
        yield columns
        done += len(times)


def _write(out: Destination, header: Sequence[str], stretches: Iterator[Columns]) -> None:
    with out.writing() as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        for columns in stretches:
            writer.writerows(zip(*(x.astype(str).tolist() for x in columns.values()), strict=True))
