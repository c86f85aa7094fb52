"""`diffcar fit`."""

import contextlib
import dataclasses
import itertools
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from diffcar.base.errors import InputError, located
from diffcar.battery.plugins import load_plugins
from diffcar.car.build import plain_dials
from diffcar.car.car_file import car_destination, car_text, load_car, read_car
from diffcar.car.paths import DIALS, is_within
from diffcar.car.sag import check_sag
from diffcar.car.tables import changes_table
from diffcar.cli.output import Output
from diffcar.cli.report import save_report
from diffcar.cli.shell import command_line
from diffcar.io.files import bundled, find, same_file, typed_name
from diffcar.io.outputs import Destination, check_folder
from diffcar.io.stamps import made_by, origin, stamped
from diffcar.report import check_report
from diffcar.runtime.cache import use_cache
from diffcar.tuning.bands import maneuver_of
from diffcar.tuning.bands_file import bands_text
from diffcar.tuning.car_setup import Setup
from diffcar.tuning.conflicts import MAX_EXPLAINED
from diffcar.tuning.dial_space import DEFAULT, Dials, expand
from diffcar.tuning.fit_job import Fit
from diffcar.tuning.fit_options import Options
from diffcar.tuning.fit_tables import (
    conditions_table,
    conflict_lines,
    design_table,
    guard_lines,
    side_effects_table,
)
from diffcar.tuning.guards import lifted
from diffcar.tuning.json import fit_json
from diffcar.tuning.overrides import Changes
from diffcar.tuning.recipes import Recipe, load_recipe
from diffcar.tuning.result import FitResult
from diffcar.tuning.solver.search import Progress
from diffcar.tuning.verdict import Verdict, judge
from diffcar.tuning.verdict_tables import tally_line, unfinished_lines, verdict_table

_CAR_TABLES = {name.partition(".")[0] for name in DIALS} | {DEFAULT}


def fit_command(
    source: str,
    bands_source: str | None,
    free: Sequence[str] | None,
    fixed: Sequence[str],
    optimizer: str | None,
    max_steps: int | None,
    out: Path | None,
    flags: Sequence[str],
    as_json: bool,
    *,
    tied: Sequence[str],
    starts: int | None,
    robust: bool,
    unguarded: Sequence[str],
    plugins: Sequence[Path],
    report: Path | None,
    replace: bool,
) -> int:
    changes, output = Changes.parse(flags), Output(as_json)
    ties = [[path.strip() for path in group.split(",")] for group in tied]
    recipe = load_recipe(source, itertools.chain(free or (), *ties))
    name = read_car(recipe.car)[1]
    bands_path = _bands_path(bands_source, recipe, name)
    bands, changes = changes.on_bands(bands_path, load_plugins(plugins))
    car, own = read_car(recipe.car, changes.car)[0], recipe.options
    if not bands.bands:
        raise InputError(f"{bands_path}: it has no bands. Add one, such as [launch.time_s].")
    recipe_path = None if recipe.source == recipe.car else recipe.source
    with located(recipe.car):
        check_sag(plain_dials(car))
    if recipe_path:
        # Checked without the flags first, so that a fault of its own names its file.
        with located(recipe_path):
            Fit(car, bands, own)
    options = dataclasses.replace(
        own,
        optimizer=optimizer or own.optimizer,
        free=own.free if free is None else _with_bounds(free, own),
        fixed=_fixed(fixed, own.fixed, free or (), plain_dials(car)) | {*recipe.facts},
        tied=[*own.tied, *ties],
        starts=own.starts if starts is None else starts,
        robust=own.robust or robust,
        unguarded=[*lifted(own.unguarded), *unguarded],
        max_steps=own.max_steps if max_steps is None else max_steps,
    )
    job = Fit(car, bands, options)
    wanted = out or Path(f"{recipe.car.stem.removesuffix('-tuned')}-tuned.toml")
    given = Setup(
        car=car, name=name, bands=bands, car_path=recipe.car, bands_path=bands_path,
        plugins=plugins, flags=flags,
    )  # fmt: skip
    files = [*given.files(), ("recipe", recipe_path)]
    made_from = origin("fit", wanted, [("cars", recipe.car), ("bands", bands_path)])
    if out or replace:
        target = car_destination(wanted, recipe.car, made_from, replace)
        target.check(files[1:])
    else:
        target = Destination(wanted)
        check_folder(wanted)
    page = report and check_report(report, replace, [*files, ("tuned car's", wanted)])

    use_cache()
    output.say(f"Fitting {given.title} to {given.bands_title}", style="bold")
    before, result = _run(job, output)
    saved = [target.keep(stamped(car_text(result.car, recipe.car, name), made_from))]
    settings = {k: new for k, (_, new) in result.changed.items() if k in job.space.settings}
    # The car is green only in the world and the maneuvers that it was fitted in.
    if settings := changes.settings | settings:
        text = bands_text(bands_path, settings, wanted.parent)
        path = saved[0].with_name(f"{saved[0].stem}-bands.toml")
        is_input = any(file and same_file(path, file) for _, file in files)
        beside = Destination(path) if is_input else Destination(path, replace, made_by(made_from))
        saved.append(beside.keep(stamped(text, made_from)))
    measured = dict.fromkeys(map(maneuver_of, result.metrics))
    verdict = judge(load_car(saved[0]), result.bands, measured)
    _summarize(output, before, result, verdict, options)
    output.say(
        f"Saved {' and '.join(map(str, saved))} after {result.iterations} steps: "
        f"{result.seconds:.1f} s, and {result.compile_seconds:.1f} s to compile or load."
    )
    check = _check_command(saved, bands_path, plugins)
    output.say(f"To measure it again: {check}")
    written = save_report(output, dataclasses.replace(result, before=given), page, saved[0])
    output.result(fit_json(result, verdict, *map(str, saved)) | {"next": check} | written)
    return 0 if verdict.ok and result.ok else 1


def _bands_path(source: str | None, recipe: Recipe, name: str) -> Path:
    if source is not None:
        return find(source, "bands")
    path = recipe.bands or bundled("bands").get(name)
    if path is None:
        raise InputError(
            f"{recipe.source}: there are no bands to fit it to. "
            f"Add --bands with a file, or one of: {', '.join(bundled('bands'))}."
        )
    return path


def _check_command(saved: Sequence[Path], bands: Path, plugins: Sequence[Path]) -> str:
    named = saved[1] if saved[1:] else typed_name(bands, "bands")
    words = ["diffcar", "battery", saved[0], "--bands", named]
    return command_line([*words, *(x for path in plugins for x in ("--plugin", path))])


def _with_bounds(free: Sequence[str], own: Options) -> dict[str, tuple[float, float] | None]:
    """The dials that --free names, with the recipe's bounds. `default` is the recipe's own set."""
    listed = own.free if isinstance(own.free, dict) else {DEFAULT: None}
    found = dict(listed) if DEFAULT in free else {}
    for path in (path for path in free if path != DEFAULT):
        wider = sorted((name for name in listed if is_within(path, name)), key=len)
        found[path] = listed[wider[-1]] if wider else None
        found |= {name: ends for name, ends in listed.items() if is_within(name, path)}
    return found


def _fixed(
    flags: Sequence[str], recipe: Collection[str], free: Sequence[str], dials: Dials
) -> set[str]:
    """--free wins over the recipe, and over a --fix of a table that it names a part of."""

    def paths(name: str, everything: bool) -> list[str]:
        is_dial = name.partition(".")[0] in _CAR_TABLES
        return expand(name, dials, everything=everything) if is_dial else [name]

    def held(name: str, unless: Iterable[str]) -> set[str]:
        freed = {path for other in unless if other != DEFAULT for path in paths(other, False)}
        return set(paths(name, True)) - freed

    return set().union(
        *(held(name, free) for name in recipe),
        *(held(name, [f for f in free if f != name and is_within(f, name)]) for name in flags),
    )


def _run(job: Fit, output: Output) -> tuple[Verdict | None, FitResult]:
    started: list[Verdict] = []
    with contextlib.ExitStack() as compiling:

        def on_start(verdict: Verdict) -> None:
            compiling.close()
            started.append(verdict)
            output.say("", verdict_table(verdict, everything=False), "")
            output.say(*unfinished_lines(verdict))
            for path in job.space.clipped:
                low, high = job.space.bounds[path]
                output.say(f"{path} is first moved inside its bounds, {low:g} to {high:g}.")

        def on_interrupt() -> None:
            compiling.close()
            output.say("Stopping, to save the best car. Ctrl-C again quits without it.")

        def on_progress(best: Progress) -> None:
            output.say(
                f"step {best.step:>3}: loss {best.loss:7.3f}, {best.red} red, "
                f"{best.changed} dials moved"
            )

        compiling.enter_context(
            output.waiting("Compiling, the first time only: half a minute or so")
        )
        result = job.run(on_progress, on_start, on_interrupt)
    return (started[0] if started else None), result


def _summarize(
    output: Output, before: Verdict | None, result: FitResult, verdict: Verdict, options: Options
) -> None:
    output.say("", verdict_table(verdict, before, everything=False), "")
    if result.conditions:
        output.say(conditions_table(result), "", f"Conditions: {'; '.join(result.conditions)}.", "")
    if result.changed:
        output.say(changes_table(result.changed, result.at_bound), "")
    else:
        output.say("No dial moved.", "")
    output.say(design_table(result.design, judged=options.plausible is not False), "")
    if result.side_effects:
        output.say(side_effects_table(result.side_effects), "")
    output.say(*unfinished_lines(verdict))
    output.say(*guard_lines(result.broken_guards), style="yellow")
    for conflict in result.conflicts:
        output.say(*conflict_lines(conflict, verdict.bands), "")
    if result.conflicts and len(result.red) > MAX_EXPLAINED:
        output.say(f"Only {MAX_EXPLAINED} red bands are explained. Mend those, and fit again.")
    if result.interrupted:
        output.say("Interrupted: this is the best car so far.")
    output.say(tally_line(list(dict.fromkeys([*verdict.red, *result.red])), len(verdict.bands)))
    if result.ok and not result.centered:
        output.say("Some are outside the middle half of their band.")
