"""Psychometrics on arrays and DataFrames, without Django.

The public functions load on first use, so that `score` never imports the sampler or the solver.
"""

from importlib import import_module
from typing import Any

_MODULE_OF = {
    "InputError": "errors",
    "assemble": "assembly",
    "calibrate": "calibration",
    "compare": "checks",
    "score": "scores",
    "simulate": "adaptive",
}

__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
