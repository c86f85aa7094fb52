"""`diffcar diff`."""

from collections.abc import Sequence
from pathlib import Path

from diffcar.car.build import plain_dials
from diffcar.car.car_file import read_car
from diffcar.car.difference import changed_dials
from diffcar.car.tables import changes_table
from diffcar.cli.output import Output
from diffcar.cli.report import check_report, write_report
from diffcar.comparison.compare import diff_json
from diffcar.io.files import find
from diffcar.io.outputs import Destination
from diffcar.runtime.cache import use_cache
from diffcar.tuning.car_setup import load_setup
from diffcar.tuning.metric_changes import shifts
from diffcar.tuning.verdict import judge
from diffcar.tuning.verdict_tables import shifts_table, unfinished_lines

_LEAST_PCT = 0.1


def diff_command(
    sources: tuple[str, str],
    bands_source: str | None,
    only: Sequence[str],
    flags: Sequence[str],
    as_json: bool,
    *,
    plugins: Sequence[Path],
    report: Destination | None,
) -> int:
    output, first_path = Output(as_json), find(sources[0], "cars")
    first, first_name = read_car(first_path)
    second = load_setup(sources[1], bands_source, flags, plugins, only=only, own_bands=True)
    check_report(report, [("car", first_path), *second.files()])

    use_cache()
    with output.waiting("Measuring (the first run compiles)"):
        before, after = (judge(car, second.bands, only or None) for car in (first, second.car))
    changed = changed_dials(plain_dials(first), plain_dials(second.car))
    moved = shifts(before, after, _LEAST_PCT)
    notes = [f"Before: {sources[0]}. After: {sources[1]}.", *second.notes()]
    if second.bands_path or flags:
        notes.append("The world and the maneuvers' settings, such as speeds, apply to both cars.")
    output.say(" ".join(notes), "", style="bold")
    output.say(changes_table(changed, ()) if changed else "No dial differs.", "")
    output.say(*([shifts_table(moved, after), ""] if moved else []))
    if same := len(after.metrics) - len(moved):
        output.say(f"{same} of {len(after.metrics)} metrics are the same, within {_LEAST_PCT:g}%.")
    for when, verdict in (("Before", before), ("After", after)):
        output.say(*(f"{when}, {line}" for line in unfinished_lines(verdict)))
    if count := len(after.bands):
        output.say(f"Red bands, of {count}: {len(before.red)} before, {len(after.red)} after.")
    title = " against ".join(dict.fromkeys((second.name, first_name)))
    cars = [(car, second.bands) for car in (first, second.car)]
    saved = write_report(report, output, f"Diff of {title}", notes, cars, only)
    output.result(diff_json(changed, before, after, moved) | saved)
    return 0
