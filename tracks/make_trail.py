"""Writes trail.npy, the heightmap of trail.toml: python tracks/make_trail.py"""

import tomllib
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
ROWS, COLUMNS = 121, 241


def ease(share: np.ndarray) -> np.ndarray:
    return np.sin(np.pi / 2 * np.clip(share, 0, 1)) ** 2


def window(at: np.ndarray, start: float, end: float, edge: float) -> np.ndarray:
    return ease((at - start) / edge) * ease((end - at) / edge)


def heights_m(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    random, rolling = np.random.default_rng(7), np.zeros_like(x)
    for wavelength, rise in ((90, 0.8), (61, 0.5), (43, 0.3), (29, 0.15), (17, 0.06), (7, 0.015)):
        heading, phase = random.uniform(-1, 1), random.uniform(0, 2 * np.pi)
        along = x * np.cos(heading) + y * np.sin(heading)
        rolling += rise * np.sin(2 * np.pi * along / wavelength + phase)
    whoops = 0.13 * np.sin(2 * np.pi * x / 8) * window(x, 62, 102, 8) * window(y, -20, 32, 12)
    side_slope = 1.6 * np.tanh((y + 8) / 14) * window(x, 90, 175, 35)
    # Level at the start of the line, and at the edges, past which the ground stays level.
    fade = window(x, -5, x.max(), 35) * window(y, y.min(), y.max(), 35)
    return 4 + (rolling + whoops + side_slope) * fade


def main() -> None:
    field = tomllib.loads((HERE / "trail.toml").read_text(encoding="utf-8"))["heightfield"][0]
    x, y = np.meshgrid(
        field["x_m"] + field["cell_m"] * np.arange(COLUMNS, dtype=float),
        field["y_m"] + field["cell_m"] * np.arange(ROWS, dtype=float)[::-1],
    )
    samples = np.round(heights_m(x, y) / field["height_m"] * 65535)
    np.save(HERE / field["file"], samples.astype("<u2"))


if __name__ == "__main__":
    main()
