"""The item response function and what follows from it.

P(correct) = γ + (1 − γ − ψ) · logistic(α·θ − β). β is an intercept, and there is no 1.702.
Curves have one row for each item and one column for each θ.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
Columns = dict[str, Any]
"""A table without pandas: arrays of numbers and lists of texts, by name."""

_ERROR_NODES = 21


def logistic(x: Floats) -> Floats:
    """1 / (1 + exp(−x)), without overflow and accurate in both tails."""
    odds_against: Floats = np.exp(np.minimum(-x, 700.0))
    return 1 / (1 + odds_against)


def normal_grid(points: int, limit: float) -> tuple[Floats, Floats]:
    """Equally spaced θ in ±limit, and standard normal weights that sum to 1."""
    theta = np.linspace(-limit, limit, points, dtype=np.float64)
    weights = np.exp(-0.5 * theta**2)
    return theta, weights / weights.sum()


@cache
def _normal_nodes(count: int) -> list[tuple[float, float]]:
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    return list(zip(nodes, weights / weights.sum(), strict=True))


@dataclass(frozen=True, eq=False)
class Items:
    """Parameters of 1PL to 4PL items.

    `alpha_sd` and `beta_sd` are the errors of predicted parameters, and 0 for calibrated ones.
    Every curve is averaged over them.
    """

    ids: tuple[str, ...]
    alpha: Floats
    beta: Floats
    gamma: Floats
    psi: Floats
    alpha_sd: Floats
    beta_sd: Floats

    @classmethod
    def of(
        cls,
        alpha: ArrayLike,
        beta: ArrayLike,
        gamma: ArrayLike = 0.0,
        psi: ArrayLike = 0.0,
        *,
        alpha_sd: ArrayLike = 0.0,
        beta_sd: ArrayLike = 0.0,
        ids: tuple[str, ...] | None = None,
    ) -> Self:
        """Build from arrays or scalars. Without ids, items are numbered from 1."""
        given = (alpha, beta, gamma, psi, alpha_sd, beta_sd)
        columns = np.broadcast_arrays(*(np.atleast_1d(np.asarray(c, float)) for c in given))
        numbered = tuple(str(n + 1) for n in range(len(columns[0])))
        return cls(numbered if ids is None else ids, *(column.copy() for column in columns))

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def provisional(self) -> bool:
        """Whether any parameter is a prediction rather than a calibration."""
        return bool(self.beta_sd.any() or self.alpha_sd.any())

    def take(self, rows: ArrayLike) -> Self:
        """The items at these positions."""
        index = np.asarray(rows, dtype=np.intp)
        columns = (self.alpha, self.beta, self.gamma, self.psi, self.alpha_sd, self.beta_sd)
        return type(self)(tuple(self.ids[i] for i in index), *(c[index] for c in columns))

    def probability(self, theta: ArrayLike) -> Floats:
        """P(correct)."""
        return self._curves(theta)[0]

    def log_probabilities(self, theta: ArrayLike) -> tuple[Floats, Floats]:
        """log P(correct) and log P(wrong), both finite."""
        right, wrong, _ = self._curves(theta)
        tiny = np.finfo(np.float64).tiny
        return np.log(np.maximum(right, tiny)), np.log(np.maximum(wrong, tiny))

    def information(self, theta: ArrayLike) -> Floats:
        """Fisher information of each item; a test's is the sum over rows."""
        right, wrong, slope = self._curves(theta)
        information: Floats = slope**2 / np.maximum(right * wrong, np.finfo(np.float64).tiny)
        return information

    def expected_score(self, theta: ArrayLike) -> Floats:
        """The test characteristic curve."""
        curve: Floats = self.probability(theta).sum(axis=0)
        return curve

    def reliability(self, limit: float = 6.0) -> float:
        """Of the sum score: true over true plus error variance, for θ ~ N(0, 1) cut at ±limit."""
        theta, weights = normal_grid(601, limit)
        right, wrong, _ = self._curves(theta)
        true_score = right.sum(axis=0)
        true_variance = weights @ (true_score - weights @ true_score) ** 2
        return float(true_variance / (true_variance + weights @ (right * wrong).sum(axis=0)))

    def _curves(self, theta: ArrayLike) -> tuple[Floats, Floats, Floats]:
        return self.curves_at(
            np.arange(len(self))[:, None], np.atleast_1d(np.asarray(theta, float))
        )

    def curves_at(self, rows: Ints, at: Floats) -> tuple[Floats, Floats, Floats]:
        """P(correct), P(wrong) and dP/dθ of the item in each of `rows` at the θ beside it.

        P(wrong) is kept apart, as 1 − P loses its tail.
        """
        alpha, alpha_variance = self.alpha[rows], self.alpha_sd[rows] ** 2
        centre = alpha * at - self.beta[rows]
        # Normal errors in α and β make one normal error in the logit.
        spread = np.sqrt(alpha_variance * at**2 + self.beta_sd[rows] ** 2)
        spread_slope = alpha_variance * at / np.where(spread > 0, spread, 1.0)
        known, unknown, slope = np.zeros((3, *centre.shape))
        for node, weight in _normal_nodes(_ERROR_NODES if self.provisional else 1):
            logit = centre + node * spread
            up, down = logistic(logit), logistic(-logit)
            known += weight * up
            unknown += weight * down
            slope += weight * up * down * (alpha + node * spread_slope)
        gamma, psi = self.gamma[rows], self.psi[rows]
        span = 1 - gamma - psi
        return gamma + span * known, psi + span * unknown, span * slope
