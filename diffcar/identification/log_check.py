"""`check_logs`: reads the logs of a run, and says what is in them."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from diffcar.base.dial import Dial
from diffcar.base.errors import InputError, located
from diffcar.identification.logs.channels import CHANNELS, Log
from diffcar.identification.logs.log_file import read_log
from diffcar.io import Shown, Source, same_file, user_paths
from diffcar.io.columns import Columns, parse_choices
from diffcar.io.samples import check_size

_RATIO = Dial(1, "", (0.1, 60), "Steering wheel over front wheels")
_RATE = Dial(1, "Hz", (1, 10_000), "Rows a second")


@dataclasses.dataclass(frozen=True, repr=False)
class LogCheck(Shown):
    """What `check_logs` read.

    Attributes:
        logs: Each log, with its `name`, its `time_s`, and its `channels` as arrays in SI units.
    """

    logs: Sequence[Log]

    def parts(self) -> Iterator[str]:
        for log in self.logs:
            count, distance = len(log.fragments()), log.distance_m()
            facts = [f"{log.duration_s():.1f} s"]
            facts += [] if distance is None else [f"{distance:.1f} m"]
            facts += [f"{len(log.time_s):,} rows", *[f"in {count} fragments"] * (count > 1)]
            read = (k if k == label else f"{k} from {label}" for k, label in log.labels.items())
            yield f"{log.name}: {', '.join(facts)}."
            yield f"Channels: {'; '.join(read)}."

    def as_json(self) -> dict[str, Any]:
        logs = [
            {
                "file": log.name,
                "duration_s": log.duration_s(),
                "distance_m": log.distance_m(),
                "rows": len(log.time_s),
                "fragments": len(log.fragments()),
                "columns": log.labels,
            }
            for log in self.logs
        ]
        return {"ok": True, "logs": logs, "warnings": [x for y in self.logs for x in y.warnings]}


def check_logs(
    logs: Source | Sequence[Source],
    *,
    columns: Columns = (),
    steering_ratio: float | None = None,
    rate_hz: float | None = None,
) -> LogCheck:
    """Read logs as `identify` would, and say what is in them. The parameters are `identify`'s.

    Blanks, `NaN` and `n/a` are interpolated, and an input that is logged only when it changes is
    held. Totals, a cut-off last row and channels stuck at 0 are dropped.

    The log is split where the clock runs back, or where the clock or an input is silent for longer
    than both 0.5 s and 3.5 usual rows.

    Signs and swapped axes are checked against the other channels, and corrected with a warning.

    Impossible values become blanks. A channel with over 2% of them is left out, or is an error if
    it is an input or the speed.

    In Forza, gear 0 is reverse and 11 is neutral. Its paused rows are dropped, and so are its roll
    and pitch, which include the road's slope. TrackAddict's repeated values count as blanks. Its
    calculated brake does not say how hard the driver braked, so those stretches are left out.
    """
    ratio = None if steering_ratio is None else _RATIO.number("--steering-ratio", steering_ratio)
    rate_hz = None if rate_hz is None else _RATE.number("--rate-hz", rate_hz)
    choices = parse_choices(columns, CHANNELS)
    if not (paths := user_paths(logs)):
        raise InputError("there is no log. Name at least one file.")
    with located(", ".join(map(str, paths))):
        check_size(paths)
    for index, path in enumerate(paths):
        if any(same_file(path, other) for other in paths[:index]):
            raise InputError(f"{path} is given twice, and would be its own test. Name it once.")
    return LogCheck([read_log(path, choices, ratio, rate_hz) for path in paths])
