"""`diffcar battery`."""

from collections.abc import Sequence
from pathlib import Path

from diffcar.base.errors import InputError, suggest
from diffcar.cli.common import Changes, Output, use_cache
from diffcar.formats.cars import read_car
from diffcar.formats.files import find
from diffcar.formats.plugins import load_plugins
from diffcar.tuning.verdict import judge
from diffcar.views.json import verdict_json
from diffcar.views.terminal import unfinished_lines, verdict_table


def battery_command(
    source: str,
    bands_source: str | None,
    only: Sequence[str],
    flags: Sequence[str],
    as_json: bool,
    *,
    plugins: Sequence[Path],
) -> int:
    changes, output = Changes.parse(flags), Output(as_json)
    car_path = find(source, "cars")
    read_car(car_path)
    bands_path = None if bands_source is None else find(bands_source, "bands")
    bands, changes = changes.on_bands(bands_path, load_plugins(plugins))
    car, name = read_car(car_path, changes.car)
    for maneuver in only:
        if maneuver not in bands.maneuvers:
            fix = suggest(maneuver, bands.maneuvers)
            raise InputError(f"--only: unknown maneuver {maneuver}. {fix}")

    use_cache()
    with output.waiting("Measuring (the first run compiles)"):
        verdict = judge(car, bands, only or None)
    output.say(name, style="bold")
    output.say(verdict_table(verdict, everything=True), "")
    output.say(*unfinished_lines(verdict))
    if verdict.bands:
        say_tally(output, verdict.red, len(verdict.bands))
    else:
        output.say("No band applies to these. Give some with --bands to compare them.")
    output.result(verdict_json(verdict))
    return 0 if verdict.ok else 1


def say_tally(output: Output, red: Sequence[str], count: int) -> None:
    if not red:
        output.say(f"Green: {count} of {count} bands.", style="bold green")
    else:
        output.say(f"Red: {len(red)} of {count} bands: {', '.join(red)}.", style="bold red")
