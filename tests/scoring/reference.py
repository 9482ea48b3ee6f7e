"""The model written a second time, plainly, and small builders for scoring tests."""

import numpy as np
from scipy.special import expit

from ninthcell.scoring.trials import Trials

FINE_GRID = np.linspace(-15, 15, 30_001)


def chance_right(items, theta):
    """A row for each item, a column for each θ."""
    logit = np.outer(items.alpha, theta) - items.beta[:, None]
    return items.gamma[:, None] + (1 - items.gamma - items.psi)[:, None] * expit(logit)


def brute_force(items, answers):
    """Posterior mean, SD, 2.5% and 97.5% points for rows of 1, 0 and −1 (not shown)."""
    right = np.clip(chance_right(items, FINE_GRID), 1e-300, 1)
    logit = np.outer(items.alpha, FINE_GRID) - items.beta[:, None]
    wrong = items.psi[:, None] + (1 - items.gamma - items.psi)[:, None] * expit(-logit)
    answers = np.asarray(answers)
    log = (answers == 1) @ np.log(right) + (answers == 0) @ np.log(np.clip(wrong, 1e-300, 1))
    log -= FINE_GRID**2 / 2
    density = np.exp(log - log.max(axis=1, keepdims=True))
    density /= density.sum(axis=1, keepdims=True)
    mean = density @ FINE_GRID
    below = density.cumsum(axis=1) - density / 2
    interval = np.array([np.interp([0.025, 0.975], row, FINE_GRID) for row in below])
    return mean, np.sqrt(density @ FINE_GRID**2 - mean**2), *interval.T


def simulate(items, people, seed=0):
    rng = np.random.default_rng(seed)
    theta = rng.normal(size=people)
    return theta, (rng.random((people, len(items))) < chance_right(items, theta).T).astype(int)


def trials_of(answers, item_ids=None, *, rt=10.0, timed_out=False, fault=False, small_window=False):
    """Trials from a matrix of 1, 0 and −1 (not shown). The other arguments broadcast to it."""
    answers = np.atleast_2d(answers)
    shown = answers >= 0
    person, item = np.nonzero(shown)

    def cells(values, kind):
        return np.broadcast_to(np.asarray(values, kind), answers.shape)[shown]

    return Trials(
        people=tuple(f"p{n}" for n in range(len(answers))),
        item_ids=item_ids or tuple(str(n + 1) for n in range(answers.shape[1])),
        person=person,
        item=item,
        correct=answers[shown] == 1,
        timed_out=cells(timed_out, bool),
        fault=cells(fault, bool),
        small_window=cells(small_window, bool),
        rt=cells(rt, float),
    )
