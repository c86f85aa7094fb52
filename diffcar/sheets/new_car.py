"""`car_from_sheet`: reads a spec sheet and any torque curve, and estimates the rest."""

import dataclasses
import warnings

from diffcar.base.errors import InputError, InputWarning, located
from diffcar.car import DIALS, build_car
from diffcar.car.paths import split_path
from diffcar.io import Source, find, user_path
from diffcar.io.columns import Columns
from diffcar.sheets.assetto import files_beside
from diffcar.sheets.dyno_file import read_curve
from diffcar.sheets.estimates import estimate
from diffcar.sheets.result import SheetResult
from diffcar.sheets.sheet_file import read_sheet
from diffcar.tuning import Changes, Overrides


def car_from_sheet(
    sheet: Source,
    *,
    torque_curve: Source | None = None,
    columns: Columns = (),
    changes: Overrides = (),
) -> SheetResult:
    """Make a whole car from a spec sheet. What the sheet leaves out is estimated.

    Figures that disagree, but still make a car, give an `InputWarning`.

    For a car, the torque curve has 13 points, starts at 55% of the peak at idle, and meets both
    quoted peaks. Engine inertia is 0.13 kg·m² at 200 N·m, and a quarter of that for a motor.

    Efficiency is 0.90 for `fwd`, 0.88 for `rwd`, 0.85 for `awd`, and 0.94 for a motor. Shifts take
    0.25 s, and come at 95% of the redline or where power has fallen by a fifth. The limiter starts
    to fade at 98%.

    Tires roll on 97% of their radius. Side grip runs from 1.1 for a 30-series tire to 0.85 for a
    70-series, and braking grip is a tenth more. The wider axle gets a little more, and a bus a
    fifth less. Cornering stiffness and the center of mass take their defaults.

    The ride is 1.5 Hz in front and 1.6 Hz behind, with damping ratios of 0.3 and 0.45 and a stiffer
    front anti-roll bar. The brakes have 30% more torque than it takes to lock the wheels, and the
    front ones lock first.

    In a dyno's file, rows of the same rpm are averaged, but are an error if they differ by over
    10%, as is a lone spike. Zeros at the ends, blanks and a closing lift-off are dropped. The curve
    is extended to idle and to the redline, which is its last rpm unless the sheet has one. It is
    then thinned to 13 points that keep both peaks.

    For Assetto Corsa's `power.lut`, each turbo in `engine.ini` adds its full boost up to the
    wastegate, and the torque is multiplied by one plus the boost. The curve ends at the `LIMITER`.
    Controllers such as `ctrl_turbo0.ini` and `ctrl_wastegate0.ini` are followed at full throttle in
    top gear, and may depend only on rpm, gear and pedals. That game takes no driveline loss, so
    `gearbox.efficiency` is set to 1 and marked as a fact. `LAG_UP` becomes the turbo's lag. Hybrid
    systems are not read.

    Args:
        sheet: A spec sheet's file, or a bundled one: "370z", "mustang" or "mx5".
        torque_curve: A dyno's CSV or an Assetto Corsa .lut, in place of the sheet's curve.
        columns: Where that file has its rpm, torque or power, as in {"torque": "#2:Nm"}.
        changes: Dials to set afterwards, as in {"chassis.com_height_m": 0.45}.
    """
    parsed, path = Changes.parse(changes), find(sheet, "sheets")
    if parsed.world:
        fix = "Set it for the fit or the battery."
        raise InputError(f"{parsed.label}: the world is no part of a car. {fix}")
    read = read_sheet(path)
    specs, warned = read.specs, []
    inputs = [("sheet", path)]
    if curve := user_path(torque_curve) if torque_curve else read.curve_path:
        measured, warned = read_curve(curve, columns)
        specs = dataclasses.replace(specs, curve=measured)
        inputs += [("torque curve", curve), ("sheet's curve", read.curve_path or curve)]
        inputs += [("engine's", file) for file in files_beside(curve)]
    elif columns:
        raise InputError("--column names a column of a torque curve. Add --torque-curve FILE.")
    elif not specs.power:
        raise InputError(
            f'{path}: power is missing. Add power = "155 hp @ 6000 rpm", or a torque_curve.'
        )
    with located(path):
        builder = estimate(specs)
    with located(f"{path} with {parsed.label}"):
        car = build_car(builder.dials.items(), parsed.car)

    chosen = {split_path(name)[0] for name, _ in parsed.car}
    unsettled = [] if "engine.peak_torque_nm" in chosen else builder.curve_warnings
    warned += [f"{path}: {message}" for message in (*read.warnings, *unsettled, *builder.warnings)]
    for message in warned:
        warnings.warn(message, InputWarning, stacklevel=2)
    estimated = builder.reasons.keys() - chosen
    return SheetResult(
        car=car,
        name=read.name,
        estimated={dial: builder.reasons[dial] for dial in DIALS if dial in estimated},
        facts=builder.facts,
        warnings=warned,
        tests=read.tested,
        inputs=inputs,
    )
