"""The steps of an earlier run, fitted to the files and the car of this one."""

from collections.abc import Iterable

from diffcar.base.errors import InputError
from diffcar.live.options import PageOptions
from diffcar.live.saving.drafts import Work
from diffcar.live.tuning.design import Design, changed_bands, rebased
from diffcar.tuning.bands import check_metric


def merged(step: Design, work: Work, options: PageOptions, onto: Design) -> Design:
    """What this step changed of the opened files, made to another design."""
    # Work that was saved, and has since been overwritten, counts from where it began.
    is_lost = work.is_saved and not work.is_in_files
    car, bands = (
        work.written if work.was_in(kind, path) and not is_lost else work.read
        for kind, path in (("car", options.car_path), ("bands", options.bands_path))
    )
    dials = rebased(step.dials, car.dials, onto.dials)
    return Design(dials, {**onto.bands, **changed_bands(step.bands, bands.bands)})


def resumed(step: Design, work: Work, options: PageOptions) -> Design:
    """As it was. With another bands file, it brings only the bands that were moved."""
    if work.was_in("bands", options.bands_path):
        return step
    return Design(step.dials, changed_bands(step.bands, work.read.bands))


def check_steps(steps: Iterable[Design], options: PageOptions) -> None:
    """The page has sliders and lights only for what it opened."""
    for step in steps:
        for name, value in step.dials.items():
            if value.shape != options.dials[name].shape:
                raise InputError(
                    f"{name} has another length in that work. To restore it, start with "
                    f'--set "{name}={value.tolist()}".'
                )
        try:
            for metric in step.bands:
                check_metric(metric, options.bands.maneuvers)
        except InputError as error:
            fix = "To restore that work, start with its --bands and --plugin."
            raise InputError(f"{str(error).partition('. ')[0]}. {fix}") from None
