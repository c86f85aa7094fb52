"""What the tests of several parts share."""

import numpy as np

NO_ROLLING = {"tire.rolling_resistance": 0}
RPM = np.pi / 30
RATIOS = 4 * np.array([3.6, 2.1, 1.4, 1.05, 0.85])
FLAT = {"engine.torque_curve": [[x, 1] for x in (0, 0.25, 0.5, 0.75, 1)]}
MANUAL, TWO_KEY = {"gearbox.mode": "manual"}, {"pedals.mapping": "two_key"}
