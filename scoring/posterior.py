"""Posteriors of θ on equally spaced grids, each person's as fine and as wide as it needs to be.

The trapezoid rule converges exponentially on a smooth density, so 37 points serve a short test.
Whether they do is measured for each person, who otherwise moves on to a finer or wider grid.
A person's result therefore never depends on who else is scored in the same call.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from ninthcell.scoring.irt import Floats, Ints, Items
from ninthcell.scoring.patterns import Patterns
from ninthcell.scoring.progress import Progress, silent

_FIRST_STEPS = {1: 0.3, 30: 0.15, 130: 0.075}
"""By the fewest items: longer tests give narrower posteriors, so they start on finer grids."""
_FINEST_STEP = 0.005
_FIRST_LIMIT, _WIDEST_LIMIT = 5.4, 40.0
_LARGEST_EXPONENT = 600
_MOST_SINC_POINTS = 600
_MOST_RIPPLE = 2e-3
_MOST_EDGE_DENSITY = 1e-5
_STEEPEST_PER_STEP = 2.0
_BLOCK_CELLS = 120_000
"""Grid points × people worked on at once, which keeps the arrays in the processor's cache."""
_MOST_THREADS, _BLOCKS_PER_THREAD = 4, 3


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
    def summing(self) -> Floats:
        """Rows that give a density's mass, two moments, weight at the ends, and two of ripple.

        Ripple is the size of the Fourier transform near the highest frequency that the grid holds.
        """
        theta = self.theta
        phase = 0.85 * np.pi * theta / self.step
        ends = np.abs(theta) == theta[-1]
        return np.array([np.ones(len(theta)), theta, theta**2, ends, np.cos(phase), np.sin(phase)])

    def mass_below(self, points: Ints, density: Floats) -> Floats:
        """The running integral of each column of `density`, at some of the grid's points."""
        if len(density) <= _MOST_SINC_POINTS:
            return _sinc_integrals(len(density))[points] @ density
        # Grids this large are fine enough for the trapezoid rule with its first end correction.
        everywhere: Floats = (
            density.cumsum(axis=0) - density / 2 - np.gradient(density, axis=0) / 12
        )
        return everywhere[points]


@lru_cache(maxsize=32)
def _sinc_integrals(points: int) -> Floats:
    """Rows that give the mass below each point, by sinc interpolation."""
    nodes, weights = np.polynomial.legendre.leggauss(12)
    pieces = np.sinc(np.arange(points - 1)[:, None] + (nodes + 1) / 2) @ weights / 2
    from_centre = np.concatenate([[0.0], pieces.cumsum()])
    lag = np.arange(points)[:, None] - np.arange(points)
    rows: Floats = 0.5 + np.sign(lag) * from_centre[np.abs(lag)]
    return rows


def summarise(
    patterns: Patterns, items: Items, levels: Floats, progress: Progress = silent
) -> Summary:
    """Mean, SD and quantiles at `levels` (a column for each pattern); NaN for an empty pattern."""
    people = len(patterns.lengths)
    summary = Summary(*(np.full(shape, np.nan) for shape in (people, people, levels.shape)))
    waiting = _first_grids(patterns)
    done = 0
    # The products are small. On a busy machine BLAS's own threads make them many times slower.
    with _thread_pools().limit(limits=1, user_api="blas"):
        while waiting:
            grid = max(waiting, key=lambda grid: (grid.step, -grid.limit))
            rows = np.concatenate(waiting.pop(grid))
            size = max(32, _BLOCK_CELLS // len(grid.theta))
            blocks = [rows[start : start + size] for start in range(0, len(rows), size)]
            settle = partial(_settle, patterns, _log_table(items, grid), grid, levels, summary)
            for block, deferred in zip(blocks, _in_threads(settle, blocks), strict=True):
                for better, again in deferred.items():
                    waiting.setdefault(better, []).append(again)
                done += len(block) - sum(map(len, deferred.values()))
                progress("Scoring", done, people)
    return summary


def _in_threads(
    settle: Callable[[Ints], dict[Grid, Ints]], blocks: list[Ints]
) -> Iterator[dict[Grid, Ints]]:
    threads = min(os.cpu_count() or 1, _MOST_THREADS, len(blocks) // _BLOCKS_PER_THREAD)
    if threads < 2:
        yield from map(settle, blocks)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(settle, blocks)
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _first_grids(patterns: Patterns) -> dict[Grid, list[Ints]]:
    lengths, order = patterns.lengths, patterns.alike_together()
    by_length = order[np.argsort(lengths[order], kind="stable")]
    groups = np.split(by_length, np.searchsorted(lengths[by_length], list(_FIRST_STEPS)))[1:]
    return {
        Grid(step, _FIRST_LIMIT): [rows]
        for step, rows in zip(_FIRST_STEPS.values(), groups, strict=True)
        if len(rows)
    }


def _log_table(items: Items, grid: Grid) -> Floats:
    """The table that `Patterns` sum. Every row is 0 at θ = 0, so that no peak is below 0."""
    table = np.zeros((2 * len(items) + 2, len(grid.theta)))
    answers = table[:-2]
    answers[1::2], answers[::2] = items.log_probabilities(grid.theta)
    answers -= answers[:, [len(grid.theta) // 2]]
    if grid.step > _FINEST_STEP:
        # So steep an item could hide a peak between two points. A spike in its place fails the
        # test for ripple, which sends those who answered it to a finer grid.
        steep = np.abs(items.alpha) * grid.step > _STEEPEST_PER_STEP
        answers[np.repeat(steep, 2)] = -1e9 * np.abs(grid.theta)
    table[-1] = -(grid.theta**2) / 2
    return table


def _densities(patterns: Patterns, table: Floats, block: Ints) -> Floats:
    """Unnormalised posteriors: a row for each point and a column for each person."""
    total = patterns.log_posteriors(table, block)
    if total.max() > _LARGEST_EXPONENT:
        total -= total.max(axis=0)
    return np.exp(total, out=total)


def _settle(
    patterns: Patterns, table: Floats, grid: Grid, levels: Floats, summary: Summary, block: Ints
) -> dict[Grid, Ints]:
    """Record the block's results, and return those people who need another grid."""
    density = _densities(patterns, table, block)
    sums = grid.summing @ density
    mean, square, edge, cosine, sine = sums[1:] / sums[0]
    narrow = (edge > _MOST_EDGE_DENSITY * grid.step) & (grid.limit < _WIDEST_LIMIT)
    coarse = ~(cosine**2 + sine**2 < _MOST_RIPPLE**2) & ~narrow & (grid.step > _FINEST_STEP)
    sd = np.sqrt(np.maximum(square - mean**2, 0))
    summary.mean[block], summary.sd[block] = mean, sd
    wanted = np.array([level[block] for level in levels])
    # The logistic distribution's quantiles are near enough to the normal's for a guess.
    guesses = mean + sd * np.log(wanted / (1 - wanted)) / 1.87
    quantiles = _quantiles(density, sums[0] * wanted, _points_near(guesses, grid), grid)
    for row, found in zip(summary.quantiles, quantiles, strict=True):
        row[block] = found
    onward = {Grid(grid.step, 2 * grid.limit): narrow, Grid(grid.step / 2, grid.limit): coarse}
    return {better: block[marked] for better, marked in onward.items() if marked.any()}


def _points_near(guesses: Floats, grid: Grid) -> Ints:
    """The grid's ends, and its points within reach of each row of guesses."""
    reach = 0.15 + grid.step
    lowest, highest = guesses.min(axis=1, keepdims=True), guesses.max(axis=1, keepdims=True)
    near = ((grid.theta > lowest - reach) & (grid.theta < highest + reach)).any(axis=0)
    near[0] = near[-1] = True
    return np.flatnonzero(near)


def _quantiles(density: Floats, masses: Floats, points: Ints, grid: Grid) -> Floats:
    """The θ below which each of `masses` lies, by cubic interpolation of the running integral.

    The integral costs more than all else, so it is first taken only at `points`.
    """
    people = density.shape[1]
    integral = grid.mass_below(points, density)
    below = (integral[1:-1] < masses[:, None]).view(np.uint8)
    passed = below.sum(axis=1, dtype=np.min_scalar_type(len(density))).astype(np.intp)
    if (np.diff(points) > 1).take(passed).any():
        return _quantiles(density, masses, np.arange(len(density)), grid)
    column, cell = np.arange(people), points.take(passed)
    in_integral, in_density = passed * people + column, cell * people + column
    base = integral.take(in_integral)
    rise = np.maximum(integral.take(in_integral + people) - base, 1e-300)
    slopes = density.take(in_density), density.take(in_density + people)
    quantiles: Floats = grid.theta.take(cell) + grid.step * _share_of_step(
        masses - base, rise, *slopes
    )
    return quantiles


def _share_of_step(target: Floats, rise: Floats, slope: Floats, end_slope: Floats) -> Floats:
    """Where a cubic from 0 to `rise`, with these slopes at its ends, reaches `target`."""
    cubic = slope + end_slope - 2 * rise
    quadratic = rise - slope - cubic
    t: Floats = (target / rise).clip(0, 1)
    for _ in range(2):
        highest = t * cubic
        inner = quadratic + highest
        excess = t * (slope + t * inner) - target
        gradient = np.maximum(slope + t * (inner + inner + highest), 0.05 * rise)
        t = (t - excess / gradient).clip(0, 1)
    return t
