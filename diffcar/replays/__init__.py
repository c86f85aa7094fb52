"""Golden replays: a recorded drive that a car must go on matching."""

from diffcar.replays.checkpoints import MOTION, chaotic_from_s, checkpoint_ticks
from diffcar.replays.replay_file import Replay, replay_text
from diffcar.replays.tables import chaos_line

__all__ = ["MOTION", "Replay", "chaos_line", "chaotic_from_s", "checkpoint_ticks", "replay_text"]
