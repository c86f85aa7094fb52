"""Compiles a traced JAX function to one CPU kernel, with a car in each vector lane.

XLA runs a tick as a thousand tiny kernels that pass their results through memory. Here a tick is
straight vector code. This package knows JAX's primitives, and nothing of cars.

flatten → translate (scalars, arrays) → graph → layout (schedule) → assembly (runs, entry) →
machine → kernel
"""
