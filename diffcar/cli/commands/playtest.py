"""The `playtest` command."""

import diffcar
from diffcar.cli import flags
from diffcar.cli.process import start


def playtest(
    car: flags.CarName,
    /,
    *,
    out: flags.UserPath | None = None,
    replace: flags.Replace = False,
    changes: flags.DialChanges = (),
    device: flags.OneCarDevice = "cpu",
    json: flags.Json = False,
) -> int:
    """Search for a player's inputs that spin, roll or wobble a car. Exit 1 if there are any.

    Args:
        out: A folder for the scripts that show them. By default, a new temporary one.
    """
    output = start(device, json)
    with output.waiting("Driving (the first playtest compiles)"):
        result = diffcar.playtest(car, changes=changes, out=out, replace=replace)
    output.show(result)
    return 0 if result.ok else 1
