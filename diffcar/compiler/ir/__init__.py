"""From a jaxpr to a graph of operations on single numbers, which `graph.py` defines.

`flatten.py` inlines the calls, and `translate.py` walks what is left. The rule for each primitive
is in `scalars.py` if it is elementwise, and otherwise in `arrays.py`.
"""
