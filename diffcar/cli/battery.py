"""`diffcar battery`."""

from collections.abc import Sequence
from pathlib import Path

from diffcar.cli.output import Output
from diffcar.cli.report import check_report, write_report
from diffcar.io.outputs import Destination
from diffcar.runtime.cache import use_cache
from diffcar.tuning.car_setup import load_setup
from diffcar.tuning.json import verdict_json
from diffcar.tuning.verdict import judge
from diffcar.tuning.verdict_tables import unfinished_lines, verdict_table


def battery_command(
    source: str,
    bands_source: str | None,
    only: Sequence[str],
    flags: Sequence[str],
    as_json: bool,
    *,
    plugins: Sequence[Path],
    report: Destination | None,
) -> int:
    given, output = load_setup(source, bands_source, flags, plugins, only=only), Output(as_json)
    check_report(report, given.files())

    use_cache()
    with output.waiting("Measuring (the first run compiles)"):
        verdict = judge(given.car, given.bands, only or None)
    output.say(given.title, style="bold")
    output.say(verdict_table(verdict, everything=True), "")
    output.say(*unfinished_lines(verdict))
    if verdict.bands:
        say_tally(output, verdict.red, len(verdict.bands))
    else:
        output.say("No band applies to these. Give some with --bands to compare them.")
    notes, cars = [f"Car: {source}.", *given.notes()], [(given.car, given.bands)]
    saved = write_report(report, output, f"Battery of {given.name}", notes, cars, only)
    output.result(verdict_json(verdict) | saved)
    return 0 if verdict.ok else 1


def say_tally(output: Output, red: Sequence[str], count: int) -> None:
    if not red:
        output.say(f"Green: {count} of {count} bands.", style="bold green")
    else:
        output.say(f"Red: {len(red)} of {count} bands: {', '.join(red)}.", style="bold red")
