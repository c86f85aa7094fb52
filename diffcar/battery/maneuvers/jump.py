"""Held speed over a ramp, on to level ground."""

import jax.numpy as jnp
from jax import Array

from diffcar.base.dial import setting
from diffcar.base.safe_math import Real, at_least, at_most, floats
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.battery.maneuver import (
    CORNER_HEADROOM,
    ROLLED,
    Entry,
    Maneuver,
    Memory,
    Metric,
    Score,
    columns,
)
from diffcar.battery.maneuvers.bumps import bumps
from diffcar.battery.pilot import hold_lane, hold_speed
from diffcar.battery.signals import first_reaching, per_wheel, settling_ticks, value_at
from diffcar.physics.controls.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.physics.wheels import WHEELS, least, total
from diffcar.world.model import World
from diffcar.world.ramp import Ramp
from diffcar.world.terrain import Terrain, pieces

_AFTER_S = 3.0
_SETTLED_M = 0.02
# The run to the lip takes a whole number of these, so a longer ramp meets the ticks alike.
_RUN_UP_STEP_S = 0.1
_LEEWAY_M = 0.1


class Jump(Maneuver):
    """The car drives over a ramp at a held speed, and lands on level ground.

    `peak_load` is what the wheels carry. In a landing so hard that the floor strikes the ground,
    the floor takes the rest. The run is unfinished if the car never leaves the ground, or does not
    settle.
    """

    kind = "jump"
    purpose = "How the car flies off a ramp, lands and settles."
    metrics = {
        "airtime_s": Metric("s", "Time from the lip with no wheel on the ground"),
        "landing_pitch_deg": Metric("°", "Size of the pitch as the first wheel lands"),
        "settle_s": Metric(
            "s", "From then until every strut stays within 2 cm of its rest", label="Time to settle"
        ),
        "peak_load": Metric(
            "g", "Most that the four wheels carry on landing, over the weight", label="Landing load"
        ),
        "flips": Metric("", "1 if it rolls over, which ends the run", count=True),
    }
    _order = 210
    _starts_level = True
    _duration_s = 12.0
    _unfinished = "never left the ground, or did not settle after it"

    speed_kmh: Real = setting(65, "km/h", (15, 250), "Held speed", fit=(30, 140))
    angle_deg: Real = setting(10, "°", (2, 40), "Angle at the ramp's lip", fit=(4, 25))
    rise_m: Real = setting(0.5, "m", (0.1, 5), "Height of the lip", fit=(0.2, 2))
    blend: Real = setting(0.5, "", (0, 1), "Share of the ramp that is a clothoid", fit=(0, 1))

    def terrain(self) -> Terrain:
        return bumps(ramp=Ramp(rise_m=self.rise_m, angle_deg=self.angle_deg, blend=self.blend))

    def _start(self, rig: Rig, world: World, earlier: Memory) -> Entry:
        ramp: Ramp = pieces(world.terrain)[0]  # pyright: ignore[reportAssignmentType]
        speed, lip = self.speed_kmh * M_PER_S_PER_KMH, ramp.run_m
        step = speed * _RUN_UP_STEP_S
        run_up = jnp.ceil((lip + 2 * rig.hull.half_m.x) / step) * step
        memory = {"lip_m": lip, "down_s": floats(0), "upright": floats(1)}
        return Entry(speed, memory, CORNER_HEADROOM, hold_gear=True, x_m=lip - run_up)

    def _pilot(
        self, rig: Rig, world: World, memory: Memory, seen: Observation
    ) -> tuple[Inputs, Memory]:
        throttle = hold_speed(rig, seen, self.speed_kmh * M_PER_S_PER_KMH)
        down = (seen["x_m"] > memory["lip_m"]) & (least(per_wheel(seen, "gap_{}_m")) < 0)
        return Inputs(throttle=throttle, steer=hold_lane(seen)), {
            "down_s": memory["down_s"] + down * rig.tick_s,
            "upright": at_most(seen["upright"], memory["upright"]),
        }

    def _record(self, rig: Rig, seen: Observation) -> Observation:
        gaps = (f"gap_{wheel}_m" for wheel in WHEELS)
        load = total(per_wheel(seen, "load_{}_n")) / (4 * rig.tire.quarter_weight_n)
        return columns(seen, "x_m", "pitch_deg", *gaps) | {"load": load}

    def _done(self, memory: Memory, seen: Observation) -> Array:
        return memory["down_s"] > _AFTER_S

    def _score(self, rig: Rig, memory: Memory, trace: Observation) -> Score:
        gaps, rows = per_wheel(trace, "gap_{}_m"), jnp.arange(len(trace["x_m"]))
        lowest = jnp.where(trace["x_m"] > memory["lip_m"] - rig.hull.half_m.x, least(gaps), -1.0)
        takeoff = first_reaching(lowest, 0.0)
        landing = first_reaching(jnp.where(rows >= takeoff, -lowest, -1.0), 0.0)
        motion = jnp.abs(gaps - gaps[:, -1:]).max(axis=0)
        ticks = settling_ticks(motion, _SETTLED_M, landing)[0]
        second = round(1 / rig.tick_s)
        end = first_reaching(floats(trace["x_m"] == trace["x_m"][-1]), 0.5)
        late = at_least(landing + ticks + second / 2 - end, 0.0) / second
        # A row's gaps are those at the start of its tick.
        pitch = value_at(trace["pitch_deg"], landing - 1)
        return {
            "airtime_s": (landing - takeoff) * rig.tick_s,
            "landing_pitch_deg": jnp.abs(pitch),
            "settle_s": ticks * rig.tick_s,
            "peak_load": jnp.where(rows >= takeoff, trace["load"], 0.0).max(),
            "flips": memory["upright"] < ROLLED,
            "flips_margin": ROLLED - memory["upright"],
        }, jnp.where(lowest.max() < 0, -lowest.max() / _LEEWAY_M, late)
