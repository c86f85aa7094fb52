"""Measurements of speed, gradients and fits. Run each with `python -m benchmarks.NAME`."""
