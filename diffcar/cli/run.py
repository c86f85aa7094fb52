"""`diffcar run`."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.cli.common import Changes, Output, check_output, use_cache
from diffcar.formats.cars import read_car
from diffcar.formats.files import find
from diffcar.formats.scripts import SPEED, read_script
from diffcar.formats.traces import write_trace
from diffcar.formats.tracks import heightmaps_of, read_track
from diffcar.runtime.playback import play
from diffcar.world.model import World
from diffcar.world.track import Track


def run_command(
    source: str,
    script_path: Path,
    track_source: str | None,
    out: Path,
    speed_kmh: float,
    flags: Sequence[str],
    as_json: bool,
) -> int:
    changes, output, car_path = Changes.parse(flags), Output(as_json), find(source, "cars")
    car, _ = read_car(car_path, changes.car)
    world = changes.on_world(World())
    speed = SPEED.number("--speed-kmh", speed_kmh) * M_PER_S_PER_KMH
    script = read_script(script_path, world.tick_hz)
    check_output(out, [("car", car_path), ("script", script_path)])
    track = Track() if track_source is None else _track(find(track_source, "tracks"), out)
    world = dataclasses.replace(world, terrain=track.terrain)

    use_cache()
    with output.waiting("Driving (the first run compiles)"):
        trace = play(car, world, speed, script.inputs, script.ticks, track.line)
        write_trace(out, trace, world.tick_hz)
    seconds = script.ticks / world.tick_hz
    output.say(f"Saved {out}: {script.ticks} ticks, {seconds:g} s.")
    output.result({"ok": True, "out": str(out), "ticks": script.ticks, "time_s": seconds})
    return 0


def _track(path: Path, out: Path) -> Track:
    check_output(out, [("track", path)])
    check_output(out, (("heightmap", file) for file in heightmaps_of(path)))
    return read_track(path)
