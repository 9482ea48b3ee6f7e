"""The likelihood against direct integration, and every derivative against finite differences."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

from ninthcell.scoring.calibration import models, modes
from ninthcell.scoring.calibration.density import Density
from ninthcell.scoring.calibration.likelihood import Likelihood
from ninthcell.scoring.calibration.objective import Objective
from ninthcell.scoring.calibration.options import Specification
from ninthcell.scoring.calibration.sample import prepare
from ninthcell.scoring.calibration.skew import mean_gradient
from ninthcell.scoring.parameters import read_parameters
from ninthcell.scoring.progress import silent
from ninthcell.scoring.responses import read_responses
from tests.scoring.calibration.simulated import person_table, study

GRID = np.linspace(-8, 8, 96)
CASES = {
    "1pl ml": {"model": "1pl", "method": "ml"},
    "4pl ml": {"model": "4pl", "method": "ml"},
    "3pl map, sparse": {"model": "3pl", "method": "map", "n_items": 24, "length": 4},
    "3pl ml, large and complete": {"model": "3pl", "method": "ml", "people": 1300, "n_items": 18},
    "1pl hierarchical": {"model": "1pl"},
    "4pl hierarchical, some missing": {"model": "4pl", "length": 5},
    "3pl plain": {"model": "3pl", "priors": "plain"},
    "2pl, a long test": {"model": "2pl", "method": "map", "people": 20, "n_items": 70},
    "anchors, groups and covariates": {"model": "3pl", "anchors": 1, "groups": 1, "covariates": 1},
    "groups, sparse": {"model": "2pl", "groups": 1, "n_items": 24, "length": 4},
    "amis6 with covariates": {"model": "amis6", "covariates": 1},
}


def pulse():
    pass


def problem(model, method="mcmc", priors=None, people=60, n_items=6, length=None, **extras):
    data, rng = study(people, n_items, length, guessing=0.15), np.random.default_rng(3)
    features = data.items[["item_id"]].assign(
        template=np.arange(n_items) // 2, size=rng.normal(size=n_items)
    )
    covariates = person_table(people, a=rng.normal(size=people), b=rng.normal(size=people))
    sample = prepare(
        read_responses(data.responses),
        None,
        read_parameters(data.items[:2]) if extras.get("anchors") else None,
        features if "amis" in model else None,
        covariates if extras.get("covariates") else None,
        groups=person_table(people, group=np.arange(people) % 3) if extras.get("groups") else None,
    )
    specification = Specification.of(model, method, priors, has_features="amis" in model)
    likelihood = Likelihood(sample.patterns, sample.population, GRID)
    return sample, models.build(sample, specification), likelihood


def somewhere(structure, likelihood):
    noise = np.random.default_rng(4).uniform(0, 0.15, len(structure.start))
    return Objective(structure, likelihood, structure.prior_sd**-2).at(structure.start + noise)


def differences(function, at, step=1e-5):
    return np.array([function(at + h) - function(at - h) for h in step * np.eye(len(at))]) / (
        2 * step
    )


@pytest.mark.parametrize("case", ["4pl ml", "3pl map, sparse", "anchors, groups and covariates"])
def test_likelihood_is_the_integral_over_theta(case):
    sample, structure, likelihood = problem(**CASES[case])
    point, trials = somewhere(structure, likelihood).point, sample.trials
    values, n_groups = point.population_values, sample.population.n_groups
    rho = np.tanh(values[2 * n_groups :]) / np.sqrt(2)

    def integral(person, skip=None):
        own = np.flatnonzero(trials.person == person)
        own = own[trials.item[own] != skip]
        alpha, beta, gamma, psi = point.items[:, trials.item[own]]
        group = sample.group[person]
        centre, sd = (values[group], np.exp(values[n_groups + group])) if n_groups else (0, 1)
        mean, sd = centre + sd * sample.covariates.values[person] @ rho, sd * np.sqrt(1 - rho @ rho)

        def density(z):
            p = gamma + (1 - gamma - psi) * special.expit(alpha * (mean + sd * z) - beta)
            return np.where(trials.correct[own], p, 1 - p).prod() * np.exp(-z * z / 2)

        return np.log(integrate.quad(density, -9, 9)[0] / np.sqrt(2 * np.pi))

    assert point.value == pytest.approx(sum(map(integral, range(len(trials.people)))), abs=1e-6)
    entry = sample.patterns.starts[sample.patterns.of_person[7]]
    left_out = integral(7) - integral(7, skip=sample.patterns.cells[entry] // 2)
    assert point.by_response()[entry] == pytest.approx(left_out, abs=1e-7)


@pytest.mark.parametrize("case", CASES)
def test_gradient_and_information_match_finite_differences(case):
    state = somewhere(*problem(**CASES[case])[1:])
    at, x = state.objective.at, state.coefficients
    assert state.gradient == pytest.approx(
        differences(lambda y: at(y).value, x), rel=1e-5, abs=1e-4
    )
    expected = -differences(lambda y: at(y).gradient, x)
    scale = np.sqrt(np.abs(np.outer(expected.diagonal(), expected.diagonal()))) + 1
    assert np.abs((state.information(pulse) - expected) / scale).max() < 2e-4


@pytest.mark.parametrize("case", [case for case in CASES if " ml" not in case])
def test_the_skew_is_the_mean_gradient_over_every_direction(case):
    state = somewhere(*problem(**CASES[case])[1:])
    at, x = state.objective.at, state.coefficients
    root = np.random.default_rng(7).normal(0, 0.1, (len(x), 5))
    bends = [at(x + h).gradient + at(x - h).gradient - 2 * state.gradient for h in root.T / 100]
    assert mean_gradient(state, root @ root.T, pulse) == pytest.approx(
        sum(bends) * 100**2 / 2, rel=1e-3, abs=1e-4
    )


def sampler_density(case):
    _, structure, likelihood = problem(**CASES[case])
    guide = modes.approximate(structure, likelihood, pulse)
    return structure, likelihood, Density.of(guide, likelihood)


SAMPLED = [case for case in CASES if " ml" not in case]


@pytest.mark.parametrize("case", SAMPLED)
def test_compiled_gradient_matches_finite_differences(case):
    density = sampler_density(case)[2]
    function, position = density.function(), np.random.default_rng(5).normal(size=density.size)
    expected = differences(lambda y: function(y)[0], position)
    assert function(position)[1] == pytest.approx(expected, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("case", SAMPLED)
def test_compiled_density_is_the_posterior_written_plainly(case):
    """Up to a constant, and with the Jacobian of the sampler's coordinates taken numerically."""
    structure, likelihood, density = sampler_density(case)
    spreads = structure.spreads
    below = np.tril_indices(len(spreads) if structure.correlated else 0, -1)

    def natural(position):
        x, log_sd, correlation = (part[0] for part in density.unpack(position[None], silent))
        return x, np.exp(log_sd), correlation

    def flat(position):
        x, sd, correlation = natural(position)
        return np.concatenate([x, sd, correlation[below]])

    def plain(position):
        x, sd, correlation = natural(position)
        value = likelihood.at(*structure.parameters(x)).value
        fixed = np.isfinite(structure.prior_sd)
        for spread, own in zip(spreads, sd, strict=True):
            fixed[spread.term.at] = False
            value += stats.t.logpdf(own, min(spread.degrees, 1e9), scale=spread.scale)
            if not structure.correlated:
                value += stats.norm.logpdf(x[spread.term.at], scale=own).sum()
        if structure.correlated:  # LKJ(1) is uniform over correlation matrices.
            effects = np.column_stack([x[spread.term.at] for spread in spreads])
            value += (
                stats.multivariate_normal(cov=correlation * np.outer(sd, sd)).logpdf(effects).sum()
            )
        if structure.scale:
            index, scale = structure.scale
            value += stats.halfnorm.logpdf(np.exp(x[index]), scale=scale) + x[index]
        value += stats.norm.logpdf(
            x[fixed], structure.prior_mean[fixed], structure.prior_sd[fixed]
        ).sum()
        return value + np.linalg.slogdet(differences(flat, position))[1]

    positions = np.random.default_rng(6).normal(scale=0.8, size=(3, density.size))
    gaps = [density.function()(position)[0] - plain(position) for position in positions]
    assert np.ptp(gaps) < 1e-4


def test_an_item_met_twice_counts_twice():
    sample, structure, _ = problem("2pl", "map")
    trials = sample.trials
    twice = trials.select(np.tile(np.arange(len(trials.item)), 2))
    doubled = prepare(replace(twice, correct=np.append(trials.correct, ~trials.correct)), None)
    state = somewhere(structure, Likelihood(doubled.patterns, doubled.population, GRID))
    expected = -differences(lambda y: state.objective.at(y).gradient, state.coefficients)
    assert (doubled.patterns.counts == 60).all()
    assert state.information(pulse) == pytest.approx(expected, abs=1e-3)


def test_equal_patterns_collapse():
    wide = pd.DataFrame([[1, 0, 1], [1, 0, np.nan], [0, 1, 1]] * 5, columns=list("abc"))
    patterns = prepare(read_responses(wide), None).patterns
    assert patterns.weight.tolist() == [5, 5, 5]
    assert patterns.counts.tolist() == [[5, 10], [10, 5], [0, 10]]
