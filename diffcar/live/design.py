"""What the designer has made, and the steps back from it."""

import dataclasses
from collections import deque
from collections.abc import Hashable, Mapping

import numpy as np

from diffcar.base.errors import InputError
from diffcar.car.build import check_order
from diffcar.car.model import Car
from diffcar.car.paths import DIALS, assemble, entries, locate
from diffcar.car.sag import SAG_DIALS, check_sag, sag_share
from diffcar.tuning.bands import Band
from diffcar.tuning.space import Dials

_STEPS_KEPT = 200


@dataclasses.dataclass(frozen=True, eq=False)
class Design:
    dials: Dials
    # Those that were dragged or added, by metric. Their limits are never relative.
    bands: Mapping[str, Band] = dataclasses.field(default_factory=dict)

    def with_dial(self, path: str, value: float) -> "Design":
        name, index = locate(path, self.dials)
        changed = self.dials[name].copy()
        if changed[index].ndim:
            raise InputError(f"{path} is several numbers. Name one of them.")
        changed[index] = DIALS[name].number(path, value)
        check_order(dials := {**self.dials, name: changed})
        if name in SAG_DIALS and sag_share(dials).max() > sag_share(self.dials).max():
            check_sag(dials)
        return Design(dials, self.bands)

    def with_band(self, band: Band) -> "Design":
        return Design(self.dials, {**self.bands, band.metric: band})


class History:
    """All changes of one gesture, such as a drag and the fit that follows it, are one step."""

    def __init__(self, design: Design) -> None:
        self.now = design
        self.past: deque[Design] = deque(maxlen=_STEPS_KEPT)
        self.future: deque[Design] = deque()
        self._gesture: Hashable = None

    def before(self, gesture: Hashable) -> Design:
        return self.past[-1] if gesture is not None and gesture == self._gesture else self.now

    def change(self, design: Design, gesture: Hashable) -> None:
        if same_dials(design.dials, self.now.dials) and design.bands == self.now.bands:
            return
        if gesture is None or gesture != self._gesture:
            self.past.append(self.now)
        self.now, self._gesture = design, gesture
        self.future.clear()

    def step(self, *, back: bool) -> None:
        source, target = (self.past, self.future) if back else (self.future, self.past)
        if source:
            target.append(self.now)
            self.now, self._gesture = source.pop(), None


def same_dials(one: Dials, other: Dials) -> bool:
    return one is other or all(one[name].tolist() == other[name].tolist() for name in DIALS)


def by_path(dials: Dials) -> dict[str, float]:
    return {
        path: float(value[at])
        for name, value in dials.items()
        for path, at in entries(name, value).items()
    }


def as_car(dials: Dials) -> Car:
    """With its leaves left on the host, which is ten times as quick."""
    return assemble({name: np.asarray(value, np.float32) for name, value in dials.items()})
