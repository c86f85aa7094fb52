"""Gravity, terrain and the sphere cast."""
