"""The command line. JAX is imported late, so that `--help` is instant."""
