"""`fit`: dials that put a car in its bands."""

import dataclasses
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from diffcar.base.errors import InputError, located
from diffcar.car.build import plain_dials
from diffcar.car.model import Car
from diffcar.car.sag import check_sag
from diffcar.io.files import Source, bundled
from diffcar.tuning.bands import Bands
from diffcar.tuning.car_setup import load_setup
from diffcar.tuning.design_checks import Plausible
from diffcar.tuning.dial_space import Free, Groups
from diffcar.tuning.fit_files import FitFiles
from diffcar.tuning.fit_job import Fit
from diffcar.tuning.fit_options import Options, overridden
from diffcar.tuning.overrides import Overrides
from diffcar.tuning.recipes import Recipe, freeing, load_recipe, recipe_setup
from diffcar.tuning.result import FitResult
from diffcar.tuning.solver.evaluator import Robust
from diffcar.tuning.solver.search import Progress


def fit(
    car: Car | Recipe | Source,
    bands: Bands | Source | None = None,
    *,
    optimizer: Any = None,
    free: Free | None = None,
    fixed: Collection[str] = (),
    tied: Groups = (),
    ordered: Groups = (),
    starts: int | None = None,
    robust: Robust | None = None,
    plausible: Plausible | None = None,
    unguarded: Collection[str] = (),
    max_steps: int | None = None,
    changes: Overrides = (),
    plugins: Sequence[Source] = (),
    out: Source | None = None,
    replace: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
) -> FitResult:
    """Move as few dials as little as will put each metric in the middle half of its band.

    A recipe gives the same car as `diffcar fit` does. An option that you give wins over the
    recipe's, but `fixed`, `tied`, `ordered` and `unguarded` add to the recipe's own lists.
    Ctrl-C ends the fit early, with the best car so far.

    Parameters
    ----------
    car
        A `Car`, a `Recipe`, or the file or bundled name of either. A `Car` holds only dials, so
        it brings no bands and no facts.
    bands
        `Bands`, a bands file or a bundled name. By default they are the recipe's, or else the
        bundled bands of the car's name.
    optimizer
        "gauss-newton", which is the default, an optax optimizer, or the name of one.
    free
        The dials that may move, as a list of paths, or as a dict from each path to its
        `(low, high)` bounds or None. The path "default" stands for the usual set, or the recipe's.
    fixed
        Paths to take out of `free`.
    tied
        Lists of paths. The dials of each list move together, and keep their ratios.
    ordered
        Lists of paths, each from the lowest dial to the highest. The fit keeps that order.
    starts
        How many cars to search from at once: yours, and seeded others. The default is 1.
    robust
        True keeps the bands green with 5% more mass and on 5% less friction, or across the
        recipe's ranges. A dict gives your own `(low, high)` for "payload_kg" and "friction".
    plausible
        False lets the design figures, such as the ride frequency, leave their usual ranges. A dict
        gives your own `(low, high)` for some of them.
    unguarded
        What may change although it has no band: "stability", "character", a maneuver or a metric.
    max_steps
        The most steps to take. The default is 40, or 400 with an optax optimizer.
    changes
        Values to set before the fit, by path, for dials, the world or a maneuver's settings.
    plugins
        Python files with maneuvers of your own.
    out
        Where to save the tuned car. If settings were changed or fitted, a copy of the bands file
        with those settings is saved beside it. Without `out`, nothing is saved.
    replace
        Whether `out` may replace a file that holds something else.
    on_progress
        A function to call after each step. It gets the best car's `step`, `loss`, counts of `red`
        bands and `changed` dials, and free `dials` by path.
    """
    free = tuple(free) if isinstance(free, Iterator) else free
    given = locals()
    options = Options(**{field.name: given[field.name] for field in dataclasses.fields(Options)})
    job = prepare_fit(car, bands, options, changes, plugins)
    if out is None:
        return job.run(on_progress)
    files = FitFiles(job.setup, Path(os.path.expanduser(out)), replace)
    return files.save(job.run(on_progress))


def prepare_fit(
    car: Car | Recipe | Source,
    bands: Bands | Source | None,
    options: Options,
    changes: Overrides,
    plugins: Sequence[Source],
) -> Fit:
    """Everything is read and checked, and nothing is compiled yet."""
    if not isinstance(car, Recipe | str | os.PathLike):
        setup = load_setup(car, bands, changes, plugins)
        return Fit(setup.car, setup.bands, options, setup)
    recipe = freeing(car if isinstance(car, Recipe) else load_recipe(car), options)
    setup = recipe_setup(recipe, bands, changes, plugins)
    if setup.bands_path and not setup.bands.bands:
        raise InputError(f"{setup.bands_path}: it has no bands. Add one, such as [launch.time_s].")
    if not setup.bands.bands:
        raise InputError(
            f"{recipe.source}: there are no bands to fit it to. "
            f"Add --bands with a file, or one of: {', '.join(bundled('bands'))}."
        )
    dials = plain_dials(setup.car)
    with located(recipe.car):
        check_sag(dials)
    if setup.recipe_path:
        # Checked by itself first, so that a fault of its own names its file.
        with located(setup.recipe_path):
            Fit(setup.car, setup.bands, recipe.options)
    options = overridden(recipe.options, options, dials)
    # Freeing a table does not free the facts in it.
    options = dataclasses.replace(options, fixed={*options.fixed, *recipe.facts})
    return Fit(setup.car, setup.bands, options, setup)
