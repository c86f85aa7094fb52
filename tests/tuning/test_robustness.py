"""A fit keeps away from a cliff that no slope shows. The battery here is a formula."""

import numpy as np
import pytest

from diffcar import World, load_car
from diffcar.battery.batched import extras
from diffcar.car.build import plain_dials
from diffcar.tuning.dial_space import Space
from diffcar.tuning.solver.evaluator import Condition, Evaluator
from diffcar.tuning.solver.gauss_newton import gauss_newton
from diffcar.tuning.solver.goals import Goal
from diffcar.tuning.solver.loss import Loss
from diffcar.tuning.solver.robustness import make_robust
from diffcar.tuning.solver.search import Search

PATH, GIVEN = "brakes.torque_nm", 2400


class Cliff:
    """A metric that is the torque in kN·m, and 10 more past an edge."""

    columns = ["run.shortfall", "run.value"]

    def __init__(self, slot, edge):
        self.slot, self.edge = slot, edge

    def on_plain_ground(self):
        return {"run"}

    def values(self, rows, only):
        torque = rows[:, self.slot]
        return np.stack([0 * torque, torque / 1000 + 10 * (torque > self.edge)], axis=-1)

    def slopes(self, rows, directions, only):
        return directions[..., self.slot, None] * [0, 1 / 1000]


def steadied(edge):
    space = Space(plain_dials(load_car("hatch")), [PATH], settings=extras(World(), {}))
    evaluator = Evaluator(space, Cliff(space.all_paths.index(PATH), edge), [Condition()])
    band = Goal(
        name="run.value", maneuver="run", column=1, low=2, high=3, margin=0.25, scale=0.5,
        failures=(0, 0),
    )  # fmt: skip
    search = Search(evaluator, Loss([band]))
    search.evaluate(space.start[None])
    make_robust(search, lambda: gauss_newton(search, [search.best], search.steps + 5))
    assert search.best.score.red == 0
    return float(space.dials(search.best.point)[PATH])


@pytest.mark.parametrize("gap", [0.001, 0.005])
def test_a_car_just_short_of_a_cliff_backs_away(gap):
    edge = GIVEN * (1 + gap)
    assert steadied(edge) * 1.008 <= edge


def test_a_car_that_is_clear_of_it_stays():
    assert steadied(GIVEN * 1.02) == GIVEN
