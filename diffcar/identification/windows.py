"""A timeline cut into windows, each with its run-in, and which of them are held out."""

import dataclasses

import numpy as np

from diffcar.base.errors import InputError
from diffcar.identification.timeline import Timeline

# Long enough for soft springs to forget how they started. With 1 s, a pickup's dampers are 6% off.
RUN_IN_S = 2.0
_LEAST_RUN_IN_S = 0.2
_SHORTEST_S = 0.3
_MOVING_M_PER_S = 1.0
# Every fifth stretch is held out. A stretch has at most so many windows.
FOLDS, USUAL_FOLD, _STRETCH = 5, 3, 5


@dataclasses.dataclass(frozen=True)
class Windows:
    begins: np.ndarray  # the tick at which each car is let go
    lengths: np.ndarray  # in ticks
    fragments: np.ndarray  # of the timeline, that each lies in

    def __len__(self) -> int:
        return len(self.begins)

    def __getitem__(self, which: np.ndarray | slice) -> "Windows":
        return Windows(self.begins[which], self.lengths[which], self.fragments[which])

    def some(self, count: int) -> "Windows":
        """Evenly spread."""
        places = np.linspace(0, len(self) - 1, min(count, len(self)))
        return self[np.unique(places.round().astype(int))]

    def before(self, ticks: int) -> "Windows":
        """Those that end where these begin."""
        begins = np.maximum(self.begins - ticks, self.fragments[:, 0])
        return Windows(begins, self.begins - begins, self.fragments)

    def ticks(self, first: int, last: int) -> np.ndarray:
        """From so many after each beginning to so many, both included, within the fragment."""
        ticks = self.begins[:, None] + np.arange(first, last + 1)
        return np.clip(ticks, self.fragments[:, :1], self.fragments[:, 1:] - 1)


def cut(timeline: Timeline, forward: np.ndarray, ticks: int) -> Windows:
    """Those in which the car moves. A log too short for five gets shorter ones."""
    lead = round(_LEAST_RUN_IN_S * timeline.tick_hz)
    shortest = min(round(_SHORTEST_S * timeline.tick_hz), ticks)
    room = np.maximum(np.diff(timeline.fragments)[:, 0] - 1 - lead, 0).sum()
    step = int(np.clip(room // FOLDS, shortest, ticks))
    found = [
        (begin, min(step, end - 1 - begin), first, end)
        for first, end in timeline.fragments.tolist()
        for begin in range(first + lead, end - max(shortest, step // 2), step)
        if not np.isnan(forward[begin])
        and (np.abs(forward[begin : begin + step + 1]) > _MOVING_M_PER_S).any()
    ]
    if len(found) < 2:
        raise InputError(
            "there is too little driving in it. Record at least a second, with no gaps, in which "
            f"the car goes faster than {_MOVING_M_PER_S:g} m/s; a few minutes are better."
        )
    table = np.array(found)
    return Windows(table[:, 0], table[:, 1], table[:, 2:])


def held_out(count: int, fold: int) -> np.ndarray:
    """In stretches, so that few held-out windows have a fitted one beside them."""
    stretch = np.arange(count) // np.clip(count // (4 * FOLDS), 1, _STRETCH)
    return stretch % FOLDS == min(fold, count - 1)
