"""`diffcar sensitivity`."""

from collections.abc import Sequence
from pathlib import Path

from diffcar.base.errors import InputError
from diffcar.cli.output import Output
from diffcar.cli.report import check_report, write_report
from diffcar.explain import tables as words
from diffcar.explain.sensitivity import Sensitivity, study
from diffcar.explain.sobol import DEFAULT_SAMPLES
from diffcar.explain.tables import sensitivity_json
from diffcar.io.outputs import Destination
from diffcar.runtime.cache import use_cache
from diffcar.tuning.car_setup import load_setup
from diffcar.tuning.verdict_tables import unfinished_lines


def sensitivity_command(
    source: str,
    bands_source: str | None,
    only: Sequence[str],
    flags: Sequence[str],
    as_json: bool,
    *,
    free: Sequence[str] | None,
    samples: int | None,
    top: int | None,
    plugins: Sequence[Path],
    report: Destination | None,
) -> int:
    given = load_setup(source, bands_source, flags, plugins, only=only, own_bands=True)
    output, samples = Output(as_json), DEFAULT_SAMPLES if samples is None else samples
    if top is not None and top < 1:
        raise InputError(f"--top is {top}. Use a whole number, 1 or more.")
    check_report(report, given.files())

    use_cache()
    with output.waiting("Measuring (the first run compiles)") as status:
        found = study(given.car, given.bands, only or None, free, samples, status.update)
    output.say(" ".join([f"{given.name}.", *given.notes()]), style="bold")
    banded = [] if only else [band.metric for band in found._verdict.bands]
    _say(output, found, banded or list(found.metrics), top or words.TOP)
    if banded:
        output.say("These are the banded metrics. For the others, use --only or --json.")
    notes, cars = [f"Car: {source}.", *given.notes()], [(given.car, given.bands)]
    title = f"Sensitivity of {given.name}"
    saved = write_report(report, output, title, notes, cars, only, study=found)
    output.result(sensitivity_json(found) | saved)
    return 0


def _say(output: Output, found: Sensitivity, metrics: Sequence[str], top: int) -> None:
    output.say("Each metric's change for 1% more of a dial, and its real change at 2% each way.")
    output.say(*([words.sobol_intro(found)] if found.sobol else []), "")
    for metric in (metric for metric in metrics if metric in found.effects):
        moves = bool(found.effects[metric])
        output.say(words.effects_table(found, metric, top) if moves else f"{metric}: no slope.")
        output.say(*words.metric_lines(found, metric), "")
    notes = [*unfinished_lines(found._verdict), *words.skipped_lines(found, metrics)]
    notes += words.unfinished_samples(found, metrics)
    output.say(*notes, *([""] if notes else []))

    if found.together:
        output.say("Dials that only act together", style="bold")
        output.say(*(f"- {line}" for line in words.together_lines(found)), "")
    output.say("Room", style="bold")
    if found.room:
        output.say(f"{words.ROOM_INTRO} The tightest first.", "", words.room_table(found, 2 * top))
    else:
        output.say(words.no_room(found))
    output.say("", "Dials that do nothing here", style="bold")
    output.say(*words.idle_intro(found))
    output.say(*(f"- {why} {', '.join(paths)}" for why, paths in words.idle(found)), "")
