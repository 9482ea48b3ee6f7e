"""What a fit says beyond single items: effects, spreads, groups, and variance explained."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ninthcell.scoring.calibration import links
from ninthcell.scoring.calibration.estimate import Estimate
from ninthcell.scoring.calibration.marginals import COLUMNS, Draws, Normal, Transform
from ninthcell.scoring.calibration.sample import Sample
from ninthcell.scoring.calibration.structure import Term
from ninthcell.scoring.irt import Floats
from ninthcell.scoring.parameters import PARAMETERS

Row = dict[str, Any]
FEATURE = "feature "


def effects(estimate: Estimate, sample: Sample) -> list[Row]:
    """Rows of `parameter`, `effect`, and COLUMNS. Item effects are on their link's scale."""
    structure = estimate.structure
    rows = [row for term in structure.terms for row in _term_rows(term, estimate, sample)]
    for n, spread in enumerate(structure.spreads):
        described = estimate.log_spreads.describe(slice(n, n + 1), np.exp)
        assumed = spread.held and isinstance(estimate.log_spreads, Normal)
        if assumed:
            described[1:] = np.nan
        name = f"SD by {spread.term.name}{' (assumed)' if assumed else ''}"
        rows += _rows(spread.term.kind, [name], described)
    if estimate.correlations:
        kinds = [spread.term.kind for spread in structure.spreads]
        for n, (k, m) in enumerate(zip(*np.tril_indices(len(kinds), -1), strict=True)):
            described = estimate.correlations.describe(slice(n, n + 1))
            rows += _rows(kinds[k], [f"correlation with {kinds[m]}"], described)
    return rows


def _term_rows(term: Term, estimate: Estimate, sample: Sample) -> list[Row]:
    def rows(names: list[str], transform: Transform = np.asarray) -> list[Row]:
        return _rows(term.kind, names, estimate.coefficients.describe(term.at, transform))

    if term.kind == "theta":
        if term.name == "covariates":
            names = sample.covariates.names
            return rows([f"rho {n}" for n in names], lambda x: np.tanh(x) / np.sqrt(len(names)))
        count = term.at.stop - term.at.start
        groups = [f" of {name}" for name in sample.group_names[-count:]] or [""]
        if term.name == "mean":
            return rows([f"mean{group}" for group in groups])
        return rows([f"SD{group}" for group in groups], np.exp)
    if term.name.startswith(FEATURE) and sample.features:
        name, predictors = term.name.removeprefix(FEATURE), sample.features.predictors
        unit = predictors.units[predictors.names.index(name)]
        return rows([f"{name}, per SD"]) + rows([f"{name}, per unit"], lambda x: x / unit)
    alone = sum(other.kind == term.kind for other in estimate.structure.terms) == 1
    if term.name == "scale" and alone:
        return rows(["common slope"], links.value_of(estimate.structure.links[0]))
    # The mean of log α and θ's SD are known only as a sum, so neither is reported alone.
    confounded = term.kind == "alpha" and estimate.structure.scale
    return rows([term.name]) if term.name in ("mean", "intercept") and not confounded else []


def variance_explained(estimate: Estimate, sample: Sample) -> list[Row]:
    """Shares of the variance of β's and α's predictors over items, and of θ over people."""
    if not (sample.features or sample.covariates.names):
        return []
    draws = estimate.coefficient_draws()
    shares = dict(_person_shares(estimate, sample, draws))
    if sample.features:
        for kind in ("beta", "alpha"):
            shares |= dict(_item_shares(estimate, sample.features.template, kind, draws))
    return [
        row
        for (kind, name), values in shares.items()
        for row in _rows(kind, [name], Draws(values[:, None]).describe(slice(None)))
    ]


def _person_shares(
    estimate: Estimate, sample: Sample, draws: Floats
) -> Iterator[tuple[tuple[str, str], Floats]]:
    values = sample.covariates.values
    if values.size:
        population = draws[:, draws.shape[1] - estimate.structure.n_population :]
        rho = sample.population.unpack(population)[2]
        explained = ((rho @ (values.T @ values) / len(values)) * rho).sum(axis=1)
        yield ("theta", "all covariates"), explained / (explained + 1 - (rho**2).sum(axis=1))


def _item_shares(
    estimate: Estimate, template: np.ndarray, kind: str, draws: Floats
) -> Iterator[tuple[tuple[str, str], Floats]]:
    structure = estimate.structure
    items = np.flatnonzero(structure.free[PARAMETERS.index(kind)])
    design = structure.design[items * structure.kinds + PARAMETERS.index(kind)]
    parts = {
        term.name: (design[:, term.at] @ draws[:, term.at].T).T
        for term in structure.terms
        if term.kind == kind and term.name != "intercept"
    }
    if not parts or len(items) < 2:
        return
    features = {n.removeprefix(FEATURE): part for n, part in parts.items() if n.startswith(FEATURE)}
    total = np.maximum(np.sum(list(parts.values()), axis=0).var(axis=1), 1e-300)
    residuals = {f"{name} residual": parts[name] for name in ("template", "clone") if name in parts}
    combined = {"all features": np.sum(list(features.values()), axis=0)} if features else {}
    for name, part in (features | combined | residuals).items():
        yield (kind, name), part.var(axis=1) / total
    _, first, inverse = np.unique(template[items], return_index=True, return_inverse=True)
    of_templates = [
        part for part in features.values() if (part[0, first][inverse] == part[0]).all()
    ]
    if of_templates and "template" in parts:
        explained = np.sum(of_templates, axis=0)
        share = explained.var(axis=1) / (explained.var(axis=1) + parts["template"].var(axis=1))
        yield (kind, "template features, between templates"), share


def _rows(kind: str, names: list[str], described: Floats) -> list[Row]:
    return [
        {"parameter": kind, "effect": name}
        | {column: None if np.isnan(v) else v for column, v in zip(COLUMNS, values, strict=True)}
        for name, values in zip(names, described.T.tolist(), strict=True)
    ]
