"""Maneuvers, their pilots and metrics, and the batched runner."""
