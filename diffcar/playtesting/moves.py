"""What a player may do: one move, of up to three strokes of the steering and a press of each pedal.

A move is a row of numbers. Each press has a level, a length, and a wait: since the stroke before,
or for a pedal since the start. A level of 0 leaves it out.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from diffcar.base.safe_math import at_least
from diffcar.physics import Inputs

CONTROLS: Sequence[str] = ("steer", "steer", "steer", "brake", "throttle")
STROKES = CONTROLS.count("steer")
_COUNT = len(CONTROLS)
# The places in a row. The travel is the time that a stick takes to its level, and 0 for keys.
SPEED_KMH, TRAVEL_S = 0, 1
LEVELS, LENGTHS_S, WAITS_S = (slice(2 + i * _COUNT, 2 + (i + 1) * _COUNT) for i in range(3))
SIZE = WAITS_S.stop

STICK_TRAVEL_S = 0.15
SHORTEST_PRESS_S = 0.08
_LEAST_LEVEL = 0.02
_LONGEST_S = np.array([3.0] * STROKES + [4.0, 20.0])
# The first stroke is at this time, so that a pedal can come before it.
_FIRST_S = 1.0
_LONGEST_WAIT_S = np.array([_FIRST_S, 1.5, 1.5, 5.0, 5.0])
LAST_STROKE_S = float((_LONGEST_S + _LONGEST_WAIT_S)[:STROKES].sum() + STICK_TRAVEL_S)
# Slower than this, full lock and full throttle ask for a donut.
SLOWEST_KMH = 40.0
# The last of the top speed takes minutes to reach.
TOP_SHARE = 0.95
# The throttle is down for most of any drive, so it is no effort.
_COUNTED = np.array([name != "throttle" for name in CONTROLS])
# How often a random move has each press.
_CHANCES = np.array([1.0, 0.7, 0.5, 0.4, 0.6])
_REVERSAL_CHANCE = 0.85
_WAIT_STEP_S = 0.3


def spans_s(move: Any) -> list[tuple[Any, Any]]:
    """When each press begins, and when it begins to let go."""
    spans = []
    for i, (length, wait) in enumerate(zip(move[LENGTHS_S], move[WAITS_S], strict=True)):
        start = wait + (spans[-1][1] if 0 < i < STROKES else 0)
        spans.append((start, start + length))
    return spans


def hands_off_s(move: Any) -> Any:
    """When the steering and the brake are let go, and any throttle is down."""
    presses = zip(CONTROLS, move[LEVELS], spans_s(move), strict=True)
    ends = [(level != 0) * span[name != "throttle"] for name, level, span in presses]
    return functools.reduce(at_least, ends) + move[TRAVEL_S]


def controls_at(move: Any, time_s: Any, tick_s: float) -> dict[str, Any]:
    """For the tick that begins then. A key that changes inside it counts for its share."""
    travel, controls = move[TRAVEL_S].clip(tick_s), dict.fromkeys(CONTROLS, 0.0)
    for name, level, span in zip(CONTROLS, move[LEVELS], spans_s(move), strict=True):
        down, up = (((time_s + tick_s - edge) / travel).clip(0, 1) for edge in span)
        controls[name] += level * (down - up)
    return controls


def inputs_at(move: Any, time_s: Any, tick_s: float) -> Inputs:
    return Inputs(**controls_at(move, time_s, tick_s))


def effort_s(moves: np.ndarray) -> np.ndarray:
    """How far the steering and the brake are pressed, times for how long."""
    return (np.abs(moves[..., LEVELS]) * moves[..., LENGTHS_S]) @ _COUNTED


def effort_slopes(move: np.ndarray) -> np.ndarray:
    slopes = np.zeros(SIZE)
    slopes[LEVELS] = np.sign(move[LEVELS]) * move[LENGTHS_S] * _COUNTED
    slopes[LENGTHS_S] = np.abs(move[LEVELS]) * _COUNTED
    return slopes


def described(move: np.ndarray) -> str:
    presses = []
    for name, level, (start, end) in zip(CONTROLS, move[LEVELS], spans_s(move), strict=True):
        control = name if name != "steer" else "left" if level > 0 else "right"
        amount = f"{abs(level):.0%} " if move[TRAVEL_S] else ""
        if level:
            presses.append((start, f"{amount}{control} for {end - start:.2f} s at {start:.2f} s"))
    listed = ", ".join(text for _, text in sorted(presses))
    return f"by {'stick' if move[TRAVEL_S] else 'keys'}: {listed}"


@dataclasses.dataclass(frozen=True)
class Moves:
    """All the moves in a car of this top speed. It is symmetric, so a sample starts to the left."""

    top_kmh: float
    tick_s: float

    @property
    def speeds_kmh(self) -> tuple[float, float]:
        fastest = float(np.floor(TOP_SHARE * self.top_kmh))
        return min(SLOWEST_KMH, float(np.ceil(fastest / 2))), fastest

    def sample(self, random: np.random.Generator, count: int) -> np.ndarray:
        """Half by keys and half by stick. A short press is as likely as a long one, by ratio."""
        moves, shape = np.zeros((count, SIZE)), (count, _COUNT)
        moves[:, SPEED_KMH] = random.uniform(*self.speeds_kmh, count)
        moves[:, TRAVEL_S] = STICK_TRAVEL_S * random.integers(2, size=count)
        present = random.random(shape) < _CHANCES
        present[:, :STROKES] = present[:, :STROKES].cumprod(axis=1)
        turns = np.where(random.random((count, STROKES - 1)) < _REVERSAL_CHANCE, -1, 1)
        moves[:, LEVELS] = present * random.uniform(_LEAST_LEVEL, 1, shape)
        moves[:, LEVELS][:, 1:STROKES] *= turns.cumprod(axis=1)
        shortest = np.maximum(moves[:, [TRAVEL_S]], SHORTEST_PRESS_S)
        moves[:, LENGTHS_S] = shortest * (_LONGEST_S / shortest) ** random.random(shape)
        moves[:, LENGTHS_S][:, -1] = random.uniform(0, _LONGEST_S[-1], count)
        moves[:, WAITS_S] = _LONGEST_WAIT_S * random.random(shape) ** 2
        return self.nearest(moves, moves)

    def nearest(self, rows: np.ndarray, like: np.ndarray) -> np.ndarray:
        """The moves with the presses of `like`. Keys are fully down, and for whole ticks."""
        moves = np.clip(rows, *self.bounds(like))
        moves[:, SPEED_KMH] = moves[:, SPEED_KMH].round()
        times = moves[:, LENGTHS_S.start :]
        ticks = np.ceil(times / self.tick_s - 0.5)
        # Rounding down must not make a press shorter than a finger can.
        ticks += (ticks * self.tick_s < SHORTEST_PRESS_S - 1e-9) & (times >= SHORTEST_PRESS_S)
        times[:] = np.where(moves[:, [TRAVEL_S]] > 0, times, ticks * self.tick_s)
        return moves

    def variants(self, move: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """What no slope leads to: a press left out or drawn anew, and keys for a stick or back."""
        without, drawn, other = np.tile(move, (_COUNT, 1)), self.sample(random, _COUNT), move.copy()
        without[:, LEVELS] *= 1 - np.eye(_COUNT)
        drawn[:, : LEVELS.start] = move[: LEVELS.start]
        kept = np.tile(~np.eye(_COUNT, dtype=bool), 3)
        np.copyto(drawn[:, LEVELS.start :], move[LEVELS.start :], where=kept)
        other[TRAVEL_S], pressed = STICK_TRAVEL_S - move[TRAVEL_S], move[LEVELS] * move[LENGTHS_S]
        if other[TRAVEL_S]:
            other[LEVELS] = pressed / np.maximum(move[LENGTHS_S], STICK_TRAVEL_S)
        else:
            other[LENGTHS_S] = np.abs(pressed)
        rows = np.vstack([without[move[LEVELS] != 0], drawn, other])
        return self.nearest(rows, rows)

    def bounds(self, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each number, for moves with the same presses, on the same keys or stick."""
        low, high, travel = moves.copy(), moves.copy(), moves[..., [TRAVEL_S]]
        low[..., SPEED_KMH], high[..., SPEED_KMH] = self.speeds_kmh
        side = np.sign(moves[..., LEVELS])
        least = side * np.where(travel > 0, _LEAST_LEVEL, 1)
        low[..., LEVELS], high[..., LEVELS] = np.minimum(least, side), np.maximum(least, side)
        shortest = np.maximum(travel, SHORTEST_PRESS_S)
        low[..., LENGTHS_S], high[..., LENGTHS_S] = shortest, _LONGEST_S
        low[..., WAITS_S], high[..., WAITS_S] = 0, _LONGEST_WAIT_S
        # A stick comes back to the center before it goes on.
        low[..., WAITS_S][..., 1:STROKES], low[..., WAITS_S.start] = shortest, _FIRST_S
        return low, high

    def scales(self, move: np.ndarray) -> np.ndarray:
        """A change in each number that matters about as much as any other. 0 if it is fixed."""
        scales = np.abs(move)
        scales[SPEED_KMH] /= 2
        scales[WAITS_S] = _WAIT_STEP_S
        for part in (LENGTHS_S, WAITS_S):
            scales[part] *= move[LEVELS] != 0
        return scales * np.less(*self.bounds(move))
