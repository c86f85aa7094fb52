"""From what players do, whenever they do it, to the inputs of each tick."""

from collections import deque
from collections.abc import Hashable, Mapping

from diffcar.base.errors import InputError
from diffcar.physics.controls.inputs import MULTIPLIERS, REQUESTS, SELECTORS

HELD = ("throttle", "brake", "steer", "handbrake")
_MOST_WAITING = 64
# Few enough that a recording's text holds just what was driven.
_DECIMALS = 3


class Controls:
    """Of several players, the one who pushes a control farthest has it."""

    def __init__(self) -> None:
        self.selector = SELECTORS["D"]
        self._held: dict[Hashable, Mapping[str, float]] = {}
        self._tapped: dict[str, float] = {}
        self._presses: deque[str] = deque()
        self._pressed: str | None = None

    def hold(self, player: Hashable, values: Mapping[str, float]) -> None:
        before = self._held.get(player, {})
        self._held[player] = now = {name: round(values[name], _DECIMALS) + 0.0 for name in HELD}
        self._tapped |= {name: x for name, x in now.items() if x and x != before.get(name)}

    def release(self, player: Hashable) -> None:
        self._held.pop(player, None)

    def press(self, request: str) -> None:
        if len(self._presses) >= _MOST_WAITING:
            raise InputError(f"{_MOST_WAITING} presses are waiting. Let the car catch up.")
        self._presses.append(request)

    def select(self, letter: str) -> None:
        """To select it again goes back to drive."""
        self.selector = SELECTORS["D" if self.selector == SELECTORS[letter] else letter]

    def reset(self) -> None:
        self.selector, self._pressed = SELECTORS["D"], None
        # The gearbox's mode outlasts a restart.
        self._presses = deque(request for request in self._presses if request == "shift_mode")

    def next(self, shift_waiting: bool) -> dict[str, float]:
        """A tap that began and ended since the last tick still lasts for this one."""
        inputs = {
            name: max((held[name] for held in self._held.values()), key=abs, default=0.0)
            or self._tapped.get(name, 0.0)
            for name in HELD
        }
        self._tapped.clear()
        # The car sees a press as it begins, and its gearbox remembers only one shift.
        due = (request for request in self._presses if request == "unflip" or not shift_waiting)
        first = next(due, None)
        self._pressed = None if first == self._pressed else first
        if self._pressed:
            self._presses.remove(self._pressed)
        inputs |= {name: float(name == self._pressed) for name in REQUESTS}
        return inputs | {"selector": self.selector} | dict.fromkeys(MULTIPLIERS, 1.0)
