"""The sampler's log density and its gradient, compiled by Numba.

It is `objective`'s density with the random terms' SDs and correlations as parameters too. The
likelihood is worked out in products, not sums of logs, and on an even grid both the logistic curves
and the normal densities follow from one exponential each by multiplication.

A position is (z, h). The coefficients are centre + root·z, which makes z standard normal under the
Laplace approximation. h gives the random terms' SDs and correlations. As those move, each random
effect's mean and SD move as they would under a normal likelihood, so z stays nearly independent of
h, and there is no funnel.
"""

import math
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from ninthcell.scoring.calibration import links
from ninthcell.scoring.irt import Bools, Floats

Index = NDArray[np.uint32]
"""Unsigned, so that the compiled code has no test for negative indices."""

LANES = 8
"""The number of nodes is a multiple of this."""
BATCH = 4
"""Patterns are padded to a multiple of this many cells, and cells to as many patterns."""

# Reordering sums lets loops use vector instructions. Infinities and NaN keep their meaning.
_compiled = numba.njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp", "nsz"}
)
_log_link = numba.njit(inline="always")(links.log)
_logit_link = numba.njit(inline="always")(links.logit)
_probit_link = numba.njit(inline="always")(links.capped_probit)
_LOG, _LOGIT, _PROBIT = links.LOG, links.LOGIT, links.CAPPED_PROBIT


class Responses(NamedTuple):
    grid: Floats
    cells: Index
    cell_starts: Index
    """Each pattern's cells. The padding is a cell of probability 1."""
    owners: Index
    owner_starts: Index
    """Each cell's patterns. The padding is a pattern of weight 0."""
    weight: Floats
    stratum: Index
    group: NDArray[np.intp]
    covariates: Floats


class Model(NamedTuple):
    centre: Floats
    root: NDArray[np.float32]
    """Upper triangular. Any fixed matrix is a valid one, so single precision loses nothing."""
    rows: Index
    columns: Index
    values: Floats
    links: Index
    fixed: Floats
    free: Bools
    prior_mean: Floats
    precision: Floats
    """0 for random effects."""
    looseness: Floats
    """The prior's share in each random effect's precision, at the estimated SDs."""
    runs: Index
    """Where each random term starts and stops."""
    spreads: Floats
    """A row for each: its estimated SD; c, a and b, where the SD is c·softplus(a + b·h); and its
    prior's scale and 1 / degrees of freedom."""
    correlation_unit: float
    """0 where the terms are independent."""
    scale_index: int
    scale: float
    n_groups: int


class Scratch(NamedTuple):
    """One chain's working memory, each with a column for each node."""

    probability: Floats
    known: Floats
    prior: Floats
    posterior: Floats
    counts: Floats


@_compiled
def _shrinkage(looseness: float, narrowing: float) -> tuple[float, float]:
    """An effect's variance relative to the approximation's, and the prior's share in it now."""
    prior = looseness * narrowing**2
    variance = 1 / (1 - looseness + prior)
    return variance, prior * variance


@_compiled
def coefficients(position: Floats, model: Model) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """The coefficients, and what they came from.

    That is: root·z, the random effects' standardised residuals, the terms' log SDs, and the
    regression of each term on earlier residuals, with its residual SD on the diagonal.
    """
    n, n_terms = len(model.centre), len(model.runs)
    x, offset, residual = np.empty(n), np.empty(n), np.zeros(n)
    for i in range(n):
        row, z = model.root[i, i:], position[i:n]
        total = 0.0
        for j in range(len(row)):
            total += row[j] * z[j]
        x[i], offset[i] = model.centre[i] + total, total
    log_sd, regression = np.empty(n_terms), np.zeros((n_terms, n_terms))
    for k in range(n_terms):
        inner = model.spreads[k, 2] + model.spreads[k, 3] * position[n + k]
        softplus = max(inner, 0.0) + math.log1p(math.exp(-abs(inner)))
        log_sd[k] = math.log(model.spreads[k, 1] * softplus)
        partners = k if model.correlation_unit else 0
        norm = 1.0
        for m in range(partners):
            slot = n + n_terms + k * (k - 1) // 2 + m
            regression[k, m] = math.sinh(model.correlation_unit * position[slot])
            norm += regression[k, m] ** 2
        rest = regression[k, k] = math.exp(log_sd[k]) / math.sqrt(norm)
        first = np.intp(model.runs[k, 0])
        for j in range(first, np.intp(model.runs[k, 1])):
            expected = 0.0
            for m in range(partners):
                expected += regression[k, m] * residual[np.intp(model.runs[m, 0]) + j - first]
            variance, share = _shrinkage(model.looseness[j], model.spreads[k, 0] / rest)
            x[j] = variance * model.centre[j] + math.sqrt(variance) * offset[j]
            x[j] += share * rest * expected
            residual[j] = x[j] / rest - expected
    return x, offset, residual, log_sd, regression


@_compiled
def log_density(
    position: Floats, model: Model, responses: Responses, scratch: Scratch
) -> tuple[float, Floats]:
    x, offset, residual, log_sd, regression = coefficients(position, model)
    n, kinds, n_items = len(x), len(model.links), model.fixed.shape[1]
    n_population = 2 * model.n_groups + responses.covariates.shape[1]
    predictors = np.zeros(kinds * n_items + n_population)
    for e in range(len(model.rows)):
        predictors[model.rows[e]] += model.values[e] * x[model.columns[e]]
    items, slopes = _apply_links(predictors, model)

    by_predictor = np.zeros(len(predictors))
    population = kinds * n_items
    _fill_curves(items, responses.grid, scratch.probability, scratch.known)
    value = _integrate(
        predictors[population:], model.n_groups, responses, scratch, by_predictor[population:]
    )
    _item_gradient(items, slopes, responses, scratch, by_predictor)

    by_x = np.zeros(n)
    for e in range(len(model.rows)):
        by_x[model.columns[e]] += model.values[e] * by_predictor[model.rows[e]]
    for i in range(n):
        distance = x[i] - model.prior_mean[i]
        value -= 0.5 * model.precision[i] * distance**2
        by_x[i] -= model.precision[i] * distance
    if model.scale_index >= 0:
        square = math.exp(2 * x[model.scale_index]) / model.scale**2
        value += x[model.scale_index] - square / 2
        by_x[model.scale_index] += 1 - square

    gradient = np.zeros(len(position))
    value += _random_terms(model, x, offset, residual, log_sd, regression, by_x, gradient[n:])
    for i in range(n):
        row, by_z, pull = model.root[i, i:], gradient[i:n], by_x[i]
        for j in range(len(row)):
            by_z[j] += row[j] * pull
    return value, gradient


@_compiled
def _random_terms(
    model: Model,
    x: Floats,
    offset: Floats,
    residual: Floats,
    log_sd: Floats,
    regression: Floats,
    by_x: Floats,
    by_h: Floats,
) -> float:
    """Their log density. Runs `coefficients` backwards, leaving in `by_x` the pull on root·z."""
    n_terms = len(log_sd)
    value, by_residual = 0.0, np.zeros(len(x))
    for k in range(n_terms - 1, -1, -1):
        partners = k if model.correlation_unit else 0
        rest, by_log_rest, by_regression = regression[k, k], 0.0, np.zeros(n_terms)
        log_rest = math.log(rest)
        first = np.intp(model.runs[k, 0])
        for j in range(first, np.intp(model.runs[k, 1])):
            variance, share = _shrinkage(model.looseness[j], model.spreads[k, 0] / rest)
            value += 0.5 * (math.log(variance) - residual[j] ** 2) - log_rest
            pull = by_residual[j] - residual[j]
            total, expected = by_x[j] + pull / rest, x[j] - rest * residual[j]
            by_expected = total * share * rest - pull
            motion = 2 * variance * model.centre[j] + math.sqrt(variance) * offset[j]
            motion += expected * (2 * share - 1)
            by_log_rest += share * (total * motion + 1) - pull * x[j] / rest - 1
            by_x[j] = total * math.sqrt(variance)
            for m in range(partners):
                partner = np.intp(model.runs[m, 0]) + j - first
                by_regression[m] += by_expected * residual[partner]
                by_residual[partner] += by_expected * regression[k, m]

        sd, inverse_df = math.exp(log_sd[k]), model.spreads[k, 5]
        square = (sd / model.spreads[k, 4]) ** 2
        tail = math.log1p(square * inverse_df) / inverse_df if inverse_df else square
        sigmoid = -math.expm1(-sd / model.spreads[k, 1])
        value += math.log(sigmoid) - 0.5 * (1 + inverse_df) * tail
        by_log_sd = by_log_rest - (1 + inverse_df) * square / (1 + square * inverse_df)
        by_inner = by_log_sd * model.spreads[k, 1] * sigmoid / sd + 1 - sigmoid
        by_h[k] = by_inner * model.spreads[k, 3]

        # LKJ(1) makes each row of regression weights a ∝ (1 + |a|²)^(−(K + 1) / 2).
        log_norm = 2 * (log_sd[k] - log_rest)
        value -= 0.5 * (n_terms + 1) * log_norm
        for m in range(partners):
            a = regression[k, m]
            cosh = math.sqrt(1 + a * a)
            value += math.log(cosh)
            by_a = by_regression[m] - (by_log_rest + n_terms + 1) * a * math.exp(-log_norm)
            by_h[n_terms + k * (k - 1) // 2 + m] = model.correlation_unit * (by_a * cosh + a / cosh)
    return value


@_compiled
def _apply_links(predictors: Floats, model: Model) -> tuple[Floats, Floats]:
    kinds = len(model.links)
    items, slopes = model.fixed.copy(), np.zeros((kinds, model.fixed.shape[1]))
    for k in range(kinds):
        link = model.links[k]
        for i in range(items.shape[1]):
            if model.free[k, i]:
                value, slope = predictors[i * kinds + k], 1.0
                if link == _LOG:
                    value, slope, _ = _log_link(value)
                elif link == _LOGIT:
                    value, slope, _ = _logit_link(value)
                elif link == _PROBIT:
                    value, slope, _ = _probit_link(value)
                items[k, i], slopes[k, i] = value, slope
    return items, slopes


@_compiled
def _fill_curves(items: Floats, grid: Floats, probability: Floats, known: Floats) -> None:
    n_nodes, step = len(grid), grid[1] - grid[0]
    odds = np.empty(n_nodes)
    for i in range(items.shape[1]):
        alpha, beta, gamma, psi = items[0, i], items[1, i], items[2, i], items[3, i]
        logit, fall = beta - alpha * grid[0], math.exp(-alpha * step)
        if abs(logit) + abs(alpha) * step * n_nodes < 600:
            current = math.exp(logit)
            for q in range(n_nodes):
                odds[q] = current
                current *= fall
        else:
            for q in range(n_nodes):
                odds[q] = math.exp(min(max(beta - alpha * grid[q], -200.0), 200.0))
        span = 1 - gamma - psi
        for q in range(n_nodes):
            share = 1 / (1 + odds[q])
            known[i, q] = share
            probability[2 * i, q] = psi + span * (odds[q] * share)
            probability[2 * i + 1, q] = gamma + span * share


@_compiled
def _fill_prior(grid: Floats, mean: float, sd: float, prior: Floats, s: int) -> float:
    """The normal density relative to its value at the nearest node. Returns the log of that."""
    step = (grid[1] - grid[0]) / sd
    place = (mean - grid[0]) / (grid[1] - grid[0]) + 0.5
    peak = int(min(place, len(grid) - 1.0)) if place > 0 else 0
    z = (grid[peak] - mean) / sd
    shrink, up = math.exp(-step * step), math.exp(-step * (z + step / 2))
    down, density = shrink / up, 1.0
    for q in range(peak, len(grid)):
        prior[s, q] = density
        density *= up
        up *= shrink
    density = 1.0
    for q in range(peak - 1, -1, -1):
        density *= down
        down *= shrink
        prior[s, q] = density
    return float(-0.5 * z * z)


@_compiled
def _integrate(
    population: Floats, n_groups: int, data: Responses, scratch: Scratch, gradient: Floats
) -> float:
    """The log-likelihood and its gradient in `population`. Leaves the weighted posteriors."""
    grid, (n_strata, n_covariates) = data.grid, data.covariates.shape
    rho, rho_slope, unexplained = np.empty(n_covariates), np.empty(n_covariates), 1.0
    for c in range(n_covariates):
        rho[c] = math.tanh(population[2 * n_groups + c]) / math.sqrt(n_covariates)
        rho_slope[c] = (1 - n_covariates * rho[c] ** 2) / math.sqrt(n_covariates)
        unexplained -= rho[c] ** 2
    moments = np.zeros((n_strata, 7))  # group SD, shift, mean, log peak, people, Σθ, Σθ²
    for s in range(n_strata):
        g, shift = data.group[s], 0.0
        for c in range(n_covariates):
            shift += data.covariates[s, c] * rho[c]
        sd = math.exp(population[n_groups + g]) if g >= 0 else 1.0
        mean = sd * shift + (population[g] if g >= 0 else 0.0)
        moments[s, 0], moments[s, 1], moments[s, 2] = sd, shift, mean
        moments[s, 3] = _fill_prior(grid, mean, sd * math.sqrt(unexplained), scratch.prior, s)

    value = _fill_posteriors(data, scratch, moments)
    log_unit = math.log((grid[1] - grid[0]) / math.sqrt(2 * math.pi * unexplained))
    for s in range(n_strata):
        g, sd, mean, people = data.group[s], moments[s, 0], moments[s, 2], moments[s, 4]
        variance = sd * sd * unexplained
        by_mean = (moments[s, 5] - people * mean) / variance
        by_log_sd = (moments[s, 6] - mean * (2 * moments[s, 5] - people * mean)) / variance - people
        value += people * (moments[s, 3] + log_unit)
        if g >= 0:
            value -= people * population[n_groups + g]
            gradient[g] += by_mean
            gradient[n_groups + g] += by_log_sd + by_mean * sd * moments[s, 1]
        for c in range(n_covariates):
            by_rho = by_mean * sd * data.covariates[s, c] - by_log_sd * rho[c] / unexplained
            gradient[2 * n_groups + c] += by_rho * rho_slope[c]
    return value


@_compiled
def _fill_posteriors(data: Responses, scratch: Scratch, moments: Floats) -> float:
    grid, cells, table, posterior = data.grid, data.cells, scratch.probability, scratch.posterior
    value, n_nodes = 0.0, len(grid)
    row = np.empty(n_nodes)
    for p in range(len(data.weight)):
        s, weight = data.stratum[p], data.weight[p]
        for q in range(n_nodes):
            row[q] = scratch.prior[s, q]
        first = np.intp(data.cell_starts[p])
        for n in range(first, np.intp(data.cell_starts[p + 1]), BATCH):
            a, b, c, d = cells[n], cells[n + 1], cells[n + 2], cells[n + 3]
            for q in range(n_nodes):
                row[q] *= table[a, q] * table[b, q] * table[c, q] * table[d, q]
            if (n - first) % 64 == 60:  # Before a long test's product can underflow.
                total = 0.0
                for q in range(n_nodes):
                    total += row[q]
                for q in range(n_nodes):
                    row[q] /= total
                value += weight * math.log(total)
        total = first_moment = second_moment = 0.0
        for q in range(n_nodes):
            total += row[q]
            first_moment += row[q] * grid[q]
            second_moment += row[q] * grid[q] * grid[q]
        value += weight * math.log(total)
        share = weight / total
        for q in range(n_nodes):
            posterior[p, q] = row[q] * share
        moments[s, 4] += weight
        moments[s, 5] += first_moment * share
        moments[s, 6] += second_moment * share
    return value


@_compiled
def _item_gradient(
    items: Floats, slopes: Floats, data: Responses, scratch: Scratch, gradient: Floats
) -> None:
    grid, owners, posterior, counts = data.grid, data.owners, scratch.posterior, scratch.counts
    kinds, n_nodes = len(slopes), len(grid)
    for i in range(items.shape[1]):
        for outcome in range(2):
            cell = 2 * i + outcome
            for q in range(n_nodes):
                counts[outcome, q] = 0.0
            for n in range(
                np.intp(data.owner_starts[cell]), np.intp(data.owner_starts[cell + 1]), BATCH
            ):
                a, b, c, d = owners[n], owners[n + 1], owners[n + 2], owners[n + 3]
                for q in range(n_nodes):
                    counts[outcome, q] += (
                        posterior[a, q] + posterior[b, q] + posterior[c, q] + posterior[d, q]
                    )
        by_alpha = by_beta = by_gamma = by_psi = 0.0
        for q in range(n_nodes):
            share = scratch.known[i, q]
            pull = (
                counts[1, q] / scratch.probability[2 * i + 1, q]
                - counts[0, q] / scratch.probability[2 * i, q]
            )
            by_alpha += pull * share * (1 - share) * grid[q]
            by_beta -= pull * share * (1 - share)
            by_gamma += pull * (1 - share)
            by_psi -= pull * share
        span = 1 - items[2, i] - items[3, i]
        by_kind = (span * by_alpha, span * by_beta, by_gamma, by_psi)
        for k in range(kinds):
            gradient[i * kinds + k] = by_kind[k] * slopes[k, i]
