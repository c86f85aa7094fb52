"""`diffcar fit`."""

from pathlib import Path

from diffcar.cli.device import use_device
from diffcar.cli.flags import (
    Changes,
    Device,
    Fix,
    Free,
    Json,
    Plugins,
    Replace,
    Report,
    all_at_home,
    at_home,
)


def fit(
    car: str,
    /,
    *,
    bands: str | None = None,
    free: Free = None,
    fix: Fix = None,
    tie: list[str] | None = None,
    starts: int | None = None,
    robust: bool = False,
    unguard: list[str] | None = None,
    optimizer: str | None = None,
    max_steps: int | None = None,
    out: Path | None = None,
    report: Report = None,
    replace: Replace = False,
    plugin: Plugins = None,
    changes: Changes = None,
    device: Device = None,
    json: Json = False,
) -> int:
    """Fit a car's dials to its bands, and save the tuned car.

    Parameters
    ----------
    car
        A car file, a recipe file, or a bundled class: hatch, coupe, kart, pickup, cop, offroader
        or chase.
    bands
        A bands file or a bundled name.
    tie
        PATH or PATH,PATH: these dials move together and keep their ratio; a bare per-axle path
        ties its two axles. Repeats.
    starts
        Search from this many cars at once: yours, and seeded others.
    robust
        Stay green with 5% more mass and on 5% less friction, or across the recipe's [robust] table.
    unguard
        Let this change, though it has no band: stability, character, a maneuver or a metric.
        Repeats.
    optimizer
        gauss-newton (the default), or the name of an optax optimizer, such as adam.
    max_steps
        Stop after this many steps.
    out
        Where to save the tuned car. By default here, as CAR-tuned.toml.
    """
    use_device(device)
    from diffcar.cli.fit import fit_command

    out = out and at_home(out)
    return fit_command(
        car, bands, free, fix or [], optimizer, max_steps, out, changes or [], json,
        tied=tie or [], starts=starts, robust=robust, unguarded=unguard or [],
        plugins=all_at_home(plugin), report=report, replace=replace,
    )  # fmt: skip
