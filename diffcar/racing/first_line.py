"""Smooth lines between a circuit's edges, for the search of a lap to start from."""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from diffcar.racing.edges import Edges, chords, normals

_SPACING_M, _POINTS = 4.0, (128, 2048)
_MARGIN_M = 0.3
_BARRIERS = np.geomspace(1e-3, 1e-8, 28)
# Of the way to an edge that one step may go.
_MOST_SHARE = 0.8
# Each line would as soon be 1 m longer as bend to this radius for 1 m more.
_RADII_M = (12.0, 40.0, 120.0, 400.0)


def smooth_lines(edges: Edges) -> tuple[list[np.ndarray], np.ndarray]:
    """From nearly the shortest to nearly the straightest, and the step beside each point."""
    count = int(np.clip(edges.length_m / _SPACING_M, *_POINTS))
    steps = np.linspace(0, len(edges.center), count, endpoint=False).astype(int)
    # The normals of a polyline would cross each other at its corners.
    center = ndimage.gaussian_filter1d(edges.center, len(edges.center) / count, mode="wrap")[steps]
    left, right = edges.room_m(center, steps)
    half = np.maximum((left + right) / 2 - _MARGIN_M, 0.01)
    across = normals(center)
    middle = center + across * (left - right) / 2
    return [_least_bent(middle, across, half, radius) for radius in _RADII_M], steps


def _least_bent(
    middle: np.ndarray, across: np.ndarray, half: np.ndarray, radius: float
) -> np.ndarray:
    """The least of ∫ (κ² + 1 / radius²) ds, by Gauss-Newton steps inside a shrinking barrier."""
    count, diagonal = len(middle), sparse.diags_array
    same = sparse.csr_array(sparse.eye_array(count))
    following, before = (same[np.roll(np.arange(count), shift)] for shift in (-1, 1))
    shift, moves = np.zeros(count), (following - same) @ diagonal(across)
    for barrier in _BARRIERS:
        out = chords(middle + across * shift)
        # The real part is each chord's stretch, and the imaginary part its turn.
        changes, length = sparse.csr_array(diagonal(1 / out) @ moves), np.abs(out)
        span, stretch = (length + before @ length) / 2, diagonal(length) @ changes.real
        bend = np.angle(out / (before @ out)) / np.sqrt(span)
        slopes = diagonal(span**-0.5) @ (same - before) @ changes.imag
        slopes -= diagonal(bend / span / 4) @ (same + before) @ stretch
        left, right = half - shift, half + shift
        gradient = 2 * slopes.T @ bend + stretch.sum(axis=0) / radius**2
        gradient += barrier * (1 / left - 1 / right)
        hessian = (
            2 * slopes.T @ slopes + changes.imag.T @ diagonal(length / radius**2) @ changes.imag
        )
        hessian += diagonal(barrier * (left**-2 + right**-2))
        step = -spsolve(sparse.csc_array(hessian), gradient)
        shift += step / max(1, np.maximum(step / left, -step / right).max() / _MOST_SHARE)
    return middle + across * shift
