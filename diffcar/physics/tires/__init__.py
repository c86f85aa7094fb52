"""Where a wheel meets the ground: its cast, its contact patch, its grip and its brake."""
