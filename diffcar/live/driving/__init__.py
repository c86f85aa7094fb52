"""The page's game loop, its cars and its recordings."""
