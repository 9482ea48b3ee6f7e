"""Checks of calibrations: comparison, prediction, recovery, and the model of response times.

They load on first use, because saving a calibration needs some of them and the others need that.
"""

from ninthcell.scoring.lazy import on_first_use

_MODULE_OF = {
    "compare": "comparison",
    "recover": "recovery",
    "response_time_model": "response_times",
}

__all__ = list(_MODULE_OF)
__getattr__ = on_first_use(__name__, _MODULE_OF)
