"""What counts as an upset, on traces that are written down."""

import numpy as np
import pytest
from jax import lax

from diffcar.playtesting.upsets import KINDS, Watch

pytestmark = pytest.mark.slow

TIME = np.arange(1, 501) / 50
SWING = np.sin(4 * TIME)


@pytest.mark.parametrize(
    ("columns", "kinds"),
    [
        ({"yaw_rate_deg_per_s": 8 * SWING}, ["wobble"]),
        ({"yaw_rate_deg_per_s": 4 * SWING * np.exp(0.2 * TIME)}, ["wobble"]),
        ({"yaw_rate_deg_per_s": 200 * SWING * np.exp(-0.4 * TIME)}, []),
        ({"yaw_rate_deg_per_s": 2 * SWING}, []),
        ({"yaw_rate_deg_per_s": 20 + 8 * SWING}, []),
        ({"hitch_deg": 4 * SWING, "trailer_roll_deg": 0, "trailer_pitch_deg": 0}, ["wobble"]),
        ({"hitch_deg": 0, "trailer_roll_deg": 30 * TIME, "trailer_pitch_deg": 0}, ["rollover"]),
        ({"sideslip_deg": -20 * TIME}, ["spin"]),
        ({"sideslip_deg": 20 * TIME, "speed_m_per_s": 10 - 5 * TIME}, []),
        ({"sideslip_deg": 20 * TIME, "roll_deg": 25 * TIME}, ["rollover"]),
    ],
)
def test_each_kind_is_told_from_what_is_like_it(columns, kinds):
    calm = dict.fromkeys(("sideslip_deg", "yaw_rate_deg_per_s", "roll_deg", "pitch_deg"), 0)
    trace = calm | {"time_s": TIME, "speed_m_per_s": 30} | columns
    trace = {name: x + 0 * TIME for name, x in trace.items()}
    watch, _ = lax.scan(lambda w, row: (w.after(row, 1.0, 0.02), None), Watch.start(), trace)
    assert [kind for kind, x in zip(KINDS, watch.severities(), strict=True) if x >= 1] == kinds
