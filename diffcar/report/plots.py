"""A car's curves, its runs, and a fit's course, as charts."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from diffcar.base.dial import AXLES
from diffcar.io.html.chart import Line, chart
from diffcar.io.html.markup import Html
from diffcar.tuning.solver.search import Progress

Trace = Mapping[str, np.ndarray]

# Each column's title, and the least swing that is worth a chart.
_SIGNALS = {
    "speed_m_per_s": ("Speed, km/h", 0),
    "longitudinal_g": ("Forward acceleration, g", 0.1),
    "lateral_g": ("Side acceleration, g", 0.05),
    "steer_angle_deg": ("Steering angle, °", 0.5),
    "yaw_rate_deg_per_s": ("Yaw rate, °/s", 2),
    "sideslip_deg": ("Sideslip, °", 1),
    "rpm": ("Engine speed, rpm", 1000),
    "z_m": ("Height, m", 0.04),
    "pitch_deg": ("Pitch, °", 3),
}
_CRAWL_M_PER_S = 1.0


def _lines(traces: Sequence[Trace], x: str, y: str, scale: float = 1) -> list[Line]:
    styled = zip(traces, ("before", "after")[-len(traces) :], strict=True)
    return [Line(trace[x], scale * trace[y], style) for trace, style in styled]


def curves(cars: Sequence[Trace]) -> Iterator[Html]:
    for axle in AXLES:
        side = _lines(cars, "slip_angle_deg", f"{axle}_side_grip")
        yield chart(f"Side force over load, {axle}", "slip angle, °", side)
    yield chart("Drive force over load", "slip ratio", _lines(cars, "slip_ratio", "forward_grip"))
    yield chart("Torque after losses, N·m", "rpm", _lines(cars, "rpm", "torque_nm"))
    yield chart("Power after losses, kW", "rpm", _lines(cars, "rpm", "power_kw"))


def run(traces: Sequence[Trace]) -> Iterator[Html]:
    """The path from above, and each signal that moves."""
    # At a crawl, the direction of travel is only noise.
    traces = [
        {**t, "sideslip_deg": np.where(t["speed_m_per_s"] > _CRAWL_M_PER_S, t["sideslip_deg"], 0)}
        for t in traces
    ]

    path = _lines(traces, "x_m", "y_m")
    yield chart("Path from above, m", "m; the dot is the start", path, to_scale=True)
    for name, (title, least) in _SIGNALS.items():
        # The first row is from before the pilot's first input.
        if any(len(t[name]) > 1 and np.ptp(np.nan_to_num(t[name][1:])) >= least for t in traces):
            scale = 3.6 if name == "speed_m_per_s" else 1
            yield chart(title, "time, s", _lines(traces, "time_s", name, scale))


def course(history: Sequence[Progress]) -> Iterator[Html]:
    steps = np.array([progress.step for progress in history], float)
    for title, field in (("Red bands", "red"), ("Loss", "loss"), ("Dials moved", "changed")):
        values = np.array([getattr(progress, field) for progress in history], float)
        yield chart(title, "step", [Line(steps, values, "after")], steps=True)
