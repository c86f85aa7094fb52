"""`identify`: the dials with which a log's inputs give its motion."""

import dataclasses
import math
import time
from collections.abc import Callable, Collection, Sequence

import numpy as np

from diffcar.base.errors import InputError, located
from diffcar.base.safe import all_floats
from diffcar.car.build import plain_dials
from diffcar.car.hardware import MODES
from diffcar.car.model import Car
from diffcar.car.paths import assemble
from diffcar.identification import certainty, freedom, gears
from diffcar.identification.channels import Log
from diffcar.identification.replica import WIRED_STEERING, Replica
from diffcar.identification.scores import Replay, replay
from diffcar.identification.solver import Linear, Solver
from diffcar.identification.timeline import timeline_of
from diffcar.identification.windows import cut, held_out
from diffcar.world.model import World

WINDOW_S = 2.0
LIMIT_S = 14_400
# The dials' prior, as a share of each. It only steadies those of which the log says nothing.
_PRIOR = 0.7
_ROUNDS = 6
# Gains of the loss that end a search. A move of one standard error gains a half.
_ROUGH, _SETTLED = 20.0, 2.0
_STANDS_OUT = 3
# A long log is first fitted on so many of its windows.
_FIRST_WINDOWS = 32
# Short of its peak, a tire's curve only has the shape that the model gives it.
_NEAR_PEAK, _NEAR_PEAK_S = 0.9, 0.5
_PEAKS = {
    "tire.longitudinal.peak_grip": "used_longitudinal",
    "tire.lateral.peak_grip": "used_lateral",
}
_UPSHIFT = "gearbox.shift_up_rpm"
_LEAST_LEANING = 0.03


@dataclasses.dataclass(frozen=True)
class Estimate:
    before: float
    after: float
    uncertainty: float  # either way, in the dial's unit, with what it takes from `rests_on`
    rests_on: list[str]  # undetermined dials that it makes up for
    at_bound: bool


@dataclasses.dataclass(frozen=True)
class Identified:
    car: Car
    dials: dict[str, Estimate]
    undetermined: dict[str, str]  # why, by path
    sensors: dict[str, float]  # the flaws that stand out from their uncertainty, in SI
    held_out: Replay
    fitted_windows: int
    window_s: float
    steps: int
    seconds: float  # compiling apart
    compile_seconds: float


class Identification:
    """One whose input has been checked, and that has begun to compile."""

    def __init__(
        self,
        car: Car,
        logs: Sequence[Log],
        world: World,
        *,
        free: Sequence[str] | None = None,
        fixed: Collection[str] = (),
        window_s: float = WINDOW_S,
    ) -> None:
        dials, ticks = plain_dials(car), round(window_s * world.tick_hz)
        self.space, self._wired = freedom.space_for(dials, free, fixed), _is_wired(logs)
        self._paths = list(self.space.bounds)
        _check(logs, len(dials["gearbox.ratios"]) if gears.shifts(dials) else math.inf)
        line = timeline_of(logs, world.tick_hz, "steer_angle" if self._wired else "steer")
        with located(", ".join(log.name for log in logs)):
            forward = line.forward_m_per_s(float(dials["tire.radius_m"]))
            windows = cut(line, forward, world.tick_hz, ticks)
        self.replica = Replica(self.space, world, line, ticks, self._wired)
        aside = held_out(len(windows))
        self.fitted, self._held_out = windows[~aside], windows[aside]
        flaws = np.ones(len(self.replica.flaws))
        self.prior = np.r_[_PRIOR / freedom.shares(self.space, self.space.start), flaws]

    def run(self, on_step: Callable[[np.ndarray], None] = lambda _: None) -> Identified:
        replica, asked = self.replica, time.perf_counter()
        replica.shooter.wait()
        began, solver = time.perf_counter(), Solver(replica, self.fitted, self.prior)
        left = {p: "the log gives the wheels' angle" for p in WIRED_STEERING if self._wired}
        # A flaw that drives the model costs as much as a dial, so it must show itself first.
        left |= {key: "" for key, flaw in replica.flaws.items() if flaw.drives}
        point, steps, everything = replica.start, 0, np.ones(len(replica.start), bool)
        if len(self.fitted) > 1.5 * _FIRST_WINDOWS:
            some = np.linspace(0, len(self.fitted) - 1, _FIRST_WINDOWS).round().astype(int)
            first = Solver(replica, self.fitted[some], self.prior)
            point = first.solve(point, self._free(left), _ROUGH, on_step)[0]
            steps = first.steps
        for rounds_left in reversed(range(_ROUNDS)):
            point = solver.solve(point, self._free(left), _SETTLED, on_step)[0]
            linear = solver.linear(point, solver.weights(point)[0], everything)
            if not rounds_left:
                break
            if shown := self._flaws_shown(point, linear, left):
                left = {key: why for key, why in left.items() if key not in shown}
            elif more := self._undetermined(solver, point, linear, left):
                left |= more
                point = np.where(self._free(left), point, replica.start)
            else:
                break

        errors = certainty.spread(linear, self.prior, point - replica.start, self._free(left))
        point, upshift = self._with_upshift(point, left)
        found = self._estimates(point, linear, errors, self._free(left)) | upshift
        flaws = zip(
            replica.sizes(point).items(),
            point[replica.dials :],
            errors[replica.dials :],
            strict=True,
        )
        return Identified(
            car=all_floats(assemble(self.space.dials(point[: replica.dials]))),
            dials={path: found[path] for path in self._paths if path in found},
            undetermined={p: left[p] for p in self._paths if p in left and p not in found},
            sensors={
                key: size
                for (key, size), x, error in flaws
                if abs(x) > max(_STANDS_OUT * error, 0.05)
            },
            held_out=replay(Solver(replica, self._held_out, self.prior), point),
            fitted_windows=len(self.fitted),
            window_s=self.fitted.lengths.max() / replica.tick_hz,
            steps=steps + solver.steps,
            seconds=time.perf_counter() - began,
            compile_seconds=began - asked,
        )

    def _free(self, left: Collection[str]) -> np.ndarray:
        return np.array([name not in left for name in (*self._paths, *self.replica.flaws)])

    def _flaws_shown(self, point: np.ndarray, linear: Linear, left: Collection[str]) -> list[str]:
        """Those still taken as none, that one more step would set clearly apart from it."""
        flaws, away = self.replica.flaws, point - self.replica.start
        free = self._free([key for key in left if key not in flaws])
        step, errors = (
            certainty.step(linear, self.prior, away, free),
            certainty.spread(linear, self.prior, away, free),
        )
        clear = (np.abs(step) > _STANDS_OUT * errors)[self.replica.dials :]
        return [key for key, is_clear in zip(flaws, clear, strict=True) if is_clear and key in left]

    def _undetermined(
        self, solver: Solver, point: np.ndarray, linear: Linear, left: Collection[str]
    ) -> dict[str, str]:
        found, replica = {}, self.replica
        for path, output in _PEAKS.items():
            if path in self._paths and path not in left:
                used = solver.output(point, output)
                if np.sum(used >= _NEAR_PEAK) < _NEAR_PEAK_S * replica.tick_hz:
                    found[path] = "the tires never stay near their limit"
        shares, free = (
            freedom.shares(self.space, point[: replica.dials]),
            self._free([*left, *found]),
        )
        alone = certainty.COVERAGE / np.sqrt(np.diag(linear.curvature.sum(axis=0)) + 1e-12)
        for index in certainty.loose(linear, self.prior, point - replica.start, free, shares):
            is_felt = alone[index] * shares[index] < certainty.DETERMINED
            found[self._paths[index]] = (
                "the log does not settle on one value" if is_felt else "it barely shows in the log"
            )
        return found

    def _estimates(
        self, point: np.ndarray, linear: Linear, errors: np.ndarray, free: np.ndarray
    ) -> dict[str, Estimate]:
        at, found = point[: self.replica.dials], {}
        shares, changed = freedom.shares(self.space, at), self.space.changes(at)
        leaning = certainty.leaning(linear, self.prior, free, shares)
        for index in np.flatnonzero(free[: len(at)]):
            path, own = self._paths[index], certainty.COVERAGE * errors[index] * shares[index]
            before, after = changed.get(path, [self.space.given(path)] * 2)
            low, high = self.space.bounds[path]
            size = after if low > 0 else (high - low) / shares[index]
            leaned = np.flatnonzero(leaning[index] > max(own, _LEAST_LEANING))
            found[path] = Estimate(
                before=before,
                after=after,
                uncertainty=float(size * np.hypot(own, np.linalg.norm(leaning[index]))),
                rests_on=[self._paths[other] for other in leaned],
                at_bound=bool(not 0 < at[index] < 1 and after != 0),
            )
        return found

    def _with_upshift(
        self, point: np.ndarray, left: Collection[str]
    ) -> tuple[np.ndarray, dict[str, Estimate]]:
        """Where the gears are known, the model is put in them. So this is read off the log."""
        replica, dials = self.replica, self.space.dials(point[: self.replica.dials])
        if _UPSHIFT not in left or dials["gearbox.mode"] != MODES["automatic"]:
            return point, {}
        rpm, error = gears.upshift_rpm(replica.line, dials, replica.gears) or (0, math.inf)
        (low, high), wide = self.space.bounds[_UPSHIFT], certainty.COVERAGE * error
        latest = dials["gearbox.latest_shift_share"] * dials["engine.redline_rpm"]
        if wide > certainty.DETERMINED * rpm or not low < rpm < high:
            return point, {}
        point = point.copy()
        point[self._paths.index(_UPSHIFT)] = math.log(rpm / low) / math.log(high / low)
        after = float(self.space.dials(point[: replica.dials])[_UPSHIFT])
        found = Estimate(self.space.given(_UPSHIFT), after, wide, [], bool(rpm > latest))
        return point, {_UPSHIFT: found}


def _is_wired(logs: Sequence[Log]) -> bool:
    """Whether the wheels' angle is the input, for want of a game's steering axis."""
    angled = [log for log in logs if "steer_angle" in log.channels]
    wired = [log for log in angled if "steer" not in log.channels]
    for log in logs if wired else ():
        if "steer" in log.channels and "steer_angle" not in log.channels:
            raise InputError(
                f"{log.name} has the steering input, and {wired[0].name} the wheels' angle. "
                "Identify from one and then from the other."
            )
    return bool(wired)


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
