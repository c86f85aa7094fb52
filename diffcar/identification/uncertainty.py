"""How well a log determines each dial, and which dials it cannot determine.

Near the best point the cost is about ½·δᵀ·H·δ + gᵀ·δ, with the prior counted in H and g. So the
free coordinates have the covariance H⁻¹, if the model fits the car.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from diffcar.identification.solver import NormalEquations

# An uncertainty is so many standard errors: it holds the truth about 19 times in 20.
COVERAGE = 2.0
# A dial moves if the log pins it within this share of its value, or rules out its given value.
DETERMINED = 0.03
# Standard errors by which a value is ruled out, or a sensor's flaw stands out.
STANDS_OUT = 3.0


@dataclasses.dataclass(frozen=True)
class Posterior:
    """What the log says near a point, which lies at `offset` from the start."""

    equations: NormalEquations
    prior: np.ndarray
    offset: np.ndarray

    def newton_step(self, free: np.ndarray, undone: Sequence[int] = ()) -> np.ndarray:
        """δ = −H⁻¹·g in the free coordinates, with the `undone` ones put back at the start."""
        hessian = self._hessian()
        moves = np.where(np.isin(range(len(free)), undone), -self.offset, 0)
        pull = (self._gradient() + hessian @ moves)[free]
        moves[free] = -np.linalg.solve(hessian[np.ix_(free, free)], pull)
        return moves

    def errors(self, free: np.ndarray) -> np.ndarray:
        """Each free coordinate's standard error: the larger of the covariance's and a jackknife's.

            error² = max(diag(H⁻¹), (n − 1)·var(δᵢ)),    δᵢ = −(H − Hᵢ)⁻¹·(g − gᵢ)

        δᵢ is how far the answer moves as block i of the n blocks of windows is left out. So the
        jackknife also sees where the model is not the car.
        """
        hessian, errors = self._hessian()[np.ix_(free, free)], np.full(len(free), np.inf)
        without = hessian - self.equations.hessian[:, free][:, :, free]
        gradients = (self._gradient() - self.equations.gradient)[:, free, None]
        moves = np.linalg.solve(without, gradients)
        scattered = (len(moves) - 1) * moves[..., 0].var(axis=0)
        errors[free] = np.sqrt(np.maximum(np.diag(np.linalg.inv(hessian)), scattered))
        return errors

    def conditional_errors(self) -> np.ndarray:
        """Each coordinate's standard error, were all the others known and the model exact."""
        return np.diag(self._hessian()) ** -0.5

    def significant(self, free: np.ndarray, candidates: list[int]) -> list[int]:
        """Those of some held coordinates that would move clearly if free, the clearest first."""
        found: list[int] = []
        while rest := [index for index in candidates if index not in found]:
            sets = [free | np.isin(np.arange(len(free)), [*found, index]) for index in rest]
            sizes = [
                abs(self.newton_step(s)[i]) / self.errors(s)[i]
                for i, s in zip(rest, sets, strict=True)
            ]
            if max(sizes) < STANDS_OUT:
                break
            found.append(rest[int(np.argmax(sizes))])
        return found

    def undetermined(
        self, free: np.ndarray, shares: np.ndarray, undone: Sequence[int]
    ) -> list[int]:
        """The dials to leave alone. `shares` turns their coordinates into shares of their values.

        The worst goes back to its start first, and the others make up for it. Of two that only
        count together, the other is then determined.
        """
        free, found, count = free.copy(), [], len(shares)
        while True:
            errors = self.errors(free)[:count]
            offset = (self.offset + self.newton_step(free, [*undone, *found]))[:count]
            wide = COVERAGE * errors * shares
            is_loose = free[:count] & (wide > DETERMINED) & (np.abs(offset) < STANDS_OUT * errors)
            if not is_loose.any():
                return found
            found.append(int(np.where(is_loose, errors / self.prior[:count], 0).argmax()))
            free[found[-1]] = False

    def errors_from_held(
        self, free: np.ndarray, off: np.ndarray, hidden: Sequence[int]
    ) -> np.ndarray:
        """How far each free coordinate would move, were each held one `off` by so much.

        That is |H[free, free]⁻¹·H[free, held]|·off. The log may allow a smaller `off`, but it is
        taken to say nothing of those that are `hidden`.
        """
        hessian, off = self._hessian(), off.copy()
        for index in set(np.flatnonzero(~free)) - set(hidden):
            freed = free | (np.arange(len(free)) == index)
            allowed = np.abs(self.newton_step(freed)) + COVERAGE * self.errors(freed)
            off[index] = min(off[index], allowed[index])
        moves = np.zeros_like(hessian)
        pushed = np.linalg.solve(hessian[np.ix_(free, free)], hessian[np.ix_(free, ~free)])
        moves[np.ix_(free, ~free)] = np.abs(pushed)
        return moves * off

    def _hessian(self) -> np.ndarray:
        return self.equations.hessian.sum(axis=0) + np.diag(self.prior**-2)

    def _gradient(self) -> np.ndarray:
        return self.equations.gradient.sum(axis=0) + self.offset / self.prior**2
