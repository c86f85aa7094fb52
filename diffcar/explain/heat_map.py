"""Metrics against dials, colored by percent per percent."""

import math
from collections.abc import Mapping, Sequence

from diffcar.explain.elasticities import Effect
from diffcar.explain.tables import real_changes
from diffcar.io.html.markup import Html, tag

_RAISES, _LOWERS = "214,96,40", "33,102,172"
_LEAST_SHOWN = 0.05
_FULL_COLOR = 2.0


def heat_map(effects: Mapping[str, Sequence[Effect]], dials: Sequence[str]) -> Html:
    shown = {e.dial for own in effects.values() for e in own if abs(e.percent) >= _LEAST_SHOWN}
    dials = [dial for dial in dials if dial in shown]
    head = tag("tr", tag("th"), (tag("th", tag("span", dial)) for dial in dials))
    rows = []
    for metric, own in effects.items():
        by_dial = {effect.dial: effect for effect in own}
        rows.append(tag("tr", tag("th", metric), (_cell(by_dial.get(dial)) for dial in dials)))
    return tag("table", tag("thead", head), tag("tbody", rows), class_="heat")


def _cell(effect: Effect | None) -> Html:
    if effect is None or (size := abs(effect.percent)) < _LEAST_SHOWN:
        return tag("td")
    depth = 0.9 * math.sqrt(min(size / _FULL_COLOR, 1))
    style = f"background-color:rgba({_RAISES if effect.percent > 0 else _LOWERS},{depth:.2f})"
    down, up = real_changes(effect)
    return tag(
        "td",
        f"{effect.percent:+.{0 if size >= 9.95 else 1}f}" if size < 999 else f"{size:.0e}",
        style=style + (";color:#fff" if depth > 0.7 else ""),
        class_=None if effect.linear else "bent",
        title=f"{effect.dial}: {effect.percent:+.3g}% per %. At −2%: {down}. At +2%: {up}.",
    )
