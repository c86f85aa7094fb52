"""The options of a fit, and how those of a call or a command line override a recipe's."""

import dataclasses
from collections.abc import Collection
from typing import Any

from diffcar.tuning import design_checks
from diffcar.tuning.dial_space import Free, Groups
from diffcar.tuning.solver.probe import Robust


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `fit`, as a recipe holds them."""

    optimizer: Any = None
    free: Free | None = None
    fixed: Collection[str] = ()
    tied: Groups = ()
    ordered: Groups = ()
    starts: int = 1
    robust: Robust = False
    plausible: design_checks.Plausible = True
    unguarded: Collection[str] = ()
    max_steps: int | None = None
