"""What differs between two cars' dials."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from diffcar.car.paths import DIALS, entries


def changed_dials(
    before: Mapping[str, np.ndarray], after: Mapping[str, np.ndarray]
) -> dict[str, tuple[Any, Any]]:
    """By single number, but whole for a list whose length differs."""
    found = {}
    for name in DIALS:
        old, new = before[name], after[name]
        places = entries(name, old) if old.shape == new.shape else {name: ()}
        for path, at in places.items():
            if (was := old[at].tolist()) != (now := new[at].tolist()):
                found[path] = was, now
    return found
