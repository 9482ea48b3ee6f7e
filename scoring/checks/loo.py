"""Leave-one-out cross-validation by Pareto-smoothed importance sampling, from ArviZ.

θ is integrated out, both when a person is left out and when one of their responses is. That keeps
the importance ratios tame where sampling θ would not.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from ninthcell.scoring.calibration.posterior import Posterior
from ninthcell.scoring.irt import Floats
from ninthcell.scoring.progress import Progress

_RESPONSES_AT_ONCE = 12_000
_ROWS_AT_ONCE = 500


class Pointwise(NamedTuple):
    elpd: Floats
    pareto_k: Floats


def leave_one_out(
    posterior: Posterior, stage: str, progress: Progress
) -> tuple[Pointwise, Pointwise]:
    """For each entry of the patterns' cells, and for each pattern."""
    patterns = posterior.likelihood.patterns
    parts = list(patterns.blocks(1, _RESPONSES_AT_ONCE))
    by_response: list[Floats] = []
    by_pattern: list[Floats] = []
    for number, block in enumerate(parts):

        def report(_stage: str, done: int, total: int, number: int = number) -> None:
            progress(stage, 100 * number + 50 * done // total, 100 * len(parts))

        some = replace(posterior, likelihood=posterior.likelihood.restricted(block.rows))
        responses = np.empty((block.cells.size, len(posterior)))
        people = np.empty((len(block.cells), len(posterior)))
        for draw, point in enumerate(some.points(len(posterior), stage, report)):
            responses[:, draw], people[:, draw] = point.by_response(), point.by_pattern
        for results, table in ((by_response, responses), (by_pattern, people)):
            for first in range(0, len(table), _ROWS_AT_ONCE):
                report(stage, len(responses) + first, len(responses))
                results.append(smoothed(table[first : first + _ROWS_AT_ONCE]))
    return Pointwise(*np.hstack(by_response)), Pointwise(*np.hstack(by_pattern))


def smoothed(log_likelihood: Floats) -> Floats:
    """The ELPD and Pareto k of each row of observations × draws."""
    result = np.array([log_likelihood[:, 0], np.zeros(len(log_likelihood))])
    varies = np.ptp(log_likelihood, axis=1) > 1e-9
    if varies.any():
        rows = log_likelihood[varies]
        # The array interface takes the log-likelihood itself, and negates it.
        log_weights, pareto_k = array_stats.psislw(rows.copy())
        terms = log_weights + rows
        peak = terms.max(axis=1)
        result[:, varies] = peak + np.log(np.exp(terms - peak[:, None]).sum(axis=1)), pareto_k
    return result
