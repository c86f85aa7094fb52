"""A car's sensitivities, as tables and sentences."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

from rich.table import Table
from rich.text import Text

from diffcar.explain.dial_margins import DialMargin
from diffcar.explain.elasticities import Effect
from diffcar.explain.sensitivity import Sensitivity
from diffcar.explain.sobol import Interval
from diffcar.io.display import table
from diffcar.io.html.markup import Html, fold, from_terminal, join
from diffcar.tuning.verdict_tables import measured_text

TOP = 5
ROOM_INTRO = (
    "How far each dial can move, alone, before a green band turns red, and which band that is."
)
_LEAST_FROM_ZERO = 0.05
_LEAST_INDEX = 0.05
_MOSTLY_FINISHED = 0.9


def effects_table(study: Sensitivity, metric: str, top: int = TOP) -> Table:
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


def metric_lines(study: Sensitivity, metric: str) -> Iterator[str]:
    """What the table leaves out: the dials at 0, and the whole fit ranges."""
    for effect in study.from_zero.get(metric, [])[:1]:
        if abs(effect.percent) >= _LEAST_FROM_ZERO:
            flag = "" if effect.linear else " (not linear)"
            yield f"From 0: {effect.dial}, {effect.percent:+.2f}% for 1% of its range{flag}."
    for index in study.sobol[metric].indices[:3] if metric in study.sobol else ():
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
        metric.rpartition(".")[0]: study.sobol[metric].finished_share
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


def room_table(study: Sensitivity, top: int) -> Table:
    rows = [
        [f"{path} = {room.value:g}", "\n".join(room_cells(room))]
        for path, room in list(study.room.items())[:top]
    ]
    return table(["dial", "down to, and up to"], rows)


def room_cells(room: DialMargin) -> list[str]:
    def cell(end: float, band: str | None) -> str:
        if end == room.value and not band:
            return "no farther: its fit range ends here"
        share = f" ({(end - room.value) / abs(room.value):+.1%})" if room.value and band else ""
        return f"{end:g}{share}: {band or 'its fit range ends'}"

    return [cell(room.low, room.red_below), cell(room.high, room.red_above)]


def no_room(study: Sensitivity) -> str:
    if study._verdict.bands:
        return "Every band of these runs is red already. Fit the car first."
    return "No band limits it. Give some with --bands."


def idle_intro(study: Sensitivity) -> Iterator[str]:
    if failed := ", ".join(study._verdict.unfinished):
        yield f"This leaves out the runs that did not finish: {failed}. Try diffcar doctor."


def together_lines(study: Sensitivity) -> Iterator[str]:
    for pair in study.together:
        way = "more" if pair.same_as_pct > 0 else "less"
        yield (
            f"1% more {pair.dial} does what {abs(pair.same_as_pct):.2g}% {way} {pair.other} does, "
            "so the runs cannot tell them apart."
        )


def idle(study: Sensitivity) -> Iterator[tuple[str, list[str]]]:
    """Each reason, with its dials. Those with a reason of their own come first."""
    groups: dict[str, list[str]] = {}
    for path, why in study.inert.items():
        groups.setdefault(why, []).append(path)
    for why, paths in sorted(groups.items(), key=lambda group: len(group[1])):
        said = why if "." in why.split()[0] else why[0].upper() + why[1:]
        yield f"{said}:", paths


def sensitivity_json(study: Sensitivity) -> dict[str, Any]:
    public = {key: value for key, value in dataclasses.asdict(study).items() if key[0] != "_"}
    return {"ok": True} | public


_OPEN_METRICS = 3


def sensitivity_html(study: Sensitivity) -> Html:
    return join(
        fold(metric, from_terminal(effects_table(study, metric)), is_open=place < _OPEN_METRICS)
        for place, metric in enumerate(study.effects)
    )
