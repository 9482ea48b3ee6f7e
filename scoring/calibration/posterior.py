"""Parameter draws with their data: all that scoring people, checking and comparing need."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from ninthcell.scoring.calibration.likelihood import Likelihood, Point
from ninthcell.scoring.calibration.patterns import Patterns
from ninthcell.scoring.calibration.population import Population
from ninthcell.scoring.calibration.quadrature import even_grid
from ninthcell.scoring.irt import Floats
from ninthcell.scoring.progress import Progress

_ABILITY_DRAWS = 200


@dataclass(frozen=True, eq=False)
class Posterior:
    """Methods other than MCMC have one draw: the estimate."""

    likelihood: Likelihood
    items: Floats
    """Draws × 4 × items."""
    population: Floats

    def __len__(self) -> int:
        return len(self.items)

    def mean(self) -> Point:
        return self.likelihood.at(self.items.mean(axis=0), self.population.mean(axis=0))

    def points(self, most: int, stage: str, progress: Progress) -> Iterator[Point]:
        """The likelihood at evenly spaced draws."""
        chosen = np.linspace(0, len(self) - 1, min(most, len(self))).astype(int)
        for done, draw in enumerate(chosen):
            progress(stage, done, len(chosen))
            yield self.likelihood.at(self.items[draw], self.population[draw])

    def abilities(self, progress: Progress) -> Floats:
        """People × (mean, SD, 2.5%, 97.5%) of θ, averaged over the draws."""
        coarse = self.likelihood.grid
        grid = even_grid(coarse[0] - 0.8, coarse[-1] + 0.8, min(coarse[1] - coarse[0], 0.3) / 2)
        finer = replace(self, likelihood=replace(self.likelihood, grid=grid))
        patterns = self.likelihood.patterns
        density = np.zeros((len(patterns), len(grid)))
        for point in finer.points(_ABILITY_DRAWS, "Scoring people", progress):
            density += point.posterior
        density /= density.sum(axis=1, keepdims=True)
        mean = density @ grid
        sd = np.sqrt(np.maximum(density @ grid**2 - mean**2, 0))
        return np.column_stack([mean, sd, *_interval(density, grid)])[patterns.of_person]

    def to_arrays(self) -> dict[str, Any]:
        likelihood = self.likelihood
        return {
            **{f.name: getattr(likelihood.patterns, f.name) for f in fields(Patterns)},
            **{f.name: getattr(likelihood.population, f.name) for f in fields(Population)},
            "grid": likelihood.grid,
            "items": self.items,
            "population": self.population,
        }

    @classmethod
    def from_arrays(cls, arrays: Any) -> Self:
        patterns = Patterns(*(arrays[f.name][()] for f in fields(Patterns)))
        population = Population(*(arrays[f.name][()] for f in fields(Population)))
        likelihood = Likelihood(patterns, population, arrays["grid"])
        return cls(likelihood, arrays["items"], arrays["population"])


def _interval(density: Floats, grid: Floats) -> Iterator[Floats]:
    """The central 95%. In the tails a distribution function is nearly straight in logits."""
    step, rows = grid[1] - grid[0], np.arange(len(density))[:, None]
    # The mass below each midpoint, with Euler and Maclaurin's correction to the sum.
    below = density.cumsum(axis=1)[:, :-1] + np.diff(density, axis=1) / 24
    for level in (0.025, 0.975):
        after = np.maximum((below >= level).argmax(axis=1), 1)
        around = np.clip(below[rows, after[:, None] + [-1, 0]], 1e-12, 1 - 1e-12)
        low, high = np.log(around / (1 - around)).T
        share = (np.log(level / (1 - level)) - low) / np.maximum(high - low, 1e-12)
        yield grid[after] + step * (np.clip(share, 0, 1) - 0.5)
