"""Golden replays: a recorded drive that a car must go on matching."""
