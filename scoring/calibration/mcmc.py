"""Fitting by MCMC: the grid, the run, its checks, and a longer run if it fails them."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
from arviz_stats.base import array_stats

from ninthcell.scoring.calibration import quadrature, sampler
from ninthcell.scoring.calibration.density import Density, filled
from ninthcell.scoring.calibration.estimate import Estimate
from ninthcell.scoring.calibration.likelihood import Likelihood, Point
from ninthcell.scoring.calibration.marginals import Draws
from ninthcell.scoring.calibration.modes import Approximation
from ninthcell.scoring.calibration.options import Sampling
from ninthcell.scoring.calibration.posterior import Posterior
from ninthcell.scoring.irt import Floats
from ninthcell.scoring.progress import Progress

MOST_R_HAT, LEAST_ESS, MOST_DIVERGENT_SHARE = 1.01, 400, 0.001
_ATTEMPTS = ((1000, 0.0), (2000, 0.95), (4000, 0.99))
"""Draws in each chain, and the least target acceptance rate."""
_KEPT_DRAWS = 1000
_COARSENESS = 1.5
"""Every node costs in every gradient, so start from few and add what the error asks for."""
_GRID_TRIALS = 12
_GRID_AIM, _GRID_LIMIT = 3, 10
"""In units of the tolerance at a mode."""


def sample_posterior(
    guide: Approximation, settings: Sampling, seed: int, progress: Progress
) -> Estimate:
    structure, likelihood = guide.state.structure, guide.state.objective.likelihood
    trials = Estimate.at_mode(guide, seed).coefficient_draws()[:4]
    likelihood = replace(likelihood, grid=quadrature.first_grid(likelihood.patterns, _COARSENESS))
    likelihood = _regridded([likelihood.at(*structure.parameters(x)) for x in trials])
    attempts = _ATTEMPTS if settings.draws is None else ((settings.draws, 0.0),)
    seconds = 0.0
    for attempt, (draws, accept) in enumerate(attempts):
        current = replace(
            settings,
            draws=draws,
            warmup=settings.warmup * (attempt + 1),
            target_accept=max(
                settings.target_accept or (0.9 if structure.kinds > 2 else 0.8), accept
            ),
        )
        density = Density.of(guide, likelihood)
        sampler.load(density, progress)
        started = time.perf_counter()
        run = sampler.run(density, current, seed + attempt, progress)
        seconds += time.perf_counter() - started
        estimate = _estimate(guide, likelihood, density, run, progress)
        estimate.diagnostics.update(
            chains=current.chains, warmup=current.warmup, draws=draws, sampling_seconds=seconds
        )
        if not estimate.problems:
            break
        likelihood = _regridded(list(estimate.posterior.points(4, "Refining the grid", progress)))
    return estimate


def _regridded(points: list[Point]) -> Likelihood:
    likelihood = quadrature.adapt(points, _GRID_AIM * quadrature.tolerance(points[0].patterns))
    return replace(likelihood, grid=filled(likelihood.grid))


def _estimate(
    guide: Approximation,
    likelihood: Likelihood,
    density: Density,
    run: sampler.Run,
    progress: Progress,
) -> Estimate:
    structure = guide.state.structure
    chains, draws, _ = run.positions.shape
    x, log_spreads, matrices = density.unpack(run.positions.reshape(chains * draws, -1), progress)
    below = np.tril_indices(matrices.shape[1] if structure.correlated else 0, -1)
    correlations = matrices[:, below[0], below[1]]
    predictors = (structure.design @ x.T).T
    kept = predictors[np.linspace(0, len(x) - 1, min(len(x), _KEPT_DRAWS)).astype(int)]
    items = np.array([structure.apply(row)[0] for row in kept])
    posterior = Posterior(likelihood, items, kept[:, structure.n_item_predictors :])

    # Everything that is reported: the items, the population, and the terms that they share.
    shared = [term.at.start for term in structure.terms if term.at.stop - term.at.start == 1]
    reported = np.hstack([predictors[:, np.unique(structure.rows)], x[:, shared], log_spreads])
    diagnostics = diagnose(np.hstack([reported, correlations]).reshape(chains, draws, -1), progress)
    errors = list(
        map(quadrature.error, posterior.points(_GRID_TRIALS, "Checking the grid", progress))
    )
    diagnostics |= {
        "divergences": run.divergences,
        "gradients_per_draw": run.gradients_per_draw,
        "quadrature_error": float(np.mean(errors)),
    }
    nowhere = np.zeros(predictors.shape[1], bool)
    return Estimate(
        structure,
        posterior,
        Draws(predictors),
        Draws(x),
        Draws(log_spreads),
        lambda: x[:: max(1, len(x) // _KEPT_DRAWS)],
        posterior.mean().value,
        nowhere,
        nowhere,
        _problems(diagnostics, len(x), _GRID_LIMIT * quadrature.tolerance(likelihood.patterns)),
        Draws(correlations) if structure.correlated else None,
        diagnostics,
    )


def diagnose(draws: Floats, progress: Progress) -> dict[str, Any]:
    """The worst R-hat and effective sample sizes over chains × draws × parameters."""
    by_parameter = np.ascontiguousarray(draws.transpose(2, 0, 1))
    results = []
    for first in range(0, len(by_parameter), 25):
        progress("Checking convergence", first, len(by_parameter))
        part = by_parameter[first : first + 25]
        with np.errstate(invalid="ignore", divide="ignore"):  # A stuck chain has no variance.
            bulk, tail = (
                array_stats.ess(part),
                array_stats.ess(part, method="tail", prob=(0.05, 0.95)),
            )
            results.append([array_stats.rhat(part), bulk, tail])
    r_hat, bulk, tail = np.concatenate(results, axis=1)
    return {
        "r_hat": float(np.nan_to_num(r_hat, nan=99.0, posinf=99.0).max()),
        "ess_bulk": float(np.nan_to_num(bulk).min()),
        "ess_tail": float(np.nan_to_num(tail).min()),
    }


def _problems(diagnostics: dict[str, Any], n_draws: int, grid_limit: float) -> tuple[str, ...]:
    r_hat, divergences = diagnostics["r_hat"], diagnostics["divergences"]
    ess = min(diagnostics["ess_bulk"], diagnostics["ess_tail"])
    failed = {
        f"R-hat reaches {r_hat:.3f}, above {MOST_R_HAT}": r_hat > MOST_R_HAT,
        f"the least effective sample size is {ess:.0f}, below {LEAST_ESS}": ess < LEAST_ESS,
        f"{divergences} of {n_draws:,} draws diverged": divergences
        > MOST_DIVERGENT_SHARE * n_draws,
        "the grid for θ is too coarse for some draws": diagnostics["quadrature_error"] > grid_limit,
    }
    return tuple(problem for problem, holds in failed.items() if holds)
