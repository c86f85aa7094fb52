"""`fastest_lap`: the lap, its script, and what a point mass would make of it."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rich.text import Text

from diffcar.base.errors import located
from diffcar.base.units import M_PER_S_PER_KMH, STANDARD_GRAVITY_M_PER_S2
from diffcar.battery.batched import BatchedBattery
from diffcar.battery.maneuvers.skidpad import Skidpad
from diffcar.car import Car, Structure, plain_dials, to_vector
from diffcar.io import Destination, Inputs, Part, Shown, Source, find, user_path
from diffcar.io.stamps import made_by, origin, stamped
from diffcar.laps.map_page import map_page, map_text
from diffcar.physics import columns_of
from diffcar.playback.play import INPUTS
from diffcar.playback.scripts import script_text
from diffcar.racing.edges import chords
from diffcar.racing.optimum import Optimum, find_optimum
from diffcar.racing.point_mass import leveled, times_s
from diffcar.tuning import Changes, Overrides, changed_car
from diffcar.world import Track, World
from diffcar.world.track_file import heightmaps_of, read_track

_BEGINS, _ENDS = "fastest lap begins", "fastest lap ends"


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class FastestLap(Shown):
    """The quickest flying lap that was found.

    Attributes:
        time_s: Its time.
        estimate_s: The time on the same line of a point mass on level ground of the track's mean
            grip, with the limits that the car shows on the skidpad, at full throttle and at full
            brake.
        off_track_m: How far the center of mass ever gets past an edge, in the whole script.
        start_s: When the lap begins in the script, which starts from rest.
        trace: The columns of a trace, with an entry for each tick of the lap.
        out: The file that the script was saved to, or None.
    """

    time_s: float
    estimate_s: float
    off_track_m: float
    start_s: float
    trace: dict[str, np.ndarray] = dataclasses.field(compare=False)
    out: Path | None
    _title: str
    _outline: np.ndarray = dataclasses.field(compare=False)
    _files: Inputs

    def parts(self) -> Iterator[Part]:
        yield from (Text(self._title, "bold"), *map_text(self.trace), "")
        yield from (f"{name}: {fact}" for name, fact in self._facts().items())
        if self.out:
            begins = f"the lap begins at {self.start_s:.1f} s"
            yield f"Saved {self.out}. It starts from rest, and {begins}."

    def as_json(self) -> dict[str, Any]:
        keys = "time_s", "estimate_s", "off_track_m", "start_s"
        found = {key: getattr(self, key) for key in keys}
        return {"ok": not self.off_track_m, **found, "out": self.out and str(self.out)}

    def report_page(self) -> str:
        return map_page(self._title, self._facts(), self._outline, self.trace)

    def files(self) -> Inputs:
        return [*self._files, ("script", self.out)]

    def _facts(self) -> dict[str, str]:
        kmh = self.trace["speed_m_per_s"] / M_PER_S_PER_KMH
        length_m = np.abs(chords(self.trace["x_m"] + 1j * self.trace["y_m"])).sum()
        facts = {
            "Lap time": f"{self.time_s:.2f} s",
            "Point mass": f"{self.estimate_s:.2f} s",
            "Line": f"{length_m:,.0f} m, at {kmh.min():.0f} to {kmh.max():.0f} km/h",
        }
        return facts | (
            {"Off the track": f"by {self.off_track_m:.2f} m"} if self.off_track_m else {}
        )


def fastest_lap(
    car: Car | Source,
    track: Track | Source,
    *,
    changes: Overrides = (),
    out: Source | None = None,
    replace: bool = False,
) -> FastestLap:
    """Find the line and the inputs of the fastest flying lap within a track's edges.

    A driver steers the real step along a line. The gradient of the lap's time moves that line, and
    the pace and the steering at every 0.08 s of it. This finds the best lap near a smooth line, and
    cannot promise that no other is quicker. Between two like cars, a difference under 0.1% is
    noise. On a small ring that takes full lock all the way round, the noise can be 0.4%.

    The car keeps its own assists, shifts by itself, and uses no handbrake, boost or hop. Its center
    of mass stays between the edges. The search shuns long slides, lifted sides and walls, and plans
    for ground with no ruts.

    Args:
        track: A track with a closed line, a track file, a CSV of a center line, or a bundled name.
        out: A CSV file to save the inputs to, which `run_script` replays on the same car and track.
            A slide magnifies rounding error, so another machine may not replay them.
    """
    parsed = Changes.parse(changes)
    car, name, car_path = changed_car(car, parsed)
    world, path, name = parsed.on_world(World()), None, car_path.stem if car_path else name
    if not isinstance(track, Track):
        track = read_track(path := find(track, "tracks"))
    files = lap_files(car_path, path)
    dials, target, source = plain_dials(car), None, ""
    if out:
        own, circuit = car_path or to_vector(dials), path or np.zeros(0)
        source = origin("lap", user_path(out), [("cars", own), ("tracks", circuit)])
        (target := Destination(user_path(out), replace, made_by(source))).check(files)
    runs = {"skidpad": Skidpad()}
    # It compiles while the search does.
    BatchedBattery(dials, leveled(world), runs).prepare()
    with located(path or "track"):
        best = find_optimum(car, world, track)
    skidpad = BatchedBattery(dials, best.ground.level, runs)
    measured = dict(zip(skidpad.columns, skidpad.values(to_vector(dials)[None])[0], strict=True))
    assert track.line
    return FastestLap(
        time_s=best.time_s,
        estimate_s=_estimate_s(best, measured),
        off_track_m=best.off_track_m,
        start_s=best.start_s,
        trace={key: best.trace[key] for key in columns_of(Structure.of(car))},
        out=target.keep(_script(best, source)) if target else None,
        _title=f"Fastest lap of {name}" + (f" on {path.stem}" if path else ""),
        _outline=track.line.outline(),
        _files=files,
    )


def lap_files(car: Path | None, track: Path | None) -> Inputs:
    """Those that a lap reads."""
    heightmaps = heightmaps_of(track) if track else []
    return [("car", car), ("track", track), *(("heightmap", file) for file in heightmaps)]


def _estimate_s(best: Optimum, skidpad: dict[str, float]) -> float:
    """The tires' grip says how the limit of turning grows with speed, and the skidpad its size."""
    limits = best.ground.limits
    if skidpad["skidpad.shortfall"] <= 0:
        held = skidpad["skidpad.lateral_g"] * STANDARD_GRAVITY_M_PER_S2
        speed = np.sqrt(held * float(Skidpad().radius_m))
        share = held / np.interp(speed, limits.speeds_m_per_s, limits.turning)
        limits = dataclasses.replace(limits, turning=limits.turning * share)
    return float(times_s(best.plan.path, limits).sum())


def _script(best: Optimum, source: str) -> str:
    rows = [dict(zip(INPUTS, row, strict=True)) for row in best.inputs.tolist()]
    hz = best.ground.world.tick_hz
    header, *lines = script_text(dict(enumerate([*rows, rows[-1]])), hz).splitlines()
    notes = {round(best.start_s * hz): _BEGINS, round((best.start_s + best.time_s) * hz): _ENDS}
    body = "".join(f"{x},{notes.get(i, '')}\n" for i, x in enumerate(lines))
    return stamped(f"{header},note\n{body}", source)
