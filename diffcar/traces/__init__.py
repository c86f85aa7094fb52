"""One car on an input script, and the trace of its drive."""

from diffcar.traces.run import Trace, run_script, scripted_drive
