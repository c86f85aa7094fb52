"""Runs an exported project in Godot, which must be on the PATH."""

import json
import platform
import shutil
import subprocess
from pathlib import Path
from typing import Any
from unittest import mock

from diffcar import export_car
from diffcar.export import ExportResult
from diffcar.export.godot import LIBRARIES

BACK_ENDS = {"godot": "GodotPhysics3D", "jolt": "Jolt Physics"}
_LIMIT_S = 300


def godot_path() -> str | None:
    return shutil.which("godot")


def export_here(car: Any, out: Path, **more: Any) -> ExportResult:
    """With this machine's library alone, which takes a fifth of the time to build.

    It has a driver only if it is given a track.
    """
    system = {"Darwin": "macos"}.get(platform.system(), platform.system().lower())
    tags = f"{system}.{'arm64' if platform.machine() in ('arm64', 'aarch64') else 'x86_64'}"
    more.setdefault("driver", "track" in more)
    with mock.patch.dict(LIBRARIES, {tags: LIBRARIES[tags]}, clear=True):
        return export_car(car, to="godot", out=out, **more)


def use_back_end(project: Path, back_end: str) -> None:
    (project / "override.cfg").write_text(f'[physics]\n3d/physics_engine="{BACK_ENDS[back_end]}"\n')


def headless(project: Path, *arguments: Any) -> subprocess.CompletedProcess[str]:
    command = ["godot", "--headless", "--path", project, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=_LIMIT_S)


def answer(project: Path, back_end: str, *arguments: Any) -> Any:
    """The JSON on the last line. Godot carries on after a script's error, and this does not."""
    use_back_end(project, back_end)
    done = headless(project, *arguments)
    if done.returncode or "ERROR" in done.stderr:
        raise RuntimeError(f"Godot ended with {done.returncode}:\n{done.stdout}\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def script_answer(project: Path, back_end: str, script: Path, *arguments: Any) -> Any:
    """Of a script that is the main loop, run as fast as it goes at 50 ticks a second."""
    return answer(project, back_end, "--fixed-fps", 50, "--script", script, "--", *arguments)
