"""How a command sets up its process: the device and the cache."""

import logging

import diffcar
from diffcar.base.errors import InputError
from diffcar.cli.output import Output


def start(device: str | None, as_json: bool) -> Output:
    """The first step of every command that simulates."""
    if device:
        _use_device(device)
    diffcar.use_cache()
    return Output(as_json)


def _use_device(device: str) -> None:
    """JAX picks its devices once, so this must come before its first array."""
    # Late, so that `diffcar --help` does not wait for it.
    import jax

    from diffcar.base.jax_internals import BACKEND_LOGGER

    # Not through the environment, which is part of the key of a cached program.
    jax.config.update("jax_platforms", "cpu" if device == "cpu" else None)
    if device == "cpu":
        return
    # A CUDA plugin that finds no card or driver logs a traceback.
    log = logging.getLogger(BACKEND_LOGGER)
    was_disabled, log.disabled = log.disabled, True
    try:
        jax.devices("gpu")
    except RuntimeError:
        raise InputError(
            "--device gpu: JAX finds no GPU. Install diffcar with its cuda extra, as in "
            '`pip install ".[cuda]"`, and check the driver with `nvidia-smi`. Or use --device cpu.'
        ) from None
    finally:
        log.disabled = was_disabled
