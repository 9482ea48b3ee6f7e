"""How far a posterior's mean lies from its mode, to first order in the skew.

With few responses to an item the posterior is skewed, and its mode understates every effect and
spread. At the mean, it is the gradient's average over the posterior that vanishes. At the mode that
average is half the gradient of tr(C·H), for the covariance C and the Hessian H. For one person,
with f the log density of their responses and θ, s its centred score, and E the mean over θ,

    ∇ tr(C·H) = E[∇ tr(C·f″) + 2·f″·C·s + (tr(C·f″) + sᵀ·C·s)·s]
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ninthcell.scoring.calibration.information import LEAST_WEIGHT, centred_scores, limited, pairs
from ninthcell.scoring.calibration.likelihood import Curves
from ninthcell.scoring.calibration.objective import State
from ninthcell.scoring.calibration.pulse import Pulse
from ninthcell.scoring.irt import Floats

_STEP = 1e-3
_SMALL_SHIFT = 0.3


def mode_to_mean(state: State, covariance: Floats, pulse: Pulse) -> Floats:
    """The shift in each coefficient. A large one is cut to one SD."""
    most = np.maximum(np.sqrt(covariance.diagonal()), _SMALL_SHIFT)
    return np.asarray(np.clip(covariance @ mean_gradient(state, covariance, pulse), -most, most))


def mean_gradient(state: State, covariance: Floats, pulse: Pulse) -> Floats:
    """What normal errors with this covariance add to the objective's gradient on average."""
    design, scale = state.structure.design, state.structure.scale
    of_predictors = design @ np.ascontiguousarray((design @ covariance).T)
    gradient: Floats = design.T @ _trace_gradient(state, of_predictors, pulse) / 2
    if scale:  # The one prior that is not normal.
        gradient[scale[0]] -= state.prior_curvature[scale[0]] * covariance[scale[0], scale[0]]
    return gradient


class _Derivatives(NamedTuple):
    """Of the log probability of each cell or stratum, in its own parameters."""

    first: Floats
    second: Floats
    """With one more axis in front."""
    trace: Floats
    """tr(C·f″)."""
    trace_gradient: Floats


def _differentiate(scores: Callable[[Floats], Floats], covariance: Floats) -> _Derivatives:
    """`scores` takes a shift for each unit's parameters, and `covariance` has a block for each."""
    first, second, third = scores(0 * covariance[:, 0]), [], []
    for n, axis in enumerate(_STEP * np.eye(covariance.shape[1])):
        column = _STEP * covariance[:, n]
        corners = [scores(shift) for shift in (axis + column, axis - column)]
        opposite = [scores(-shift) for shift in (axis + column, axis - column)]
        second.append((corners[0] - opposite[0] + corners[1] - opposite[1]) / (4 * _STEP))
        third.append((corners[0] + opposite[0] - corners[1] - opposite[1]) / (4 * _STEP**2))
    blocks = np.repeat(covariance, len(first) // len(covariance), axis=0)
    hessians = np.array(second)
    trace = np.einsum("ujk,jukq->uq", blocks, hessians)
    return _Derivatives(first, hessians, trace, np.sum(third, axis=0))


def _trace_gradient(state: State, covariance: Floats, pulse: Pulse) -> Floats:
    """In the predictors."""
    structure, point, patterns = state.structure, state.point, state.point.patterns
    kinds, n = structure.kinds, structure.n_item_predictors

    def cell_scores(shift: Floats) -> Floats:
        items, slope, _ = structure.apply(state.predictors[:n] + shift.ravel())
        by_cell = np.repeat(slope.reshape(-1, kinds, 1), 2, axis=0)
        return Curves(items, point.grid).scores(kinds) * by_cell

    def stratum_scores(shift: Floats) -> Floats:
        return point.population.scores(point.population_values + shift[0])

    own = np.arange(n).reshape(-1, kinds)
    cells = _differentiate(cell_scores, covariance[own[:, :, None], own[:, None]])
    gradient = np.zeros(len(covariance))
    by_cell = np.einsum("ckq,cq->ck", cells.trace_gradient, point.expected_counts)
    gradient[:n] = (by_cell[::2] + by_cell[1::2]).ravel()
    traces = patterns.by_pattern(cells.trace)
    strata = None
    if structure.n_population:
        strata = _differentiate(stratum_scores, covariance[None, n:, n:])
        traces += strata.trace[patterns.stratum] @ point.powers
        moments = patterns.weight[:, None] * (point.posterior @ point.powers.T)
        gradient[n:] = np.einsum("pkb,pb->k", strata.trace_gradient[patterns.stratum], moments)

    # Single precision is enough for a small correction.
    posterior = np.maximum(point.posterior, LEAST_WEIGHT)
    people = (posterior * patterns.weight[:, None]).astype(np.float32)
    covariance, traces, seconds, firsts = (
        limited(table, np.float32) for table in (covariance, traces, cells.second, cells.first)
    )
    for block, index, scores in centred_scores(point, posterior, firsts):
        pulse()
        weights, size = people[block.rows], block.cells.shape[1] * kinds
        met = covariance if patterns.complete else covariance.take(pairs(index, len(covariance)))
        pulled = met @ scores
        spread = (np.einsum("pmq,pmq->pq", scores, pulled) + traces[block.rows]) * weights
        terms = (scores @ spread[:, :, None])[:, :, 0]
        pulled *= 2 * weights[:, None]
        by_item = pulled[:, :size].reshape(*block.cells.shape, kinds, -1)
        for kind, second in enumerate(seconds):
            own_cells = second.take(block.cells, axis=0)
            terms[:, kind:size:kinds] += np.einsum("plkq,plkq->pl", own_cells, by_item)
        if strata:
            hessians = strata.second[:, patterns.stratum[block.rows]]
            terms[:, size:] += np.einsum(
                "jpkb,pkb->pj", hessians, pulled[:, size:] @ point.powers.T
            )
        gradient += np.bincount(index.ravel(), terms.ravel(), len(gradient))
    return gradient
