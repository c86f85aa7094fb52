"""`diffcar run`."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.car.car_file import read_car
from diffcar.cli.output import Output
from diffcar.io.files import find
from diffcar.io.outputs import Destination
from diffcar.playback.play import play
from diffcar.playback.scripts import SPEED, read_script
from diffcar.runtime.cache import use_cache
from diffcar.traces.trace_file import is_trace, write_trace
from diffcar.tuning.overrides import Changes
from diffcar.world.model import World
from diffcar.world.track import Track
from diffcar.world.track_file import heightmaps_of, read_track


def run_command(
    source: str,
    script_path: Path,
    track_source: str | None,
    out: Path,
    speed_kmh: float,
    flags: Sequence[str],
    as_json: bool,
    *,
    replace: bool,
) -> int:
    changes, output, car_path = Changes.parse(flags), Output(as_json), find(source, "cars")
    car, _ = read_car(car_path, changes.car)
    world = changes.on_world(World())
    speed = SPEED.number("--speed-kmh", speed_kmh) * M_PER_S_PER_KMH
    script = read_script(script_path, world.tick_hz)
    track, files = Track(), [("car", car_path), ("script", script_path)]
    if track_source is not None:
        track = read_track(path := find(track_source, "tracks"))
        files += [("track", path), *(("heightmap", file) for file in heightmaps_of(path))]
    (target := Destination(out, replace, is_trace)).check(files)
    world = dataclasses.replace(world, terrain=track.terrain)

    use_cache()
    with output.waiting("Driving (the first run compiles)"):
        trace = play(car, world, speed, script.inputs, script.ticks, track.line)
        write_trace(target, trace, world.tick_hz)
    seconds = script.ticks / world.tick_hz
    output.say(f"Saved {out}: {script.ticks} ticks, {seconds:g} s.")
    output.result({"ok": True, "out": str(out), "ticks": script.ticks, "time_s": seconds})
    return 0
