"""`revise_band`: new limits for one band, saved with the old ones and the reason."""

import dataclasses
import datetime
import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from diffcar.base.errors import InputError, located
from diffcar.battery.plugins import load_plugins
from diffcar.io import Destination, Part, Shown, Source, find, same_file, user_path, user_paths
from diffcar.io.files import is_by_bundled_name
from diffcar.io.text import read_verbatim
from diffcar.io.toml import LIMIT_MB
from diffcar.tuning.band_revisions import Limits, revised, revised_as_in
from diffcar.tuning.bands_file import files_of, moved_text, read_bands


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class RevisedBand(Shown):
    """A band whose limits were changed in its file.

    Attributes:
        out: The file that was saved.
        metric: The band's metric.
        old: Its "min" and "max" before, with None for an open end.
        new: Its "min" and "max" now.
        reason: Why it changed.
        date: The day that the file gives for the change.
    """

    out: Path
    metric: str
    old: Limits
    new: Limits
    reason: str
    date: datetime.date

    def parts(self) -> list[Part]:
        return [f"Saved {self.out}: {self.metric} was {_words(self.old)}, now {_words(self.new)}."]

    def as_json(self) -> dict[str, Any]:
        saved = {"ok": True, "out": str(self.out), "metric": self.metric, **self.new}
        return saved | {"old": self.old, "reason": self.reason, "date": self.date.isoformat()}


def revise_band(
    bands: Source,
    metric: str,
    *,
    reason: str,
    min: float | str | None = None,
    max: float | str | None = None,
    out: Source | None = None,
    replace: bool = False,
    plugins: Sequence[Source] = (),
) -> RevisedBand:
    """Change a band's limits in its file, and keep the old ones there with the reason.

    Args:
        bands: A bands file, or a bundled name together with `out`.
        metric: The band, such as "launch.time_s".
        reason: Why it changes.
        min: The new lower limit, or "none" for an open end. By default it stays as it is.
        max: The new upper limit, or "none" for an open end. By default it stays as it is.
        out: Where to save the bands. By default they are saved over their own file.
    """
    path, source, today = find(bands, "bands"), os.fspath(bands), datetime.date.today()
    given = {"min": min, "max": max}
    limits = {key: _limit(key, str(value)) for key, value in given.items() if value is not None}
    if not limits:
        raise InputError("there is nothing to change. Give --min, --max or both.")
    # Bytes that are not UTF-8 reach us as surrogates, which cannot be saved.
    reason = reason.encode(errors="replace").decode().strip()
    if not any(letter.isprintable() and not letter.isspace() for letter in reason):
        raise InputError("--reason is blank. Say why the band changes.")
    is_bundled = is_by_bundled_name(source, path)
    if is_bundled and out is None:
        raise InputError(f"{source} is bundled, and stays as it is. Add --out FILE to save a copy.")
    target, plugin_paths = user_path(out or path), user_paths(plugins)
    kinds = load_plugins(plugin_paths)
    read_bands(path, kinds)
    with located(path):
        text = read_verbatim(path, LIMIT_MB)
        plain = re.sub(r"\r\n?", "\n", text)
        revision = revised(plain, metric, limits, reason, today)

    def moved(text: str) -> str:
        return moved_text(text, path.parent, target.parent)

    def is_own(found: str) -> bool:
        again = revised_as_in(found, plain, metric, limits)
        return again is not None and moved(again) == found

    inputs = [("bundled bands", path if is_bundled else None), *files_of(path)]
    destination = Destination(target, replace or same_file(target, path), is_own)
    destination.check([*inputs, *(("plugin", plugin) for plugin in plugin_paths)])
    with destination.writing() as file:
        file.write(moved(revision.text).replace("\n", "\r\n" if "\r\n" in text else "\n"))
        file.flush()
        try:
            read_bands(Path(file.name), kinds)
        except InputError as error:
            problem = str(error).removeprefix(f"{file.name}: ")
            raise InputError(f"{target} is not written: {problem}") from None
    return RevisedBand(
        out=target, metric=metric, old=revision.old, new=revision.new, reason=reason, date=today
    )


def _limit(key: str, text: str) -> float | None:
    if text.strip().lower() == "none":
        return None
    try:
        number = float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"--{key} is {text!r}. Use a number such as 8.5, or none for an open end.")
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _words(limits: Limits) -> str:
    low, high = limits["min"], limits["max"]
    if low is None:
        return f"at most {high}"
    return f"at least {low}" if high is None else f"{low} to {high}"
