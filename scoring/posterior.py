"""Posteriors of θ on equally spaced grids, each person's as fine and as wide as it needs to be.

The trapezoid rule converges exponentially on a smooth density, so 41 points serve a short test.
Whether they do is measured for each person, who otherwise moves on to a finer or wider grid.
A person's result therefore never depends on who else is scored in the same call.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ninthcell.scoring.irt import Floats, Ints, Items
from ninthcell.scoring.progress import Progress, silent

_FIRST_STEP, _FINEST_STEP = 0.3, 0.005
_FIRST_LIMIT, _WIDEST_LIMIT = 6.0, 48.0
_MOST_RIPPLE = 2e-3
_MOST_EDGE_WEIGHT = 2e-6
_STEEPEST_PER_STEP = 2.0
_BLOCK_CELLS = 45_000
"""Grid points × people worked on at once, which keeps the arrays in the processor's cache."""


class Patterns(NamedTuple):
    """Response patterns, each a run of `codes`: 2 × the item's position + 1 if right."""

    codes: NDArray[np.int32]
    starts: Ints
    lengths: Ints


class Summary(NamedTuple):
    mean: Floats
    sd: Floats
    quantiles: Floats


@dataclass(frozen=True)
class Grid:
    step: float
    limit: float

    @cached_property
    def theta(self) -> Floats:
        half = round(self.limit / self.step)
        return self.step * np.arange(-half, half + 1, dtype=np.float64)

    @cached_property
    def functionals(self) -> Floats:
        """Rows that give a density's mass, two moments, weight at the ends, and ripple.

        Ripple is the size of the Fourier transform near the highest frequency the grid holds.
        """
        theta = self.theta
        ends = np.abs(theta) == theta[-1]
        phase = 0.85 * np.pi * theta / self.step
        return np.array([np.ones_like(theta), theta, theta**2, ends, np.cos(phase), np.sin(phase)])


def summarise(
    patterns: Patterns, items: Items, levels: Floats, progress: Progress = silent
) -> Summary:
    """Mean, SD and quantiles at `levels` (a row for each pattern); NaN for an empty pattern."""
    people = len(patterns.lengths)
    summary = Summary(*np.full((2, people), np.nan), np.full(levels.shape, np.nan))
    by_length = np.argsort(patterns.lengths, kind="stable")
    waiting = {Grid(_FIRST_STEP, _FIRST_LIMIT): [by_length[patterns.lengths[by_length] > 0]]}
    done = 0
    while waiting:
        grid = max(waiting, key=lambda grid: (grid.step, -grid.limit))
        rows = np.concatenate(waiting.pop(grid))
        table = _log_likelihoods(items, grid)
        size = max(32, _BLOCK_CELLS // len(grid.theta))
        for start in range(0, len(rows), size):
            block = rows[start : start + size]
            density = _densities(patterns, block, table, grid)
            deferred = _settle(density, block, grid, levels, summary)
            for better, again in deferred.items():
                waiting.setdefault(better, []).append(again)
            done += len(block) - sum(map(len, deferred.values()))
            progress("Scoring", done, people)
    return summary


def _log_likelihoods(items: Items, grid: Grid) -> Floats:
    """A row for each code, then a row of zeros that pads short patterns."""
    table = np.zeros((2 * len(items) + 1, len(grid.theta)))
    table[1:-1:2], table[:-1:2] = items.log_probabilities(grid.theta)
    if grid.step > _FINEST_STEP:
        # So steep an item could hide a peak between two points. NaN sends its people onward.
        steep = np.abs(items.alpha) * grid.step > _STEEPEST_PER_STEP
        table[:-1][np.repeat(steep, 2)] = np.nan
    return table


def _densities(patterns: Patterns, block: Ints, table: Floats, grid: Grid) -> Floats:
    lengths = patterns.lengths[block]
    slots = np.arange(lengths.max())[:, None]
    codes = patterns.codes.take(patterns.starts[block] + slots, mode="clip")
    if lengths.min() < len(slots):
        codes[slots >= lengths] = len(table) - 1
    total = np.tile(-0.5 * grid.theta**2, (len(block), 1))
    term = np.empty_like(total)
    for slot in codes:
        total += table.take(slot, axis=0, out=term, mode="clip")
    total -= total.max(axis=1, keepdims=True)
    return np.exp(total, out=total)


def _settle(
    density: Floats, block: Ints, grid: Grid, levels: Floats, summary: Summary
) -> dict[Grid, Ints]:
    """Record the block's results, and return those people who need another grid."""
    sums = grid.functionals @ density.T
    mean, square, edge, cosine, sine = sums[1:] / sums[0]
    narrow = (edge > _MOST_EDGE_WEIGHT) & (grid.limit < _WIDEST_LIMIT)
    coarse = ~(cosine**2 + sine**2 < _MOST_RIPPLE**2) & ~narrow & (grid.step > _FINEST_STEP)
    summary.mean[block] = mean
    summary.sd[block] = np.sqrt(np.maximum(square - mean**2, 0))
    summary.quantiles[block] = _quantiles(density, levels[block].T * sums[0], grid).T
    onward = {Grid(grid.step, 2 * grid.limit): narrow, Grid(grid.step / 2, grid.limit): coarse}
    return {better: block[marked] for better, marked in onward.items() if marked.any()}


def _quantiles(density: Floats, masses: Floats, grid: Grid) -> Floats:
    """The θ below which each of `masses` lies, by cubic interpolation of the running integral."""
    people, points = density.shape
    integral = _running_integral(density)
    above = np.array([(integral >= mass[:, None]).argmax(axis=1) for mass in masses], np.intp)
    above = np.maximum(above.reshape(masses.shape), 1)
    right = above + points * np.arange(people)
    base, slope, end_slope = integral.take(right - 1), density.take(right - 1), density.take(right)
    rise = np.maximum(integral.take(right) - base, 1e-300)
    target = masses - base
    cubic = slope + end_slope - 2 * rise
    quadratic = rise - slope - cubic
    t = np.clip(target / rise, 0, 1)
    for _ in range(2):
        excess = t * (slope + t * (quadratic + t * cubic)) - target
        gradient = np.maximum(slope + t * (2 * quadratic + 3 * t * cubic), 0.05 * rise)
        t = np.clip(t - excess / gradient, 0, 1)
    quantiles: Floats = grid.theta[above - 1] + grid.step * t
    return quantiles


def _running_integral(density: Floats) -> Floats:
    """The mass below each point, in grid steps, of the density's band-limited interpolant."""
    points = density.shape[1]
    if points <= 400:
        return density @ _sinc_integrals(points)
    # The matrix grows with the square of the grid. Grids this large are fine enough for the
    # trapezoid rule with its first end correction.
    running: Floats = density.cumsum(axis=1) - density / 2 - np.gradient(density, axis=1) / 12
    return running


@lru_cache(maxsize=16)
def _sinc_integrals(points: int) -> Floats:
    """[j, k] is the integral of sinc(x − j) up to k."""
    nodes, weights = np.polynomial.legendre.leggauss(12)
    pieces = np.sinc(np.arange(points - 1)[:, None] + (nodes + 1) / 2) @ weights / 2
    from_centre = np.concatenate([[0.0], pieces.cumsum()])
    lag = np.arange(points) - np.arange(points)[:, None]
    integrals: Floats = 0.5 + np.sign(lag) * from_centre[np.abs(lag)]
    return integrals
