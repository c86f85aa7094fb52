"""`diffcar bands revise`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, Token

from diffcar.cli.flags import (
    Json,
    Plugins,
    Replace,
    all_at_home,
    at_home,
)


def _as_typed(_: type, tokens: Sequence[Token]) -> str:
    # Otherwise the word "none" would mean that the flag was not given.
    return tokens[0].value


Text = Annotated[str | None, Parameter(converter=_as_typed)]


def revise(
    bands: str,
    metric: str,
    /,
    *,
    reason: str,
    min: Text = None,
    max: Text = None,
    out: Path | None = None,
    replace: Replace = False,
    plugin: Plugins = None,
    json: Json = False,
) -> int:
    """Change a band's limits, and keep the old ones in the file with the reason.

    Parameters
    ----------
    bands
        A bands file, or a bundled name with --out.
    metric
        The band, such as launch.time_s.
    reason
        Why it changes.
    min
        The new lower limit, or none for an open end.
    max
        The new upper limit, or none for an open end.
    out
        Where to save the bands. By default, over their file.
    """
    from diffcar.tuning.revise import revise_command

    limits, out = {"min": min, "max": max}, out and at_home(out)
    plugins = all_at_home(plugin)
    return revise_command(bands, metric, limits, reason, out, plugins, json, replace=replace)
