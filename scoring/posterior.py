"""Posteriors of θ on equally spaced grids, each person's as fine and as wide as it needs to be.

The trapezoid rule converges exponentially on a smooth density, so 37 points serve a short test.
Whether they do is measured for each person, who otherwise moves on to a finer or wider grid.
A person's result therefore never depends on who else is scored in the same call.
"""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from ninthcell.scoring.irt import Floats, Ints, Items
from ninthcell.scoring.progress import Progress, silent

_FIRST_STEPS = {1: 0.3, 30: 0.15, 130: 0.075}
"""By the fewest items: longer tests give narrower posteriors, so they start on finer grids."""
_FINEST_STEP = 0.005
_FIRST_LIMIT, _WIDEST_LIMIT = 5.4, 40.0
_DENSE_FROM = 8
_SUMS = 6
_MOST_SINC_POINTS = 600
_MOST_RIPPLE = 2e-3
_MOST_EDGE_DENSITY = 1e-5
_STEEPEST_PER_STEP = 2.0
_BLOCK_CELLS = 70_000
"""Grid points × people worked on at once, which keeps the arrays in the processor's cache."""

Codes = NDArray[np.int32]


class Patterns(NamedTuple):
    """Response patterns, each a run of `codes`: 2 × the item's position + 1 if right."""

    codes: Codes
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

    def integrate(self, density: Floats) -> tuple[Floats, Floats]:
        """For each column of `density`: its sums (see `_weights`), and its running integral."""
        both = _weights(self) @ density
        if len(both) > _SUMS:
            return both[:_SUMS], both[_SUMS:]
        # Grids this large are fine enough for the trapezoid rule with its first end correction.
        return both, density.cumsum(axis=0) - density / 2 - np.gradient(density, axis=0) / 12


@lru_cache(maxsize=32)
def _weights(grid: Grid) -> Floats:
    """Rows that give a density's mass, two moments, weight at the ends, and two of ripple.

    Ripple is the size of the Fourier transform near the highest frequency that the grid holds.
    On a small grid further rows give the mass below each point, by sinc interpolation.
    """
    theta, points = grid.theta, len(grid.theta)
    phase = 0.85 * np.pi * theta / grid.step
    ends = np.abs(theta) == theta[-1]
    sums = np.array([np.ones(points), theta, theta**2, ends, np.cos(phase), np.sin(phase)])
    if points > _MOST_SINC_POINTS:
        return sums
    nodes, weights = np.polynomial.legendre.leggauss(12)
    pieces = np.sinc(np.arange(points - 1)[:, None] + (nodes + 1) / 2) @ weights / 2
    from_centre = np.concatenate([[0.0], pieces.cumsum()])
    lag = np.arange(points)[:, None] - np.arange(points)
    return np.vstack([sums, 0.5 + np.sign(lag) * from_centre[np.abs(lag)]])


def summarise(
    patterns: Patterns, items: Items, levels: Floats, progress: Progress = silent
) -> Summary:
    """Mean, SD and quantiles at `levels` (a column for each pattern); NaN for an empty pattern."""
    people = len(patterns.lengths)
    summary = Summary(*(np.full(shape, np.nan) for shape in (people, people, levels.shape)))
    waiting = _first_grids(patterns.lengths)
    done = 0
    # The products are small. On a busy machine a second thread makes them many times slower.
    with _thread_pools().limit(limits=1, user_api="blas"):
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


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _first_grids(lengths: Ints) -> dict[Grid, list[Ints]]:
    by_length = np.argsort(lengths, kind="stable")
    groups = np.split(by_length, np.searchsorted(lengths[by_length], list(_FIRST_STEPS)))[1:]
    return {
        Grid(step, _FIRST_LIMIT): [rows]
        for step, rows in zip(_FIRST_STEPS.values(), groups, strict=True)
        if len(rows)
    }


def _log_likelihoods(items: Items, grid: Grid) -> Floats:
    """A row for each code, then a row of zeros that pads short patterns."""
    table = np.zeros((2 * len(items) + 1, len(grid.theta)))
    table[1:-1:2], table[:-1:2] = items.log_probabilities(grid.theta)
    if grid.step > _FINEST_STEP:
        # So steep an item could hide a peak between two points. A spike in its place fails the
        # test for ripple, which sends those who answered it to a finer grid.
        steep = np.abs(items.alpha) * grid.step > _STEEPEST_PER_STEP
        table[:-1][np.repeat(steep, 2)] = -1e9 * np.abs(grid.theta)
    return table


def _densities(patterns: Patterns, block: Ints, table: Floats, grid: Grid) -> Floats:
    """Unnormalised posteriors: a row for each point and a column for each person."""
    codes = _padded(patterns, block, len(table) - 1)
    total = _log_posteriors(table, codes, -(grid.theta**2) / 2)
    total -= total.max(axis=0)
    return np.exp(total, out=total)


def _padded(patterns: Patterns, block: Ints, padding: int) -> Codes:
    """A row for each person."""
    starts, lengths = patterns.starts[block], patterns.lengths[block]
    longest = int(lengths.max())
    if lengths.min() == longest:
        whole: Codes = sliding_window_view(patterns.codes, longest)[starts]
        return whole
    slots = np.arange(longest)
    codes: Codes = patterns.codes.take(starts[:, None] + slots, mode="clip")
    codes[slots >= lengths[:, None]] = padding
    return codes


def _log_posteriors(table: Floats, codes: Codes, log_prior: Floats) -> Floats:
    """`(log_prior + table[codes].sum(axis=1)).T`, in the cheapest way that the design allows."""
    people, length = codes.shape
    all_wrong = codes[0] & ~1
    # The last person alone shows, at no cost, that most blocks are not of one form.
    if _same_items(codes[-1], all_wrong) and _same_items(codes, all_wrong):
        gains = table.take(all_wrong + 1, axis=0, mode="clip") - table[all_wrong]
        of_one_form: Floats = gains.T @ (codes & 1).astype(np.float64).T
        np.add(of_one_form, (log_prior + table[all_wrong].sum(axis=0))[:, None], out=of_one_form)
        return of_one_form
    if _DENSE_FROM * length > len(table):
        taken = np.zeros((people, len(table)))
        np.add.at(taken.reshape(-1), (codes + len(table) * np.arange(people)[:, None]).ravel(), 1.0)
        product: Floats = table.T @ taken.T
        product += log_prior[:, None]
        return product
    slots = codes.T.astype(np.intp, order="C")
    total = table.take(slots[0], axis=0)
    term = np.empty_like(total)
    for slot in slots[1:]:
        total += table.take(slot, axis=0, out=term, mode="clip")
    by_point: Floats = np.add(total.T, log_prior[:, None], order="C")
    return by_point


def _same_items(codes: Codes, all_wrong: Codes) -> bool:
    return bool((codes ^ all_wrong).max() <= 1)


def _settle(
    density: Floats, block: Ints, grid: Grid, levels: Floats, summary: Summary
) -> dict[Grid, Ints]:
    """Record the block's results, and return those people who need another grid."""
    sums, integral = grid.integrate(density)
    mean, square, edge, cosine, sine = sums[1:] / sums[0]
    narrow = (edge > _MOST_EDGE_DENSITY * grid.step) & (grid.limit < _WIDEST_LIMIT)
    coarse = ~(cosine**2 + sine**2 < _MOST_RIPPLE**2) & ~narrow & (grid.step > _FINEST_STEP)
    summary.mean[block] = mean
    summary.sd[block] = np.sqrt(np.maximum(square - mean**2, 0))
    masses = sums[0] * [level[block] for level in levels]
    quantiles = _quantiles(density, integral, masses, grid)
    for row, found in zip(summary.quantiles, quantiles, strict=True):
        row[block] = found
    onward = {Grid(grid.step, 2 * grid.limit): narrow, Grid(grid.step / 2, grid.limit): coarse}
    return {better: block[marked] for better, marked in onward.items() if marked.any()}


def _quantiles(density: Floats, integral: Floats, masses: Floats, grid: Grid) -> Floats:
    """The θ below which each of `masses` lies, by cubic interpolation of the running integral."""
    people = density.shape[1]
    below = (integral[1:-1] < masses[:, None]).view(np.uint8)
    passed = below.sum(axis=1, dtype=np.min_scalar_type(len(density))).astype(np.intp)
    left = passed * people + np.arange(people)
    right = left + people
    base, slope, end_slope = integral.take(left), density.take(left), density.take(right)
    rise = np.maximum(integral.take(right) - base, 1e-300)
    target = masses - base
    cubic = slope + end_slope - 2 * rise
    quadratic = rise - slope - cubic
    t = np.clip(target / rise, 0, 1)
    for _ in range(2):
        excess = t * (slope + t * (quadratic + t * cubic)) - target
        gradient = np.maximum(slope + t * (2 * quadratic + 3 * t * cubic), 0.05 * rise)
        t = np.clip(t - excess / gradient, 0, 1)
    quantiles: Floats = grid.theta[passed] + grid.step * t
    return quantiles
