"""Why a fit on the page fell short, and what else it changed."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from diffcar.battery.maneuver import Maneuver
from diffcar.battery.maneuvers import CORE
from diffcar.live.names import metric_names, words
from diffcar.tuning.bands import maneuver_of
from diffcar.tuning.conflicts import Conflict
from diffcar.tuning.guards import SIDE_EFFECT_PCT, BrokenGuard
from diffcar.tuning.metric_changes import Shift, shifts
from diffcar.tuning.verdict import Verdict
from diffcar.tuning.verdict_tables import measured_text

Maneuvers = Mapping[str, Maneuver]
# Text, and dials by {"dial": path}, which the page makes into links.
Line = list[str | dict[str, str]]
_GUARDS = {
    "stability": "It may be hard to hold with the assists off.",
    "design": "It is now an unusual car.",
}


def side_effects(
    before: Verdict, after: Verdict, maneuvers: Maneuvers, leads: Collection[str]
) -> list[dict[str, Any]]:
    """The gravest first. A band that ends green has none."""
    green = {band.metric for band in after.bands if after.holds(band)}

    def is_felt(shift: Shift) -> bool:
        name, _, key = shift.metric.rpartition(".")
        if shift.turns or shift.before is None or shift.after is None:
            return True
        return abs(shift.after - shift.before) > maneuvers[name].metrics[key].felt

    def gravity(shift: Shift) -> tuple[bool, bool, bool, float]:
        is_core = maneuver_of(shift.metric) in CORE
        return bool(shift.turns), shift.metric in after.red, is_core, shift.size_pct

    moved = filter(is_felt, shifts(before, after, SIDE_EFFECT_PCT))
    return [
        vars(shift)
        for shift in sorted(moved, key=gravity, reverse=True)
        if shift.metric not in {*green, *leads}
    ]


def conflict(found: Conflict, maneuvers: Maneuvers, quick: bool, cured: bool) -> Iterator[Line]:
    """After a `quick` fit, which may be `cured` by a click."""
    names, (maneuver, _, key) = metric_names(maneuvers), found.metric.rpartition(".")
    name, rivals = names[found.metric], ", ".join(names[rival] for rival in found.rivals)

    def reached(value: float | None) -> str:
        unit = maneuvers[maneuver].metrics[key].unit
        return (
            "no finished run" if value is None else f"{measured_text(value, None)} {unit}".strip()
        )

    if not found.reachable:
        yield [f"With the unlocked dials, the nearest that {name} gets is {reached(found.alone)}."]
    elif rivals:
        again = " Fit all searches longer." * (quick and not cured)
        yield [f"{name} can be met, but was not together with {rivals}.{again}"]
    else:
        again = "Fit all searches longer." if quick else "Fit again."
        yield [f"{name} can be met, but the search stopped short. {again}"]
    if cured:
        return
    for path, (end, value) in found.to_free.items():
        with_it = f"At {end:g}, with the other dials refitted, it would give {reached(value)}."
        yield [{"dial": path}, f" is locked. {with_it}"]
    for path, bound in found.at_bound.items():
        yield ["A fit stops ", {"dial": path}, f" at {bound:g}. Type a value past that."]
    if quick and not found.reachable:
        yield ["Or move the band back toward the car."]


def guards(broken: Sequence[BrokenGuard], maneuvers: Maneuvers) -> Iterator[Line]:
    """Those of character are among the side effects."""
    names = metric_names(maneuvers)

    def state(guard: BrokenGuard) -> str:
        if guard.name.endswith(".rolled"):
            return f"It rolls over in {words(maneuver_of(guard.name))}."
        return (
            f"{names.get(guard.name) or words(guard.name)} is {measured_text(guard.after, None)}."
        )

    for kind, head in _GUARDS.items():
        if states := [state(guard) for guard in broken if guard.kind == kind]:
            yield [" ".join([head, *states])]
