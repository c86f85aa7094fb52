"""Compiles a traced JAX function to one CPU kernel, with a car in each vector lane.

XLA runs a tick as a thousand tiny kernels that pass their results through memory. Here a tick is
straight vector code. This package knows JAX's primitives, and nothing of cars.

`kernel.py` is the way in, and runs two stages. `ir/` turns a jaxpr into a graph of operations on
single numbers, for one row. `llvm/` turns that graph into machine code for many rows at once. The
export starts from the same graph, and writes it as C or C#.
"""
