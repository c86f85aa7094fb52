"""`diffcar doctor`."""

from collections.abc import Sequence
from pathlib import Path

from diffcar.cli.output import Output
from diffcar.doctor.diagnose import diagnose
from diffcar.doctor.tables import diagnosis_parts, doctor_json
from diffcar.runtime.cache import use_cache
from diffcar.tuning.car_setup import load_setup


def doctor_command(
    source: str,
    bands_source: str | None,
    flags: Sequence[str],
    as_json: bool,
    *,
    plugins: Sequence[Path],
) -> int:
    given, output = (
        load_setup(source, bands_source, flags, plugins, own_bands=True),
        Output(as_json),
    )

    use_cache()
    with output.waiting("Examining (the first run compiles)") as status:
        diagnosis = diagnose(given.car, given.bands, status.update)
    found = diagnosis.findings.found
    output.say(" ".join([f"{given.name}.", *given.notes()]), "", style="bold")
    output.say(*diagnosis_parts(diagnosis), "")
    if found:
        output.say(f"Symptoms: {', '.join(found)}.", style="bold red")
    else:
        output.say("No symptoms.", style="bold green")
    output.result(doctor_json(diagnosis))
    return 1 if found else 0
