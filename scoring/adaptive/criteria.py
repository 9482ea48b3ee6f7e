"""What giving each item would gain, and a ceiling on that for a whole group of people.

Ceilings cost as much as one person's gains, and rule out most of a large bank for all the group.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ninthcell.scoring.irt import Floats, Ints, normal_grid

Gains = NDArray[np.float32]
"""A row a person and a column an item. Single precision ranks as well, in half the time."""
Candidates = Ints | slice

# Steps of 0.15 integrate a posterior with SD 0.12 to five decimals.
THETA, PRIOR = normal_grid(81, 6.0)
INFORMATION_THETA = np.linspace(-6.0, 6.0, 241)
_SUREST = 1e-5


class Posteriors(NamedTuple):
    """Weights on `THETA`, a row a person, and their mean (the EAP) and SD."""

    weights: Floats
    mean: Floats
    sd: Floats


class Ceilings(NamedTuple):
    """No person's gain from an item is above the product of the two."""

    person: Floats
    item: Gains


class Variance:
    """The expected fall in posterior variance (van der Linden, 1998), for each unit of `cost`.

    An answer X lowers the variance by Cov(θ, X)² / Var(X) on average, so that no posterior need be
    formed for any candidate.
    """

    def __init__(self, probability: Floats, cost: Floats | None) -> None:
        """`probability` has a row for each item, and a column for each of `THETA`."""
        self._curves = np.ascontiguousarray(probability.T.clip(_SUREST, 1 - _SUREST), np.float32)
        self._rises = np.abs(np.diff(self._curves, axis=0))
        self._cost = None if cost is None else cost.astype(np.float32)

    def gains(self, posteriors: Posteriors, items: Candidates) -> Gains:
        curves = self._curves[:, items]
        right = posteriors.weights.astype(np.float32) @ curves
        gains: Gains = _deviations(posteriors) @ curves
        gains *= gains
        right *= 1 - right
        gains /= right
        if self._cost is not None:
            gains /= self._cost[items]
        return gains

    def ceilings(self, posteriors: Posteriors) -> Ceilings:
        """The gain is convex in Cov(θ, X) and P(X), so along a line it is greatest at an end.

        Both are linear in the posterior, and a group's posteriors lie near a line, the more so once
        Cov(θ, X) is divided by the variance.
        """
        variance = np.maximum(posteriors.sd**2, 1e-6)
        deviations = _deviations(posteriors) / variance.astype(np.float32)[:, None]
        covariance, excess = self._at_ends(deviations, posteriors.mean)
        right, leeway = self._at_ends(posteriors.weights.astype(np.float32), posteriors.mean)
        surest = np.maximum(np.minimum(right, 1 - right) - leeway, _SUREST)
        ceilings = ((np.abs(covariance) + excess) ** 2 / (surest * (1 - surest))).max(axis=0)
        return Ceilings(variance**2, ceilings if self._cost is None else ceilings / self._cost)

    def _at_ends(self, weights: Gains, place: Floats) -> tuple[Gains, Gains]:
        """`weights @ curves` at both ends of a line fitted by `place`, and the most it is off by.

        All rows of `weights` have the same sum. Summed by parts, a row's distance from the line is
        therefore that of its running sum, weighted by the curve's rises.
        """
        x = (place - place.mean()).astype(np.float32)
        running = weights.cumsum(axis=1)
        slope = x @ running / max(x @ x, 1e-12)
        running -= x[:, None] * slope
        least, most = running.min(axis=0), running.max(axis=0)
        ends = (least + most) / 2 + np.array([[x.min()], [x.max()]]) * slope
        at_ends = np.diff(ends, prepend=np.float32(0)) @ self._curves
        return at_ends, (most - least)[:-1] / 2 @ self._rises


class Information:
    """Fisher information at the EAP."""

    def __init__(self, information: Floats) -> None:
        """`information` has a row for each item, and a column for each of `INFORMATION_THETA`."""
        self._curves = np.ascontiguousarray(information.T, np.float32)

    def gains(self, posteriors: Posteriors, items: Candidates) -> Gains:
        place = self._place(posteriors)
        below = place.astype(np.intp)
        share = (place - below).astype(np.float32)[:, None]
        curves = self._curves[:, items]
        gains: Gains = curves[below] * (1 - share) + curves[below + 1] * share
        return gains

    def ceilings(self, posteriors: Posteriors) -> Ceilings:
        place = self._place(posteriors)
        spanned = self._curves[int(place.min()) : int(place.max()) + 2]
        return Ceilings(np.ones(len(place)), spanned.max(axis=0))

    def _place(self, posteriors: Posteriors) -> Floats:
        return np.interp(posteriors.mean, INFORMATION_THETA[:-1], np.arange(len(self._curves) - 1))


def _deviations(posteriors: Posteriors) -> Gains:
    return (posteriors.weights * (THETA - posteriors.mean[:, None])).astype(np.float32)
