"""The report's statistics, on arrays. What the data cannot give is NaN."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from ninthcell.scoring.irt import Floats, Ints, Items, normal_grid

Z_95 = float(special.ndtri(0.975))
_LEAST_EXPECTED = 5


class Estimate(NamedTuple):
    """With its 95% interval, and the two-sided p of its being 0."""

    value: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    p: float = math.nan


class Anova(NamedTuple):
    f: float
    between: int
    within: int
    p: float
    eta_squared: float


class Fit(NamedTuple):
    chi_square: float
    df: int
    p: float


def sd(values: Floats) -> float:
    return float(values.std(ddof=1)) if len(values) > 1 else math.nan


def anova(groups: Sequence[Floats]) -> Anova | None:
    groups = [group for group in groups if len(group)]
    between, within = len(groups) - 1, sum(map(len, groups)) - len(groups)
    error = sum(float(((group - group.mean()) ** 2).sum()) for group in groups)
    if between < 1 or error < 1e-12:
        return None
    mean = np.concatenate(groups).mean()
    effect = sum(len(group) * float(group.mean() - mean) ** 2 for group in groups)
    f = (effect / between) / (error / within)
    return Anova(f, between, within, special.fdtrc(between, within, f), effect / (effect + error))


def correlation(x: Floats, y: Floats) -> Estimate:
    """Pearson's r, with Fisher's interval."""
    n = len(x)
    if n < 4 or not (np.ptp(x) and np.ptp(y)):
        return Estimate()
    r = float(np.clip(np.corrcoef(x, y)[0, 1], -1 + 1e-15, 1 - 1e-15))
    z, margin = math.atanh(r), Z_95 / math.sqrt(n - 3)
    p = 2 * special.stdtr(n - 2, -abs(r) * math.sqrt((n - 2) / (1 - r * r)))
    return Estimate(r, math.tanh(z - margin), math.tanh(z + margin), p)


def mean_change(changes: Floats) -> Estimate:
    """The paired t test."""
    n = len(changes)
    if n < 2 or not np.ptp(changes):
        return Estimate(float(changes.mean())) if n else Estimate()
    mean, error = float(changes.mean()), sd(changes) / math.sqrt(n)
    margin = error * special.stdtrit(n - 1, 0.975)
    p = 2 * special.stdtr(n - 1, -abs(mean) / error)
    return Estimate(mean, mean - margin, mean + margin, p)


def latent_shift(before: Floats, after: Floats, se_before: Floats, se_after: Floats) -> Estimate:
    """The change in mean ability. EAPs understate it, as each is drawn towards the prior's mean.

    For a prior N(μ, 1), the marginal log-likelihood has slope Σ EAP and curvature −Σ (1 − SE²) at
    μ = 0. One Newton step estimates each wave's μ.
    """
    kept = [1 - float((se**2).mean()) if len(se) else 0 for se in (se_before, se_after)]
    return mean_change(after / kept[1] - before / kept[0]) if min(kept) > 0 else Estimate()


def empirical_reliability(theta: Floats, se: Floats) -> float:
    """The share of the variance of ability that the EAPs hold."""
    variance = sd(theta) ** 2
    return variance / (variance + float((se**2).mean())) if len(theta) > 1 else math.nan


def score_distribution(items: Items) -> Floats:
    """The probability of each sum score for θ ~ N(0, 1), by Lord and Wingersky's recursion."""
    theta, weights = normal_grid(121, 6.0)
    chances = np.zeros((len(items) + 1, len(theta)))
    chances[0] = 1
    for right in items.probability(theta):
        gained = chances[:-1] * right
        chances *= 1 - right
        chances[1:] += gained
    distribution: Floats = chances @ weights
    return distribution


def score_fit(scores: Ints, distribution: Floats) -> Fit | None:
    """Pearson's χ². Neighbouring scores are pooled until each group expects five people."""
    expected = distribution * len(scores)
    starts = [0]
    for score in range(1, len(expected)):
        if min(expected[starts[-1] : score].sum(), expected[score:].sum()) >= _LEAST_EXPECTED:
            starts.append(score)
    if len(starts) < 2:
        return None
    observed = np.add.reduceat(np.bincount(scores, minlength=len(expected)), starts)
    pooled = np.add.reduceat(expected, starts)
    chi_square, df = float(((observed - pooled) ** 2 / pooled).sum()), len(starts) - 1
    return Fit(chi_square, df, special.chdtrc(df, chi_square))
