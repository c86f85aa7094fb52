import pytest

from diffcar import set_dials
from tests.physics.common import NO_ROLLING


@pytest.fixture
def frictionless(reference):
    return set_dials(reference, NO_ROLLING)
