"""Runs every check, and prints its method and its table as Markdown: `python -m validation`.

The exit status is 1 if a check fails. Name checks to run only those.
"""

import argparse
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

import diffcar
from diffcar.io.files import bundled
from validation import (
    bicycle,
    classes,
    endurance,
    findings,
    gradients,
    intervals,
    laps,
    ledger,
    logs,
    metric_slopes,
    multibody,
    playtest,
    road_cars,
    scenarios,
    stability,
    trailer,
    vehicle_logs,
)
from validation.figures import MISS, Figure, Unavailable, text, verdict

Rows = Iterator[Sequence[str]]


def _figures(cases: Iterable[Callable[[], Iterator[Figure]]], *headers: str) -> Rows:
    yield *headers, ""
    for case in cases:
        for figure in case():
            yield figure.name, figure.ours, figure.expected, verdict(figure.ok)


def _ledger() -> Rows:
    yield "Figure", "Car", "In the engine", "Ours, with its solver's traits", "", "Without them"
    cars = {name: ledger.kit_car(name) for name in ledger.NAMES}
    like = {name: ledger.measured(name, ledger.with_kit_solver(car)) for name, car in cars.items()}
    plain = {name: ledger.measured(name, car) for name, car in cars.items()}
    for index, (row, (unit, share, theirs)) in enumerate(ledger.ROWS.items()):
        for name, figure in zip(ledger.NAMES, theirs, strict=True):
            values = like[name][index], plain[name][index]
            ours, without = (f"{text(v, unit)} ({100 * (v / figure - 1):+.1f}%)" for v in values)
            said = verdict(abs(values[0] / figure - 1) <= share)
            yield row, name, text(figure, unit), ours, said, without


def _gradients() -> Rows:
    yield "Table", "Dials", "Largest difference", ""
    errors: dict[str, list[float]] = {}
    for path, _, reverse, central in gradients.gradients():
        errors.setdefault(path.split(".")[0], []).append(abs(reverse / central - 1))
    for table, found in errors.items():
        said = verdict(all(error < 1e-3 for error in found))
        yield f"`{table}`", str(len(found)), f"{max(found):.0e}", said


def _endurance() -> Rows:
    names = [name for name in bundled("cars") if not name.endswith("-tuned")]
    reports = {name: endurance.report(name, minutes=60, rams=100) for name in names}
    yield "Car", *(key.capitalize() for key in next(iter(reports.values()))), ""
    for name, report in reports.items():
        numbers = (f"{x:.3f}" if 0 < x < 1 else f"{x:.0f}" for x in report.values())
        yield name, *numbers, verdict(endurance.is_sound(report))


# Each check's rows, and the module or function whose docstring gives its method.
CHECKS: dict[str, tuple[Callable[[], Rows], object]] = {
    "scenarios": (lambda: _figures(scenarios.CASES, "Case", "Ours", "Right answer"), scenarios),
    "bicycle": (bicycle.rows, bicycle),
    "trailer": (trailer.rows, trailer),
    "stability": (stability.rows, stability),
    "classes": (classes.rows, classes),
    "multibody": (multibody.rows, multibody),
    "findings": (lambda: _figures(findings.CASES, "Finding", "Ours", "Published"), findings),
    "ledger": (_ledger, ledger),
    "gradients": (_gradients, gradients),
    "metric_slopes": (metric_slopes.rows, metric_slopes),
    "endurance": (_endurance, endurance),
    "playtest_faults": (playtest.fault_rows, playtest.fault_rows),
    "playtest_cars": (playtest.car_rows, playtest.car_rows),
    "playtest_fits": (playtest.fit_rows, playtest.fit_rows),
    "laps": (lambda: _figures([laps.closed_forms], "Case", "Ours", "Right answer"), laps),
    "circuits": (laps.circuit_rows, laps.circuit_rows),
    "lap_order": (laps.more_rows, laps.more_rows),
    "lap_slopes": (lambda: _figures([laps.slopes], "Dial", "Ours", "Central"), laps.slopes),
    "road_cars": (road_cars.rows, road_cars),
    "own_logs": (logs.own_rows, logs.own_rows),
    "vehicle_logs": (vehicle_logs.rows, vehicle_logs),
    "intervals": (intervals.rows, intervals),
    "jolt": (logs.jolt_rows, logs.jolt_rows),
    "av21": (logs.av21_rows, logs.av21_rows),
}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m validation", description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=", ".join(CHECKS))
    names = parser.parse_args(arguments).checks or list(CHECKS)
    if unknown := set(names) - set(CHECKS):
        parser.error(f"unknown check {unknown.pop()}. Use some of: {', '.join(CHECKS)}.")
    diffcar.use_cache()
    missed = False
    for name in names:
        rows, method = CHECKS[name]
        print(f"## {name}\n\n{inspect.getdoc(method)}\n")
        try:
            head, *body = rows()
        except Unavailable as reason:
            print(f"It was not run, because {reason}.\n")
            continue
        for row in (head, ["---"] * len(head), *body):
            print(f"| {' | '.join(row)} |")
        print(flush=True)
        missed |= any(MISS in row for row in body)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
