"""Lays a model, its data and its Laplace approximation out for the compiled kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ninthcell.scoring.calibration import kernel
from ninthcell.scoring.calibration.kernel import BATCH, LANES, Index
from ninthcell.scoring.calibration.likelihood import Likelihood
from ninthcell.scoring.calibration.modes import Approximation
from ninthcell.scoring.irt import Floats, Ints
from ninthcell.scoring.progress import Progress


@dataclass(frozen=True, eq=False)
class Density:
    model: kernel.Model
    responses: kernel.Responses

    @classmethod
    def of(cls, guide: Approximation, likelihood: Likelihood) -> Self:
        return cls(_model(guide), _responses(likelihood))

    @property
    def size(self) -> int:
        terms = len(self.model.runs)
        pairs = terms * (terms - 1) // 2 if self.model.correlation_unit else 0
        return len(self.model.centre) + terms + pairs

    def function(self) -> Callable[[Floats], tuple[float, Floats]]:
        """The log density and its gradient, with working memory for one thread."""
        model, data, n_items = self.model, self.responses, self.model.fixed.shape[1]
        heights = (2 * n_items + 1, n_items, len(data.group), len(data.weight) + 1, 2)
        scratch = kernel.Scratch(*(_aligned_zeros(height, len(data.grid)) for height in heights))
        scratch.probability[-1] = 1.0
        return lambda position: kernel.log_density(position, model, data, scratch)

    def unpack(self, positions: Floats, progress: Progress) -> tuple[Floats, Floats, Floats]:
        """For each row: the coefficients, and the random terms' log SDs and correlation matrix."""
        rows = []
        for done, position in enumerate(positions):
            if not done % 100:
                progress("Collecting draws", done, len(positions))
            x, _, _, log_sd, regression = kernel.coefficients(position, self.model)
            rows.append((x, log_sd, regression))
        x, log_sd, regression = map(np.array, zip(*rows, strict=True))
        factor = np.tril(regression, -1) + np.eye(log_sd.shape[1])
        factor /= np.linalg.norm(factor, axis=2, keepdims=True)
        return x, log_sd, factor @ factor.transpose(0, 2, 1)


def filled(grid: Floats) -> Floats:
    """The grid with as many more nodes as the processor's vectors hold for free."""
    return np.linspace(grid[0], grid[-1], -(-len(grid) // LANES) * LANES, dtype=np.float64)


def _aligned_zeros(rows: int, columns: int) -> Floats:
    buffer = np.zeros(rows * columns + LANES)
    skip = -buffer.ctypes.data % 64 // 8
    return buffer[skip : skip + rows * columns].reshape(rows, columns)


def _model(guide: Approximation) -> kernel.Model:
    state, structure = guide.state, guide.state.structure
    spreads, n = structure.spreads, len(state.coefficients)
    precision, looseness = state.objective.precision.copy(), np.zeros(n)
    variance = np.einsum("ij,ij->i", guide.root, guide.root)
    for spread in spreads:
        at = spread.term.at
        looseness[at] = np.minimum(variance[at] * precision[at], 1.0)
        precision[at] = 0.0
    root = guide.root
    if root.shape != (n, n) or np.tril(root, -1).any():
        root = np.diag(state.stiffness**-0.5)
    runs = [(spread.term.at.start, spread.term.at.stop) for spread in spreads]
    errors = np.linalg.norm(guide.spread_root, axis=1)
    settings = [
        (
            sd,
            *_softplus(sd, error, looseness[spread.term.at].mean()),
            spread.scale,
            1 / spread.degrees,
        )
        for spread, sd, error in zip(spreads, np.exp(guide.log_spreads), errors, strict=True)
    ]
    return kernel.Model(
        state.coefficients,
        np.ascontiguousarray(root, np.float32),
        structure.rows.astype(np.uint32),
        structure.columns.astype(np.uint32),
        structure.values,
        np.array(structure.links, np.uint32),
        structure.fixed,
        np.ascontiguousarray(structure.free),
        structure.prior_mean,
        precision,
        looseness,
        np.array(runs, np.uint32).reshape(-1, 2),
        np.array(settings, float).reshape(-1, 6),
        min(0.5, 2 * (runs[0][1] - runs[0][0]) ** -0.5) if structure.correlated else 0.0,
        *(structure.scale or (-1, 1.0)),
        state.point.population.n_groups,
    )


def _softplus(sd: float, log_error: float, looseness: float) -> tuple[float, float, float]:
    """c, a and b for which c·softplus(a + b·h) is about `sd`, give or take its error.

    An SD that the data fix is best sampled as a log. One that may be near 0 would have a long tail
    there, so it is sampled almost as it is.
    """
    c = sd * (0.5 * log_error if looseness > 0.4 else 10.0)
    sigmoid = -np.expm1(-sd / c)
    return c, sd / c + np.log(sigmoid), sd * log_error / (c * sigmoid)


def _responses(likelihood: Likelihood) -> kernel.Responses:
    patterns, population = likelihood.patterns, likelihood.population
    n_cells = 2 * patterns.n_items
    by_cell = np.argsort(patterns.cells, kind="stable")
    return kernel.Responses(
        likelihood.grid,
        *_padded(patterns.cells, patterns.lengths, n_cells),
        *_padded(
            patterns.owner[by_cell], np.bincount(patterns.cells, minlength=n_cells), len(patterns)
        ),
        patterns.weight,
        patterns.stratum.astype(np.uint32),
        population.group,
        np.ascontiguousarray(population.covariates),
    )


def _padded(values: Ints, lengths: Ints, padding: int) -> tuple[Index, Index]:
    """Runs of these lengths, each filled up to a multiple of BATCH, and where they start."""
    starts = np.append(0, np.cumsum(-(-lengths // BATCH) * BATCH))
    result = np.full(starts[-1], padding, np.uint32)
    shift = starts[:-1] - (np.cumsum(lengths) - lengths)
    result[np.arange(len(values)) + np.repeat(shift, lengths)] = values
    return result, starts.astype(np.uint32)
