"""The search for inputs that upset a car. It is below `tuning`, so that a fit can guard by it."""

from diffcar.playtesting.drives import Drives
from diffcar.playtesting.findings import Upset, confirmed
from diffcar.playtesting.guard import Guard
from diffcar.playtesting.search import search_moves
from diffcar.playtesting.upsets import KINDS
