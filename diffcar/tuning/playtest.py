"""`playtest`: the gentlest inputs that upset a car, as scripts."""

import contextlib
import dataclasses
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich.text import Text

from diffcar.base.errors import InputError, InputWarning
from diffcar.car import Car, plain_dials, to_vector
from diffcar.io import Destination, Part, Shown, Source, user_path
from diffcar.io.files import typed_name
from diffcar.io.outputs import check_folder
from diffcar.io.shell import command_line
from diffcar.io.stamps import made_by, origin, stamped
from diffcar.playtesting import KINDS, Drives, Upset, confirmed, search_moves
from diffcar.playtesting.moves import SPEED_KMH, described, effort_s
from diffcar.tuning.car_setup import UNNAMED, changed_car
from diffcar.tuning.overrides import Changes, Overrides
from diffcar.world import World


@dataclasses.dataclass(frozen=True, kw_only=True)
class Finding:
    kind: str
    speed_kmh: float
    script: Path
    effort_s: float
    inputs: str

    def __str__(self) -> str:
        return f"A {self.kind} from {self.speed_kmh:g} km/h, {self.inputs}."

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"script": str(self.script)}


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Playtest(Shown):
    """What a playtest found.

    Attributes:
        ok: Whether it found nothing.
        findings: At most one of each `kind`: "spin", "rollover" and "wobble". Each has the
            `speed_kmh` that it starts at, its `script` file, its `effort_s`, and its `inputs` in
            words.
        speeds_kmh: The lowest and the highest speed that moves started at.
        moves: How many were driven.
    """

    findings: list[Finding]
    speeds_kmh: tuple[float, float]
    moves: int
    # The words that name the car on a command line, with its changes.
    _car: Sequence[str] = ("CAR",)

    @property
    def ok(self) -> bool:
        return not self.findings

    def parts(self) -> Iterator[Part]:
        low, high = self.speeds_kmh
        yield f"Drove {self.moves:,} moves by keys and by stick, from {low:g} to {high:g} km/h."
        for finding in self.findings:
            yield from ("", Text(str(finding), "bold red"), f"To watch it: {self._watch(finding)}")
        if self.ok:
            yield Text("None made it spin, roll over or wobble.", "green")

    def as_json(self) -> dict[str, Any]:
        findings = [each.as_json() | {"next": self._watch(each)} for each in self.findings]
        searched = {"speeds_kmh": self.speeds_kmh, "moves": self.moves}
        return {"ok": self.ok, "findings": findings, **searched}

    def _watch(self, finding: Finding) -> str:
        return command_line(["diffcar", "drive", *self._car, "--script", finding.script])


def playtest(
    car: Car | Source, *, changes: Overrides = (), out: Source | None = None, replace: bool = False
) -> Playtest:
    """Search for the gentlest input that makes a car spin, roll over or wobble unasked.

    A player has not asked for any of these by one ordinary move: up to three strokes of the
    steering, as in a turn or a swerve and back, with one press of the brake and one of the
    throttle. It is made on level ground, with the car's own assists and pedal mapping, from 40 km/h
    (or half the highest speed, if less) up to 95% of the top speed. A key is down for at least
    0.08 s, and a stick takes 0.15 s to get where it is going. The handbrake, a hop, a boost, a
    donut from rest and rocking the car on and on are asking, so none is tried.

    A spin is 45° of sideslip, and a rollover is a tilt of 73°, of the car or its trailer. A wobble
    is a swing that goes on with the hands off: 5 °/s of yaw each way, or 3° at a trailer's hitch,
    both 1 to 4 s and 4 to 7 s after the last press, without falling by half.

    The gentlest input has the least effort: how far the steering and the brake are pressed, times
    for how long. So a key for 0.2 s is as much as half a stick for 0.4 s. Throttle and speed are
    not counted.

    From the best of 4,096 random moves, the search follows gradients through the step: first to an
    upset, and then along its edge to less effort. A finding counts only once its script has been
    played as `diffcar run` plays it. The search is local, so no finding is no proof.

    Args:
        out: A folder for the scripts, which is made if need be. By default, a new temporary one.
    """
    parsed = Changes.parse(changes)
    car, _, path = changed_car(car, parsed)
    world, name = parsed.on_world(World()), path.stem if path else UNNAMED
    check_level(world)
    files = _ScriptFiles(name, path or to_vector(plain_dials(car)), out, replace)
    words = [typed_name(path, "cars") if path else "CAR"]
    words += [word for flag in parsed.flags for word in ("--set", flag)]
    tried = search_moves(drives := Drives(car, world))
    if not np.isfinite(tried.severities).all():
        raise InputError("the simulation diverged. Raise world.tick_hz, or soften the car.")
    return Playtest(
        findings=files.save(list(confirmed(drives, tried))),
        speeds_kmh=drives.moves.speeds_kmh,
        moves=len(tried.moves),
        _car=words,
    )


def check_level(world: World) -> None:
    if world.grade_pct:
        raise InputError("world.grade_pct: a playtest is on level ground. Leave it out.")


def findings_of(car: Car, name: str, world: World) -> list[Finding]:
    """With their scripts in a temporary folder."""
    drives = Drives(car, world)
    files = _ScriptFiles(name, to_vector(plain_dials(car)), None, False)
    return files.save(list(confirmed(drives, search_moves(drives))))


class _ScriptFiles:
    """Made before the search, so that a name that cannot be used costs no wait."""

    def __init__(
        self, name: str, car: Path | np.ndarray, out: Source | None, replace: bool
    ) -> None:
        self._name, self._car, self._replace = name, car, replace
        self._folder = folder = None if out is None else user_path(out)
        if folder and folder.is_dir():
            for kind in KINDS:
                self._file(folder, kind)[0].check([("car", car if isinstance(car, Path) else None)])
        elif folder and folder.exists():
            raise InputError(f"--out {folder} is a file. Name a folder.")
        elif folder:
            check_folder(folder)

    def save(self, upsets: Sequence[Upset]) -> list[Finding]:
        self._name_stale(upsets)
        if not upsets:
            return []
        folder = self._folder or Path(tempfile.mkdtemp(prefix="diffcar-playtest-"))
        with contextlib.suppress(OSError):  # The first file then says what is wrong.
            folder.mkdir(exist_ok=True)
        return [self._saved(folder, upset) for upset in upsets]

    def _name_stale(self, upsets: Sequence[Upset]) -> None:
        found = {upset.kind for upset in upsets}
        for kind in (kind for kind in KINDS if kind not in found):
            if self._folder and (path := self._file(self._folder, kind)[0].path).exists():
                stale = f"{path} is stale: this playtest found no {kind}. Delete it, or move it."
                warnings.warn(stale, InputWarning, stacklevel=2)

    def _saved(self, folder: Path, upset: Upset) -> Finding:
        file, source = self._file(folder, upset.kind)
        return Finding(
            kind=upset.kind,
            speed_kmh=float(upset.move[SPEED_KMH]),
            script=file.keep(stamped(upset.script, source)),
            effort_s=round(float(effort_s(upset.move)), 4),
            inputs=described(upset.move),
        )

    def _file(self, folder: Path, kind: str) -> tuple[Destination, str]:
        path = folder / f"{self._name}-{kind}.csv"
        source = origin("playtest", path, [("cars", self._car)])
        return Destination(path, self._replace, made_by(source)), source
