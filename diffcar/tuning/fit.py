"""`fit`: dials that put a car in its bands."""

import dataclasses
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from diffcar.base.errors import InputError, located
from diffcar.car import Car, car_text, check_sag, plain_dials, to_vector
from diffcar.car.car_file import car_destination, load_car
from diffcar.io import Destination, Source, bundled, same_file, user_path
from diffcar.io.files import Folder
from diffcar.io.outputs import check_folder
from diffcar.io.stamps import made_by, origin, stamped
from diffcar.tuning.bands import Bands, maneuver_of
from diffcar.tuning.bands_file import bands_text
from diffcar.tuning.car_setup import Setup, load_setup
from diffcar.tuning.design_checks import Plausible
from diffcar.tuning.dial_space import Free, Groups
from diffcar.tuning.fit_job import Fit
from diffcar.tuning.fit_options import Options, overridden
from diffcar.tuning.overrides import Overrides
from diffcar.tuning.recipes import Recipe, freeing, load_recipe, recipe_setup
from diffcar.tuning.result import FitResult
from diffcar.tuning.solver.evaluator import Robust
from diffcar.tuning.solver.search import Progress
from diffcar.tuning.verdict import judge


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
    playtest: bool | None = None,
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

    The search lowers a loss. Each band adds its `weight` times log(1 + miss²) / 2 to it twice:
    steeply for missing the band, and gently for missing its middle half. The logarithm keeps an
    unreachable band from dragging the others out. An unfinished run costs less as it comes closer
    to finishing, so a fit can start from a car that rolls over.

    Dials are scaled to their bounds, by ratio where they are positive, and rounded to four digits
    before they are measured. Slopes come from forward-mode differentiation on plain ground. On
    ramps, ridges, walls and tracks they come from finite differences, because the derivative would
    take longer to compile than a whole fit. If a maneuver's metrics are already in the middle of
    their bands, its slopes are reused until the search has moved far.

    Gauss-Newton, the default, solves for the best move under the metrics' slopes, with an L1
    penalty on leaving the starting car, so that few dials move. It tries 16 dampings at once, and
    corrects each move for what the slopes missed.

    An [optax](https://optax.readthedocs.io) optimizer, such as "adam" or "lbfgs", follows the
    clipped gradient with a learning rate of 0.03 of each range. Adam has b1 = 0.7. Such an
    optimizer stops once every metric is centered, or after 40 steps with no gain, or 100 while a
    band is red.

    With several starts, Gauss-Newton steps them together, and optax takes them in turn until one is
    green.

    If a band that could be met alone stays red, the search goes on with more weight on that band
    and only the stability guards, and then with no guards. Afterward it restores those that it can.

    The best car is the one with the least weight of red bands. Ties go to the fewest broken guards
    of stability, design and character, then to the loss, and then to the least change. Last, the
    fit lets some dials do the work of others, and puts back each that is not needed.

    Args:
        car: A `Car`, a `Recipe`, or the file or bundled name of either. A `Car` holds only dials,
            so it brings no bands and no facts.
        bands: `Bands`, a bands file or a bundled name. By default they are the recipe's, or else
            the bundled bands of the car's name.
        optimizer: "gauss-newton", which is the default, an optax optimizer, or the name of one.
        free: The dials that may move, as a list of paths, or as a dict from each path to its `(low,
            high)` bounds or None. The path "default" stands for the usual set, or the recipe's.
        fixed: Paths to take out of `free`.
        tied: Lists of paths. The dials of each list move together, and keep their ratios.
        ordered: Lists of paths, each from the lowest dial to the highest. The fit keeps that order.
        starts: How many cars to search from at once: yours, and seeded others. The default is 1.
        robust: True keeps the bands green with 5% more mass and on 5% less friction, or across the
            recipe's ranges. A dict gives your own `(low, high)` for "payload_kg" and "friction".
        plausible: False lets the design figures, such as the ride frequency, leave their usual
            ranges. A dict gives your own `(low, high)` for some of them.
        unguarded: What may change although it has no band: "stability", "character", a maneuver or
            a metric.
        playtest: True playtests each car that the fit finds, takes the moves that upset it as
            guards, and fits again until none is found, for up to 8 rounds. The bands come first.
        max_steps: The most steps in a round. The default is 40, or 400 with an optax optimizer.
        out: Where to save the tuned car. If settings were changed or fitted, a copy of the bands
            file with those settings is saved beside it. Without `out`, nothing is saved.
        on_progress: A function to call after each step. It gets the best car's `step`, `loss`,
            counts of `red` bands and `changed` dials, and free `dials` by path.
    """
    free = tuple(free) if isinstance(free, Iterator) else free
    given = locals()
    options = Options(**{field.name: given[field.name] for field in dataclasses.fields(Options)})
    job = prepare_fit(car, bands, options, changes, plugins)
    if out is None:
        return job.run(on_progress)
    files = FitFiles(job.setup, user_path(out), replace)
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


class FitFiles:
    """What a fit saves: the tuned car, and its bands if their settings have changed.

    Made before the fit runs, so that a name that cannot be used costs no wait. With no `out`, the
    car is NAME-tuned.toml, or takes a numbered name if that is in use.
    """

    def __init__(self, setup: Setup, out: Path | None, replace: bool) -> None:
        source = setup.car_path
        stem = source.stem.removesuffix("-tuned") if source else setup.name
        self.path, self._replace = out or Path(f"{stem}-tuned.toml"), replace
        inputs: list[tuple[Folder, Any]] = [("cars", source or to_vector(plain_dials(setup.car)))]
        if setup.bands_path:
            inputs.append(("bands", setup.bands_path))
        self._origin = origin("fit", self.path, inputs)
        if out or replace:
            self._car = car_destination(self.path, source, self._origin, replace)
            self._car.check([*setup.files()][1:])
        else:
            self._car = Destination(self.path)
            check_folder(self.path)

    def save(self, result: FitResult) -> FitResult:
        """The result with its files. What it shows is measured again, on the saved car."""
        setup = result.before
        name = setup.name if setup.car_path else self.path.stem
        text = car_text(result.car, setup.car_path, name, self.path, self._origin)
        out, bands_out = self._car.keep(text), None
        # The car is green only in the world and the maneuvers that it was fitted in.
        if setup.bands_path and (settings := {**setup.settings, **result._settings}):
            text = bands_text(setup.bands_path, settings, self.path.parent)
            path = out.with_name(f"{out.stem}-bands.toml")
            is_input = any(file and same_file(path, file) for _, file in setup.files())
            own = Destination(path, self._replace, made_by(self._origin))
            bands_out = (Destination(path) if is_input else own).keep(stamped(text, self._origin))
        driven = {maneuver_of(metric) for metric in result.metrics}
        verdict = judge(load_car(out), result.bands, driven)
        return dataclasses.replace(result, out=out, bands_out=bands_out, _verdict=verdict)
