"""`diffcar battery`."""

from collections.abc import Sequence

from diffcar.base.errors import InputError, suggest
from diffcar.cli.common import Changes, Output, use_cache
from diffcar.formats.cars import read_car
from diffcar.formats.files import find
from diffcar.tuning.verdict import Verdict, judge
from diffcar.views.json import verdict_json
from diffcar.views.terminal import unfinished_lines, verdict_table


def battery_command(
    source: str, bands_source: str | None, only: Sequence[str], flags: Sequence[str], as_json: bool
) -> int:
    changes, output = Changes.parse(flags), Output(as_json)
    car, name = read_car(find(source, "cars"), changes.car)
    bands = changes.on_bands(None if bands_source is None else find(bands_source, "bands"))
    for maneuver in only:
        if maneuver not in bands.maneuvers:
            fix = suggest(maneuver, bands.maneuvers)
            raise InputError(f"--only: unknown maneuver {maneuver}. {fix}")

    use_cache()
    # All of them run even for --only: the whole battery is quick, and a part would recompile.
    with output.waiting("Measuring (the first run compiles)"):
        verdict = judge(car, bands).only(only or bands.maneuvers)
    output.say(name, style="bold")
    output.say(verdict_table(verdict, everything=True), "")
    output.say(*unfinished_lines(verdict))
    if verdict.bands:
        say_tally(output, verdict)
    else:
        output.say("No band applies to these. Give some with --bands to compare them.")
    output.result(verdict_json(verdict))
    return 0 if verdict.ok else 1


def say_tally(output: Output, verdict: Verdict) -> None:
    count = len(verdict.bands)
    if verdict.ok:
        output.say(f"Green: {count} of {count} bands.", style="bold green")
    else:
        red = f"Red: {len(verdict.red)} of {count} bands: {', '.join(verdict.red)}."
        output.say(red, style="bold red")
