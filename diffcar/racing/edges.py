"""Where a place lies between a circuit's edges. Places are complex numbers, x + iy."""

import numpy as np

from diffcar.base.errors import InputError
from diffcar.world import Line, Track

_STEP_M = 0.2
# In steps: a coarse search for some 30 m each way, and then a fine one.
_SEARCHES = (10 * np.arange(-15, 16), np.arange(-6, 7))


class Edges:
    """A circuit's center line in short steps, each with its distance to either edge."""

    def __init__(self, track: Track) -> None:
        outline = self.check(track).outline()
        x, y, right, left = np.vstack([outline, outline[0]]).T
        along = np.append(0, np.cumsum(np.hypot(np.diff(x), np.diff(y))))
        self.length_m = float(along[-1])
        at = np.linspace(0, self.length_m, round(self.length_m / _STEP_M), endpoint=False)
        self.center, self.left_m, self.right_m = (
            np.interp(at, along, column) for column in (x + 1j * y, left, right)
        )

    @staticmethod
    def check(track: Track) -> Line:
        if track.line is None or not track.line.closed:
            raise InputError(
                "the track is no circuit. Give it a [line] with closed = true, or use a CSV of a "
                "center line, or the bundled tight or fast."
            )
        return track.line

    def nearest(self, places: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The step that each place is abreast of. It is near the given one: a track may cross."""
        for search in _SEARCHES:
            tried = (steps[:, None] + search) % len(self.center)
            best = np.abs(self.center[tried] - places[:, None]).argmin(axis=1)
            steps = tried[np.arange(len(places)), best]
        return steps

    def room_m(self, places: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From each place to the left and to the right edge, negative beyond it."""
        steps = self.nearest(places, steps)
        away = (places - self.center[steps]) / self.ahead(steps)
        beyond = np.maximum(np.abs(away.real) - _STEP_M, 0)
        off = np.copysign(np.hypot(away.imag, beyond), away.imag)
        return self.left_m[steps] - off, self.right_m[steps] + off

    def ahead(self, steps: np.ndarray) -> np.ndarray:
        chord = self.center.take(steps + 1, mode="wrap") - self.center.take(steps - 1, mode="wrap")
        return chord / np.abs(chord)


def chords(path: np.ndarray) -> np.ndarray:
    """From each place of a closed path to the next."""
    return np.roll(path, -1) - path


def curvature_per_m(path: np.ndarray) -> np.ndarray:
    out = chords(path)
    back = np.roll(out, 1)
    return 2 * np.angle(out / back) / (np.abs(out) + np.abs(back))


def normals(path: np.ndarray) -> np.ndarray:
    """Of unit length, to the left."""
    across = np.roll(path, -1) - np.roll(path, 1)
    return 1j * across / np.abs(across)
