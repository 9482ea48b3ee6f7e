"""What every method of fitting gives, in one form."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ninthcell.scoring.calibration import links
from ninthcell.scoring.calibration.marginals import Draws, Marginals, Normal
from ninthcell.scoring.calibration.modes import Approximation
from ninthcell.scoring.calibration.posterior import Posterior
from ninthcell.scoring.calibration.structure import Structure
from ninthcell.scoring.irt import Bools, Floats

_DRAWS = 1000


@dataclass(frozen=True, eq=False)
class Estimate:
    structure: Structure
    posterior: Posterior
    predictors: Marginals
    coefficients: Marginals
    log_spreads: Marginals
    coefficient_draws: Callable[[], Floats]
    log_likelihood: float
    """At the estimates."""
    on_bound: Bools
    singular: Bools
    """Both of these are for each predictor."""
    problems: tuple[str, ...]
    """Why the fit has not converged."""
    correlations: Draws | None = None
    """Between the random terms, in the order of `np.tril_indices`."""
    diagnostics: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def at_mode(cls, mode: Approximation, seed: int) -> Self:
        state, structure = mode.state, mode.state.structure
        root, point = mode.full_root, state.point

        def reached(marked: Bools) -> Bools:
            return np.bincount(structure.rows, marked[structure.columns], len(state.predictors)) > 0

        def draws() -> Floats:
            noise = np.random.default_rng(seed).standard_normal((_DRAWS, root.shape[1]))
            return state.coefficients + noise @ root.T

        on_bound, singular = reached(mode.on_bound), reached(mode.singular)
        undefined = mode.on_bound | mode.singular
        return cls(
            structure,
            Posterior(state.objective.likelihood, point.items[None], point.population_values[None]),
            Normal(state.predictors, _lengths(structure.design @ root, on_bound | singular)),
            Normal(state.coefficients, _lengths(root, undefined)),
            Normal(mode.log_spreads, _lengths(mode.spread_root, False)),
            draws,
            point.value,
            on_bound,
            singular,
            () if mode.converged else ("the optimiser stopped short of a maximum",),
        )

    def items(self) -> Floats:
        """α, β, γ and ψ × (estimate, se, lower, upper) × items. Fixed values have no error."""
        structure = self.structure
        table = np.full((4, 4, structure.fixed.shape[1]), np.nan)
        table[:, 0] = structure.fixed
        for kind, link in enumerate(structure.links):
            at = slice(kind, structure.n_item_predictors, structure.kinds)
            described = self.predictors.describe(at, links.value_of(link))
            if kind >= 2 and link == links.IDENTITY:
                described[2:] = np.clip(described[2:], 0, 1)
            np.copyto(table[kind], described, where=structure.free[kind])
        return table

    def items_marked(self, by_predictor: Bools) -> Bools:
        structure = self.structure
        by_item = by_predictor[: structure.n_item_predictors].reshape(-1, structure.kinds)
        return np.asarray(by_item.any(axis=1))


def _lengths(root: Floats, undefined: Bools | bool) -> Floats:
    return np.where(undefined, np.nan, np.sqrt(np.einsum("ij,ij->i", root, root)))
