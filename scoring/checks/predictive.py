"""Posterior predictive checks: does the model give data like the data that it was given?

Each replication draws the parameters, then everyone's θ given their responses, then new responses.
A `ppp` is the share of replications at least as discrepant as the data, so a small one is misfit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ninthcell.scoring.calibration.likelihood import Point
from ninthcell.scoring.calibration.posterior import Posterior
from ninthcell.scoring.irt import Bools, Floats, Ints
from ninthcell.scoring.progress import Progress

_MOST_REPLICATIONS, _FEWEST_REPLICATIONS = 1000, 20
_WORK, _WORK_AT_A_MODE = 25_000_000, 2_000_000
"""Simulated responses in all."""
_LEAST_EXPECTED = 5.0
_FEWEST_PAIRS = 20
_MOST_COLUMNS, _MOST_PEOPLE = 200, 5000


@dataclass(frozen=True, eq=False)
class PredictiveChecks:
    summary: dict[str, Any]
    """replications; score_chi_square and score_ppp; sgddm, sgddm_predicted and sgddm_ppp."""
    scores: pd.DataFrame
    """For each sum score, the people `observed`, and `expected` from `lower` to `upper`."""
    items: pd.DataFrame
    """Replicated less observed log-likelihood: `fit_gap` from `lower` to `upper`, and `fit_ppp`."""
    persons: pd.DataFrame
    """`fit_ppp` of the people calibrated on."""


def check(
    posterior: Posterior, families: Sequence[str] | None, seed: int, progress: Progress
) -> PredictiveChecks:
    """With `families`, local dependence is judged between templates rather than their clones."""
    patterns, rng = posterior.likelihood.patterns, np.random.default_rng(seed)
    person, entry = patterns.responses
    item, right = patterns.cells[entry] >> 1, patterns.cells[entry] % 2 == 1
    n_people, longest = len(patterns.of_person), int(patterns.lengths[-1])
    work = _WORK if len(posterior) > 1 else _WORK_AT_A_MODE
    replications = int(np.clip(work // len(item), _FEWEST_REPLICATIONS, _MOST_REPLICATIONS))
    replications = replications if len(posterior) > 1 else min(replications, 200)
    column = item if families is None else np.unique(families, return_inverse=True)[1][item]
    dependence = _Dependence(person, column, rng)
    firsts = np.flatnonzero(np.diff(person, prepend=-1))

    def score_counts(answers: Bools) -> Ints:
        return np.bincount(np.add.reduceat(answers, firsts, dtype=np.intp), minlength=longest + 1)

    counts, sgddm, item_gaps, person_worse = [], [], [], np.zeros(n_people)
    draw_theta, last = None, -1
    for done, draw in enumerate(n * len(posterior) // replications for n in range(replications)):
        progress("Predictive checks", done, replications)
        if draw != last or draw_theta is None:
            point = posterior.likelihood.at(posterior.items[draw], posterior.population[draw])
            draw_theta, last = _ThetaDraws(point, item), draw
        probability, logit = draw_theta(rng, person)
        replica = rng.random(len(item)) < probability
        gaps = logit * (replica.astype(np.int8) - right)
        counts.append(score_counts(replica))
        sgddm.append([dependence.sgddm(answers, probability) for answers in (right, replica)])
        item_gaps.append(np.bincount(item, gaps, patterns.n_items))
        person_worse += np.add.reduceat(gaps, firsts) <= 0

    observed, replicated = score_counts(right), np.array(counts)
    summary: dict[str, Any] = {"replications": replications, **_score_test(observed, replicated)}
    realised, predicted = np.array(sgddm).T
    figures = (realised.mean(), predicted.mean(), np.mean(predicted >= realised))
    for name, value in zip(("sgddm", "sgddm_predicted", "sgddm_ppp"), figures, strict=True):
        summary[name] = float(value) if dependence.pairs.any() else None
    scores = {"score": np.arange(longest + 1), "observed": observed}
    return PredictiveChecks(
        summary,
        pd.DataFrame(scores | _spread("expected", replicated)),
        pd.DataFrame(
            _spread("fit_gap", np.array(item_gaps))
            | {"fit_ppp": (np.array(item_gaps) <= 0).mean(0)}
        ),
        pd.DataFrame({"fit_ppp": person_worse / replications}),
    )


class _ThetaDraws:
    """Draws θ for everyone, and gives each response's P(correct) and its logit."""

    def __init__(self, point: Point, item: Ints) -> None:
        cells, self._pattern = point.curves.cells, point.patterns.of_person
        self._right, self._logit = cells[1::2].ravel(), np.log(cells[1::2] / cells[::2]).ravel()
        self._n_nodes, self._row = len(point.grid), item * len(point.grid)
        # Row p's running sum goes from p to p + 1, so one search serves everyone.
        self._running = np.cumsum(point.posterior)

    def __call__(self, rng: np.random.Generator, person: Ints) -> tuple[Floats, Floats]:
        levels = self._pattern + rng.random(len(self._pattern))
        node = np.searchsorted(self._running, levels) - self._pattern * self._n_nodes
        index = self._row + np.clip(node, 0, self._n_nodes - 1)[person]
        return self._right[index], self._logit[index]


class _Dependence:
    """The standardised generalised dimensionality discrepancy measure (Levy et al., 2015).

    It is the mean absolute correlation of residuals over pairs of columns. In a large design it is
    taken on the most answered columns and a random sample of people.
    """

    def __init__(self, person: Ints, column: Ints, rng: np.random.Generator) -> None:
        row = rng.permutation(person[-1] + 1)[person]
        rank = np.argsort(np.argsort(-np.bincount(column), kind="stable"))[column]
        self._used = np.flatnonzero((row < _MOST_PEOPLE) & (rank < _MOST_COLUMNS))
        row, rank = row[self._used], rank[self._used]
        self._shape = (int(row.max(initial=0)) + 1, int(rank.max(initial=0)) + 1)
        self._cell = row * self._shape[1] + rank
        self._seen = (self._table(np.ones(len(row))) > 0).astype(np.float32)
        self.pairs = np.tril(self._seen.T @ self._seen >= _FEWEST_PAIRS, -1)

    def _table(self, values: Floats) -> np.ndarray:
        sums = np.bincount(self._cell, values, self._shape[0] * self._shape[1])
        return sums.astype(np.float32).reshape(self._shape)

    def sgddm(self, answers: Bools, probability: Floats) -> float:
        residuals = self._table(answers[self._used] - probability[self._used])
        squares = (residuals * residuals).T @ self._seen
        scale = np.sqrt(np.maximum((squares * squares.T)[self.pairs], 1e-30))
        total = np.abs((residuals.T @ residuals)[self.pairs] / scale).sum()
        return float(total / max(len(scale), 1))


def _score_test(observed: Ints, replicated: Ints) -> dict[str, float]:
    """χ² of the distribution of sum scores. Rare scores are pooled with their neighbours."""
    expected = replicated.mean(axis=0)
    firsts, pooled = [0], 0.0
    for score, count in enumerate(expected):
        if pooled >= _LEAST_EXPECTED and expected[score:].sum() >= _LEAST_EXPECTED:
            firsts.append(score)
            pooled = 0.0
        pooled += count
    counts = np.add.reduceat(np.vstack([observed, replicated]), firsts, axis=1)
    centre = counts[1:].mean(axis=0)
    chi_square = ((counts - centre) ** 2 / centre).sum(axis=1)
    return {
        "score_chi_square": float(chi_square[0]),
        "score_ppp": float(np.mean(chi_square[1:] >= chi_square[0])),
    }


def _spread(name: str, values: np.ndarray) -> dict[str, Floats]:
    lower, upper = np.quantile(values, [0.025, 0.975], axis=0)
    return {name: values.mean(axis=0), "lower": lower, "upper": upper}
