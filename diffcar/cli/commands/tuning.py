"""The commands that bring a car and its bands together: `fit` and `bands revise`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import diffcar
from diffcar.cli import flags
from diffcar.cli.output import Output
from diffcar.io.shell import command_line

if TYPE_CHECKING:
    from diffcar.tuning.fit_job import Fit
    from diffcar.tuning.result import FitResult
    from diffcar.tuning.solver.search import Progress
    from diffcar.tuning.verdict import Verdict


def fit(
    car: str,
    /,
    *,
    bands: str | None = None,
    free: flags.Free = None,
    fix: flags.Fix = (),
    tie: Sequence[str] = (),
    starts: int | None = None,
    robust: bool = False,
    unguard: Sequence[str] = (),
    playtest: bool = False,
    optimizer: str | None = None,
    max_steps: int | None = None,
    out: flags.UserPath | None = None,
    report: flags.Report = None,
    replace: flags.Replace = False,
    shared: flags.Shared = flags.Shared(),
) -> int:
    """Fit a car's dials to its bands, and save the tuned car.

    Args:
        car: A car file, a recipe file, or a bundled class: hatch, coupe, kart, pickup, cop,
            offroader, chase, truck, semi, ev, drifter or pickup-trailer.
        bands: A bands file or a bundled name.
        tie: PATH or PATH,PATH: these dials move together and keep their ratio; a bare per-axle path
            ties its two axles. Repeats.
        starts: Search from this many cars at once: yours, and seeded others.
        robust: Stay green with 5% more mass and on 5% less friction, or across the recipe's
            [robust] table.
        unguard: Let this change, though it has no band: stability, character, a maneuver or a
            metric. Repeats.
        playtest: Guard against what `diffcar playtest` finds, and repeat until it finds nothing.
            Exit 1 if it still does.
        optimizer: gauss-newton (the default), or the name of an optax optimizer, such as adam.
        max_steps: Stop after this many steps.
        out: Where to save the tuned car. By default here, as CAR-tuned.toml.
    """
    output = shared.start()
    from diffcar.io.files import typed_name
    from diffcar.report import check_report
    from diffcar.tuning.fit import FitFiles, prepare_fit
    from diffcar.tuning.fit_options import Options

    options = Options(
        optimizer=optimizer or None,
        free=free,
        fixed=fix,
        tied=[[path.strip() for path in group.split(",")] for group in tie],
        starts=starts,
        robust=robust or None,
        unguarded=unguard,
        playtest=playtest or None,
        max_steps=max_steps,
    )
    job = prepare_fit(car, bands, options, **shared.keywords())
    setup, files = job.setup, FitFiles(job.setup, out, replace)
    page = report and check_report(report, replace, [*setup.files(), ("tuned car's", files.path)])

    output.say(f"Fitting {setup.title} to {setup.bands_title}", style="bold")
    result = files.save(_run_with_progress(job, output))
    fitted_bands = result.bands_out or (setup.bands_path and typed_name(setup.bands_path, "bands"))
    plugins = (word for path in setup.plugins for word in ("--plugin", path))
    again = command_line(["diffcar", "battery", result.out, "--bands", fitted_bands, *plugins])
    output.say("", *result.parts(), f"To measure it again: {again}")
    content = result.as_json() | {"next": again} | output.save_report(result, page)
    output.result(content)
    return 0 if content["ok"] else 1


def _run_with_progress(job: "Fit", output: Output) -> "FitResult":
    from diffcar.tuning.verdict_tables import unfinished_lines, verdict_table

    def on_start(verdict: "Verdict") -> None:
        spinner.stop()
        output.say("", verdict_table(verdict, everything=False), "", *unfinished_lines(verdict))
        for path in job.space.clipped:
            low, high = job.space.bounds[path]
            output.say(f"{path} is first moved inside its bounds, {low:g} to {high:g}.")

    def on_interrupt() -> None:
        spinner.stop()
        output.say("Stopping, to save the best car. Ctrl-C again quits without it.")

    def on_progress(best: "Progress") -> None:
        output.say(
            f"step {best.step:>3}: loss {best.loss:7.3f}, {best.red} red, "
            f"{best.changed} dials moved"
        )

    with output.waiting("Compiling, the first time only: half a minute or so") as spinner:
        return job.run(on_progress, on_start, on_interrupt)


def revise(
    bands: str,
    metric: str,
    /,
    *,
    reason: str,
    min: flags.Verbatim = None,
    max: flags.Verbatim = None,
    out: flags.UserPath | None = None,
    replace: flags.Replace = False,
    plugin: flags.Plugins = (),
    json: flags.Json = False,
) -> None:
    """Change a band's limits, and keep the old ones in the file with the reason.

    Args:
        bands: A bands file, or a bundled name with --out.
        metric: The band, such as launch.time_s.
        reason: Why it changes.
        min: The new lower limit, or none for an open end.
        max: The new upper limit, or none for an open end.
        out: Where to save the bands. By default, over their file.
    """
    revised = diffcar.revise_band(
        bands, metric, reason=reason, min=min, max=max, out=out, replace=replace, plugins=plugin
    )
    Output(json).show(revised)
