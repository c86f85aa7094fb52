"""The dials of a car, each declared once."""
