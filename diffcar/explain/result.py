"""A car's sensitivities: the result, and its tables and sentences."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

from rich.table import Table
from rich.text import Text

from diffcar.base.errors import InputError, suggest
from diffcar.explain.confounded_dials import ConfoundedPair
from diffcar.explain.dial_margins import DialMargin
from diffcar.explain.elasticities import Effect
from diffcar.explain.sobol import Interval, SobolIndices
from diffcar.io import Part, Shown, table
from diffcar.tuning import Setup, Verdict, maneuver_of, measured_text, unfinished_lines

TOP = 5
TOP_SOBOL = 3
MARGINS_INTRO = (
    "How far each dial can move, alone, before a green band turns red, and which band that is."
)
_LEAST_FROM_ZERO = 0.05
_LEAST_INDEX = 0.05
_MOSTLY_FINISHED = 0.9


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Sensitivity(Shown):
    """Which dial moves which metric of one car.

    Attributes:
        metrics: Each metric by name, with `None` for a run that did not finish.
        effects: For each metric, the dials that move it, from the strongest. Each has `dial`,
            `percent`, `slope` (in the metric's unit over the dial's), the real changes
            `at_minus_2_pct` and `at_plus_2_pct`, and `linear`, which says whether the slope
            predicts those.
        from_zero: The same for the dials that are 0, per percent of the top of their fit range.
        skipped, inert: The metrics that have no effects, and the dials that do nothing, each with
            the reason.
        together: Pairs of dials that the runs cannot tell apart: 1% more `dial` does what
            `same_as_pct` more `other` does, but for `left_share` of it.
        sobol, samples: For each metric, the `finished_share` of the sampled cars and the Sobol
            `indices`, from so many samples. Each has `dial`, `first`, `total`, `first_interval` and
            `total_interval`.
        room: For each dial, from the tightest: its `value`, how `low` and `high` it can go before a
            band turns red, and which bands those are, `red_below` and `red_above`.
    """

    metrics: dict[str, float | None]
    effects: dict[str, list[Effect]]
    from_zero: dict[str, list[Effect]]
    skipped: dict[str, str]
    inert: dict[str, str]
    together: list[ConfoundedPair]
    sobol: dict[str, SobolIndices]
    samples: int
    room: dict[str, DialMargin]
    # The rest is for the tables and the report, and is not in the JSON.
    setup: Setup = dataclasses.field(compare=False)
    verdict: Verdict
    top: int
    _dials: tuple[str, ...]

    def percent(self, metric: str, dial: str) -> float:
        """The metric's change in percent, for 1% more of the dial."""
        if metric in self.skipped:
            raise InputError(f"{metric} has no percentages: {self.skipped[metric]}.")
        if metric not in self.effects:
            raise InputError(f"unknown metric {metric}. {suggest(metric, self.effects)}")
        if dial not in self._dials:
            raise InputError(f"{dial} is no single number of the car. {suggest(dial, self._dials)}")
        return next((effect.percent for effect in self.effects[metric] if effect.dial == dial), 0.0)

    def parts(self) -> Iterator[Part]:
        banded = [] if self.setup.only else [band.metric for band in self.verdict.bands]
        metrics = banded or list(self.metrics)
        yield Text(" ".join([f"{self.setup.name}.", *self.setup.notes()]), "bold")
        yield "Each metric's change for 1% more of a dial, and its real change at 2% each way."
        yield from (sobol_intro(self), "") if self.sobol else ("",)
        for metric in (metric for metric in metrics if metric in self.effects):
            has_slope = bool(self.effects[metric])
            yield effects_table(self, metric, self.top) if has_slope else f"{metric}: no slope."
            yield from (*_metric_lines(self, metric), "")
        notes = [*unfinished_lines(self.verdict), *skipped_lines(self, metrics)]
        if notes := [*notes, *unfinished_samples(self, metrics)]:
            yield from (*notes, "")

        if self.together:
            yield Text("Dials that only act together", "bold")
            yield from (*(f"- {line}" for line in confounded_lines(self)), "")
        yield Text("Room", "bold")
        if self.room:
            yield from (f"{MARGINS_INTRO} The tightest first.", "")
            tightest = list(self.room.items())[: 2 * self.top]
            rows = [[f"{path} = {m.value:g}", "\n".join(margin_cells(m))] for path, m in tightest]
            yield table(["dial", "down to, and up to"], rows)
        elif any(map(self.verdict.holds, self.verdict.bands)):
            yield "It is not measured for a lap. Use a sweep."
        elif self.verdict.bands:
            yield "Every band of these runs is red already. Fit the car first."
        else:
            yield "No band limits it. Give some with --bands."
        yield from ("", Text("Dials that do nothing here", "bold"), *inert_intro(self))
        yield from (*(f"- {why} {dials}" for why, dials in inert_groups(self)), "")
        if banded:
            yield "These are the banded metrics. For the others, use --only or --json."

    def as_json(self) -> dict[str, Any]:
        unlisted = dict.fromkeys(("setup", "verdict", "top", "_dials"))
        fields = dataclasses.asdict(dataclasses.replace(self, **unlisted))
        return {"ok": True} | {name: fields[name] for name in fields if name not in unlisted}


def effects_table(study: Sensitivity, metric: str, top: int) -> Table:
    rows = [
        [
            effect.dial,
            f"{effect.percent:+.{3 if abs(effect.percent) < 0.1 else 2}f}",
            *real_changes(effect),
            "" if effect.linear else Text("not linear", "yellow"),
        ]
        for effect in study.effects[metric][:top]
    ]
    head = f"{metric} = {measured_text(study.metrics[metric], None)}"
    return table([head, "% per %", "at -2%", "at +2%", ""], rows, right=(1, 2, 3))


def real_changes(effect: Effect) -> list[str]:
    changes = effect.at_minus_2_pct, effect.at_plus_2_pct
    return ["none" if change is None else f"{change:+.2f}%" for change in changes]


def _metric_lines(study: Sensitivity, metric: str) -> Iterator[str]:
    """What the table leaves out: the dials at 0, and the whole fit ranges."""
    for effect in study.from_zero.get(metric, [])[:1]:
        if abs(effect.percent) >= _LEAST_FROM_ZERO:
            flag = "" if effect.linear else " (not linear)"
            yield f"From 0: {effect.dial}, {effect.percent:+.2f}% for 1% of its range{flag}."
    for index in study.sobol[metric].indices[:TOP_SOBOL] if metric in study.sobol else ():
        if index.total >= _LEAST_INDEX:
            alone, total = index.first, index_text(index.total, index.total_interval)
            yield f"Sobol: {index.dial} {total}, alone {alone:.2f}"


def index_text(index: float, interval: Interval) -> str:
    return f"{index:.2f} ({interval[0]:.2f} to {interval[1]:.2f})"


def sobol_intro(study: Sensitivity) -> str:
    return (
        "A Sobol index is a dial's share of a metric's variance as all the free dials roam their "
        f"fit ranges, with its 95% interval from {study.samples} samples. More samples narrow it."
    )


def unfinished_samples(study: Sensitivity, metrics: Iterable[str]) -> Iterator[str]:
    shares = {
        maneuver_of(metric): study.sobol[metric].finished_share
        for metric in metrics
        if metric in study.sobol
    }
    if few := [f"{run} {share:.0%}" for run, share in shares.items() if share < _MOSTLY_FINISHED]:
        yield f"The indices speak only of the sampled cars that finished: {', '.join(few)}."


def skipped_lines(study: Sensitivity, metrics: Iterable[str]) -> Iterator[str]:
    skipped = {metric: study.skipped[metric] for metric in metrics if metric in study.skipped}
    for why in dict.fromkeys(skipped.values()):
        names = ", ".join(metric for metric in skipped if skipped[metric] == why)
        yield f"No percentages where {why}: {names}."


def margin_cells(margin: DialMargin) -> list[str]:
    value = margin.value

    def cell(end: float, band: str | None) -> str:
        if end == value and not band:
            return "no farther: its fit range ends here"
        share = f" ({(end - value) / abs(value):+.1%})" if value and band else ""
        return f"{end:g}{share}: {band or 'its fit range ends'}"

    return [cell(margin.low, margin.red_below), cell(margin.high, margin.red_above)]


def inert_intro(study: Sensitivity) -> Iterator[str]:
    if failed := ", ".join(study.verdict.unfinished):
        yield f"This leaves out the runs that did not finish: {failed}. Try diffcar doctor."


def confounded_lines(study: Sensitivity) -> Iterator[str]:
    for pair in study.together:
        way = "more" if pair.same_as_pct > 0 else "less"
        yield (
            f"1% more {pair.dial} does what {abs(pair.same_as_pct):.2g}% {way} {pair.other} does, "
            "so the runs cannot tell them apart."
        )


def inert_groups(study: Sensitivity) -> Iterator[tuple[str, str]]:
    """Each reason, with its dials. Those with a reason of their own come first."""
    groups: dict[str, list[str]] = {}
    for path, why in study.inert.items():
        groups.setdefault(why, []).append(path)
    for why, paths in sorted(groups.items(), key=lambda group: len(group[1])):
        said = why if "." in why.split()[0] else why[0].upper() + why[1:]
        yield f"{said}:", ", ".join(paths)
