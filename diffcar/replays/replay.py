"""Checks, updates and makes replay files."""

import dataclasses
import os
from pathlib import Path

import numpy as np

from diffcar.base.errors import InputError, located
from diffcar.car import Car
from diffcar.io import Destination, Source, find, read_text, user_path
from diffcar.io.files import is_by_bundled_name
from diffcar.io.toml import is_of_kind
from diffcar.playback import scripts
from diffcar.playback.play import Drive
from diffcar.replays.checkpoints import chaotic_from_s, check_in_order, motion_at, unchecked_times_s
from diffcar.replays.replay_file import Replay, read_replay, replay_text, updated_text
from diffcar.replays.result import ReplayResult
from diffcar.tuning import Changes, Overrides
from diffcar.world import World
from diffcar.world.track_file import heightmaps_of


def check_replay(
    replay: Source, *, car: Car | Source | None = None, changes: Overrides = ()
) -> ReplayResult:
    """Check that a car still drives as a golden replay says. The result's `ok` tells.

    Args:
        replay: A replay file, or the name of a bundled car.
        car: A car, a car file or a bundled name, to drive in place of the replay's own.
    """
    path = find(replay, "replays")
    _, replay_now, drive = _load(path, car, Changes.parse(changes))
    if not (checkpoints := replay_now.checkpoints):
        raise InputError(f"{path}: it has no checkpoints. Add them with --update.")
    return ReplayResult(
        path=path,
        checkpoints=len(checkpoints),
        checked=list(check_in_order(drive, checkpoints)),
        unchecked_from_s=checkpoints[-1].time_s if unchecked_times_s(drive, checkpoints) else None,
    )


def update_replay(
    replay: Source, *, car: Source | None = None, changes: Overrides = ()
) -> ReplayResult:
    """Accept a change: rewrite a replay's checkpoints to where the car now drives.

    The file keeps its times, tolerances and comments. The result's `stray` is what had changed.

    Args:
        replay: A replay file.
        car: A car file or a bundled name, to take the place of the replay's own in the file.
        changes: Dials and settings of the world to change. They are saved in the file.
    """
    path = find(replay, "replays")
    stored, changed, drive = _load(path, car, Changes.parse(changes))
    if is_by_bundled_name(os.fspath(replay), path):
        raise InputError(f"{replay} is bundled, and stays as it is. Copy {path}, and update that.")
    checked = list(check_in_order(drive, stored.checkpoints))
    new = _with_new_checkpoints(changed, drive, path)
    Destination(path, replace=True).write(updated_text(path, stored, new, other_car=bool(car)))
    return dataclasses.replace(_saved(path, new, drive), checked=checked)


def make_replay(
    out: Source,
    *,
    car: Source,
    script: Source,
    track: Source | None = None,
    speed_kmh: float | None = None,
    changes: Overrides = (),
    update: bool = False,
    replace: bool = False,
) -> ReplayResult:
    """Drive an input script, and save it as a golden replay with a checkpoint each second.

    Args:
        out: The replay file to write.
        car: A car file or a bundled name. The replay names it, so that a later edit to the car
            shows.
        script: A CSV file with the column time_s, and inputs such as throttle, brake and steer.
        track: A track file or a bundled name. Without one, the ground is level.
        speed_kmh: The speed at the start. By default it is 0, or the script's own.
        changes: Dials and settings of the world to change. They are saved in the file.
        update: Whether to replace `out` if it is a replay.
    """
    out, script, parsed = user_path(out), user_path(script), Changes.parse(changes)
    with located(script):
        text = read_text(script, scripts.LIMIT_MB)
    world = parsed.on_world(World())
    # Apart, so that a fault of the script's names its file.
    with located(script):
        own_kmh = scripts.parse_script(text, world.tick_hz).speed_kmh
    replay = Replay(
        car=_find_car(car),
        track=find(track, "tracks") if track else None,
        speed_kmh=scripts.SPEED.number("--speed-kmh", own_kmh if speed_kmh is None else speed_kmh),
        script=text,
    ).changed(parsed)
    target = Destination(out, replace, lambda text: is_of_kind(text, "replay"))
    files = [("car", replay.car_file()), ("track", replay.track), ("script", script)]
    files += [("heightmap", file) for file in heightmaps_of(replay.track)] if replay.track else []
    target.check(files, "FILE")
    # A golden replay is there to catch a change, so not even a rerun accepts one unasked.
    if not (update or Destination(out, replace).is_free()):
        raise InputError(f"{out} exists already. Choose another name, or add --update.")
    drive = replay.drive(parsed.label)
    replay = _with_new_checkpoints(replay, drive, out)
    target.write(replay_text(replay, out.parent))
    return _saved(out, replay, drive)


def _find_car(car: Car | Source) -> Car | Path:
    return car if isinstance(car, Car) else find(car, "cars")


def _load(path: Path, car: Car | Source | None, changes: Changes) -> tuple[Replay, Replay, Drive]:
    """The replay as it is stored, the same with the changes, and the drive of that."""
    stored = read_replay(path, _find_car(car) if car else None)
    replay = stored.changed(changes)
    labels = ["[set]"] * bool(stored.changes) + [changes.label] * bool(changes.flags)
    with located(path):
        return stored, replay, replay.drive(" and ".join(labels))


def _with_new_checkpoints(replay: Replay, drive: Drive, path: Path) -> Replay:
    times = [checkpoint.time_s for checkpoint in replay.checkpoints]
    times += unchecked_times_s(drive, replay.checkpoints)
    with located(path):
        motion = motion_at(drive, times)
    for index in np.flatnonzero(~np.isfinite(motion).all(axis=1)).tolist():
        raise InputError(
            f"{path}: the simulation diverged by {times[index]:g} s, so nothing was written. "
            "Raise world.tick_hz, or soften the car."
        )
    return replay.through(times, motion)


def _saved(path: Path, replay: Replay, drive: Drive) -> ReplayResult:
    count, chaotic = len(replay.checkpoints), chaotic_from_s(drive, replay.checkpoints)
    return ReplayResult(path=path, checkpoints=count, saved=True, chaotic_from_s=chaotic)
