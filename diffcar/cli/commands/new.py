"""`diffcar new`."""

import diffcar
from diffcar.cli.flags import DialChanges, Json, Replace, UserPath
from diffcar.cli.output import Output
from diffcar.cli.shell import command_line


def new(
    sheet: str,
    /,
    *,
    out: UserPath,
    torque_curve: UserPath | None = None,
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
    made = diffcar.car_from_sheet(
        sheet, torque_curve=torque_curve, columns=column or (), changes=changes or ()
    )
    files, output = [str(file) for file in made.save(out, replace=replace)], Output(json)
    bands, recipe = files[1:] or (None, None)
    step = command_line(["diffcar", *(["fit", recipe] if recipe else ["battery", out])])
    output.show(made, out=str(out), bands_out=bands, recipe_out=recipe, next=step)
    output.say(f"Saved {', '.join(files)}.")
    output.say(f"To {'fit it to its test results' if recipe else 'measure it'}: {step}")
    return 0
