"""What loggers get wrong, put right in a log that is already in SI, or else said."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from diffcar.base.errors import InputError
from diffcar.identification.logs.channels import CHANNELS, MOTION, ROLLING, SIDEWAYS, SPEEDS, Log
from diffcar.identification.logs.scales import Warn
from diffcar.identification.logs.signs import flipped, is_crosswise
from diffcar.io.columns import Choice, Column

_NEEDED = ("throttle", "brake", "steer", "steering_wheel", "speed", "forward_speed")
_PEDALS = ("throttle", "brake", "handbrake")
# A channel may pass its limit in this share of its rows, which are then blanks.
_GLITCHES = 0.02
# More than this is a foot that never lifts.
_MOST_REST = 0.3
_MOVING_M_PER_S, _MOVING_OFF_M_PER_S = 0.5, 2.0
# An input in fewer rows than this share, that never repeats, is logged only as it changes.
_SPARSE = 0.2


@dataclasses.dataclass(frozen=True)
class Repairs:
    """Changes the log's channels in place."""

    log: Log
    lines: np.ndarray
    columns: dict[str, Column]
    choices: Mapping[str, Choice]
    warn: Warn

    def make(self, steering_ratio: float | None) -> None:
        for name in list(self.log.channels):
            self._glitches(name)
        self._axes()
        self._steering(steering_ratio)
        self._pedals()
        self._dead()
        self._reversing()
        self._first_gear()
        self._signs()

    def _glitches(self, name: str) -> None:
        channel, values = CHANNELS[name], self.log.channels[name]
        wrong = np.abs(values) > channel.most
        if channel.kind == "count":
            # A logger that resamples its channels also draws lines between the gears.
            values[:] = values.round()
            wrong |= values < -1
        wrong |= (values < 1 - channel.most) & (name in _PEDALS)
        if wrong.sum() <= _GLITCHES * np.sum(~np.isnan(values)):
            values[wrong] = np.nan
            return
        value = f"{values[wrong.argmax()] / channel.size:.4g} {channel.unit}".rstrip()
        message = (
            f"{self.columns[name]} is {value} on line {self.lines[wrong.argmax()]}, which no car "
            f"reaches. Check its unit and its sign, as in --column {name}=-COLUMN:UNIT."
        )
        others = self.log.channels.keys() & set(SPEEDS) - {name}
        if name in _NEEDED or name in self.choices or not others:
            raise InputError(message)
        self.warn(f"{message} It is left out.")
        del self.log.channels[name]

    def _axes(self) -> None:
        """Which way an accelerometer's x and y point depends on how it was mounted."""
        channels, pair = self.log.channels, ("longitudinal_g", "lateral_g")
        is_open = all(
            k in channels and k not in self.choices and self.columns[k].name.endswith(("x", "y"))
            for k in pair
        )
        if is_open and is_crosswise(self.log):
            channels.update(zip(pair, [channels[k] for k in pair[::-1]], strict=True))
            self.columns.update(zip(pair, [self.columns[k] for k in pair[::-1]], strict=True))
            self.warn(f"{self.columns[pair[0]]} follows the speed, so it is taken to point ahead.")

    def _steering(self, ratio: float | None) -> None:
        """Leaves it as an input or as the wheels' angle, or else drops what needs it."""
        channels, wheel = self.log.channels, self.log.channels.pop("steering_wheel", None)
        if ratio and wheel is None:
            raise InputError(
                "--steering-ratio is given, and no column is read as the steering wheel. "
                "Name it, as in --column steering_wheel=Steering:deg, or leave the flag out."
            )
        if wheel is not None and (ratio or not channels.keys() & {"steer", "steer_angle"}):
            if ratio is None and np.nanmax(np.abs(wheel)) > 0:
                raise InputError(
                    f"{self.columns['steering_wheel']} is an angle, and may be the steering "
                    "wheel's. Give its ratio to the front wheels' as in --steering-ratio 15, "
                    "or 1 if it is theirs."
                )
            channels.pop("steer", None)
            channels["steer_angle"] = wheel / np.float32(ratio or 1)
            self.columns["steer_angle"] = self.columns["steering_wheel"]
        unexplained = () if channels.keys() & {"steer", "steer_angle"} else SIDEWAYS
        if lost := [k for k in unexplained if channels.pop(k, None) is not None]:
            names = ", ".join(str(self.columns[name]) for name in lost)
            self.warn(f"no column has the steering, so these are left out: {names}.")

    def _pedals(self) -> None:
        channels = self.log.channels
        for name in sorted({"throttle", "brake"} - channels.keys()):
            self.warn(f"no column has the {name}, so it is taken as never pressed.")
        for name in (name for name in (*_PEDALS, "steer") if name in channels):
            values, rows = channels[name], np.flatnonzero(~np.isnan(channels[name]))
            if len(rows) < _SPARSE * len(values) and np.diff(values[rows]).all():
                last = np.searchsorted(rows, np.arange(len(values)), side="right") - 1
                values[:] = np.where(last < 0, np.nan, values[rows[last]])

    def _dead(self) -> None:
        """Loggers also export the channels that nothing is plugged into."""
        channels = self.log.channels

        def varies(*names: str) -> bool:
            return any(
                np.nanmax(channels[k]) > np.nanmin(channels[k]) for k in names if k in channels
            )

        for name in [k for k in (*MOTION, "gear") if k in channels and k != "steer_angle"]:
            if name == "gear":
                causes = ("throttle",)
            else:
                causes = ("steer", "steer_angle") if name in SIDEWAYS else SPEEDS
            is_needless = name not in SPEEDS or varies(*SPEEDS)
            if not np.nan_to_num(channels[name]).any() and varies(*causes) and is_needless:
                self.warn(f"{self.columns[name]} is always 0, so it is left out.")
                del channels[name]

    def _reversing(self) -> None:
        """Speed has no sign, and the wheels have one. Loggers do it either way."""
        channels = self.log.channels
        if (channels.get("speed", np.zeros(1)) < -_MOVING_M_PER_S).mean() > 0.001:
            channels.setdefault("forward_speed", channels.pop("speed"))
            self.columns.setdefault("forward_speed", self.columns["speed"])
        back = np.less(channels.get("selector", channels.get("gear", 0)), 0)
        for values in (channels[k] for k in ROLLING if k in channels and back.any()):
            if not np.any(values[back] < -_MOVING_M_PER_S):
                values[back] *= -1

    def _first_gear(self) -> None:
        """Some games count from reverse, so that first is 2."""
        channels = self.log.channels
        speed = channels.get("forward_speed", channels.get("speed"))
        if speed is None or not channels.keys() >= {"gear", "throttle"}:
            return
        pulls = (channels["throttle"] > _MOST_REST) & (speed > _MOVING_M_PER_S)
        pulls &= channels["gear"] > 0
        if np.any(speed[pulls] < _MOVING_OFF_M_PER_S) and channels["gear"][pulls].min() > 1:
            self.warn(
                f"{self.columns['gear']} is never 1 under power, even as the car moves off. If "
                "first gear has another number, renumber them, or add --column gear=none."
            )

    def _signs(self) -> None:
        for name, other in flipped(self.log).items():
            source = "steering_wheel" if name == "steer_angle" else name
            choice = self.choices.get(name) or self.choices.get(source)
            message = f"{self.columns[name]} runs against {other.replace('_', ' ')}"
            if choice and choice.sign:
                self.warn(f"{message}. Check the sign in {choice.flag}.")
            else:
                self.warn(f"{message}, so its sign is turned.")
                self.log.channels[name] *= -1
