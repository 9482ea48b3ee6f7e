"""How a model's coefficients give its item and population parameters.

Every model is a linear map from coefficients to predictors, a link for each kind of item parameter,
and normal priors on the coefficients. Predictors are laid out as `likelihood` lays out derivatives.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ninthcell.scoring.calibration import links
from ninthcell.scoring.calibration.patterns import matrix
from ninthcell.scoring.irt import Bools, Floats, Ints


class Term(NamedTuple):
    """A run of coefficients."""

    kind: str
    """An item parameter, or "theta"."""
    name: str
    at: slice


class Spread(NamedTuple):
    """The estimated SD of a random term, with a half-t prior."""

    term: Term
    scale: float
    degrees: float
    """Of freedom; infinite for a half-normal."""
    held: bool = False
    """Whether Laplace's method leaves it at its first guess."""


@dataclass(frozen=True, eq=False)
class Structure:
    links: tuple[int, ...]
    """For each kind that has predictors: α, β, and perhaps γ and ψ."""
    fixed: Floats
    """4 × items. Holds wherever no coefficient leads."""
    n_population: int
    rows: Ints
    columns: Ints
    values: Floats
    """The linear map's entries: predictor, coefficient and weight."""
    start: Floats
    lower: Floats
    upper: Floats
    prior_mean: Floats
    prior_sd: Floats
    """Infinite for no prior. For a random term, a first guess."""
    terms: tuple[Term, ...]
    spreads: tuple[Spread, ...]
    correlated: bool
    """Whether the random terms, one for each kind, are correlated within items."""
    scale: tuple[int, float] | None
    """A coefficient that is the log of θ's SD, and the scale of that SD's half-normal prior."""

    @cached_property
    def kinds(self) -> int:
        return len(self.links)

    @cached_property
    def n_item_predictors(self) -> int:
        return self.kinds * int(self.fixed.shape[1])

    @cached_property
    def design(self) -> Any:
        shape = (self.n_item_predictors + self.n_population, len(self.start))
        return matrix(self.rows, self.columns, self.values, shape)

    @cached_property
    def transposed(self) -> Any:
        return self.design.T

    @cached_property
    def free(self) -> Bools:
        """Kinds × items."""
        reached = np.bincount(self.rows, minlength=self.n_item_predictors) > 0
        return reached[: self.n_item_predictors].reshape(-1, self.kinds).T

    @cached_property
    def own(self) -> Ints:
        """Items × kinds: the coefficient that leads to that predictor alone, or −1."""
        alone = (np.bincount(self.columns)[self.columns] == 1) & (self.values == 1)
        own = np.full(self.n_item_predictors + self.n_population, -1)
        own[self.rows[alone]] = self.columns[alone]
        return own[: self.n_item_predictors].reshape(-1, self.kinds)

    def within_bounds(self, coefficients: Floats) -> Floats:
        return np.minimum(np.maximum(coefficients, self.lower), self.upper)

    def apply(self, predictors: Floats) -> tuple[Floats, Floats, Floats]:
        """The item table, and the links' two derivatives laid out as the predictors are."""
        items, values = self.fixed.copy(), predictors[: self.n_item_predictors].copy()
        slope, bend = np.ones(len(predictors)), np.zeros(len(predictors))
        for kind, link in enumerate(self.links):
            if link != links.IDENTITY:
                at = slice(kind, self.n_item_predictors, self.kinds)
                values[at], slope[at], bend[at] = links.FUNCTIONS[link](predictors[at])
        np.copyto(items[: self.kinds], values.reshape(-1, self.kinds).T, where=self.free)
        return items, slope, bend

    def parameters(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """The item table and the population's parameters."""
        predictors = self.design @ coefficients
        return self.apply(predictors)[0], predictors[self.n_item_predictors :]


@dataclass
class Builder:
    """Collects the terms of a `Structure`."""

    links: tuple[int, ...]
    fixed: Floats
    entries: list[tuple[Ints, Ints, Floats]] = field(default_factory=list)
    settings: list[Floats] = field(default_factory=list)
    terms: list[Term] = field(default_factory=list)
    spreads: list[Spread] = field(default_factory=list)
    scale: tuple[int, float] | None = None

    def add(
        self,
        kind: str,
        name: str,
        rows: Ints,
        level: Ints,
        *,
        weight: ArrayLike = 1.0,
        start: ArrayLike = 0.0,
        prior: tuple[float, float] = (0.0, np.inf),
        bounds: tuple[float, float] = (-np.inf, np.inf),
    ) -> Term:
        """A coefficient for each level. Predictor `rows[n]` gets `weight[n]` times `level[n]`'s."""
        first = self.terms[-1].at.stop if self.terms else 0
        term = Term(kind, name, slice(first, first + int(level.max(initial=-1)) + 1))
        settings = np.empty((5, term.at.stop - first))
        settings[0], settings[1:] = start, np.array([*bounds, *prior])[:, None]
        self.entries.append((rows, first + level, np.ones(len(rows)) * np.asarray(weight)))
        self.settings.append(settings)
        self.terms.append(term)
        return term

    def build(self, n_population: int, *, correlated: bool = False) -> Structure:
        rows, columns, values = (np.concatenate(part) for part in zip(*self.entries, strict=True))
        start, lower, upper, prior_mean, prior_sd = np.hstack(self.settings)
        return Structure(
            self.links,
            self.fixed,
            n_population,
            rows,
            columns,
            values,
            np.clip(start, lower, upper),
            lower,
            upper,
            prior_mean,
            prior_sd,
            tuple(self.terms),
            tuple(self.spreads),
            correlated and len(self.spreads) > 1,
            self.scale,
        )
