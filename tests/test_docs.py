"""The generated pages can be rewritten."""

import re

from docs.build_reference import PAGE, page
from validation import __main__ as validation


def test_the_reference_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "Run: python -m docs.build_reference"


def test_every_validation_table_has_a_place_and_takes_only_that():
    text = validation.PAGE.read_text(encoding="utf-8")
    for name in validation.TABLES:
        text = validation.with_table(text, name, iter([("Head",), (f"{name} row",)]))
    assert re.findall(r"-->\n\n\| Head \|\n\| --- \|\n\| (\w+) row \|\n(?!\|)", text) == [
        "scenarios", "bicycle", "stability", "multibody", "ledger", "findings", "gradients",
        "endurance", "road_cars", "own_logs", "intervals", "jolt", "av21",
    ]  # fmt: skip
    assert "| Trait of the kit |" in text
