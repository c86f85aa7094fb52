"""One car on an input script, and the trace of its drive."""
