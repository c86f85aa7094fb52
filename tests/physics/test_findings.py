"""Published findings, and figures measured inside another engine."""

import pytest
from pytest import approx

from validation import findings, ledger

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("case", findings.CASES)
def test_published_finding(case):
    figures = list(case())
    assert figures
    assert [figure for figure in figures if not figure.ok] == []


@pytest.mark.parametrize("name", ledger.NAMES)
def test_the_ledger(name):
    ours = ledger.measured(name, ledger.with_kit_solver(ledger.kit_car(name)))
    for value, (row, (_, share, theirs)) in zip(ours, ledger.ROWS.items(), strict=True):
        assert value == approx(theirs[ledger.NAMES.index(name)], rel=share), row
