"""`diffcar new`."""

from pathlib import Path

from diffcar.cli.flags import DialChanges, Json, Replace, at_home


def new(
    sheet: str,
    /,
    *,
    out: Path,
    torque_curve: Path | None = None,
    column: list[str] | None = None,
    replace: Replace = False,
    changes: DialChanges = None,
    json: Json = False,
) -> int:
    """Make a car from a spec sheet, and bands and a recipe from its test results.

    Parameters
    ----------
    sheet
        A spec sheet, or a bundled one: 370z, mustang or mx5.
    out
        Where to save the car. The bands and the recipe go beside it, as -bands.toml and -fit.toml.
    torque_curve
        A dyno's CSV or an Assetto Corsa .lut, in place of the sheet's curve.
    column
        NAME=COLUMN:UNIT: where the curve's file has its rpm, torque or power. Repeats.
    """
    from diffcar.cli.new import new_command

    return new_command(
        sheet, at_home(out), changes or [], json,
        curve_path=torque_curve and at_home(torque_curve), columns=column or [], replace=replace,
    )  # fmt: skip
