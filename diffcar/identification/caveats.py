"""Signs that a result should not be trusted as it stands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from diffcar.car.paths import get_dial
from diffcar.identification.pedals import NEAR

if TYPE_CHECKING:
    from diffcar.identification.result import Identified

# An error must grow by this factor to count as worse.
_WORSE = 1.2
_WRONG_SCALE = 0.2
_PAST_PEAK = 1.05


def caveats(found: Identified) -> Iterator[str]:
    yield from _pedals(found)
    if found.tipped:
        yield (
            f"The car tips over in {found.tipped} of {found.fitted_windows} windows, which then "
            "say nothing. Check its track and the height of its center of mass."
        )
    scores = found.held_out.scores()
    if worse := [name for name, x in scores.items() if x.after > _WORSE * x.before]:
        yield f"On held-out windows, the car got worse at {', '.join(worse)}."
    if poor := [name for name, x in scores.items() if x.after > _WORSE * x.holding > 0]:
        yield (
            f"The car predicts {', '.join(poor)} worse than if it stayed as it was. Check the "
            "channel, and the car's mass, sizes and assists."
        )
    if "rpm" in (*worse, *poor):
        yield "The car's gear ratios, or the log's numbering of gears, are probably not right."
    for name in ("longitudinal_g", "lateral_g"):
        if abs(size := found.sensors.get(f"{name}.per_{name}", 0)) > _WRONG_SCALE:
            yield (
                f"{name} is {size:+.0%} off what the speed implies. Check the units of both, "
                "unless it is heavily filtered."
            )
    top = float(get_dial(found.car, "engine.torque_curve")[:, 1].max())
    if top > _PAST_PEAK and any(path.startswith("engine.torque_curve") for path in found.dials):
        peak = top * float(get_dial(found.car, "engine.peak_torque_nm"))
        yield f"The torque curve now rises to {top:.2f}, so the engine peaks at {peak:.0f} N·m."


def _pedals(found: Identified) -> Iterator[str]:
    """Those that do not rest at 0. One that merely is never floored is no cause for alarm."""
    for log in found.logs:
        for name, pedal in found.pedals.get(log.name, {}).items():
            low, top = max(pedal.rest, pedal.other_rest), min(pedal.full, pedal.other_full)
            if low > NEAR and (pedal.rest, pedal.full) != (pedal.other_rest, pedal.other_full):
                size = log.sizes.get(name, 1.0)
                yield (
                    f"{log.name}: the {name} stays within {low:.0%} to {top:.0%}, and its travel "
                    f"is taken to be {pedal.rest:.0%} to {pedal.full:.0%}. To settle it, give "
                    f"both ends in the column's own unit, as in --column {name}=:"
                    f"{low / size:.3g}..{top / size:.3g}."
                )
