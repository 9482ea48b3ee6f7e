"""Chooses the grid on which θ is integrated out, and measures its error.

The trapezoid rule on a smooth density errs by an amount that changes sign when the grid shifts by
half a step. Half the difference between the two is therefore a measure of the error.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ninthcell.scoring.calibration.likelihood import Likelihood, Point
from ninthcell.scoring.calibration.patterns import Patterns
from ninthcell.scoring.irt import Floats

FINEST_STEP = 0.04
_REACH = 5.2
_REFINEMENT = 0.75


def even_grid(low: float, high: float, step: float) -> Floats:
    return np.linspace(low, high, int(np.ceil((high - low) / step)) + 1, dtype=np.float64)


def first_grid(patterns: Patterns, coarseness: float = 1.0) -> Floats:
    """Steps as wide as a typical posterior on a test of this length."""
    length = patterns.weight @ patterns.lengths / patterns.weight.sum()
    step = max(coarseness / np.sqrt(3 + 0.3 * length), FINEST_STEP)
    # With so few patterns, more nodes cost less than a second try would.
    return even_grid(-_REACH, _REACH, min(step, 0.28) if len(patterns) < 400 else step)


def tolerance(patterns: Patterns) -> float:
    """In log-likelihood. A large sample's standard errors are wider in these units."""
    return 0.01 * max(1.0, np.sqrt(patterns.weight.sum() / 500))


def error(point: Point) -> float:
    """Of the log-likelihood, by the grid's coarseness and by its ends."""
    return sum(_errors(point))


def adapt(points: Sequence[Point], allowed: float) -> Likelihood:
    """The points' own likelihood if its grid serves them all, or one on a grid that does."""
    likelihood = points[0].likelihood
    for _ in range(16):
        coarse, low, high = map(max, zip(*map(_errors, points), strict=True))
        grid = likelihood.grid
        step = grid[1] - grid[0]
        widen = np.array([low, high]) > allowed / 2
        refine = coarse > allowed and step > FINEST_STEP
        if not (widen.any() or refine):
            break
        ends = grid[[0, -1]] + widen * np.array([-0.75, 0.75]) * max(1, np.ptp(grid) / 12)
        if refine and not widen.any():
            step *= _REFINEMENT if coarse < 30 * allowed else _REFINEMENT**2
        likelihood = replace(likelihood, grid=even_grid(ends[0], ends[1], max(step, FINEST_STEP)))
        points = [likelihood.at(point.items, point.population_values) for point in points]
    return likelihood


def _errors(point: Point) -> tuple[float, float, float]:
    """By coarseness, and by what lies below and above the grid."""
    grid, weight = point.grid, point.patterns.weight
    step = grid[1] - grid[0]
    beyond = int(np.ceil(0.75 / step))
    midpoints = grid[0] + step * (np.arange(-beyond, len(grid) + beyond - 1) + 0.5)
    shifted = replace(point.likelihood, grid=midpoints).at(point.items, point.population_values)
    low, high = (
        shifted.posterior[:, :beyond].sum(axis=1),
        shifted.posterior[:, -beyond:].sum(axis=1),
    )
    gaps = (point.by_pattern - shifted.by_pattern) / 2
    # People's errors may cancel by luck, so also take what they would come to by chance.
    coarse = max(abs(float(weight @ gaps)), float(np.sqrt(weight @ gaps**2)))
    return coarse, float(weight @ low), float(weight @ high)
