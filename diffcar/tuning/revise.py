"""`diffcar bands revise`."""

import datetime
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from diffcar.base.errors import InputError, located
from diffcar.battery.plugins import load_plugins
from diffcar.cli.output import Output
from diffcar.io.files import find, is_by_bundled_name, same_file
from diffcar.io.outputs import Destination
from diffcar.io.text import read_verbatim
from diffcar.io.toml import LIMIT_MB
from diffcar.tuning.band_revisions import Limits, revised, revised_as_in
from diffcar.tuning.bands_file import files_of, moved_text, read_bands


def revise_command(
    source: str,
    metric: str,
    given: Mapping[str, str | None],
    reason: str,
    out: Path | None,
    plugins: Sequence[Path],
    as_json: bool,
    *,
    replace: bool,
) -> int:
    path, output, today = find(source, "bands"), Output(as_json), datetime.date.today()
    limits = {key: _limit(key, text) for key, text in given.items() if text is not None}
    if not limits:
        raise InputError("there is nothing to change. Give --min, --max or both.")
    # Bytes that are not UTF-8 reach us as surrogates, which cannot be saved.
    reason = reason.encode(errors="replace").decode().strip()
    if not any(letter.isprintable() and not letter.isspace() for letter in reason):
        raise InputError("--reason is blank. Say why the band changes.")
    is_bundled = is_by_bundled_name(source, path)
    if is_bundled and out is None:
        raise InputError(f"{source} is bundled, and stays as it is. Add --out FILE to save a copy.")
    target, kinds = out or path, load_plugins(plugins)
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
    destination.check([*inputs, *(("plugin", plugin) for plugin in plugins)])
    with destination.writing() as file:
        file.write(moved(revision.text).replace("\n", "\r\n" if "\r\n" in text else "\n"))
        file.flush()
        try:
            read_bands(Path(file.name), kinds)
        except InputError as error:
            problem = str(error).removeprefix(f"{file.name}: ")
            raise InputError(f"{target} is not written: {problem}") from None
    output.say(f"Saved {target}: {metric} was {_words(revision.old)}, now {_words(revision.new)}.")
    result = {"ok": True, "out": str(target), "metric": metric, **revision.new}
    output.result(result | {"old": revision.old, "reason": reason, "date": today.isoformat()})
    return 0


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
