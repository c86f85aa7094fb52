"""From a move to a script, which counts only once it has been played."""

import dataclasses
import math
from collections.abc import Iterator

import numpy as np
from jax import Array, lax

from diffcar.physics import Observation
from diffcar.playback.play import Drive
from diffcar.playback.scripts import parse_script, script_text
from diffcar.playtesting.drives import Drives
from diffcar.playtesting.moves import LAST_STROKE_S, SPEED_KMH, controls_at, hands_off_s
from diffcar.playtesting.search import Tried
from diffcar.playtesting.upsets import KINDS, WATCHED_S, Watch
from diffcar.runtime.program import Program
from diffcar.world import Track

_DECIMALS = 4
# A script goes on for this long, to show what becomes of the car.
_AFTER_S = 3.0
_MOST_PLAYED = 40


@dataclasses.dataclass(frozen=True)
class Upset:
    kind: str
    move: np.ndarray
    script: str  # the text of its file


def confirmed(drives: Drives, tried: Tried) -> Iterator[Upset]:
    """For each kind, the gentlest move whose script upsets the car as it did.

    One at the very edge may not, because a script has fewer digits.
    """
    for index, kind in enumerate(KINDS):
        moves = tried.upsets(kind).moves
        places = np.geomspace(1, len(moves), _MOST_PLAYED).round() - 1 if len(moves) else ()
        for move in moves[np.unique(places).astype(int)]:
            whole = _script(drives, move, LAST_STROKE_S + WATCHED_S)
            severities, over_s = _played(drives, move, whole)
            if severities[index] >= 1:
                yield Upset(kind, move, _script(drives, move, over_s + _AFTER_S))
                break


def _script(drives: Drives, move: np.ndarray, seconds: float) -> str:
    tick_hz, ticks = drives.world.tick_hz, math.ceil(seconds * drives.world.tick_hz)
    controls = controls_at(move, np.arange(ticks + 1) / tick_hz, 1 / tick_hz)
    table = np.transpose([*controls.values()]).round(_DECIMALS) + 0
    changes = np.flatnonzero(np.diff(table, axis=0).any(axis=1)) + 1
    rows = {int(i): dict(zip(controls, table[i], strict=True)) for i in (0, *changes, ticks)}
    return script_text(rows, tick_hz, move[SPEED_KMH])


def _played(drives: Drives, move: np.ndarray, text: str) -> tuple[np.ndarray, float]:
    """The severities of a script as `diffcar run` plays it, and when there is no more to see."""
    script = parse_script(text, drives.world.tick_hz)
    parts = list(Drive(drives.car, drives.world, Track(), script.speed_kmh, script).play())
    trace = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    severities, over_s = _WATCHED(trace, move.astype(trace["time_s"].dtype))
    return severities, float(over_s)


def _watched_trace(trace: Observation, move: Array) -> tuple[Array, Array]:
    def advance(watch: Watch, row: Observation) -> tuple[Watch, None]:
        return watch.after(row, hands_off_s(move), trace["time_s"][0]), None

    watch = lax.scan(advance, Watch.start(), trace)[0]
    return watch.severities(), watch.until_s


_WATCHED = Program(_watched_trace)
