"""From a jaxpr to a graph of operations on single numbers."""
