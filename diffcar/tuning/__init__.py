"""Bands, the loss and the fit."""
