"""Spec sheets: a car as its maker and the magazines describe it."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from diffcar.base.dial import AXLES
from diffcar.base.errors import InputError, located, suggest
from diffcar.base.units import RAD_PER_S_PER_RPM
from diffcar.io import user_path
from diffcar.io.toml import check_kind, read_toml, text_at
from diffcar.io.unit_spellings import size_of
from diffcar.sheets.figure_parser import AT, Quantity, shown, tidy
from diffcar.sheets.road_tests import RoadTest, is_test, read_tested
from diffcar.sheets.torque_curve import Peak, TorqueCurve

_POWER = Quantity("power", "kW", 2, 1900, '"155 hp @ 6000 rpm"')
_TORQUE = Quantity("torque", "Nm", 5, 4900, '"200 Nm @ 4600 rpm"')
_PEAK_RPM = Quantity("spin", "rpm", 100, 30_000, '"… @ 4600 rpm" or "… @ 1500-4500 rpm"')
_IDLE = Quantity("spin", "rpm", 100, 10_000, '"800 rpm"')
_REDLINE = Quantity("spin", "rpm", 1000, 30_000, '"6900 rpm"')
_TOP_SPEED = Quantity("speed", "km/h", 10, 700, '"155 mph"')
_FRONTAL_AREA = Quantity("area", "m2", 0.2, 12, '"2.1 m2"')
_RATIO = Quantity("", "", 0.2, 30, "3.73, with a decimal point")
_TRACK = Quantity("length", "m", 0.3, 4, '"1500 mm"')
_SHARE = Quantity("share", "%", 10, 90, '"54%" or "54/46"')
_TIRE_FIX = 'Write it like "205/45R17" or "31x10.5R15".'
_LEAST_RIM_IN = 4
_LAYOUTS = {"fwd": "fwd|ff|front", "rwd": "rwd|fr|mr|rr|rear", "awd": "awd|4wd|4x4|all|four"}


@dataclasses.dataclass(frozen=True)
class TireSize:
    width_m: float
    sidewall_m: float
    rim_m: float

    @property
    def radius_m(self) -> float:
        return self.rim_m / 2 + self.sidewall_m


def _rpm(quantity: Quantity, given: Any) -> float:
    # No sheet gives an engine's speed in anything else.
    text = re.sub(r"(?<=\d)$", " rpm", tidy(given))
    return round(quantity.read(text) / RAD_PER_S_PER_RPM, 6)


def _peak(quantity: Quantity, given: Any) -> Peak:
    figure, *speeds = AT.split(tidy(given), maxsplit=1)
    if not speeds:
        return Peak(quantity.read(figure))
    span = re.fullmatch(r"(?i)(.*?\d)\s*(?:rpm)?\s*(?:-|to)\s*(\d[\d.,' ]*)(.*)", speeds[0])
    ends = [f"{span[1]} {span[3]}", span[2] + span[3]] if span else speeds * 2
    low, high = (0 if re.match(r"0(?![\d.,])", end) else _rpm(_PEAK_RPM, end) for end in ends)
    if low > high or (quantity is _POWER and not low):
        raise InputError(f"the speeds must rise from above 0. Write it like {quantity.example}.")
    return Peak(quantity.read(figure), (low, high))


def _ratio(given: Any) -> float:
    return _RATIO.read(re.sub(r"\s*:\s*1$", "", given.strip()) if isinstance(given, str) else given)


def _gears(given: Any) -> tuple[float, ...]:
    if tidy(given).isdigit():
        raise InputError(f"list the ratios, not their number. For one ratio, write [{given}].")
    if isinstance(given, str):
        given = re.split(r"\s*[;/]\s*|,?\s+", tidy(given))
    gears = tuple(map(_ratio, given if isinstance(given, list) else [given]))
    if not gears or any(low <= high for low, high in itertools.pairwise(gears)):
        raise InputError("list the forward gears from first to top, each below the one before.")
    return gears


def _layout(given: Any) -> str:
    word = re.sub(r"[ -]wheel[ -]drive$", "", tidy(given).lower().removesuffix("."))
    for layout, words in _LAYOUTS.items():
        if word in words.split("|"):
            return layout
    raise InputError('this is no layout. Use "fwd", "rwd" or "awd".')


def _tire(given: Any) -> TireSize:
    text, inch = tidy(given).upper().replace(",", "."), size_of("in", "length")
    rim = r" ?(?:[HVWYZ]?RF?|[-/DB]) ?-?(\d\d?(?:\.5)?)(?:C|LT)?(?: [^/]*(?:/\d+[A-Z])?)?"
    if code := re.fullmatch(r"(?:P|LT)? ?(\d{3}) ?/ ?(\d\d)" + rim, text):
        width, profile, diameter = map(float, code.groups())
        tire = TireSize(width / 1000, width / 1000 * profile / 100, diameter * inch)
    elif code := re.fullmatch(r"(\d\d(?:\.\d+)?) ?[X×] ?(\d\d?(?:\.\d+)?)" + rim, text):
        outside, width, diameter = (float(x) * inch for x in code.groups())
        tire = TireSize(width, (outside - diameter) / 2, diameter)
    else:
        raise InputError(
            f'this is no tire size. {_TIRE_FIX} For two, use {{ front = "…", rear = "…" }}.'
        )
    if min(tire.width_m, tire.sidewall_m) < inch or tire.rim_m < _LEAST_RIM_IN * inch:
        raise InputError(f"no tire has this size. {_TIRE_FIX}")
    return tire


def _by_axle(read: Callable[[Any], Any], given: Any) -> tuple[Any, Any]:
    if isinstance(given, dict) and {key.lower() for key in given} == set(AXLES) and len(given) == 2:
        given = [given[key] for key in sorted(given, key=str.lower)]
    pair = given if isinstance(given, list | dict) else [given, given]
    if isinstance(pair, dict) or len(pair) != 2:
        raise InputError('give one for both axles, or { front = "…", rear = "…" }.')
    return read(pair[0]), read(pair[1])


def _front_share(given: Any) -> float:
    if type(given) is float and given < 1:
        given = f"{100 * given:g}%"
    parts = re.split("[/:]", tidy(given))
    if len(parts) != 2:
        return _SHARE.read(given)
    front, rear = (_SHARE.read(part.strip(" %") + "%") for part in parts)
    if abs(front + rear - 1) > 0.011:
        raise InputError(f"the two do not add up to 100. Write it like {_SHARE.example}.")
    return front


def _flag(given: Any) -> bool:
    if not isinstance(given, bool):
        raise InputError("use true or false, without quotes.")
    return given


def _key(name: str, reader: Quantity | Callable[[Any], Any], default: Any = None) -> Any:
    read = reader.read if isinstance(reader, Quantity) else reader
    return dataclasses.field(default=default, metadata={"key": name, "read": read})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Specs:
    """A sheet's figures, in SI but for engine speeds. None is a figure left unsaid.

    It holds no test results, so that no estimate can lean on one.
    """

    mass_kg: float = _key("mass", Quantity("mass", "kg", 20, 59_000, '"1488 kg"'))
    driver_kg: float | None = _key("driver", Quantity("mass", "kg", 0, 1000, '"80 kg"'))
    power: Peak | None = _key("power", partial(_peak, _POWER))
    torque: Peak | None = _key("torque", partial(_peak, _TORQUE))
    curve: TorqueCurve | None = None
    idle_rpm: float | None = _key("idle", partial(_rpm, _IDLE))
    redline_rpm: float | None = _key("redline", partial(_rpm, _REDLINE))
    electric: bool = _key("electric", _flag, default=False)
    layout: str | None = _key("layout", _layout)
    gears: tuple[float, ...] | None = _key("gears", _gears)
    final_drive: float | None = _key("final_drive", _ratio)
    top_speed_m_per_s: float | None = _key("top_speed", _TOP_SPEED)
    tires: tuple[TireSize, TireSize] | None = _key("tire", partial(_by_axle, _tire))  # front, rear
    wheelbase_m: float | None = _key("wheelbase", Quantity("length", "m", 0.5, 12, '"2550 mm"'))
    length_m: float | None = _key("length", Quantity("length", "m", 0.8, 20, '"4250 mm"'))
    width_m: float | None = _key("width", Quantity("length", "m", 0.4, 5, '"1845 mm"'))
    height_m: float | None = _key("height", Quantity("length", "m", 0.2, 5, '"1315 mm"'))
    track_m: float | None = _key("track", lambda given: sum(_by_axle(_TRACK.read, given)) / 2)
    front_weight_share: float | None = _key("front_weight", _front_share)
    drag_area_m2: float | None = _key("drag_area", Quantity("area", "m2", 0.05, 15, '"0.63 m2"'))
    drag_coefficient: float | None = _key("drag_coefficient", Quantity("", "", 0.1, 1.5, "0.32"))
    frontal_area_m2: float | None = _key("frontal_area", _FRONTAL_AREA)


@dataclasses.dataclass(frozen=True)
class Sheet:
    name: str
    specs: Specs
    tested: list[RoadTest]
    curve_path: Path | None
    warnings: list[str]


_FIELDS = {field.metadata["key"]: field for field in dataclasses.fields(Specs) if field.metadata}
KEYS = ("name", *_FIELDS, "torque_curve", "tested")
_OTHER_NAMES = {
    "weight": "mass", "curb_weight": "mass", "kerb_weight": "mass", "curb_mass": "mass",
    "tyre": "tire", "tires": "tire", "tyres": "tire", "cd": "drag_coefficient", "ratios": "gears",
    "gear_ratios": "gears", "horsepower": "power", "drive": "layout", "drivetrain": "layout",
}  # fmt: skip


def read_sheet(path: Path) -> Sheet:
    """It may lack a power, since a torque curve can be given apart from it."""
    with located(path):
        table = _by_key(read_toml(path))
        if "mass" not in table:
            raise InputError('mass is missing. Add the curb mass, like mass = "1488 kg".')
        fields = {}
        for key, field in _FIELDS.items():
            if key in table:
                with located(shown(key, table[key])):
                    fields[field.name] = field.metadata["read"](table[key])
        specs, warnings = Specs(**fields), []
        if "electric" not in fields:
            electric, warnings = _is_electric(specs)
            specs = dataclasses.replace(specs, electric=electric)
        name, curve = text_at(table, "name") or path.stem, text_at(table, "torque_curve")
        tested = read_tested(table.get("tested", {}), [*KEYS, *_OTHER_NAMES])
        curve_path = path.parent / user_path(curve) if curve else None
        return Sheet(name, specs, tested, curve_path, warnings)


def _is_electric(specs: Specs) -> tuple[bool, list[str]]:
    """And a warning, where one gear leaves it open."""
    if specs.torque and specs.torque.rpm:
        return not specs.torque.rpm[0], []
    if len(specs.gears or ()) != 1 or specs.idle_rpm:
        return False, []
    # An engine's power has a peak, and a motor's a plateau.
    rpm = specs.power and specs.power.rpm
    if rpm and rpm[0] == rpm[1]:
        return False, [
            "it has one gear, and is taken to have an engine. If not, add electric = true."
        ]
    return True, ["it has one gear, and is taken to be electric. If not, add electric = false."]


def _by_key(table: Mapping[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for given, value in table.items():
        key = re.sub(r"[ -]", "_", tidy(given).lower())
        key = _OTHER_NAMES.get(key, key)
        if key not in KEYS:
            check_kind(table, "sheet")
            fix = "Put it under [tested]." if is_test(given) else suggest(key, KEYS)
            raise InputError(f"unknown key {given}. {fix}")
        if key in found:
            raise InputError(f"{given} gives the {key} a second time. Keep only one of the two.")
        found[key] = value
    return found
