"""`diffcar dials`."""

from collections.abc import Sequence

from diffcar.base.dial import declared, plain
from diffcar.base.errors import located
from diffcar.car.build import build_car, plain_dials
from diffcar.car.car_file import read_car
from diffcar.car.paths import DIALS, entries
from diffcar.car.tables import dial_lines
from diffcar.cli.output import Output
from diffcar.io.files import find
from diffcar.tuning.dial_space import Dials, fit_range
from diffcar.tuning.overrides import Changes
from diffcar.world.model import World


def dials_command(source: str | None, flags: Sequence[str], as_json: bool) -> int:
    changes, output = Changes.parse(flags), Output(as_json)
    if source is None:
        with located("--set"):
            dials = plain_dials(build_car((), changes.car))
    else:
        dials = plain_dials(read_car(find(source, "cars"), changes.car)[0])
    world = changes.on_world(World())

    rows = [(path, spec, dials[path].tolist(), _fit(path, dials)) for path, spec in DIALS.items()]
    rows += [
        (f"world.{name}", spec, plain(getattr(world, name)), None)
        for name, spec in declared(World).items()
    ]
    output.say(*(dial_lines(*row) for row in rows))
    listed = {
        path: {
            "value": value,
            "unit": spec.unit,
            "min": spec.valid[0],
            "max": spec.valid[1],
            "choices": dict(spec.choices),
            "fit": fit,
            "free": spec.free,
            "meaning": spec.meaning,
        }
        for path, spec, value, fit in rows
    }
    output.result({"ok": True, "dials": listed})
    return 0


def _fit(name: str, dials: Dials) -> list[float] | None:
    if DIALS[name].fit is None:
        return None
    lows, highs = zip(*(fit_range(path, dials) for path in entries(name, dials[name])), strict=True)
    return [min(lows), max(highs)]
