"""All that the command line gives the page."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from diffcar.io.files import same_file
from diffcar.live.saving.drafts import Draft
from diffcar.tuning.bands import Bands
from diffcar.tuning.dial_space import Dials
from diffcar.tuning.fit_options import Options
from diffcar.world.track import Track


@dataclasses.dataclass(frozen=True, kw_only=True)
class PageOptions:
    name: str
    dials: Dials
    car_path: Path
    recipe_path: Path | None
    other: Dials  # the A side, and the ghost
    other_path: Path | None
    bands: Bands
    bands_path: Path | None
    bands_recalled: bool  # nothing named them, and they are those that the car had last time
    settings: Mapping[str, Any]  # of the world and the maneuvers, that flags changed
    fit_options: Options
    tracks: Mapping[str, tuple[Path, Track]]  # it starts on the first
    outputs: Mapping[str, Path | None]  # for "car", "bands" and "replay"
    drafts: Sequence[Draft]  # of earlier runs on this car
    replace: bool = False  # what those files hold now, without asking

    def overwritten(self) -> list[Path]:
        """The outputs that were asked to be replaced, as by naming the car's own file."""
        if self.replace:
            return [out for out in self.outputs.values() if out]
        pairs = (self.outputs["car"], self.car_path), (self.outputs["bands"], self.bands_path)
        return [out for out, source in pairs if out and source and same_file(out, source)]
