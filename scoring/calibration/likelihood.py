"""The marginal likelihood of every model, with θ integrated out on an even grid.

Item parameters come as a table of 4 × items: α, β, γ and ψ. Derivatives are flat vectors: the first
`kinds` parameters of each item in turn, and then the population's.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ninthcell.scoring.calibration.patterns import Patterns
from ninthcell.scoring.calibration.population import Population
from ninthcell.scoring.irt import Floats

_LARGEST_LOGIT = 200.0
_LEAST_LOG = -500.0


@dataclass(frozen=True, eq=False)
class Likelihood:
    patterns: Patterns
    population: Population
    grid: Floats

    def at(self, items: Floats, population: Floats) -> "Point":
        return Point(self, items, population)

    def prior(self, population: Floats) -> tuple[Floats, Floats, Floats]:
        """Each stratum's SD, and at each node its standardised θ and its log weight."""
        return self._prior(population) if len(population) else self._standard_prior

    @cached_property
    def _standard_prior(self) -> tuple[Floats, Floats, Floats]:
        return self._prior(np.empty(0))

    def _prior(self, population: Floats) -> tuple[Floats, Floats, Floats]:
        mean, sd = self.population.moments(population)
        z, step = (self.grid - mean[:, None]) / sd[:, None], self.grid[1] - self.grid[0]
        return sd, z, np.log(step / np.sqrt(2 * np.pi) / sd)[:, None] - 0.5 * z**2

    def restricted(self, rows: slice) -> "Likelihood":
        """Of a run of the patterns, as if each were one person's."""
        whole = self.patterns
        starts = whole.starts[rows.start : rows.stop + 1]
        strata, stratum = np.unique(whole.stratum[rows], return_inverse=True)
        cells, each = whole.cells[starts[0] : starts[-1]], np.arange(len(stratum))
        return Likelihood(
            Patterns(whole.n_items, cells, starts - starts[0], np.ones(len(each)), stratum, each),
            Population(
                self.population.group[strata],
                self.population.covariates[strata],
                self.population.n_groups,
            ),
            self.grid,
        )


class Point:
    """The likelihood at one value of the parameters."""

    def __init__(self, likelihood: Likelihood, items: Floats, population: Floats) -> None:
        self.likelihood, self.patterns, self.grid = likelihood, likelihood.patterns, likelihood.grid
        self.population, self.population_values = likelihood.population, population
        self.items = items
        self.curves = Curves(items, self.grid)
        self.sd, self.z, log_prior = likelihood.prior(population)
        by_cell = np.log(self.curves.cells)
        if len(log_prior) == 1:
            joint = self.patterns.by_pattern(by_cell, log_prior)
        else:
            joint = self.patterns.by_pattern(by_cell) + log_prior[self.patterns.stratum]
        peak: Floats | float = 0.0
        if joint[:, len(self.grid) // 2].min() < _LEAST_LOG / 2:  # Else nothing can underflow.
            peak = joint.max(axis=1)
            joint -= peak[:, None]
        np.exp(np.maximum(joint, _LEAST_LOG, out=joint), out=joint)
        total = joint @ np.ones(len(self.grid))
        joint *= (1 / total)[:, None]
        self.posterior = joint
        """Patterns × nodes; each row sums to 1."""
        self.by_pattern: Floats = np.log(total) + peak
        self.value = float(self.patterns.weight @ self.by_pattern)

    @cached_property
    def expected_counts(self) -> Floats:
        """Cells × nodes: where on the θ scale each cell's responses came from."""
        return self.patterns.by_cell(self.posterior)

    @cached_property
    def population_jacobians(self) -> tuple[Floats, Floats]:
        return self.population.jacobians(self.population_values)

    @cached_property
    def powers(self) -> Floats:
        """1, θ and θ² at each node."""
        return self.grid ** np.arange(3.0)[:, None]

    @cached_property
    def _population_terms(self) -> Floats:
        return self.population.scores(self.population_values)

    def population_scores(self, rows: slice) -> Floats:
        """Patterns × population parameters × nodes."""
        return self._population_terms[self.patterns.stratum[rows]] @ self.powers

    @cached_property
    def z_moments(self) -> Floats:
        """For each stratum, its people's sums of 1, z and z², z being θ standardised."""
        stratum, weight = self.patterns.stratum, self.patterns.weight
        z = self.z[stratum]
        powers = (1.0, (self.posterior * z).sum(axis=1), (self.posterior * z * z).sum(axis=1))
        return np.array([np.bincount(stratum, weight * power, len(self.sd)) for power in powers])

    def gradient(self, kinds: int) -> Floats:
        ratio = self.expected_counts / self.curves.cells
        by_item = self.curves.slopes(kinds) @ (ratio[1::2] - ratio[::2])[:, :, None]
        if not len(self.population_values):
            return by_item.ravel()
        return np.append(by_item, self.population_gradient(*self.population_jacobians))

    def population_gradient(self, of_mean: Floats, of_log_sd: Floats) -> Floats:
        people, z, squares = self.z_moments
        gradient: Floats = (z / self.sd) @ of_mean + (squares - people) @ of_log_sd
        return gradient

    def complete_information(self, kinds: int) -> tuple[Floats, Floats]:
        """The information if θ were known: a block for each item, and the population's diagonal."""
        counts, cells = self.expected_counts, self.curves.cells
        weight = (counts[::2] + counts[1::2]) / (cells[::2] * cells[1::2])
        slopes = self.curves.slopes(kinds)
        blocks = (slopes * weight[:, None]) @ slopes.transpose(0, 2, 1)
        if not len(self.population_values):
            return blocks, np.empty(0)
        of_mean, of_log_sd = self.population_jacobians
        return blocks, self.z_moments[0] @ ((of_mean / self.sd[:, None]) ** 2 + 2 * of_log_sd**2)

    def by_response(self) -> Floats:
        """log P(response | the person's other responses), for each entry of `patterns.cells`."""
        return -np.log(self.without_each_response(1.0))

    def without_each_response(self, by_node: Floats | float) -> Floats:
        """The posterior mean of `by_node` / P(response | θ), for each entry of `patterns.cells`."""
        ratios = by_node / self.curves.cells
        parts = [
            (ratios[block.cells] @ self.posterior[block.rows, :, None]).ravel()
            for block in self.patterns.blocks(len(self.grid))
        ]
        return np.concatenate(parts)


class Curves:
    """The response function of `irt` on a grid, with its derivatives in the item parameters."""

    def __init__(self, items: Floats, grid: Floats) -> None:
        alpha, beta, gamma, psi = items[:, :, None]
        odds = np.exp(np.minimum(np.maximum(beta - alpha * grid, -_LARGEST_LOGIT), _LARGEST_LOGIT))
        self.grid, self.span = grid, 1 - gamma - psi
        self.known = 1 / (1 + odds)
        self.unknown = odds * self.known
        self.cells = np.empty((2 * len(alpha), len(grid)))
        """Cells × nodes: the probability of each outcome."""
        self.cells[::2] = psi + self.span * self.unknown
        self.cells[1::2] = gamma + self.span * self.known
        self._slopes = np.empty((0, 0, 0))

    def slopes(self, kinds: int) -> Floats:
        """First derivatives of P(correct), as items × kinds × nodes."""
        if self._slopes.shape[1] != kinds:
            slopes = self._slopes = np.empty((len(self.known), kinds, len(self.grid)))
            slopes[:, 1] = fall = -self.span * self.known * self.unknown
            slopes[:, 0] = fall * -self.grid
            if kinds > 2:
                slopes[:, 2] = self.unknown
            if kinds > 3:
                slopes[:, 3] = -self.known
        return self._slopes

    def scores(self, kinds: int) -> Floats:
        """First derivatives of log P(outcome), as cells × kinds × nodes."""
        scores: Floats = np.repeat(self.slopes(kinds), 2, axis=0) / self.cells[:, None]
        scores[::2] *= -1
        return scores

    def curvature(self, weight: Floats, kinds: int) -> Floats:
        """Second derivatives of P(correct), weighted and summed over nodes, for each item."""
        logit_slopes = np.array([self.grid, -np.ones_like(self.grid)])
        bell = weight * self.known * self.unknown
        bend = bell * self.span * (self.unknown - self.known)
        blocks = np.zeros((len(bell), kinds, kinds))
        blocks[:, :2, :2] = (bend[:, None] * logit_slopes) @ logit_slopes.T
        if kinds > 2:
            mixed = -bell @ logit_slopes.T
            blocks[:, :2, 2:], blocks[:, 2:, :2] = mixed[:, :, None], mixed[:, None, :]
        return blocks
