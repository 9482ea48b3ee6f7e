"""Checks of calibrations: comparison, prediction, recovery, and the model of response times.

They load on first use, because saving a calibration needs some of them and the others need that.
"""

from importlib import import_module
from typing import Any

_MODULE_OF = {
    "compare": "comparison",
    "recover": "recovery",
    "response_time_model": "response_times",
}

__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
