"""Links from a linear predictor to an item parameter.

Each returns the value and its first two derivatives. They take arrays here and, compiled, scalars
in the sampler.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

IDENTITY, LOG, LOGIT, CAPPED_PROBIT = range(4)


def identity(x: Any) -> tuple[Any, Any, Any]:
    return x, 1.0, 0.0


def log(x: Any) -> tuple[Any, Any, Any]:
    value = np.exp(np.minimum(x, 30.0))
    return value, value, value


def logit(x: Any) -> tuple[Any, Any, Any]:
    value = 0.5 + 0.5 * np.tanh(0.5 * x)
    slope = value * (1 - value)
    return value, slope, slope * (1 - 2 * value)


def capped_probit(x: Any) -> tuple[Any, Any, Any]:
    """5 · Φ(x − 0.625), with the approximation of Φ that Zorowitz et al. took from Stan."""
    z = x - 0.625
    share = 0.5 + 0.5 * np.tanh(0.5 * z * (0.07056 * z * z + 1.5976))
    inner = 3 * 0.07056 * z * z + 1.5976
    slope = 5 * share * (1 - share)
    return 5 * share, slope * inner, slope * ((1 - 2 * share) * inner**2 + 6 * 0.07056 * z)


FUNCTIONS = (identity, log, logit, capped_probit)


def value_of(link: int) -> Callable[[Any], Any]:
    return lambda x: FUNCTIONS[link](x)[0]
