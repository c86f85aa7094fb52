"""From a jaxpr to a graph of operations on single numbers, which `graph.py` defines.

`flatten.py` inlines the calls, and `translate.py` walks what is left. The rule for each primitive
is in `scalars.py` if it is elementwise, and otherwise in `arrays.py`.

The `vjp` of a kernel is taken here, and not by JAX. `reverse_plan.py` studies the function's graph,
`tape.py` copies it and keeps its values, and `reverse.py` goes back over it.
"""
