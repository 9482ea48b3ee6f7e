"""The models and their priors, as published by Bürkner (2020) and Zorowitz et al. (2023)."""

from dataclasses import dataclass, replace

import numpy as np

from ninthcell.scoring.calibration.covariates import Features
from ninthcell.scoring.calibration.links import CAPPED_PROBIT, IDENTITY, LOG, LOGIT
from ninthcell.scoring.calibration.options import Specification
from ninthcell.scoring.calibration.population import Population
from ninthcell.scoring.calibration.sample import Sample
from ninthcell.scoring.calibration.structure import Builder, Spread, Structure
from ninthcell.scoring.irt import Floats, Ints
from ninthcell.scoring.parameters import PARAMETERS

ALPHA, BETA, GAMMA, PSI = range(4)
FLAT = (0.0, np.inf)

ML_BOUNDS = ((-30.0, 30.0), (-60.0, 60.0), (0.0, 0.9), (0.0, 0.4))
_MOST_GUESSING_WITH_LAPSES = 0.59
"""The asymptotes must not cross."""
CERTAIN_LOGIT = 20.0

# (mean, SD) on the scale of log α, β, logit γ and logit ψ.
_PLAIN = ((0.0, 1.0), (0.0, 5.0), (-2.0, 1.0), (-2.0, 1.0))
_MAP = ((0.0, 2.0), *_PLAIN[1:])
_HIERARCHICAL_MEAN = ((0.0, 1.0), (0.0, 2.0), (-2.0, 0.5), (-2.0, 0.5))
_HIERARCHICAL_SD = (1.0, 3.0, 1.0, 1.0)
_FIRST_SD = (0.3, 1.3, 0.5, 0.5)
# With fewer responses to an item than this, the posterior of that kind of parameter is too far from
# normal for Laplace's method to find its SD.
_RESPONSES_FOR_SD = (40, 0, 300, 300)

# The parts of the predictors of β and α in Models 1 to 6: features, then templates, then clones.
_EXPLANATORY_DEPTHS = ((1, 0), (2, 0), (3, 0), (3, 1), (3, 2), (3, 3))


def build(sample: Sample, specification: Specification) -> Structure:
    kinds = 4 if specification.model == "4pl" else 2 + (specification.guessing is None)
    if specification.method == "ml":
        links = (IDENTITY,) * 4
    else:
        links = (CAPPED_PROBIT if specification.explanatory else LOG, IDENTITY, LOGIT, LOGIT)
    fixed = np.zeros((4, len(sample.item_ids)))
    fixed[ALPHA], fixed[GAMMA] = 1.0, specification.guessing or 0.0
    estimated = ~sample.anchored
    if specification.method == "ml":
        # The maximum for an item with one outcome is at infinity; with no slope it cannot move θ.
        wrong, right = sample.patterns.counts.T
        constant = estimated & (wrong * right == 0)
        fixed[ALPHA, constant] = 0.0
        fixed[BETA, constant] = np.where(right[constant] > 0, -CERTAIN_LOGIT, CERTAIN_LOGIT)
        estimated = estimated & ~constant
    fixed[:, sample.anchored] = sample.anchors[:, sample.anchored]

    builder = Builder(links[:kinds], fixed)
    terms = _ItemTerms(builder, sample, specification, np.flatnonzero(estimated))
    if estimated.any():
        terms.add_all()
    _add_population(builder, sample.population, specification)
    return builder.build(sample.population.size, correlated=not specification.explanatory)


def other_starts(structure: Structure, specification: Specification) -> list[Structure]:
    """The 4PL's likelihood has several maxima, and a start finds only the nearest."""
    if (specification.model, specification.method) != ("4pl", "ml"):
        return []
    others = []
    for values in ({"alpha": 1.0, "psi": 0.1}, {"alpha": 4.0, "gamma": 0.12, "psi": 0.1}):
        start = structure.start.copy()
        for term in structure.terms:
            if term.kind in values:
                start[term.at] = values[term.kind]
            elif term.kind == "beta":
                start[term.at] *= max(1.0, values["alpha"] / 1.7)
        others.append(replace(structure, start=start))
    return others


@dataclass
class _ItemTerms:
    builder: Builder
    sample: Sample
    specification: Specification
    items: Ints
    """Those to estimate."""

    def add_all(self) -> None:
        specification = self.specification
        if self.sample.features:
            depths = _EXPLANATORY_DEPTHS[int(specification.model[-1]) - 1]
            for kind, depth in zip((BETA, ALPHA), depths, strict=True):
                self._explanatory(kind, depth, self.sample.features)
            return
        self._scale()
        add = self._hierarchical if specification.priors == "hierarchical" else self._separate
        for name in specification.estimated:
            add(PARAMETERS.index(name))

    def _rows(self, kind: int) -> Ints:
        return self.items * len(self.builder.links) + kind

    @property
    def _each(self) -> Ints:
        return np.arange(len(self.items))

    @property
    def _all(self) -> Ints:
        return np.zeros(len(self.items), np.intp)

    def _scale(self) -> None:
        """θ's SD, which multiplies every slope. So θ itself keeps an SD of 1."""
        specification, anchored = self.specification, self.sample.anchored
        rasch = specification.model == "1pl"
        if anchored.any():
            if rasch:
                self.builder.fixed[ALPHA, self.items] = self.sample.anchors[ALPHA, anchored].mean()
        elif specification.method in ("ml", "map"):
            if rasch:
                bounds = (0.0, 30.0) if specification.method == "ml" else (-4.0, np.log(30))
                start = 1.3 if specification.method == "ml" else 0.3
                rows = self._rows(ALPHA)
                self.builder.add("alpha", "scale", rows, self._all, start=start, bounds=bounds)
        else:
            term = self.builder.add("alpha", "scale", self._rows(ALPHA), self._all)
            self.builder.scale = (term.at.start, 3.0 if rasch else 1.0)

    def _start(self, kind: int) -> Floats:
        """On the predictor's scale."""
        natural = self.specification.method == "ml"
        fixed_guessing = self.specification.guessing
        floor = 0.08 if fixed_guessing is None else fixed_guessing
        if kind == BETA:
            wrong, right = self.sample.patterns.counts[self.items].T
            known = ((right + 0.5) / (right + wrong + 1) - floor) / (1 - floor)
            known = np.maximum(known, 0.25 / np.sqrt(right + wrong + 1))
            return np.asarray(1.35 * np.log(1 / known - 1))
        value = {ALPHA: 1.4, GAMMA: 0.08, PSI: 0.02}[kind]
        linked = np.log(value) if kind == ALPHA else np.log(value / (1 - value))
        return np.full(len(self.items), value if natural else linked)

    def _separate(self, kind: int) -> None:
        method, name = self.specification.method, PARAMETERS[kind]
        prior, bounds = FLAT, ML_BOUNDS[kind]
        if kind == GAMMA and self.specification.model == "4pl":
            bounds = (0.0, _MOST_GUESSING_WITH_LAPSES)
        if method != "ml":
            default = (_MAP if method == "map" else _PLAIN)[kind]
            prior, bounds = self.specification.item_priors.get(name, default), (-np.inf, np.inf)
        if method == "map" and kind == ALPHA:
            # The mode is taken in α, as mirt takes it. That shifts the normal prior on log α.
            prior = (prior[0] - prior[1] ** 2, prior[1])
        rows, start = self._rows(kind), self._start(kind)
        self.builder.add(name, "item", rows, self._each, start=start, prior=prior, bounds=bounds)

    def _hierarchical(self, kind: int) -> None:
        name, rows, start = PARAMETERS[kind], self._rows(kind), self._start(kind)
        prior = self.specification.item_priors.get(name, _HIERARCHICAL_MEAN[kind])
        self.builder.add(name, "mean", rows, self._all, start=start.mean(), prior=prior)
        term = self.builder.add(
            name, "item", rows, self._each, start=start - start.mean(), prior=(0, _FIRST_SD[kind])
        )
        responses = np.median(self.sample.patterns.counts[self.items].sum(axis=1))
        held = responses < _RESPONSES_FOR_SD[kind]
        self.builder.spreads.append(Spread(term, _HIERARCHICAL_SD[kind], np.inf, bool(held)))

    def _explanatory(self, kind: int, depth: int, features: Features) -> None:
        if not depth:
            return
        name, rows = PARAMETERS[kind], self._rows(kind)
        self.builder.add(name, "intercept", rows, self._all, prior=(0, 1))
        names, table, _ = features.predictors
        for feature, values in zip(names, table[self.items].T, strict=True):
            self.builder.add(
                name, f"feature {feature}", rows, self._all, weight=values, prior=(0, 1)
            )
        template = np.unique(features.template[self.items], return_inverse=True)[1]
        for part, level in (("template", template), ("clone", self._each))[: depth - 1]:
            term = self.builder.add(
                name, part, rows, level, prior=(0, 0.6 if kind == BETA else 0.1)
            )
            self.builder.spreads.append(Spread(term, 1.0, 3.0))


def _add_population(builder: Builder, population: Population, specification: Specification) -> None:
    weak = specification.method != "ml"
    row = builder.fixed.shape[1] * len(builder.links)
    for name, count, prior_sd, bounds in (
        ("mean", population.n_groups, 2.0, (-6.0, 6.0)),
        ("log sd", population.n_groups, 0.5, (np.log(0.1), np.log(5))),
        ("covariates", population.covariates.shape[1], 1.0, (-5.0, 5.0)),
    ):
        if count:
            level, prior = np.arange(count), (0.0, prior_sd) if weak else FLAT
            builder.add("theta", name, row + level, level, prior=prior, bounds=bounds)
            row += count
