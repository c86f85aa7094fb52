"""What a maker says about a car, in SI but for engine speeds. None is a figure left unsaid."""

import dataclasses

import numpy as np


@dataclasses.dataclass(frozen=True)
class Peak:
    """The most power in W, or torque in N·m, and the first and last rpm that give it."""

    value: float
    rpm: tuple[float, float] | None = None


@dataclasses.dataclass(frozen=True)
class TireSize:
    width_m: float
    sidewall_m: float
    rim_m: float

    @property
    def radius_m(self) -> float:
        return self.rim_m / 2 + self.sidewall_m


@dataclasses.dataclass(frozen=True)
class TorqueCurve:
    """Straight lines between points of rising rpm."""

    rpm: np.ndarray
    torque_nm: np.ndarray
    is_net: bool = False  # of the driveline's losses


@dataclasses.dataclass(frozen=True, kw_only=True)
class Specs:
    """It holds no test results, so that no estimate can lean on one."""

    mass_kg: float
    driver_kg: float | None = None
    power: Peak | None = None
    torque: Peak | None = None
    curve: TorqueCurve | None = None
    idle_rpm: float | None = None
    redline_rpm: float | None = None
    electric: bool = False
    layout: str | None = None
    gears: tuple[float, ...] | None = None
    final_drive: float | None = None
    top_speed_m_per_s: float | None = None
    tires: tuple[TireSize, TireSize] | None = None  # front, rear
    wheelbase_m: float | None = None
    length_m: float | None = None
    width_m: float | None = None
    height_m: float | None = None
    track_m: float | None = None
    front_weight_share: float | None = None
    drag_area_m2: float | None = None
    drag_coefficient: float | None = None
    frontal_area_m2: float | None = None
