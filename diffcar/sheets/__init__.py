"""A whole car from a spec sheet."""
