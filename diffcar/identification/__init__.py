"""Dials from recordings."""
