"""The slope of everything that the battery measures, along every dial."""

from collections.abc import Sequence

import numpy as np

from diffcar.analysis.reasons import gate
from diffcar.analysis.subject import Subject
from diffcar.battery.bench import Only

_STEP = 0.01


def jacobian(subject: Subject, paths: Sequence[str], only: Only = None) -> np.ndarray:
    """A row for each path and a column for each of the bench's, per `subject.size` of the dial.

    As in a fit, plain ground has automatic derivatives, and other ground has differences.
    """
    # A third of the dials wait on a switch. One move of them all shows if that leaves them idle.
    gated = [path for path in paths if gate(subject, path)]
    shares = np.random.default_rng(0).uniform(0.5, 1, len(gated))
    live = [path for path in paths if path not in gated]
    moves = [dict(zip(gated, shares, strict=True)), *({path: 1.0} for path in live)]
    together, *slopes = _along(subject, moves, only)
    found = dict(zip(live, slopes, strict=True)) | dict.fromkeys(gated, 0 * together)
    if gated and np.nan_to_num(together).any():
        found |= zip(gated, _along(subject, [{path: 1.0} for path in gated], only), strict=True)
    return np.array([found[path] for path in paths])


def _along(subject: Subject, moves: Sequence[dict[str, float]], only: Only) -> np.ndarray:
    bench, names = subject.bench, set(subject.bench.maneuvers if only is None else only)
    plain = names & bench.on_plain_ground()
    # Toward the inside of the valid range, so that a difference has a car at both ends.
    steps = {
        path: size if subject.allows(path, subject[path] + _STEP * size) else -size
        for move in moves
        for path in move
        for size in [subject.size(path)]
    }
    ahead = [{p: subject[p] + share * steps[p] for p, share in move.items()} for move in moves]
    directions = subject.copies(ahead) - subject.row
    slopes = bench.slopes(subject.row, directions, plain)
    if rough := names - plain:
        values = bench.values(np.vstack([subject.row, subject.row + _STEP * directions]), rough)
        with np.errstate(invalid="ignore"):
            slopes += (values[1:] - values[0]) / _STEP
    signs = [next((steps[path] / subject.size(path) for path in move), 1.0) for move in moves]
    return slopes * np.array(signs)[:, None]
