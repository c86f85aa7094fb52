"""Which dial moves which metric, and how far each can go."""
