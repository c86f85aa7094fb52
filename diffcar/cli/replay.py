"""`diffcar replay`."""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from diffcar.base.errors import InputError, located
from diffcar.cli.output import Output
from diffcar.io.files import find, is_by_bundled_name
from diffcar.io.kinds import is_of_kind
from diffcar.io.outputs import Destination
from diffcar.io.text import read_text
from diffcar.playback import scripts
from diffcar.replays.checkpoints import (
    CheckpointResult,
    Drive,
    chaotic_from_s,
    check_in_order,
    checkpoint_ticks,
    finite_motion,
)
from diffcar.replays.replay_file import (
    Replay,
    read_replay,
    replay_text,
    updated_text,
)
from diffcar.replays.tables import chaos_line
from diffcar.runtime.cache import use_cache
from diffcar.tuning.overrides import Changes
from diffcar.world.model import World


def replay_command(
    source: str, car: str | None, flags: Sequence[str], as_json: bool, *, update: bool
) -> int:
    path, output = find(source, "replays"), Output(as_json)
    stored = read_replay(path, find(car, "cars") if car else None)
    replay = _changed(stored, flags)
    with located(path):
        drive = replay.drive(
            " and ".join(["[set]"] * bool(stored.changes) + ["--set"] * bool(flags))
        )
    if update and is_by_bundled_name(source, path):
        raise InputError(f"{source} is bundled, and stays as it is. Copy {path}, and update that.")
    if not (update or replay.checkpoints):
        raise InputError(f"{path}: it has no checkpoints. Add them with --update.")

    use_cache()
    with output.waiting("Driving (the first run compiles)"):
        passed = list(check_in_order(drive, replay.checkpoints))
    ok = all(passage.holds for passage in passed)
    result = {"ok": ok, "checkpoints": len(replay.checkpoints), "stray": None, **_worst(passed)}
    if not ok:
        result["stray"] = _stray_json(passed[-1])
        output.say(*_stray_lines(path, passed[-1], len(replay.checkpoints)))
    elif passed:
        output.say(
            f"Green: all {len(passed)} checkpoints of {path.name} hold, within "
            f"{result['position_error_m']:.4f} m and {result['velocity_error_m_per_s']:.4f} m/s.",
            style="bold green",
        )
    if update:
        new = _checked_anew(replay, drive, path)
        text = updated_text(path, stored, new, other_car=bool(car))
        result |= _save(text, Destination(path, replace=True), new, drive, output)
    elif not ok:
        output.say("If the change is meant, accept it with --update.")
    elif _unchecked_s(replay, drive):
        last = replay.checkpoints[-1].time_s
        output.say(f"Nothing after {last:g} s is checked. --update adds checkpoints there.")
    output.result(result)
    return 0 if result["ok"] else 1


def new_replay_command(
    path: Path,
    car: str | None,
    script: Path,
    track: str | None,
    speed_kmh: float,
    flags: Sequence[str],
    as_json: bool,
    *,
    update: bool,
    replace: bool,
) -> int:
    if car is None:
        raise InputError("--script makes a new replay, which needs a car. Add --car CAR.")
    with located(script):
        text = read_text(script, scripts.LIMIT_MB)
    replay = Replay(
        car=find(car, "cars"),
        track=find(track, "tracks") if track else None,
        speed_kmh=scripts.SPEED.number("--speed-kmh", speed_kmh),
        script=text,
    )
    replay, output = _changed(replay, flags), Output(as_json)
    target = Destination(path, replace, lambda text: is_of_kind(text, "replay"))
    target.check([*replay.files(), ("script", script)], "FILE")
    # A golden replay is there to catch a change, so not even a rerun accepts one unasked.
    if not (update or Destination(path, replace).is_free()):
        raise InputError(f"{path} exists already. Choose another name, or add --update.")
    # Apart, so that a fault of the script's names its file.
    world = Changes.parse(flags).on_world(World())
    with located(script):
        scripts.parse_script(text, world.tick_hz)
    drive = replay.drive("--set")

    use_cache()
    with output.waiting("Driving (the first run compiles)"):
        replay = _checked_anew(replay, drive, path)
    output.result(_save(replay_text(replay, path.parent), target, replay, drive, output))
    return 0


def _changed(replay: Replay, flags: Sequence[str]) -> Replay:
    given = Changes.parse(flags)
    new = dict(given.car) | {f"world.{name}": value for name, value in given.world.items()}
    # They apply in order, so a new one must come after any that it overlaps.
    kept = {path: value for path, value in replay.changes.items() if path not in new}
    return dataclasses.replace(replay, changes=kept | new)


def _unchecked_s(replay: Replay, drive: Drive) -> list[float]:
    """The times of the checkpoints that a new replay would have after this one's last."""
    rate, spacing = drive.world.tick_hz, checkpoint_ticks(drive.world.tick_hz)
    last = replay.checkpoints[-1].time_s * rate + 1 if replay.checkpoints else 0
    ticks = *range(spacing, drive.ticks, spacing), drive.ticks
    return [tick / rate for tick in ticks if tick > last]


def _checked_anew(replay: Replay, drive: Drive, path: Path) -> Replay:
    times = [checkpoint.time_s for checkpoint in replay.checkpoints] + _unchecked_s(replay, drive)
    with located(path):
        return replay.through(times, finite_motion(drive, times))


def _save(
    text: str, out: Destination, replay: Replay, drive: Drive, output: Output
) -> dict[str, Any]:
    out.write(text)
    path = out.path
    count, chaotic = len(replay.checkpoints), chaotic_from_s(drive, replay.checkpoints)
    output.say(f"Saved {path}: {count} checkpoints, as the car drives now.")
    output.say(*[chaos_line(chaotic)] if chaotic else [])
    return {"ok": True, "out": str(path), "checkpoints": count, "chaotic_from_s": chaotic}


def _worst(passed: Sequence[CheckpointResult]) -> dict[str, float | None]:
    names = ("position_error_m", "velocity_error_m_per_s")
    errors = {name: [getattr(passage, name) for passage in passed] for name in names}
    return {k: max(xs) if xs and all(map(math.isfinite, xs)) else None for k, xs in errors.items()}


def _stray_json(stray: CheckpointResult) -> dict[str, Any]:
    checkpoint = stray.checkpoint
    return {
        "checkpoint": stray.number,
        "time_s": checkpoint.time_s,
        **_worst([stray]),
        "position_tolerance_m": checkpoint.position_tolerance_m,
        "velocity_tolerance_m_per_s": checkpoint.velocity_tolerance_m_per_s,
    }


def _stray_lines(path: Path, stray: CheckpointResult, count: int) -> list[str]:
    wanted = stray.checkpoint
    head = f"Red: checkpoint {stray.number} of {count} in {path.name}, at {wanted.time_s:g} s,"
    if not math.isfinite(stray.motion.sum()):
        return [f"{head} is never reached: the simulation diverged."]

    def line(name: str, error: float, tolerance: float, unit: str, part: slice) -> str:
        now, then = (", ".join(f"{x + 0:.3f}" for x in m[part].round(3)) for m in motions)
        verdict = "over" if error > tolerance else "within"
        return (
            f"  {name} is off by {error:.4f} {unit}, {verdict} the tolerance of {tolerance:g}: "
            f"({now}) in place of ({then})."
        )

    motions = stray.motion, wanted.motion
    return [
        f"{head} strays.",
        line("Position", stray.position_error_m, wanted.position_tolerance_m, "m", slice(3)),
        line("Velocity", stray.velocity_error_m_per_s, wanted.velocity_tolerance_m_per_s, "m/s",
             slice(3, 6)),
    ]  # fmt: skip
