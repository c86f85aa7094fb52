"""The exported driver in Godot and in Rapier: its laps against the optimum, and its recoveries.

Laps and edges are judged here, from where the car went. It needs Godot, Node and npm.

python -m validation.driver [CAR:TRACK...]
"""

import dataclasses
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from diffcar import World, export_car, load_car, load_track, use_cache
from diffcar.racing import tune_driver
from harness import godot
from validation import rapier

PAIRS = [f"{car}-tuned:{track}" for car in ("hatch", "coupe") for track in ("tight", "fast")]
LAPS, RAPIER_LAPS, WITHIN, LESS_GRIP = 20, 3, 0.05, 0.9
# A recovery may cost so much, and then the next lap is as good as ever.
MOST_LOST_S, AS_EVER = 20.0, 0.01
UPSETS = {
    "push of 6 m/s": {"left_m_per_s": 6},
    "spin of 5 rad/s": {"yaw_rad_per_s": 5},
    "roll onto the roof": {"topples": True},
}
_TICK_S = 1 / World().tick_hz
_FINE_M = 0.05


@dataclasses.dataclass(frozen=True)
class Run:
    """One car's race, with an entry for each tick."""

    along_m: np.ndarray  # from the start line, over all laps
    off_m: np.ndarray  # past an edge, and negative inside
    laps_s: np.ndarray
    own_laps_s: list[float]  # by the exported clock
    jolt_m_per_s: float  # the most that its velocity changed in a tick: the tires give about 0.2


@dataclasses.dataclass(frozen=True)
class Race:
    """An export with a driver, in a folder that is ready to run."""

    folder: Path
    car: str
    track: str
    engine: str  # "rapier", or a back end of Godot

    def run(
        self, seconds: float, *cars: dict[str, Any], laps: int = -1, friction: float = 1,
        upsets: Sequence[dict[str, Any]] = (),
    ) -> list[Run]:  # fmt: skip
        """Until the first car has done its laps. The track lies turned, and off the origin."""
        entry = {"along_m": -30, "across": 0, "turn_rad": 0, "skill": 1, "drives": True}
        calm = {"left_m_per_s": 0, "yaw_rad_per_s": 0, "topples": False}
        stem = "car" if self.engine == "rapier" else f"res://cars/{self.car}"
        given = json.dumps({
            "car": f"{stem}.json", "driver": f"{stem}.{self.track}.driver.json",
            "origin": [40, -25], "turn_rad": 2, "friction": friction, "seconds": seconds,
            "laps": laps, "cars": [entry | car for car in cars or [{}]],
            "upsets": [calm | upset for upset in upsets],
        })  # fmt: skip
        script = Path(__file__).with_suffix(".mjs" if self.engine == "rapier" else ".gd")
        if self.engine == "rapier":
            command = ["node", shutil.copy(script, self.folder), given]
            logs = json.loads(subprocess.check_output(command, cwd=self.folder))
        else:
            logs = godot.script_answer(self.folder, self.engine, script, given)
        return [judged(log, self.track) for log in logs]


def judged(log: dict[str, Any], track: str) -> Run:
    line = load_track(track).line
    assert line
    outline = np.vstack([line.outline(), line.outline()[0]])
    along = np.append(0, np.cumsum(np.hypot(*np.diff(outline[:, :2], axis=0).T)))
    at = np.arange(0, along[-1], _FINE_M)
    x, y, right, left = (np.interp(at, along, column) for column in outline.T)
    far, row = KDTree(np.c_[x, y]).query(np.c_[log["x"], log["y"]])
    center = x + 1j * y
    ahead = (np.roll(center, -1) - center)[row]
    seen = (log["x"] + 1j * np.array(log["y"]) - center[row]) * np.abs(ahead) / ahead
    gone = np.unwrap(at[row] + seen.real, period=along[-1])
    gone -= along[-1] * np.round(gone[0] / along[-1])
    lines = np.arange(0, gone.max(), along[-1])
    crossed = np.interp(lines, np.maximum.accumulate(gone), np.arange(len(gone)) * _TICK_S)
    off = far - np.where(seen.imag > 0, left[row], right[row])
    jolt = np.hypot(*np.diff([log["x"], log["y"]], 2)).max() / _TICK_S
    return Run(gone, off, np.diff(crossed), log["laps_s"], jolt)


def _laps(race: Race, count: int, friction: float, optima: Sequence[float]) -> tuple[str, bool]:
    """Flying laps, after one from the grid."""
    (run,) = race.run(2 * (count + 1) * optima[0], laps=count + 1, friction=friction)
    run = dataclasses.replace(run, laps_s=run.laps_s[1:])
    slowest = run.laps_s.max(initial=0)
    over = [slowest / optimum - 1 for optimum in optima]
    found = f"{len(run.laps_s)} laps of {run.laps_s.min(initial=slowest):.2f} to {slowest:.2f} s: "
    found += ", ".join(f"{x:+.1%} on {y:.2f} s" for x, y in zip(over, optima, strict=True))
    found += f". Past an edge by {run.off_m.max():.2f} m"
    return found, len(run.laps_s) == count and over[-1] <= WITHIN and run.off_m.max() <= 0


def _recoveries(race: Race, lap_s: float, upset: dict[str, Any]) -> tuple[str, bool]:
    """At four places of a lap, with a calm lap after each."""
    lost, after = [], []
    (calm,) = race.run(6 * lap_s, laps=3)
    for share in 0.15, 0.35, 0.55, 0.75:
        (run,) = race.run(8 * lap_s, laps=3, upsets=[upset | {"at_s": (1 + share) * lap_s + 5}])
        laps = np.append(run.laps_s, [np.inf] * 3)
        lost.append(laps[:2].sum() - calm.laps_s[:2].sum())
        after.append(laps[2] / calm.laps_s[2] - 1)
    found = f"Lost {min(lost):.1f} to {max(lost):.1f} s. The next lap: {max(after):+.2%}"
    return found, max(lost) < MOST_LOST_S and max(after) < AS_EVER


def checks(car: str, track: str, folder: Path) -> Iterator[tuple[str, str, bool]]:
    dry, wet = (
        float(tune_driver(load_car(car), World(friction=x), load_track(track)).optimum_s)
        for x in (1.0, LESS_GRIP)
    )
    godot.export_here(car, folder / "godot", track=track)
    race = Race(folder / "godot", car, track, "jolt")
    yield "Jolt", *_laps(race, LAPS, 1, [dry])
    yield "Jolt, 10% less grip", *_laps(race, LAPS, LESS_GRIP, [dry, wet])
    yield "GodotPhysics", *_laps(dataclasses.replace(race, engine="godot"), RAPIER_LAPS, 1, [dry])
    for name, upset in UPSETS.items():
        yield f"Jolt, {name}", *_recoveries(race, dry, upset)
    export_car(car, to="web", out=folder / "web", track=track, replace=True)
    rapier.install(folder / "web")
    yield "Rapier", *_laps(Race(folder / "web", car, track, "rapier"), RAPIER_LAPS, 1, [dry])


def main() -> int:
    use_cache()
    missed = False
    print("| Car | Track | Check | Found | |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for car, track in (pair.split(":") for pair in sys.argv[1:] or PAIRS):
            for name, found, ok in checks(car, track, Path(folder, car, track)):
                print(
                    f"| {car} | {track} | {name} | {found} | {'' if ok else 'MISSED'} |", flush=True
                )
                missed |= not ok
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
