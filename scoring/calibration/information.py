"""Observed information, by Louis's (1982) identity.

It is the information that would be there if θ were known, less the posterior covariance of each
person's score vector.
"""

from collections.abc import Iterator

import numpy as np

from ninthcell.scoring.calibration.likelihood import Point
from ninthcell.scoring.calibration.patterns import Block
from ninthcell.scoring.calibration.pulse import Pulse
from ninthcell.scoring.irt import Floats, Ints

LEAST_WEIGHT = 1e-22
"""Of a node in single precision, where denormal numbers would make products many times slower."""
_NEGLIGIBLE = 1e-7
_MOST_IN_DOUBLE = 5000
"""Responses in distinct patterns. With more, products are taken in single precision."""
_CACHED_VALUES = 400_000
_STEP = 1e-5


def observed_information(point: Point, kinds: int, pulse: Pulse, *, rough: bool = False) -> Floats:
    """Minus the Hessian of the log-likelihood.

    For dense data, `rough` takes scores as quadratic in θ: quick, and enough to steer by.
    """
    patterns, curves = point.patterns, point.curves
    scores = curves.scores(kinds)
    if rough:
        # EM's curvature stands in for the terms that cancel only if the rest is exact.
        information = np.negative(_lost_roughly(point, scores, pulse))
        blocks, diagonal = point.complete_information(kinds)
        return _with_blocks(information, blocks, np.diag(diagonal))

    # Both terms must drop the same nodes, or they would not cancel.
    posterior = point.posterior * (point.posterior > _NEGLIGIBLE)
    counts = patterns.by_cell(posterior)
    # Each run's product is added up in double precision, so its rounding averages out.
    rounded = limited(scores, np.float32 if len(patterns.cells) > _MOST_IN_DOUBLE else np.float64)
    lost = (_lost_dense if patterns.dense else _lost_sparse)(point, posterior, rounded, pulse)
    information = np.negative(lost, out=lost)

    squares = (scores * counts[:, None]) @ scores.transpose(0, 2, 1)
    ratio = counts / curves.cells
    blocks = squares[::2] + squares[1::2] - curves.curvature(ratio[1::2] - ratio[::2], kinds)
    population = (
        _population_information(point) if len(point.population_values) else np.empty((0, 0))
    )
    return _with_blocks(information, blocks, population)


def _with_blocks(information: Floats, by_item: Floats, population: Floats) -> Floats:
    own = np.arange(by_item[:, 0].size).reshape(len(by_item), -1)
    information[own[:, :, None], own[:, None, :]] += by_item
    information[own.size :, own.size :] += population
    return information


def _dense_runs(point: Point, kinds: int, width: int) -> Iterator[slice]:
    """Runs of patterns that fit the processor's cache, with `width` score vectors for each."""
    step = max(_CACHED_VALUES // (point.patterns.n_items * kinds * width), 400 // width)
    return (slice(first, first + step) for first in range(0, len(point.patterns), step))


def _summed_scores(point: Point, scores: Floats, rows: slice, weights: Floats) -> Floats:
    """A column for each pattern: its score vectors, summed with its column of `weights`."""
    shown = point.patterns.outcomes[:, :, rows]
    every = (scores.reshape(-1, len(weights)) @ weights).reshape(len(shown), 2, -1, shown.shape[2])
    sums: Floats = np.einsum("iokp,iop->ikp", every, shown).reshape(-1, shown.shape[2])
    if len(point.population_values):
        shared = np.einsum("pkq,qp->kp", point.population_scores(rows), weights)
        sums = np.vstack([sums, shared], dtype=sums.dtype)
    return sums


def _lost_roughly(point: Point, scores: Floats, pulse: Pulse) -> Floats:
    """The part of the scores' covariance that lies along θ and θ², in single precision."""
    patterns, kinds = point.patterns, scores.shape[1]
    scores, grid = limited(scores, np.float32), point.grid.astype(np.float32)
    lost = np.zeros((patterns.n_items * kinds + len(point.population_values),) * 2)
    for rows in _dense_runs(point, kinds, 3):
        pulse()
        posterior = np.maximum(point.posterior[rows].T, LEAST_WEIGHT, dtype=np.float32, order="C")
        z = grid[:, None] - grid @ posterior
        linear = posterior * z
        variance = np.einsum("qp,qp->p", linear, z) + 1e-9
        quadratic = z * (z - np.einsum("qp,qp,qp->p", linear, z, z) / variance) - variance
        square = posterior * quadratic
        norms = (variance, np.einsum("qp,qp->p", square, quadratic) + 1e-9)
        for weights, norm in zip((linear, square), norms, strict=True):
            weights *= np.sqrt(patterns.weight[rows] / norm, dtype=np.float32)
            sums = _summed_scores(point, scores, rows, weights)
            lost += sums @ sums.T
    return lost


def _lost_dense(point: Point, posterior: Floats, scores: Floats, pulse: Pulse) -> Floats:
    """Stack a score vector for each likely node of each pattern, and take one product."""
    patterns, (n_cells, kinds, n_nodes) = point.patterns, scores.shape
    precision = scores.dtype
    table = np.zeros((n_nodes, n_cells + 1, kinds), precision)  # The last cell is "not shown".
    table[:, :-1] = scores.transpose(2, 0, 1)
    lost = np.zeros((patterns.n_items * kinds + len(point.population_values),) * 2)
    for rows in _dense_runs(point, kinds, 12):
        pulse()
        weights, root = posterior[rows], np.sqrt(patterns.weight[rows])
        row, node = np.nonzero(weights)
        index = patterns.cell_table[rows].take(row, axis=0)
        index += (node * (n_cells + 1))[:, None]
        stacked: np.ndarray = table.reshape(-1, kinds).take(index, axis=0).reshape(len(row), -1)
        if len(point.population_values):
            shared = point.population_scores(rows)[row, :, node]
            stacked = np.hstack([stacked, shared], dtype=precision)
        stacked *= (np.sqrt(weights[row, node]) * root[row]).astype(precision)[:, None]
        means = _summed_scores(point, scores, rows, (weights.T * root).astype(precision))
        lost += stacked.T @ stacked
        lost -= means @ means.T
    return lost


def pairs(index: Ints, size: int) -> Ints:
    """For each row of `index`, its submatrix's positions in a flat matrix of `size` × `size`."""
    return (index * size)[:, :, None] + index[:, None]


def limited(scores: Floats, precision: type) -> Floats:
    """A score is this large only where its response is all but impossible."""
    return np.asarray(np.clip(scores, -1e14, 1e14, dtype=precision))


def centred_scores(
    point: Point, posterior: Floats, scores: Floats
) -> Iterator[tuple[Block, Ints, Floats]]:
    """For a run of patterns: the parameters that each bears on, and its scores less their means.

    The scores are patterns × those parameters × nodes, with the population's parameters last.
    """
    patterns, (_, kinds, n_nodes) = point.patterns, scores.shape
    shared = patterns.n_items * kinds + np.arange(len(point.population_values))
    for block in patterns.blocks(kinds * n_nodes, budget=100_000):
        rows = len(block.cells)
        vectors = scores.take(block.cells, axis=0).reshape(rows, -1, n_nodes)
        index = ((block.cells >> 1)[:, :, None] * kinds + np.arange(kinds)).reshape(rows, -1)
        if len(shared):
            parts = [vectors, point.population_scores(block.rows)]
            vectors = np.concatenate(parts, axis=1, dtype=scores.dtype)
            index = np.hstack([index, np.tile(shared, (rows, 1))])
        vectors -= vectors @ posterior[block.rows, :, None].astype(scores.dtype)
        yield block, index, vectors


def _lost_sparse(point: Point, posterior: Floats, scores: Floats, pulse: Pulse) -> Floats:
    """Take each pattern's covariance over its own items, and scatter it."""
    patterns = point.patterns
    size = patterns.n_items * scores.shape[1] + len(point.population_values)
    lost, weights = (
        np.zeros(size * size),
        (posterior * patterns.weight[:, None]).astype(scores.dtype),
    )
    for block, index, vectors in centred_scores(point, posterior, scores):
        pulse()
        weighted = vectors * weights[block.rows, None]
        covariance = (weighted @ vectors.transpose(0, 2, 1)).astype(np.float64, copy=False)
        np.add.at(lost, pairs(index, size).ravel(), covariance.ravel())
    return lost.reshape(size, size)


def _population_information(point: Point) -> Floats:
    people, z, squares = point.z_moments[:, :, None]
    of_mean, of_log_sd = point.population_jacobians
    of_z = of_mean / point.sd[:, None]
    mixed = of_z.T @ (2 * z * of_log_sd)
    information = of_z.T @ (people * of_z) + mixed + mixed.T
    information += of_log_sd.T @ (2 * squares * of_log_sd)

    def gradient(shift: Floats) -> Floats:
        jacobians = point.population.jacobians(point.population_values + shift)
        return point.population_gradient(*jacobians)

    # The strata's moments bend only a little with the parameters, so differences will do.
    shifts = _STEP * np.eye(len(information))
    bend = np.array([gradient(shift) - gradient(-shift) for shift in shifts]) / (2 * _STEP)
    result: Floats = information - (bend + bend.T) / 2
    return result
