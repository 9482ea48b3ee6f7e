"""The report's statistics, on arrays. What the data cannot give is NaN."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from ninthcell.scoring.irt import Bools, Floats, Items, normal_grid

Z_95 = float(special.ndtri(0.975))
_REPLICATIONS = 2000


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
    ppp: float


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
    p = float(special.fdtrc(between, within, f))
    return Anova(f, between, within, p, effect / (effect + error))


def correlation(x: Floats, y: Floats) -> Estimate:
    """Pearson's r, with Fisher's interval."""
    n = len(x)
    if n < 4 or not (np.ptp(x) and np.ptp(y)):
        return Estimate()
    r = float(np.clip(np.corrcoef(x, y)[0, 1], -1 + 1e-15, 1 - 1e-15))
    z, margin = math.atanh(r), Z_95 / math.sqrt(n - 3)
    p = 2 * special.stdtr(n - 2, -abs(r) * math.sqrt((n - 2) / (1 - r * r)))
    return Estimate(r, math.tanh(z - margin), math.tanh(z + margin), float(p))


def mean_change(changes: Floats) -> Estimate:
    """The paired t test."""
    n = len(changes)
    if n < 2 or not np.ptp(changes):
        return Estimate(float(changes.mean())) if n else Estimate()
    mean, error = float(changes.mean()), sd(changes) / math.sqrt(n)
    margin = error * float(special.stdtrit(n - 1, 0.975))
    p = 2 * special.stdtr(n - 1, -abs(mean) / error)
    return Estimate(mean, mean - margin, mean + margin, float(p))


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


def score_chances(right: Floats) -> Floats:
    """From P(correct) by item and θ, P(sum score) by score and θ (Lord & Wingersky, 1984)."""
    chances = np.zeros((len(right) + 1, right.shape[1]))
    chances[0] = 1
    for item in right:
        gained = chances[:-1] * item
        chances *= 1 - item
        chances[1:] += gained
    return chances


def score_fit(correct: Bools, items: Items) -> Fit:
    """The posterior predictive check of the sum scores of `correct`, a row a person.

    Each person takes the form again with a θ from their posterior. `ppp` is the share of such
    replications whose χ² against the expected counts is at least the observed one.
    """
    theta, prior = normal_grid(241, 6.0)
    log_right, log_wrong = items.log_probabilities(theta)
    log_posterior = np.where(correct, 1.0, 0.0) @ (log_right - log_wrong)
    posterior = special.softmax(log_posterior + log_wrong.sum(axis=0) + np.log(prior), axis=1)
    chances = posterior @ score_chances(np.exp(log_right)).T
    expected = np.maximum(chances.sum(axis=0), np.finfo(np.float32).tiny)
    draws = np.random.default_rng(0).random((len(correct), _REPLICATIONS), dtype=np.float32)
    bounds = chances.cumsum(axis=1).astype(np.float32).T[:-1]
    at_most = [(draws < bound[:, None]).sum(axis=0, dtype=np.int32) for bound in bounds]
    replicated = np.diff(np.array(at_most).T, axis=1, prepend=0, append=len(correct))
    observed = np.bincount(correct.sum(axis=1), minlength=len(expected))
    chi_squares = ((np.vstack([observed, replicated]) - expected) ** 2 / expected).sum(axis=1)
    return Fit(float(chi_squares[0]), float(np.mean(chi_squares[1:] >= chi_squares[0])))
