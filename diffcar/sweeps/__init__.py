"""The battery over many variants of a car, on one machine or several."""
