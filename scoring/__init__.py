"""Psychometrics on arrays and DataFrames, without Django.

The public functions load on first use, so that `score` never imports the sampler or the solver.
"""

from ninthcell.scoring.lazy import on_first_use

_MODULE_OF = {
    "InputError": "errors",
    "assemble": "assembly",
    "calibrate": "calibration",
    "compare": "checks",
    "score": "scores",
    "simulate": "adaptive",
}

__all__ = list(_MODULE_OF)
__getattr__ = on_first_use(__name__, _MODULE_OF)
