"""The cases with known answers, as the validation page shows them."""

import pytest

from validation.scenarios import CASES, every_dial


@pytest.mark.parametrize("case", [case for case in CASES if case is not every_dial])
def test_known_answer(case):
    figures = list(case())
    assert figures
    assert [figure for figure in figures if not figure.ok] == []
