"""`diffcar new`."""

import dataclasses
import warnings
from collections.abc import Sequence
from pathlib import Path

from diffcar.base.errors import InputError, InputWarning, located
from diffcar.car.build import build_car, plain_dials
from diffcar.car.paths import DIALS, split_path
from diffcar.car.tables import value_text
from diffcar.cli.output import Output
from diffcar.io.display import table
from diffcar.io.files import find
from diffcar.io.outputs import Destination, check_writable
from diffcar.io.shell import command_line
from diffcar.sheets.assetto import files_beside
from diffcar.sheets.dyno_file import read_curve
from diffcar.sheets.estimates import estimate
from diffcar.sheets.output_files import noted_car_text, recipe_text, tested_bands_text
from diffcar.sheets.sheet_file import read_sheet
from diffcar.sheets.specs import Specs
from diffcar.tuning.overrides import Changes


def new_command(
    source: str,
    out: Path,
    flags: Sequence[str],
    as_json: bool,
    *,
    curve_path: Path | None,
    columns: Sequence[str],
    replace: bool,
) -> int:
    changes, output, path = Changes.parse(flags), Output(as_json), find(source, "sheets")
    if changes.world:
        raise InputError("--set: the world is no part of a car. Set it for the fit or the battery.")
    sheet = read_sheet(path)
    curve_path = curve_path or sheet.curve_path
    specs, doubts = _with_curve(sheet.specs, path, curve_path, columns)
    with located(path):
        draft = estimate(specs)
    with located(f"{path} with --set"):
        car = build_car(draft.dials.items(), changes.car)
    dials, chosen = plain_dials(car), {split_path(name)[0] for name, _ in changes.car}
    reasons = {k: draft.reasons[k] for k in DIALS if k in draft.reasons and k not in chosen}

    texts = {out: noted_car_text(car, sheet.name, reasons, draft.facts)}
    inputs = [("sheet", path), ("torque curve", curve_path), ("sheet's curve", sheet.curve_path)]
    inputs += [("engine's", file) for file in (files_beside(curve_path) if curve_path else ())]
    check_writable(out)
    bands, recipe = (out.with_name(f"{out.stem}-{kind}.toml") for kind in ("bands", "fit"))
    if sheet.tested:
        texts[bands] = tested_bands_text(sheet.tested)
        texts[recipe] = recipe_text(dials, draft.facts, out.name, bands.name)
    for file, text in texts.items():
        Destination(file, replace).check(inputs, "--out" if file == out else "the output", text)
    for file, text in texts.items():
        Destination(file, replace).write(text)

    unsettled = [] if "engine.peak_torque_nm" in chosen else draft.warnings
    doubts += [f"{path}: {doubt}" for doubt in (*sheet.warnings, *unsettled)]
    for doubt in doubts:
        warnings.warn(doubt, InputWarning, stacklevel=1)
    rows = [
        [k, "…" if DIALS[k].shape == "curve" else value_text(DIALS[k], dials[k]), why]
        for k, why in reasons.items()
    ]
    output.say(f"Estimates for {sheet.name}", style="bold")
    output.say("", table(["dial", "value", "how"], rows), "")
    output.say("The other dials are from the sheet, or defaults.")
    output.say(f"Saved {', '.join(map(str, texts))}.")
    step = command_line(["diffcar", *(["fit", recipe] if sheet.tested else ["battery", out])])
    output.say(f"To {'fit it to its test results' if sheet.tested else 'measure it'}: {step}")
    output.result(
        {
            "ok": True,
            "name": sheet.name,
            "out": str(out),
            "bands_out": str(bands) if sheet.tested else None,
            "recipe_out": str(recipe) if sheet.tested else None,
            "estimated": {k: {"value": dials[k].tolist(), "how": v} for k, v in reasons.items()},
            "warnings": doubts,
            "next": step,
        }
    )
    return 0


def _with_curve(
    specs: Specs, sheet: Path, curve: Path | None, columns: Sequence[str]
) -> tuple[Specs, list[str]]:
    if curve:
        measured, doubts = read_curve(curve, columns)
        return dataclasses.replace(specs, curve=measured), doubts
    if columns:
        raise InputError("--column names a column of a torque curve. Add --torque-curve FILE.")
    if not specs.power:
        raise InputError(
            f'{sheet}: power is missing. Add power = "155 hp @ 6000 rpm", or a torque_curve.'
        )
    return specs, []
