"""Why a car feels wrong, and what cures it."""
