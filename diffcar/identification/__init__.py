"""Dials from recordings, by multiple shooting and damped Gauss-Newton.

`logs` reads each file, `timeline` puts it on the model's clock, and `windows` cuts it up.
`multiple_shooting` drives the windows, `residuals` and `loss` compare them with the log, and
`solver` takes the steps. `search` decides what is fitted, and `uncertainty` how well it is known.
"""

from diffcar.identification.identify import identify
from diffcar.identification.log_check import LogCheck, check_logs
from diffcar.identification.result import Identified
