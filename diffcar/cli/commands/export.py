"""`diffcar export`."""

from pathlib import Path
from typing import Literal

from diffcar.cli.flags import DialChanges, Json, Replace, at_home


def export(
    car: str,
    /,
    *,
    to: Literal["c", "csharp", "json"],
    out: Path = Path(),
    replace: Replace = False,
    changes: DialChanges = None,
    json: Json = False,
) -> int:
    """Write the vehicle as code for a game engine, or a car's dials for that code to load.

    Parameters
    ----------
    car
        A car file or a bundled name.
    to
        c writes diffcar.c and diffcar.h, and csharp Diffcar.cs: each runs any car, and has this one
        built in. json writes the dials alone, as CAR.json.
    out
        The folder to write to, which is made if need be. By default, this one.
    """
    from diffcar.cli.export import export_command

    return export_command(car, to, at_home(out), changes or [], json, replace=replace)
