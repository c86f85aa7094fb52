"""Springs, dampers and anti-roll bars, and the load that they put on each wheel."""
