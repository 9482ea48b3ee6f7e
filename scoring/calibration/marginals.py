"""Estimates with standard errors and 95% intervals, from a normal approximation or from draws."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ninthcell.scoring.irt import Floats

Transform = Callable[[Floats], Floats]
COLUMNS = ("estimate", "se", "lower", "upper")

_Z = 1.959964
_STEP = 1e-5


class Normal(NamedTuple):
    centre: Floats
    sd: Floats
    """NaN where there is none."""

    def describe(self, at: slice, transform: Transform = np.asarray) -> Floats:
        """A row for each of COLUMNS. `transform` must be increasing."""
        centre, sd = self.centre[at], self.sd[at]
        value, nearby, lower, upper = transform(
            np.array([centre, centre + _STEP * sd, centre - _Z * sd, centre + _Z * sd])
        )
        return np.array([value, (nearby - value) / _STEP, lower, upper])


class Draws(NamedTuple):
    values: Floats
    """A row for each draw."""

    def describe(self, at: slice, transform: Transform = np.asarray) -> Floats:
        values = transform(self.values[:, at])
        interval = np.quantile(values, [0.025, 0.975], axis=0)
        return np.array([values.mean(axis=0), values.std(axis=0, ddof=1), *interval])


Marginals = Normal | Draws
