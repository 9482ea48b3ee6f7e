import math

import numpy as np
import pytest
from scipy import integrate, stats

from ninthcell.scoring.irt import Items, logistic
from tests.scoring.reference import chance_right, simulate

ITEMS = Items.of([1.3, 0.7, 2.1], [0.5, -1.0, 2.0], [0.25, 0.0, 0.1], [0.0, 0.0, 0.05])
PREDICTED = Items.of(1.3, 0.4, 0.25, alpha_sd=0.22, beta_sd=1.03)
THETA = np.array([-2.0, 0.0, 0.5, 3.0])


def test_beta_is_an_intercept_on_the_logistic_metric():
    expected = 0.25 + 0.75 / (1 + math.exp(-(1.3 * 2 - 0.5)))
    assert ITEMS.probability(2.0)[0, 0] == pytest.approx(expected, abs=1e-15)
    assert ITEMS.probability(THETA) == pytest.approx(chance_right(ITEMS, THETA), abs=1e-15)


@pytest.mark.parametrize("items", [ITEMS, PREDICTED])
def test_information_is_the_squared_slope_over_the_variance(items):
    right = items.probability(THETA)
    slope = (items.probability(THETA + 1e-5) - items.probability(THETA - 1e-5)) / 2e-5
    assert items.information(THETA) == pytest.approx(slope**2 / (right * (1 - right)), rel=1e-6)


def test_far_tails_keep_their_size():
    right, wrong = Items.of(1.0, 0.0).log_probabilities([-200, 200, -1e6, 1e6])
    assert [right[0, 0], wrong[0, 1]] == pytest.approx([-200, -200])
    assert np.isfinite([right, wrong]).all()
    assert logistic(np.array([-1e9, 0, 1e9])) == pytest.approx([0, 0.5, 1])


def test_a_predicted_item_is_averaged_over_both_errors():
    def weighted(alpha, beta):
        density = np.exp(-0.5 * (((alpha - 1.3) / 0.22) ** 2 + ((beta - 0.4) / 1.03) ** 2))
        return density / (2 * np.pi * 0.22 * 1.03) / (1 + np.exp(beta - alpha * 1.5))

    known = integrate.dblquad(weighted, -8, 9, -0.5, 3.1)[0]
    assert PREDICTED.probability(1.5)[0, 0] == pytest.approx(0.25 + 0.75 * known, abs=1e-7)
    assert PREDICTED.provisional
    assert not ITEMS.provisional


def test_reliability_is_the_correlation_of_two_simulated_sittings():
    items = Items.of(1.3, np.linspace(-2, 2, 12), 0.25)
    theta, first = simulate(items, 100_000)
    second = np.random.default_rng(1).random(first.shape) < chance_right(items, theta).T
    retest = stats.pearsonr(first.sum(axis=1), second.sum(axis=1)).statistic
    assert items.reliability() == pytest.approx(retest, abs=0.006)


def test_take_and_the_test_curve():
    taken = ITEMS.take([2, 0])
    assert taken.ids == ("3", "1")
    assert taken.expected_score(THETA) == pytest.approx(chance_right(ITEMS, THETA)[[2, 0]].sum(0))
