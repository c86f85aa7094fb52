"""Runs the physics: the public driving functions, the choice of compiler, and the disk cache.

There are two ways in. `rollout.py` is for a user's own JAX code, where `primitive.py` makes a
native kernel one operation under `jit`, `vmap` and `grad`. `program.py` is for the package's own
batch work, which it compiles in the background and keeps in the cache. `backend.py` chooses
between native kernels and XLA for both.
"""
