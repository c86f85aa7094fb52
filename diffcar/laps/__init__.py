"""The fastest lap of a track, and its map."""
