"""The HTML report on a car, a fit or a comparison."""
