"""The units of a VBOX log, which stand in sections above its table."""

import dataclasses

from diffcar.io.columns import column_of
from diffcar.io.samples import Samples


def with_section_units(samples: Samples) -> Samples:
    """[header] has a line for each column, and [channel units] one for each of the last few."""
    titles, count = samples.table.titles, len(samples.columns)
    names = [line for line in _section(titles, "[header]") if line]
    if len(names) != count:
        return samples
    # Less the blank line that ends it. Any other is a channel with no unit.
    listed = "\n".join(_section(titles, "[channel units]")).removesuffix("\n").split("\n")
    units = ([""] * count + listed)[-count:]
    columns = [
        dataclasses.replace(column, unit=column.unit or column_of(0, name).unit or unit)
        for column, name, unit in zip(samples.columns, names, units, strict=True)
    ]
    return dataclasses.replace(samples, columns=columns)


def _section(titles: dict[int, str], name: str) -> list[str]:
    starts = [number for number, line in titles.items() if line.startswith("[")]
    for start, end in zip(starts, starts[1:], strict=False):
        if titles[start].lower() == name:
            return [titles.get(number, "") for number in range(start + 1, end)]
    return []
