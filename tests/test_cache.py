"""Compiled programs on disk."""

import os

import numpy as np
import pytest

from diffcar import Inputs, World
from diffcar.maneuvers import JTurn, StepSteer
from diffcar.runtime import cache
from diffcar.runtime.program import Program


@pytest.fixture
def folder(tmp_path):
    cache.use_folder(tmp_path)
    yield tmp_path / "programs"
    cache.use_folder(cache.default_folder())


def fresh_call(*arguments):
    """The result, and whether it was traced, in a program that remembers nothing."""
    traced = []

    def double(x, *_):
        traced.append(True)
        return Inputs(throttle=2 * x)

    return float(Program(double)(np.float32(3), *arguments)[0]), bool(traced)


def test_a_later_program_loads_and_does_not_trace(folder):
    assert [fresh_call(World()), fresh_call(World(friction=0.5))] == [(6, True), (6, False)]


def test_what_is_compiled_in_gets_its_own_entry(folder):
    structures = [World(), World(tick_hz=60), World(substeps=2), JTurn(), StepSteer()]
    assert all(fresh_call(structure)[1] for structure in structures)


def test_a_damaged_entry_is_compiled_again(folder):
    fresh_call()
    (entry,) = folder.iterdir()
    entry.write_bytes(entry.read_bytes()[:-9])
    assert [fresh_call(), fresh_call()] == [(6, True), (6, False)]


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_folder_that_others_can_write_to_is_not_used(folder):
    fresh_call()
    folder.chmod(0o777)
    cache.use_folder(folder.parent)
    assert fresh_call() == (6, True)
