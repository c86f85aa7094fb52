"""How well a log pins each dial down, and which it cannot."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from diffcar.identification.solver import Linear

# An uncertainty is so many standard errors: it holds the truth about 19 times in 20.
COVERAGE = 2.0
# A dial moves if the log pins it within this share of its value, or rules out its given value.
DETERMINED = 0.03
# Standard errors by which a value is ruled out, or a sensor's flaw stands out.
STANDS_OUT = 3.0


@dataclasses.dataclass(frozen=True)
class Evidence:
    """What the log says near a point, which is `away` from the start."""

    linear: Linear
    prior: np.ndarray
    away: np.ndarray

    def step(self, free: np.ndarray, undone: Sequence[int] = ()) -> np.ndarray:
        """To the least loss, were it all linear, with the `undone` back at the start."""
        whole, moves = self._whole(), np.where(np.isin(range(len(free)), undone), -self.away, 0)
        pull = (self._pull() + whole @ moves)[free]
        moves[free] = -np.linalg.solve(whole[np.ix_(free, free)], pull)
        return moves

    def errors(self, free: np.ndarray) -> np.ndarray:
        """Each free coordinate's standard error.

        It is the larger of what the curvature says, and of how far the answer moves as each block
        of windows is left out. The second also sees where the model is not the car.
        """
        whole, errors = self._whole()[np.ix_(free, free)], np.full(len(free), np.inf)
        without = whole - self.linear.curvature[:, free][:, :, free]
        moves = np.linalg.solve(without, (self._pull() - self.linear.gradient)[:, free, None])
        scattered = (len(moves) - 1) * moves[..., 0].var(axis=0)
        errors[free] = np.sqrt(np.maximum(np.diag(np.linalg.inv(whole)), scattered))
        return errors

    def alone(self) -> np.ndarray:
        """Each coordinate's standard error, were all the others known and the model exact."""
        return np.diag(self._whole()) ** -0.5

    def shown(self, free: np.ndarray, candidates: list[int]) -> list[int]:
        """Those of some held coordinates that would move clearly if free, the clearest first."""
        found: list[int] = []
        while rest := [index for index in candidates if index not in found]:
            sets = [free | np.isin(np.arange(len(free)), [*found, index]) for index in rest]
            sizes = [
                abs(self.step(s)[i]) / self.errors(s)[i] for i, s in zip(rest, sets, strict=True)
            ]
            if max(sizes) < STANDS_OUT:
                break
            found.append(rest[int(np.argmax(sizes))])
        return found

    def loose(self, free: np.ndarray, shares: np.ndarray, undone: Sequence[int]) -> list[int]:
        """The dials to leave alone. `shares` turns their coordinates into shares of their values.

        The worst goes back to its start first, and the others make up for it. Of two that only
        count together, the other is then determined.
        """
        free, found, count = free.copy(), [], len(shares)
        while True:
            errors, away = (
                self.errors(free)[:count],
                (self.away + self.step(free, [*undone, *found]))[:count],
            )
            wide = COVERAGE * errors * shares
            is_loose = free[:count] & (wide > DETERMINED) & (np.abs(away) < STANDS_OUT * errors)
            if not is_loose.any():
                return found
            found.append(int(np.where(is_loose, errors / self.prior[:count], 0).argmax()))
            free[found[-1]] = False

    def leaning(self, free: np.ndarray, off: np.ndarray, unseen: Sequence[int]) -> np.ndarray:
        """How far each free coordinate would move, were each held one `off` by so much.

        The log may allow less. Of those that are `unseen`, it is taken to say nothing.
        """
        whole, off = self._whole(), off.copy()
        for index in set(np.flatnonzero(~free)) - set(unseen):
            freed = free | (np.arange(len(free)) == index)
            allowed = np.abs(self.step(freed)) + COVERAGE * self.errors(freed)
            off[index] = min(off[index], allowed[index])
        moves = np.zeros_like(whole)
        pushed = np.linalg.solve(whole[np.ix_(free, free)], whole[np.ix_(free, ~free)])
        moves[np.ix_(free, ~free)] = np.abs(pushed)
        return moves * off

    def _whole(self) -> np.ndarray:
        return self.linear.curvature.sum(axis=0) + np.diag(self.prior**-2)

    def _pull(self) -> np.ndarray:
        return self.linear.gradient.sum(axis=0) + self.away / self.prior**2
