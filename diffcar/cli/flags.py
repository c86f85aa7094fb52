"""The flags that several commands share."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, Token


def _expanded(_: type, tokens: Sequence[Token]) -> Path:
    # A shell leaves the ~ of --out=~/car.toml as it is.
    return Path(os.path.expanduser(tokens[0].value))


# The type of every flag or argument that is a path.
UserPath = Annotated[Path, Parameter(converter=_expanded)]


Changes = Annotated[
    list[str] | None,
    Parameter(name="--set", help="PATH=VALUE: change a dial, or a maneuver's setting. Repeats."),
]


DialChanges = Annotated[
    list[str] | None, Parameter(name="--set", help="PATH=VALUE: change a dial. Repeats.")
]


Device = Annotated[
    Literal["cpu", "gpu"] | None,
    Parameter(help="Where to simulate. By default, on a GPU if JAX finds one."),
]


OneCarDevice = Annotated[
    Literal["cpu", "gpu"],
    Parameter(help="Where to simulate. By default on the CPU, which is quicker for one car."),
]


Free = Annotated[
    list[str] | None,
    Parameter(help="Move only these dials. Repeats. `default` stands for the usual set."),
]


Fix = Annotated[list[str] | None, Parameter(help="Do not move this dial. Repeats.")]


Json = Annotated[bool, Parameter(help="Print one JSON object and nothing else.")]


Plugins = Annotated[
    list[UserPath] | None,
    Parameter(help="A Python file with maneuvers of your own. Repeats."),
]


Replace = Annotated[bool, Parameter(help="Replace a file even if it holds something else.")]


Report = Annotated[
    UserPath | None, Parameter(help="Also write an HTML report, which opens offline, to this file.")
]


def at_home(path: Path) -> Path:
    return Path(os.path.expanduser(path))


def all_at_home(paths: Sequence[Path] | None) -> list[Path]:
    return [at_home(path) for path in paths or []]
