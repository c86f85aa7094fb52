"""`diffcar bands revise`."""

from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter, Token

import diffcar
from diffcar.cli.flags import Json, Plugins, Replace, UserPath
from diffcar.cli.output import Output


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
    out: UserPath | None = None,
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
    revised = diffcar.revise_band(
        bands,
        metric,
        reason=reason,
        min=min,
        max=max,
        out=out,
        replace=replace,
        plugins=plugin or (),
    )
    Output(json).show(revised)
    return 0
