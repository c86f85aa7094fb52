"""`identify`: the dials with which a log's inputs give its motion."""

import dataclasses
import math
import time
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from diffcar.base.dial import Dial
from diffcar.base.errors import InputError, InputWarning, located
from diffcar.base.safe_math import floats
from diffcar.car import Car, car_from_dials, check_sag, plain_dials
from diffcar.identification import gears, priors
from diffcar.identification.estimates import ErrorBudget, estimates, roads, with_upshift
from diffcar.identification.log_check import LogCheck, check_logs
from diffcar.identification.logs.channels import CHANNELS, Log
from diffcar.identification.model_inputs import ModelInputs
from diffcar.identification.pedals import Stated
from diffcar.identification.residuals import Problem
from diffcar.identification.result import Identified, checked_destination, save_stamped
from diffcar.identification.scores import predict
from diffcar.identification.search import Search
from diffcar.identification.tables import caveats
from diffcar.identification.timeline import timeline_of
from diffcar.identification.uncertainty import STANDS_OUT
from diffcar.identification.usable import own_channels, usable_ticks
from diffcar.identification.windows import USUAL_FOLD, cut, held_out
from diffcar.io import Source, user_paths
from diffcar.io.columns import Choice, Columns, parse_choices
from diffcar.tuning import Changes, Overrides, changed_car
from diffcar.world import World, changed

WINDOW_S = 2.0
_WINDOW = Dial(WINDOW_S, "s", (0.3, 10), "Length of a window")
LIMIT_S = 14_400
# A flaw under this share of its usual size is not worth a word.
_LEAST_FLAW = 0.05


def identify(
    car: Car | Source,
    logs: Source | Sequence[Source],
    *,
    out: Source | None = None,
    replace: bool = False,
    columns: Columns = (),
    steering_ratio: float | None = None,
    rate_hz: float | None = None,
    free: Sequence[str] | None = None,
    fixed: Sequence[str] = (),
    window_s: float | None = None,
    changes: Overrides = (),
    on_read: Callable[[LogCheck], object] = lambda _: None,
) -> Identified:
    """Fit a car's dials to recordings, so that the logged inputs give the logged motion.

    A log that had to be put right, and a result that looks wrong, give an `InputWarning`.

    The log is cut into windows of `window_s`, from 0.3 to 10 s, so that errors cannot build up. No
    window spans a split in the log. For 2 s before each window, the car is pulled toward the logged
    motion to settle its tires and springs.

    The fit also solves for each window's starting speeds and yaw rate. A held-out window gets no
    motion or road from after its start. Gears follow the log, or else the ratio of rpm to speed.
    The upshift point is then the median of the logged ones, or of those near full throttle if
    `gearbox.cruise_share` is above 0.

    The search is damped Gauss-Newton on a Cauchy loss, so a glitch counts for little. Only the
    ticks nearest to a channel's samples count. A channel weighs less if its errors are large or
    persistent. A mistimed shift has no useful slope, so shift timings are also tried across their
    range.

    An uncertainty is two standard errors, from the loss's curvature or from leaving out each of 40
    parts of the log, whichever is larger. It grows if something, such as a bound, keeps the answer
    from the best one.

    The road is fitted too, with a steady grade for each log, and a grade, bank and curvature for
    each window where the log shows them. A grade pulls as rolling resistance does.

    Sensor flaws are fitted for all logs together, and are not saved with the car. They include
    offsets, wrong scales of accelerations and wheel speeds, gravity in the accelerations, and a
    mount that is askew or off center. The pedals, steering, yaw rate, accelerations and rpm may
    also lag the speed by up to 0.6 s.

    A pedal's range is read from the pedal itself, because motion cannot tell a weak engine from a
    pedal that was not pressed far. The engine's or the brakes' torque is rough unless the pedal
    spans 0 to 100% or you give its ends.

    A pedal's range runs from its resting level to 100%. If it rests above 0 and passes 60%, it ends
    at the highest reading instead. The resting level is where the pedal stays while the other one
    is pressed, or else the lowest level that it keeps returning to. That fallback, or a level above
    30%, adds to the uncertainty.

    Args:
        car: The car to start from, or its file or bundled name. Its mass and sizes should be right.
        logs: A file, or a list of them. Each is a table with the time, a speed and the pedals.
        out, replace: Save the car here, as `Identified.save` does. The file is checked before the
            work begins.
        columns: A channel's column and unit, as in {"speed": "GPS2:km/h", "brake": ":80", "roll":
            "none"}.
        steering_ratio: The steering wheel's angle over the front wheels', for a log of the first.
        rate_hz: Rows a second, for a log with no time.
        free, fixed: The paths of the dials that may move, and of those that may not. "default" is
            the usual set.
        window_s: How far ahead the model must predict, from 0.3 to 10 seconds. By default it is 2.
        changes: Dials of the car or settings of the world to set first, as in {"world.grade_pct":
            0}.
        on_read: Called with what the logs hold, once they have been read.
    """
    parsed, paths = Changes.parse(changes), user_paths(logs)
    (start, name, car_path), world = changed_car(car, parsed), parsed.on_world(World())
    window_s = WINDOW_S if window_s is None else _WINDOW.number("--window-s", window_s)
    saving = checked_destination(out, car_path, paths, replace) if out else None
    read = check_logs(paths, columns=columns, steering_ratio=steering_ratio, rate_hz=rate_hz)
    on_read(read)
    found = Identification(
        start,
        read.logs,
        world,
        free=[free] if isinstance(free, str) else free,
        fixed=[fixed] if isinstance(fixed, str) else fixed,
        window_s=window_s,
        level="grade_pct" in parsed.world,
        stated=_stated_ends(parse_choices(columns, CHANNELS)),
    ).run()
    if car_path:
        found = dataclasses.replace(found, name=name, source=str(car), car_path=car_path)
    if saving:
        found = dataclasses.replace(found, out=save_stamped(found, *saving))
    for message in caveats(found):
        warnings.warn(message, InputWarning, stacklevel=2)
    return found


class Identification:
    """An identification whose input has been checked, and that has begun to compile.

    The road is fitted, unless the world has a grade or is said to be `level`. Each end of a pedal
    is read off the log, unless it is `stated`.
    """

    def __init__(
        self,
        car: Car,
        logs: Sequence[Log],
        world: World,
        *,
        free: Sequence[str] | None = None,
        fixed: Collection[str] = (),
        window_s: float = WINDOW_S,
        fold: int = USUAL_FOLD,
        level: bool = False,
        stated: Stated = (),
    ) -> None:
        dials, ticks = plain_dials(car), round(window_s * world.tick_hz)
        check_sag(dials)
        space = priors.space_for(dials, free, fixed)
        _check(logs, len(dials["gearbox.ratios"]) if gears.shifts(dials) else math.inf)
        timeline = timeline_of([*own_channels(logs, dials)], world.tick_hz)
        with located(", ".join(log.name for log in logs)):
            forward = timeline.forward_m_per_s(float(dials["tire.radius_m"]))
            timeline = usable_ticks(timeline, dials, forward)
            windows = cut(timeline, forward, ticks)
        grade = float(world.grade_pct) / 100 if world.grade_pct or level else None
        inputs = ModelInputs(timeline, dials, ticks, grade, stated)
        self.problem = Problem(space, changed(world, grade_pct=floats(0)), inputs)
        self._logs = logs
        aside = held_out(len(windows), fold)
        self.fitted, self._held_out = windows[~aside], windows[aside]

    def run(self) -> Identified:
        problem, asked = self.problem, time.perf_counter()
        problem.wait()
        began = time.perf_counter()
        search = Search(problem, self.fitted)
        posterior, solver = search.run()
        point, held, free = search.point, search.held, search.free()
        errors = ErrorBudget(problem, posterior, held)
        found = estimates(problem, point, errors)
        if gears.UPSHIFT in problem.names and gears.UPSHIFT in held:
            point, upshift = with_upshift(problem, point, self.fitted, found)
            found |= {gears.UPSHIFT: upshift} if upshift else {}
        clear = np.abs(point) > np.maximum(STANDS_OUT * posterior.errors(free), _LEAST_FLAW)
        paths, names = list(problem.space.bounds), [log.name for log in self._logs]
        return Identified(
            car=car_from_dials(problem.space.dials(point[: problem.dials])),
            dials={path: found[path] for path in paths if path in found},
            undetermined={path: held[path] for path in paths if path not in found},
            sensors={
                key: size
                for key, size in problem.sizes(point).items()
                if clear[problem.names.index(key)] and problem.flaws[key].grade_of is None
            },
            roads={names[log]: road for log, road in roads(solver, point, errors).items()},
            pedals=dict(zip(names, problem.inputs.pedal_ranges, strict=False)),
            logs=self._logs,
            tipped=solver.count_diverged(point),
            held_out=predict(solver, self._held_out, point),
            fitted_windows=len(self.fitted),
            window_s=float(self.fitted.lengths.max() / problem.inputs.tick_hz),
            steps=search.steps,
            seconds=time.perf_counter() - began,
            compile_seconds=began - asked,
        )


def _stated_ends(choices: Mapping[str, Choice]) -> Stated:
    """A pedal's unit may be its value when floored, as in 80, or both its ends, as in 14..84."""
    rests = [f"{name}.rest" for name, choice in choices.items() if ".." in choice.unit]
    return rests + [f"{name}.full" for name, choice in choices.items() if choice.unit[:1].isdigit()]


def _check(logs: Sequence[Log], most_gears: float) -> None:
    if (seconds := sum(log.duration_s() for log in logs)) > LIMIT_S:
        raise InputError(
            f"{', '.join(log.name for log in logs)}: {seconds / 3600:.1f} hours is over the limit "
            f"of {LIMIT_S / 3600:g}. Cut out the part that matters, or check the unit of time."
        )
    for log in logs:
        if (gear := np.nanmax(log.channels.get("gear", 0))) > most_gears:
            raise InputError(
                f"{log.name}: it reaches gear {gear:g}, and the car has {most_gears}. "
                "Give the car all its gearbox.ratios, or add --column gear=none."
            )
