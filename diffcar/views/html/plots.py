"""A car's curves, its runs, and a fit's course, as charts."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from diffcar.base.units import RAD_PER_S_PER_RPM
from diffcar.physics.curves import Curve
from diffcar.physics.rig import Rig
from diffcar.tuning.search import Progress
from diffcar.views.html.chart import Line, chart
from diffcar.views.html.markup import Html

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
_POINTS = np.linspace(0, 1, 200)
_CRAWL_M_PER_S = 1.0


def _styles(count: int) -> Sequence[str]:
    return ("before", "after")[-count:]


def curves(rigs: Sequence[Rig]) -> Iterator[Html]:
    def lines(x: Callable[[Rig], np.ndarray], y: Callable[..., np.ndarray]) -> list[Line]:
        styled = zip(rigs, _styles(len(rigs)), strict=True)
        return [Line(x(rig), np.asarray(y(rig, x(rig)), float), style) for rig, style in styled]

    def grip(curve: Curve, slip: np.ndarray) -> np.ndarray:
        peaks = np.maximum(slip, 1e-6) / curve.peak_slip
        return np.asarray(curve.secant(peaks, 1 / peaks) * peaks * curve.peak_grip)

    def rpm(rig: Rig) -> np.ndarray:
        ends = float(rig.engine.idle_rad_per_s), float(rig.engine.redline_rad_per_s)
        return np.interp(_POINTS, (0, 1), ends) / RAD_PER_S_PER_RPM

    side = lines(lambda _: 45 * _POINTS, lambda r, x: grip(r.tire.lateral, np.tan(np.radians(x))))
    yield chart("Side force over load", "slip angle, °", side)
    along = lines(lambda _: _POINTS, lambda rig, slip: grip(rig.tire.longitudinal, slip))
    yield chart("Drive or brake force over load", "slip ratio", along)
    torque = lines(rpm, lambda rig, x: rig.engine.torque_nm(x * RAD_PER_S_PER_RPM))
    yield chart("Torque after losses, N·m", "rpm", torque)
    power = [Line(a.x, a.y * a.x * RAD_PER_S_PER_RPM / 1000, a.style) for a in torque]
    yield chart("Power after losses, kW", "rpm", power)


def run(traces: Sequence[Trace]) -> Iterator[Html]:
    """The path from above, and each signal that moves."""
    # At a crawl, the direction of travel is only noise.
    traces = [
        {**t, "sideslip_deg": np.where(t["speed_m_per_s"] > _CRAWL_M_PER_S, t["sideslip_deg"], 0)}
        for t in traces
    ]

    def lines(x: str, y: str, scale: float = 1) -> list[Line]:
        styled = zip(traces, _styles(len(traces)), strict=True)
        return [Line(trace[x], scale * trace[y], style) for trace, style in styled]

    yield chart("Path from above, m", "m; the dot is the start", lines("x_m", "y_m"), to_scale=True)
    for name, (title, least) in _SIGNALS.items():
        # The first row is from before the pilot's first input.
        if any(len(t[name]) > 1 and np.ptp(np.nan_to_num(t[name][1:])) >= least for t in traces):
            scale = 3.6 if name == "speed_m_per_s" else 1
            yield chart(title, "time, s", lines("time_s", name, scale))


def course(history: Sequence[Progress]) -> Iterator[Html]:
    steps = np.array([progress.step for progress in history], float)
    for title, field in (("Red bands", "red"), ("Loss", "loss"), ("Dials moved", "changed")):
        values = np.array([getattr(progress, field) for progress in history], float)
        yield chart(title, "step", [Line(steps, values, "after")], steps=True)
