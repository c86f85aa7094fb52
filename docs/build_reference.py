"""Writes reference.md from the declarations: `python -m docs.build_reference`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from diffcar import World, terrain
from diffcar.base.dial import Dial, declared, plain
from diffcar.battery.maneuver import Maneuver
from diffcar.battery.maneuvers import KINDS
from diffcar.car.paths import DIALS
from diffcar.car.tables import valid_text, value_text
from diffcar.world.surfaces import SURFACES
from diffcar.world.terrain import Placed

PAGE = Path(__file__).with_name("reference.md")
_COLUMNS = ("Default", "Unit", "Valid", "Meaning")
_INTRO = """# Reference

Every dial, setting and metric. `python -m docs.build_reference` writes this page from the code.

## Car dials

A dial marked † is per axle. A fit range in **bold** is free by default; the others apply when the
dial is freed. `diffcar dials CAR` gives the ranges in numbers for one car. A default that follows
from other dials goes by those that the file gives, and by the defaults of the rest. One "by mass"
runs smoothly from a kart through a 1,200 kg car and a 12 t bus to a heavy truck."""


def page() -> str:
    parts = [_INTRO]
    for group in dict.fromkeys(path.split(".")[0] for path in DIALS):
        rows = [
            [*_cells(path.removeprefix(f"{group}."), spec), _fit(spec)]
            for path, spec in DIALS.items()
            if path.startswith(f"{group}.")
        ]
        parts += [f"### [{group}]", _table(("Dial", *_COLUMNS, "Fit range"), rows)]
    parts += ["## World dials", _settings(World)]
    parts += ["## Maneuvers", "Each takes these settings, and its own.", _settings(Maneuver)]
    for name, kind in KINDS.items():
        metrics = [(f"`{name}.{key}`", m.unit, m.meaning) for key, m in kind.metrics.items()]
        parts += [
            f"### {name}",
            kind.purpose,
            _settings(kind, Maneuver),
            _table(("Metric", "Unit", "Meaning"), metrics),
        ]
    parts += [
        "## Terrain",
        "All but the planes and the surfaces take these.",
        _settings(Placed),
    ]
    pieces = [name for name in terrain.__all__ if name not in ("Line", "Terrain", "Track")]
    for kind in (getattr(terrain, name) for name in pieces):
        parts += [f"### {kind.__name__}", kind.__doc__.split("\n")[0], _settings(kind, Placed)]
    named = [(f"`{name}`", *_numbers(make())) for name, make in SURFACES.items()]
    parts += ["### Named surfaces", _table(("Name", "Kind", *declared(terrain.Surface)), named)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _numbers(surface: terrain.Surface) -> list[str]:
    values = (f"{plain(getattr(surface, name)):g}" for name in declared(terrain.Surface))
    return [type(surface).__name__, *values]


def _settings(module: type, base: type | None = None) -> str:
    inherited = declared(base) if base else {}
    own = [(k, spec) for k, spec in declared(module).items() if "." not in k and k not in inherited]
    return _table(("Name", *_COLUMNS), [_cells(*item) for item in own]) if own else ""


def _cells(name: str, spec: Dial) -> list[str]:
    rule = spec.default.__doc__ if callable(spec.default) else None
    default = rule or value_text(spec, spec.default) + _times(spec.default_per)
    label = f"`{name}`" + " †" * (spec.shape == "axle")
    return [label, default, spec.unit, valid_text(spec), spec.meaning]


def _fit(spec: Dial) -> str:
    if spec.fit is None:
        return ""
    text = f"{spec.fit[0]:g} to {spec.fit[1]:g}{_times(spec.fit_per)}"
    return f"**{text}**" if spec.free else text


def _times(paths: Sequence[str]) -> str:
    return "".join(f" × {path.rsplit('.', 1)[1]}" for path in paths)


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (headers, ["---"] * len(headers), *rows))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
