"""`diffcar fit`."""

import contextlib
import itertools
import os
from collections.abc import Sequence
from pathlib import Path

from diffcar.base.errors import InputError, located
from diffcar.car.build import plain_dials
from diffcar.cli.battery import say_tally
from diffcar.cli.common import Changes, Output, check_output, use_cache
from diffcar.formats.cars import car_text, load_car, read_car
from diffcar.formats.files import bundled, find, same_file, writing
from diffcar.formats.recipes import Recipe, load_recipe
from diffcar.tuning.fit import Fit, FitResult
from diffcar.tuning.search import Progress
from diffcar.tuning.space import DEFAULT, Dials, expand
from diffcar.tuning.verdict import Verdict, judge
from diffcar.views.json import fit_json
from diffcar.views.terminal import changes_table, unfinished_lines, verdict_table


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
) -> int:
    changes, output, recipe = Changes.parse(flags), Output(as_json), load_recipe(source)
    car, name = read_car(recipe.car, changes.car)
    bands_path = _bands_path(bands_source, recipe, name)
    bands = changes.on_bands(bands_path)
    if not bands.bands:
        raise InputError(f"{bands_path}: it has no bands. Add one, such as [launch.time_s].")
    recipe_path = None if recipe.source == recipe.car else recipe.source
    if recipe_path:
        # Checked without the flags first, so that a fault of its own names its file.
        with located(recipe_path):
            Fit(car, bands, recipe.optimizer, recipe.free, recipe.fixed, recipe.max_steps)
    job = Fit(
        car,
        bands,
        optimizer or recipe.optimizer,
        recipe.free if free is None else _with_bounds(free, recipe),
        [*fixed, *_still_fixed(recipe, free or (), plain_dials(car))],
        recipe.max_steps if max_steps is None else max_steps,
    )
    wanted = out or Path(f"{recipe.car.stem.removesuffix('-tuned')}-tuned.toml")
    # Naming the car's own file as --out is the way to ask for it to be replaced.
    check_output(wanted, {"bands": bands_path, "recipe": recipe_path} if out else {})

    use_cache()
    output.say(f"Fitting {name} to {_short(bands_path)}", style="bold")
    before, result = _run(job, output)
    text = car_text(result.car, recipe.car, name)
    out = out or _unused(wanted, text)
    with writing(out) as file:
        file.write(text)
    verdict = judge(load_car(out), bands)
    _summarize(output, before, result, verdict, out)
    output.result(fit_json(result, verdict, str(out)))
    return 0 if verdict.ok else 1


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


def _with_bounds(free: Sequence[str], recipe: Recipe) -> dict[str, tuple[float, float] | None]:
    """The dials that --free names, with the recipe's bounds. `default` is the recipe's own set."""
    listed = recipe.free or {DEFAULT: None}
    usual = listed if DEFAULT in free else {}
    return usual | {path: listed.get(path) for path in free if path != DEFAULT}


def _still_fixed(recipe: Recipe, free: Sequence[str], dials: Dials) -> set[str]:
    """What the recipe fixes and --free does not name."""
    fixed = {path for name in recipe.fixed for path in expand(name, dials, everything=True)}
    return fixed - {path for name in free if name != DEFAULT for path in expand(name, dials)}


def _short(bands: Path) -> str:
    is_bundled = any(same_file(bands, path) for path in bundled("bands").values())
    return f"the bundled {bands.stem} bands" if is_bundled else str(bands)


def _unused(wanted: Path, text: str) -> Path:
    """The default name, or a numbered one if that would replace a different file."""
    numbered = (wanted.with_stem(f"{wanted.stem}-{n}") for n in itertools.count(2))
    return next(
        path
        for path in itertools.chain([wanted], numbered)
        if not os.path.lexists(path) or (path.is_file() and path.read_bytes() == text.encode())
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

        compiling.enter_context(output.waiting("Compiling, the first time only: under a minute"))
        result = job.run(on_progress, on_start, on_interrupt)
    return (started[0] if started else None), result


def _summarize(
    output: Output, before: Verdict | None, result: FitResult, verdict: Verdict, out: Path
) -> None:
    output.say("", verdict_table(verdict, before, everything=False), "")
    if result.changed:
        output.say(changes_table(result.changed, result.at_bound), "")
    else:
        output.say("No dial moved.")
    output.say(*unfinished_lines(verdict))
    if result.interrupted:
        output.say("Interrupted: this is the best car so far.")
    say_tally(output, verdict)
    if not verdict.ok and not result.interrupted:
        output.say("Free more dials (--free default --free PATH), or check those bands.")
    elif verdict.ok and not result.centered:
        output.say("Some are outside the middle half of their band.")
    output.say(
        f"Saved {out} after {result.iterations} steps: {result.seconds:.1f} s, "
        f"and {result.compile_seconds:.1f} s to compile or load."
    )
