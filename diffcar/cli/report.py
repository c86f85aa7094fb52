"""`--report`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from diffcar.analysis.dossier import dossier
from diffcar.base.errors import InputError
from diffcar.car.model import Car
from diffcar.cli.common import Output, check_output
from diffcar.formats.files import writing
from diffcar.tuning.bands import Bands
from diffcar.views.html.report import page


def check_report(path: Path | None, files: Iterable[tuple[str, Path | None]]) -> None:
    """Before the work begins."""
    if path is None:
        return
    check_output(path, files, "--report")
    if path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report {path} exists, and is no page. Choose a name ending in .html.")


def write_report(
    path: Path | None,
    output: Output,
    title: str,
    notes: Sequence[str],
    cars: Sequence[tuple[Car, Bands]],
    only: Sequence[str],
    **more: Any,
) -> dict[str, str]:
    """What `--json` says of it."""
    if path is None:
        return {}
    with output.waiting("Driving for the report (the first one compiles)"):
        text = page(title, notes, dossier(cars, only or None), **more)
    return save_report(path, text, output)


def save_report(path: Path, text: str, output: Output) -> dict[str, str]:
    with writing(path) as file:
        file.write(text)
    output.say(f"Saved the report as {path}.")
    return {"report": str(path)}
