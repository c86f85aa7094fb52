"""Drives Project Chrono's multi-body Sedan. This runs in Chrono's own Python, without diffcar.

It reads {"speed_m_per_s": …, "steer_angle_deg": […], "rate_hz": …} for each of a list of runs from
the first file, and writes the car's measures and a log of each run to the second.
"""

import json
import math
import sys
from pathlib import Path

import pychrono as chrono
import pychrono.vehicle as vehicle

_STEP_S = 0.001
_SETTLE_S = 8.0
_PEDAL_PER_M_PER_S = 0.5
_SMALL_INPUT = 0.05


class Sedan:
    def __init__(self, speed: float) -> None:
        self.car, self.speed, self.time_s = vehicle.Sedan(), speed, 0.0
        self.car.SetContactMethod(chrono.ChContactMethod_SMC)
        self.car.SetInitPosition(chrono.ChCoordsysD(chrono.ChVectorD(0, 0, 0.25)))
        self.car.SetInitFwdVel(speed)
        self.car.SetTireType(vehicle.TireModelType_TMEASY)
        self.car.SetTireStepSize(_STEP_S)
        self.car.Initialize()
        self.whole, self.body = self.car.GetVehicle(), self.car.GetChassisBody()
        self.ground, self.inputs = vehicle.FlatTerrain(0, 1.0), vehicle.Inputs()
        self.drive(0.0, _SETTLE_S)

    def drive(self, steering: float, seconds: float) -> None:
        for _ in range(round(seconds / _STEP_S)):
            pedal = _PEDAL_PER_M_PER_S * (self.speed - self.body.GetPos_dt().Length())
            self.inputs.m_steering = steering
            self.inputs.m_throttle = min(max(pedal, 0), 1)
            self.inputs.m_braking = min(max(-pedal / 5, 0), 1) if self.speed else 1
            self.car.Synchronize(self.time_s, self.inputs, self.ground)
            self.car.Advance(_STEP_S)
            self.time_s += _STEP_S

    def seen(self) -> dict[str, float]:
        up = self.body.GetRot().GetYaxis().z
        return {
            "speed_m_per_s": self.body.GetPos_dt().Length(),
            "yaw_rate_deg_per_s": math.degrees(self.body.GetWvel_par().z),
            "lateral_g": self.body.GetRot().RotateBack(self.body.GetPos_dtdt()).y / 9.81,
            "roll_deg": math.degrees(math.asin(up)),
            "throttle": self.inputs.m_throttle,
            "brake": self.inputs.m_braking,
        }

    def wheels_deg(self) -> float:
        """The mean angle of the front wheels."""
        axles = [self.whole.GetSpindleRot(0, side).GetYaxis() for side in (0, 1)]
        axles = [self.body.GetRot().RotateBack(axle) for axle in axles]
        return sum(math.degrees(math.atan2(-axle.x, axle.y)) for axle in axles) / 2


def measures() -> dict[str, float]:
    """What a tape measure, scales and a protractor would give, at a walk."""
    sedan = Sedan(2.0)
    whole, center = sedan.whole, sedan.whole.GetVehicleCOMPos()
    front, rear = (whole.GetSpindlePos(axle, 0) for axle in (0, 1))
    found = {
        "mass_kg": sedan.car.GetTotalMass(),
        "wheelbase_m": front.x - rear.x,
        "track_m": front.y - whole.GetSpindlePos(0, 1).y,
        "front_weight_share": (center.x - rear.x) / (front.x - rear.x),
        "com_height_m": center.z,
    }
    sedan.drive(_SMALL_INPUT, 2.0)
    return found | {"lock_deg": sedan.wheels_deg() / _SMALL_INPUT}


def logged(run: dict, lock_deg: float) -> dict[str, list[float]]:
    sedan, rows = Sedan(run["speed_m_per_s"]), []
    for angle in run["steer_angle_deg"]:
        sedan.drive(angle / lock_deg, 1 / run["rate_hz"])
        rows.append(sedan.seen() | {"steer_angle_deg": angle, "time_s": sedan.time_s - _SETTLE_S})
    return {name: [row[name] for row in rows] for name in rows[0]}


if __name__ == "__main__":
    car, runs = measures(), json.loads(Path(sys.argv[1]).read_text())
    logs = [logged(run, car["lock_deg"]) for run in runs]
    Path(sys.argv[2]).write_text(json.dumps({"car": car, "logs": logs}))
