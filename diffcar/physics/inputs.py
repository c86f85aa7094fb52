"""What a driver asks for. Pilots, scripts and policies all produce this, and never a force."""

import equinox as eqx
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from diffcar.base.errors import InputError
from diffcar.base.safe import clip, floats

SELECTORS = {"D": 1.0, "N": 0.0, "R": -1.0}


class Inputs(eqx.Module):
    """Pedals from 0 to 1, steer from -1 (right) to 1 (left), selector "D", "N", "R" or 1, 0, -1."""

    throttle: Array
    brake: Array
    steer: Array
    handbrake: Array
    selector: Array

    def __init__(
        self,
        *,
        throttle: ArrayLike = 0.0,
        brake: ArrayLike = 0.0,
        steer: ArrayLike = 0.0,
        handbrake: ArrayLike = 0.0,
        selector: ArrayLike | str = "D",
    ) -> None:
        if isinstance(selector, str):
            if selector.upper() not in SELECTORS:
                raise InputError(f'selector is {selector!r}. Use "D", "N" or "R".')
            selector = SELECTORS[selector.upper()]
        self.throttle = floats(throttle)
        self.brake = floats(brake)
        self.steer = floats(steer)
        self.handbrake = floats(handbrake)
        self.selector = floats(selector)


def in_range(inputs: Inputs) -> Inputs:
    return Inputs(
        throttle=clip(inputs.throttle),
        brake=clip(inputs.brake),
        steer=clip(inputs.steer, -1.0),
        handbrake=clip(inputs.handbrake),
        selector=jnp.round(clip(inputs.selector, -1.0)),
    )
