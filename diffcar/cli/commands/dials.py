"""`diffcar dials`."""

from diffcar.cli.flags import DialChanges, Json


def dials(car: str | None = None, /, *, changes: DialChanges = None, json: Json = False) -> int:
    """List the dials, with value, unit, ranges and meaning.

    Parameters
    ----------
    car
        A car file or a bundled name. Without it, the defaults.
    """
    from diffcar.tuning.dial_list import dials_command

    return dials_command(car, changes or [], json)
