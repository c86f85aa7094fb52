"""The report: one page about a car, or about two."""

from collections.abc import Iterator, Sequence

from diffcar.car.difference import changed_dials
from diffcar.car.tables import changes_table
from diffcar.explain import tables as words
from diffcar.explain.heat_map import heat_map
from diffcar.explain.sensitivity import Sensitivity
from diffcar.io.html.document import Section, charts, document
from diffcar.io.html.markup import fold, from_terminal, join, tag
from diffcar.report import band_bars as bars
from diffcar.report import plots
from diffcar.report.measurements import Measurements
from diffcar.tuning.bands import maneuver_of
from diffcar.tuning.fit_tables import (
    conditions_table,
    conflict_lines,
    design_table,
    guard_lines,
    side_effects_table,
)
from diffcar.tuning.result import FitResult
from diffcar.tuning.verdict_tables import measured_text, unfinished_lines, verdict_table

_TOP_INDICES = 3
_TOP_ROOMS = 20


def page(
    title: str,
    notes: Sequence[str],
    measured: Measurements,
    *,
    fit: FitResult | None = None,
    study: Sensitivity | None = None,
) -> str:
    """`notes` say where the cars and the bands came from."""
    sections = [
        *_metrics(measured, fit),
        *_changes(measured, fit),
        *(_fit(fit) if fit else ()),
        *_effects(measured),
        *(_study(study, measured) if study else ()),
        *_driving(measured),
    ]
    return document(title, _tally(measured, fit), notes, sections)


def _tally(measured: Measurements, fit: FitResult | None) -> str:
    *earlier, last = measured.verdicts
    count, red = len(last.bands), {*last.red, *(fit.red if fit else ())}
    if not count:
        return "No band applies. Give some with --bands to compare the car with them."
    was = f", from {count - len(earlier[0].red)} before" if earlier else ""
    return f"Green: {count - len(red)} of {count} bands{was}."


def _metrics(measured: Measurements, fit: FitResult | None) -> Iterator[Section]:
    *earlier, last = measured.verdicts
    everything = from_terminal(verdict_table(last, *earlier, everything=True))
    problems = [tag("p", line) for line in unfinished_lines(last)]
    if not last.bands:
        yield "Metrics", (everything, problems)
        return
    for conflict in fit.conflicts if fit else ():
        problems.append(tag("p", " ".join(conflict_lines(conflict, last.bands))))
    problems += [tag("p", line) for line in guard_lines(fit.broken_guards if fit else ())]
    if fit and fit.side_effects:
        problems.append(from_terminal(side_effects_table(fit.side_effects)))
    if fit and fit.conditions:
        problems += [from_terminal(conditions_table(fit)), tag("p", "; ".join(fit.conditions))]
    key = "The ring is before, and the dot is after." if earlier else "The dot is the car."
    table = bars.bands_table(measured.verdicts, ("before", "after") if earlier else ("value",))
    intro = tag("p", f"The green bar is the band. {key}")
    yield "Bands", (intro, table, problems, fold("Every metric", everything))


def _changes(measured: Measurements, fit: FitResult | None) -> Iterator[Section]:
    if len(measured.dials) > 1:
        changed = fit.changed if fit else changed_dials(*measured.dials)
        table = from_terminal(changes_table(changed, fit.at_bound if fit else ()))
        yield "Dial changes", table if changed else tag("p", "No dial differs.")


def _fit(fit: FitResult) -> Iterator[Section]:
    stopped = " The fit was interrupted." if fit.interrupted else ""
    intro = f"The best car after each step. The last is the one that was saved.{stopped}"
    figures = fold("Design figures", from_terminal(design_table(fit.design, judged=True)))
    yield "Course of the fit", (tag("p", intro), charts(plots.course(fit.history)), figures)


def _effects(measured: Measurements) -> Iterator[Section]:
    intro = (
        "The change of each metric in percent, for 1% more of each of the strongest dials"
        f"{' of the car after' if len(measured.dials) > 1 else ''}. Orange raises it, and blue "
        "lowers it. A black corner means not linear: a real change of 2% did not bear the slope "
        "out. Point at a cell for that change. A metric at 0, or with no value, has no row."
    )
    table = heat_map(measured.effects, measured.strongest)
    yield "Sensitivity", (tag("p", intro), table) if measured.strongest else tag("p", "None found.")


def _study(study: Sensitivity, measured: Measurements) -> Iterator[Section]:
    ranked = (
        fold(metric, from_terminal(words.effects_table(study, metric)))
        for metric in study.effects
        if study.effects[metric]
    )
    skipped = (tag("p", line) for line in words.skipped_lines(study, study.skipped))
    yield "Ranked", (fold("Each metric's top five dials", ranked), skipped)
    indices = {
        m: study.sobol[m].indices[:_TOP_INDICES] for m in measured.effects if m in study.sobol
    }
    if indices:
        intro = f"{words.sobol_intro(study)} Dark is alone, and light is with other dials."
        partly = [tag("p", line) for line in words.unfinished_samples(study, indices)]
        yield "Across the fit ranges", (tag("p", intro), bars.sobol_table(indices), partly)
    if study.room:
        rooms = list(study.room.items())
        first, rest = (dict(part) for part in (rooms[:_TOP_ROOMS], rooms[_TOP_ROOMS:]))
        more = fold("The other dials", bars.room_table(rest)) if rest else None
        yield "Room", (tag("p", words.ROOM_INTRO), bars.room_table(first), more)
    if study.together:
        yield "Together", [tag("p", line) for line in words.together_lines(study)]
    idle = (tag("p", tag("b", why), f" {', '.join(dials)}") for why, dials in words.idle(study))
    yield "Idle dials", [*(tag("p", line) for line in words.idle_intro(study)), *idle]


def _driving(measured: Measurements) -> Iterator[Section]:
    key = " Dashed gray is before, and blue is after." if len(measured.dials) > 1 else ""
    intro = f"The tire alone, before its axle's grip scale and its load.{key}"
    yield "Tires and engine", (tag("p", intro), charts(plots.curves(measured.curves)))

    last, runs = measured.verdicts[-1], []
    red = {maneuver_of(metric) for metric in last.red}
    for place, name in enumerate(measured.traces[-1]):
        values = ", ".join(
            f"{metric.rpartition('.')[2]} {measured_text(value, None)}"
            for metric, value in last.metrics.items()
            if maneuver_of(metric) == name
        )
        said = tag("span", last.unfinished.get(name, values), class_="red" if name in red else None)
        plotted = charts(plots.run([traces[name] for traces in measured.traces]))
        runs.append(fold(join(name, said), plotted, is_open=name in red or not place))
    intro = f"Of one that is driven several times, the last run.{key}"
    yield "Maneuvers", (tag("p", intro), runs)
