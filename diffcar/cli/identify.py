"""`diffcar identify`."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from diffcar.base.dial import Dial
from diffcar.base.errors import InputError, InputWarning, located
from diffcar.car.car_file import car_destination, car_text, read_car
from diffcar.cli.output import Output
from diffcar.identification import tables as words
from diffcar.identification.caveats import caveats
from diffcar.identification.identify import WINDOW_S, Identification, Identified
from diffcar.identification.logs.channels import CHANNELS
from diffcar.identification.logs.log_file import Hints, read_log
from diffcar.identification.report_page import page
from diffcar.io.columns import Choice, Column, parse_choices
from diffcar.io.files import find, same_file
from diffcar.io.samples import check_size
from diffcar.io.stamps import origin, stamped
from diffcar.report import check_report
from diffcar.runtime.cache import use_cache
from diffcar.tuning.overrides import Changes
from diffcar.world.model import World

_RATIO = Dial(1, "", (0.1, 60), "Steering wheel over front wheels")
_RATE = Dial(1, "Hz", (1, 10_000), "Rows a second")
_WINDOW = Dial(WINDOW_S, "s", (0.3, 10), "Length of a window")


def hints_of(columns: Sequence[str], ratio: float | None, rate_hz: float | None) -> Hints:
    return Hints(
        choices=parse_choices(columns, CHANNELS),
        steering_ratio=None if ratio is None else _RATIO.number("--steering-ratio", ratio),
        rate_hz=None if rate_hz is None else _RATE.number("--rate-hz", rate_hz),
    )


def identify_command(
    source: str,
    paths: Sequence[Path],
    out: Path | None,
    flags: Sequence[str],
    as_json: bool,
    *,
    hints: Hints,
    check: bool,
    free: Sequence[str] | None,
    fixed: Sequence[str],
    window_s: float | None,
    report: Path | None,
    replace: bool,
) -> int:
    with _warnings() as warned:
        _check_logs(paths)
        changes, output, car_path = Changes.parse(flags), Output(as_json), find(source, "cars")
        (car, name), world = read_car(car_path, changes.car), changes.on_world(World())
        window_s = WINDOW_S if window_s is None else _WINDOW.number("--window-s", window_s)
        if not (out or check):
            raise InputError("--out is missing. Say where to save the car, or add --check.")
        files = [("log", path) for path in paths]
        made_from = origin("identify", out or Path(), [("cars", x) for x in (car_path, *paths)])
        target = None if check or not out else car_destination(out, car_path, made_from, replace)
        if target:
            target.check(files)
        files += [("car", car_path), ("identified car's", out)]
        report_to = target and report and check_report(report, replace, files)

        logs, notes, read = [], [], []
        for path in paths:
            with output.waiting(f"Reading {path.name}".replace("[", r"\[")):
                log, columns = read_log(path, hints)
            labels = {k: _label(column, hints.choices.get(k)) for k, column in columns.items()}
            logs.append(log)
            read.append(words.log_json(log, labels))
            notes += words.log_lines(read[-1])
            output.say(*notes[-2:])
        if target is None:
            output.result({"ok": True, "logs": read, "warnings": warned})
            return 0

        use_cache()
        job = Identification(
            car,
            logs,
            world,
            free=free,
            fixed=fixed,
            window_s=window_s,
            level="grade_pct" in changes.world,
            stated=_stated_ends(hints),
        )
        with output.waiting("Identifying (the first run compiles)"):
            found = job.run()
        out = target.keep(stamped(car_text(found.car, car_path, name), made_from))
        _summarize(output, found, out)
        for doubt in caveats(found):
            warnings.warn(doubt, InputWarning, stacklevel=1)
        written = {"out": str(out)}
        if report_to:
            notes = [f"Before: {source}. After: {out}.", *notes]
            text = page(f"{name}, identified", notes, found, [log.name for log in logs])
            written["report"] = str(report_to.keep(text))
            output.say(f"Saved the report as {written['report']}.")
        result = {"ok": bool(found.dials), "logs": read, "warnings": warned}
        output.result(result | words.identified_json(found) | written)
        return 0 if found.dials else 1


@contextlib.contextmanager
def _warnings() -> Iterator[list[str]]:
    """Those about the input so far, each once. They are still shown as they come."""
    heard, show = [], warnings.showwarning

    def hear(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if category is InputWarning and str(message) not in heard:
            heard.append(str(message))
        show(message, category, *place, **more)

    with warnings.catch_warnings():
        warnings.showwarning = hear
        yield heard


def _stated_ends(hints: Hints) -> list[str]:
    """A pedal's unit may be its value when floored, as in 80, or both its ends, as in 14..84."""
    units = {name: choice.unit for name, choice in hints.choices.items()}
    rests = [f"{name}.rest" for name, unit in units.items() if ".." in unit]
    return rests + [f"{name}.full" for name, unit in units.items() if unit[:1].isdigit()]


def _label(column: Column, choice: Choice | None) -> str:
    """With the unit that it is read in, unless its name has that."""
    unit = (choice and choice.unit) or column.unit
    return str(column) if unit in column.label else f"{column} [{unit}]"


def _check_logs(paths: Sequence[Path]) -> None:
    if not paths:
        raise InputError("there is no log. Write: diffcar identify CAR LOG... --out FILE.")
    with located(", ".join(map(str, paths))):
        check_size(paths)
    for index, path in enumerate(paths):
        if any(same_file(path, other) for other in paths[:index]):
            raise InputError(f"{path} is given twice, and would be its own test. Name it once.")


def _summarize(output: Output, found: Identified, out: Path) -> None:
    output.say("", words.errors_intro(found), "", words.errors_table(found), "")
    if found.dials:
        output.say(words.dials_table(found), "", words.DIALS_INTRO, *words.remark_lines(found))
    else:
        output.say("No dial could be determined. Record a longer drive, with more variety.")
    for line in (*words.undetermined_lines(found), *words.sensor_lines(found)):
        output.say("", line)
    output.say("", *words.road_lines(found), *words.pedal_lines(found))
    output.say(
        "",
        f"Saved {out} after {found.steps} steps: {found.seconds:.1f} s, and "
        f"{found.compile_seconds:.1f} s to compile or load.",
    )
