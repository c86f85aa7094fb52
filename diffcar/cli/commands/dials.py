"""`diffcar dials`."""

import diffcar
from diffcar.cli.flags import DialChanges, Json
from diffcar.cli.output import Output


def dials(car: str | None = None, /, *, changes: DialChanges = None, json: Json = False) -> int:
    """List the dials, with value, unit, ranges and meaning.

    Parameters
    ----------
    car
        A car file or a bundled name. Without it, the defaults.
    """
    Output(json).show(diffcar.list_dials(car, changes=changes or ()))
    return 0
