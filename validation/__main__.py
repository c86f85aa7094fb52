"""Runs every check, and rewrites the tables of docs/validation.md: `python -m validation`.

The exit status is 1 if a check fails. Name tables to rewrite only those.
"""

import argparse
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from diffcar.io.files import bundled
from diffcar.io.outputs import Destination
from validation import (
    bicycle,
    dials,
    endurance,
    findings,
    intervals,
    ledger,
    logs,
    multibody,
    road_cars,
    scenarios,
    stability,
)
from validation.figures import MISS, Figure, Unavailable, text, verdict

PAGE = Path(__file__).parents[1] / "docs" / "validation.md"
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
    for path, _, reverse, central in dials.gradients():
        errors.setdefault(path.split(".")[0], []).append(abs(reverse / central - 1))
    for table, found in errors.items():
        said = verdict(all(error < 1e-3 for error in found))
        yield f"`{table}`", str(len(found)), f"{max(found):.0e}", said


def _endurance() -> Rows:
    classes = [name for name in bundled("cars") if not name.endswith("-tuned")]
    reports = {name: endurance.report(name, minutes=60, rams=100) for name in classes}
    yield "Car", *(key.capitalize() for key in next(iter(reports.values()))), ""
    for name, report in reports.items():
        numbers = (f"{x:.3f}" if 0 < x < 1 else f"{x:.0f}" for x in report.values())
        yield name, *numbers, verdict(endurance.is_sound(report))


TABLES: dict[str, Callable[[], Rows]] = {
    "scenarios": lambda: _figures(scenarios.CASES, "Case", "Ours", "Right answer"),
    "bicycle": bicycle.rows,
    "stability": stability.rows,
    "multibody": multibody.rows,
    "findings": lambda: _figures(findings.CASES, "Finding", "Ours", "Published"),
    "ledger": _ledger,
    "gradients": _gradients,
    "endurance": _endurance,
    "road_cars": road_cars.rows,
    "own_logs": logs.own_rows,
    "intervals": intervals.rows,
    "jolt": logs.jolt_rows,
    "av21": logs.av21_rows,
}


def with_table(page: str, name: str, rows: Rows) -> str:
    head, *body = rows
    table = "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *body))
    place = re.compile(rf"(<!-- {name} -->\n\n)(?:\|.*\n)*")
    if not place.search(page):
        sys.exit(f"{PAGE} has no <!-- {name} --> line. Put one where the table belongs.")
    return place.sub(lambda found: found[1] + table, page)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m validation", description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    names = parser.parse_args().tables or list(TABLES)
    if unknown := set(names) - set(TABLES):
        parser.error(f"unknown table {unknown.pop()}. Use some of: {', '.join(TABLES)}.")
    missed = 0
    for name in names:
        try:
            rows = list(TABLES[name]())
        except Unavailable as reason:
            print(f"{name}: left as it was, because {reason}")
            continue
        misses = [row for row in rows if MISS in row]
        page = with_table(PAGE.read_text(encoding="utf-8"), name, iter(rows))
        Destination(PAGE, replace=True).write(page)
        print(f"{name}: {len(rows) - 1 - len(misses)} of {len(rows) - 1} hold", *misses, sep="\n")
        missed += len(misses)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
