"""Observed information, by Louis's (1982) identity.

It is the information that would be there if θ were known, less the posterior covariance of each
person's score vector.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ninthcell.scoring.calibration.likelihood import Point
from ninthcell.scoring.irt import Floats, Ints

_NEGLIGIBLE = 1e-7
_SINGLE_PRECISION_CELLS = 20_000
_STEP = 1e-5


def observed_information(
    point: Point, kinds: int, pulse: Callable[[], None], *, rough: bool = False
) -> Floats:
    """Minus the Hessian of the log-likelihood. `pulse` is called now and then.

    For dense data, `rough` takes scores as quadratic in θ: quick, and enough to steer by.
    """
    patterns, curves = point.patterns, point.curves
    scores = np.repeat(curves.slopes(kinds), 2, axis=0) / curves.cells[:, None]
    scores[::2] *= -1
    if rough:
        # EM's curvature stands in for the terms that cancel only if the rest is exact.
        information = np.negative(_lost_roughly(point, scores, pulse))
        blocks, diagonal = point.complete_information(kinds)
        return _with_blocks(information, blocks, np.diag(diagonal))

    # Both terms must drop the same nodes, or they would not cancel.
    posterior = point.posterior * (point.posterior > _NEGLIGIBLE)
    counts = patterns.by_cell(posterior)
    lost = (_lost_dense if patterns.dense else _lost_sparse)(point, posterior, scores, pulse)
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


def _dense_blocks(point: Point, kinds: int) -> Iterator[tuple[slice, Ints]]:
    """Runs of patterns, with a column for each item. The cell after the last is "not shown"."""
    patterns = point.patterns
    for block in patterns.blocks(kinds * 12, budget=max(400_000, 400 * kinds * patterns.n_items)):
        cells = block.cells
        if cells.shape[1] < patterns.n_items:
            cells = np.full((len(cells), patterns.n_items), 2 * patterns.n_items)
            cells[np.arange(len(cells))[:, None], block.cells >> 1] = block.cells
        yield block.rows, cells


def _by_node(scores: Floats) -> Floats:
    """Nodes × cells × kinds, with zeros for "not shown"."""
    table = np.zeros((scores.shape[2], len(scores) + 1, scores.shape[1]))
    table[:, :-1] = scores.transpose(2, 0, 1)
    return table


def _summed_scores(
    point: Point, table: Floats, rows: slice, cells: Ints, weights: Floats
) -> Floats:
    """Each pattern's score vectors, summed over nodes with its row of `weights`."""
    n_nodes, n_cells, kinds = table.shape
    every = (weights @ table.reshape(n_nodes, -1)).reshape(-1, kinds)
    sums: Floats = every.take(cells + n_cells * np.arange(len(cells))[:, None], axis=0)
    sums = sums.reshape(len(cells), -1)
    if len(point.population_values):
        sums = np.hstack([sums, (_population_scores(point, rows) @ weights[:, :, None])[:, :, 0]])
    return sums


def _lost_roughly(point: Point, scores: Floats, pulse: Callable[[], None]) -> Floats:
    """The part of the scores' covariance that lies along θ and θ²."""
    table, kinds = _by_node(scores), scores.shape[1]
    lost = np.zeros((point.patterns.n_items * kinds + len(point.population_values),) * 2)
    for rows, cells in _dense_blocks(point, kinds):
        pulse()
        posterior = point.posterior[rows]
        z = point.grid - (posterior @ point.grid)[:, None]
        linear = posterior * z
        square = linear * z
        variance, third, fourth = (
            np.einsum("pq,pq->p", f, z) for f in (linear, square, square * z)
        )
        variance += 1e-9
        square -= linear * (third / variance)[:, None] + posterior * variance[:, None]
        norms = (variance, np.maximum(fourth - third**2 / variance - variance**2, 1e-9))
        for weights, norm in zip((linear, square), norms, strict=True):
            weights *= np.sqrt(point.patterns.weight[rows] / norm)[:, None]
            sums = _summed_scores(point, table, rows, cells, weights)
            lost += sums.T @ sums
    return lost


def _lost_dense(
    point: Point, posterior: Floats, scores: Floats, pulse: Callable[[], None]
) -> Floats:
    """Stack a score vector for each likely node of each pattern, and take one product."""
    patterns, table, kinds = point.patterns, _by_node(scores), scores.shape[1]
    # Each run's product is added up in double precision, so its rounding averages out.
    precision = np.float32 if len(patterns.cells) > _SINGLE_PRECISION_CELLS else np.float64
    flat = np.clip(table, -1e15, 1e15).astype(precision).reshape(-1, kinds)
    lost = np.zeros((patterns.n_items * kinds + len(point.population_values),) * 2)
    for rows, cells in _dense_blocks(point, kinds):
        pulse()
        weights, root = posterior[rows], np.sqrt(patterns.weight[rows])
        row, node = np.nonzero(weights)
        index = cells.take(row, axis=0)
        index += (node * table.shape[1])[:, None]
        stacked: np.ndarray = flat.take(index, axis=0).reshape(len(row), -1)
        if len(point.population_values):
            stacked = np.hstack(
                [stacked, _population_scores(point, rows)[row, :, node]], dtype=precision
            )
        stacked *= (np.sqrt(weights[row, node]) * root[row]).astype(precision)[:, None]
        means = _summed_scores(point, table, rows, cells, weights * root[:, None])
        lost += stacked.T @ stacked
        lost -= means.T @ means
    return lost


def _lost_sparse(
    point: Point, posterior: Floats, scores: Floats, pulse: Callable[[], None]
) -> Floats:
    """Take each pattern's covariance over its own items, and scatter it."""
    patterns = point.patterns
    _, kinds, n_nodes = scores.shape
    shared = patterns.n_items * kinds + np.arange(len(point.population_values))
    size = patterns.n_items * kinds + len(shared)
    lost = np.zeros(size * size)
    for block in patterns.blocks(kinds * n_nodes, budget=100_000):
        pulse()
        rows = len(block.cells)
        vectors = scores[block.cells].reshape(rows, -1, n_nodes)
        index = ((block.cells >> 1)[:, :, None] * kinds + np.arange(kinds)).reshape(rows, -1)
        if len(shared):
            vectors = np.concatenate([vectors, _population_scores(point, block.rows)], axis=1)
            index = np.hstack([index, np.tile(shared, (rows, 1))])
        weights = posterior[block.rows]
        vectors -= vectors @ weights[:, :, None]
        weighted = vectors * (weights * patterns.weight[block.rows, None])[:, None]
        covariance = weighted @ vectors.transpose(0, 2, 1)
        np.add.at(lost, ((index * size)[:, :, None] + index[:, None]).ravel(), covariance.ravel())
    return lost.reshape(size, size)


def _population_scores(point: Point, rows: slice) -> Floats:
    """Patterns × population parameters × nodes."""
    stratum = point.patterns.stratum[rows]
    of_mean, of_log_sd = (jacobian[stratum, :, None] for jacobian in point.population_jacobians)
    z = point.z[stratum, None]
    scores: Floats = of_mean * z / point.sd[stratum, None, None] + of_log_sd * (z * z - 1)
    return scores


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
