"""The fit through an optax optimizer."""

import inspect
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import optax

from diffcar.base.errors import InputError, suggest
from diffcar.base.safe_math import floats
from diffcar.tuning.solver.search import Search, Trial

MAX_STEPS = 400
_LEARNING_RATE = 0.03
# Steps without a better car, after which a green fit stops. A red one waits longer.
_PATIENCE = 40
_RED_PATIENCE = 100


def named_optimizer(name: str) -> optax.GradientTransformation:
    """An optax optimizer by its name, set up for the unit cube."""
    known = {
        key: factory
        for key, factory in vars(optax).items()
        if inspect.isfunction(factory)
        and factory.__module__.endswith(".alias")
        and "learning_rate" in inspect.signature(factory).parameters
    }
    if name not in known:
        raise InputError(f"unknown optimizer {name}. {suggest(name, ['gauss-newton', *known])}")
    if name == "lbfgs":
        return optax.lbfgs()
    options = {"b1": 0.7} if name == "adam" else {}
    try:
        optimizer = known[name](learning_rate=_LEARNING_RATE, **options)
        optimizer.init(floats([0]))
    except (TypeError, ValueError):
        raise InputError(
            f"the optimizer {name} needs more settings. Pass it from Python."
        ) from None
    return optax.chain(optax.clip_by_global_norm(1.0), optimizer)


def descend(
    optimizer: optax.GradientTransformation, search: Search, starts: Sequence[Trial], steps: int
) -> None:
    """From each start in turn, until one is green."""
    for start in sorted(starts, key=lambda trial: trial.rank):
        _descend(optimizer, search, start, steps)
        if search.best and not search.best.score.red:
            return


def _descend(
    optimizer: optax.GradientTransformation, search: Search, here: Trial, max_steps: int
) -> None:
    def value(trial: Trial) -> jax.Array:
        return floats(search.steering_loss.score(trial.values).loss)

    def gradient(trial: Trial) -> jax.Array:
        return floats(search.steering_loss.gradient(trial.values, search.jacobian(trial)))

    def evaluate(point: Any) -> Trial:
        point = np.asarray(point, float)
        # Rounding to float32 must not count as moving a dial.
        start = search.space.start
        return search.evaluate(np.where(np.abs(point - start) > 1e-6, point, start)[None])[0]

    # For optimizers with a line search, which call the loss themselves.
    @jax.custom_vjp
    def loss(point: jax.Array) -> jax.Array:
        return value(evaluate(point))

    def loss_and_gradient(point: jax.Array) -> tuple[jax.Array, jax.Array]:
        trial = evaluate(point)
        return value(trial), gradient(trial)

    loss.defvjp(loss_and_gradient, lambda slope, cotangent: (slope * cotangent,))

    optimizer = optax.with_extra_args_support(optimizer)
    state, waited = optimizer.init(floats(here.point)), 0
    while (best := search.best) and not best.score.centered and search.steps < max_steps:
        if waited == (_RED_PATIENCE if best.score.red else _PATIENCE):
            return
        point, slope = floats(here.point), gradient(here)
        # Eagerly, so that a line search calls the compiled battery and does not trace it again.
        with jax.disable_jit():
            update, state = optimizer.update(
                slope, state, point, value=value(here), grad=slope, value_fn=loss
            )
        here = evaluate(point + np.nan_to_num(np.asarray(update)))
        waited = waited + 1 if search.best is best else 0
        search.step_done()
