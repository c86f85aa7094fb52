"""`diffcar export`."""

from pathlib import Path
from typing import Literal

import diffcar
from diffcar.cli.flags import DialChanges, Json, Replace
from diffcar.cli.output import Output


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
    output = Output(json)
    with output.waiting("Translating the model"):
        result = diffcar.export_car(car, to=to, out=out, changes=changes or (), replace=replace)
    output.show(result)
    return 0
