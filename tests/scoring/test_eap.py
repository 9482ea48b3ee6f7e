from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import stats

from ninthcell.scoring import eap
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Items
from tests.scoring.reference import brute_force, simulate, trials_of


def mars_like(count, seed=0):
    rng = np.random.default_rng(seed)
    return Items.of(rng.normal(1.3, 0.2, count), rng.normal(0.2, 1.5, count), 0.25)


def assert_accurate(items, answers, tolerance=1e-4):
    found = eap.estimate(trials_of(answers), items)
    mean, sd, lower, upper = brute_force(items, answers)
    assert found.theta == pytest.approx(mean, abs=tolerance)
    assert found.se == pytest.approx(sd, abs=tolerance)
    assert found.lower == pytest.approx(lower, abs=1e-3)
    assert found.upper == pytest.approx(upper, abs=1e-3)


def test_fault_22_all_4096_patterns_match_gauss_hermite_integration():
    items = mars_like(12)
    answers = np.array(list(product((0, 1), repeat=12)))
    nodes, weights = np.polynomial.hermite_e.hermegauss(150)
    right = 0.25 + 0.75 / (1 + np.exp(items.beta[:, None] - np.outer(items.alpha, nodes)))
    posterior = np.where(answers[:, :, None], right, 1 - right).prod(axis=1) * weights
    posterior /= posterior.sum(axis=1, keepdims=True)
    mean = posterior @ nodes
    found = eap.estimate(trials_of(answers), items)
    assert found.theta == pytest.approx(mean, abs=1e-4)
    assert found.se == pytest.approx(np.sqrt(posterior @ nodes**2 - mean**2), abs=1e-4)


@pytest.mark.parametrize("length", [1, 12, 60, 500])
def test_fault_23_extreme_and_ordinary_patterns_are_accurate(length):
    items = mars_like(length)
    hardest_only = (items.beta > np.median(items.beta)).astype(int)
    extremes = [np.ones(length, int), np.zeros(length, int), hardest_only]
    assert_accurate(items, np.vstack([*extremes, simulate(items, 12)[1]]))


def test_fault_23_all_timed_out_scores_as_all_wrong():
    items = mars_like(16)
    found = eap.estimate(trials_of(np.ones(16), timed_out=True, rt=np.nan), items)
    assert found.theta == pytest.approx(brute_force(items, np.zeros((1, 16)))[0], abs=1e-4)


def test_fault_23_a_posterior_far_outside_the_usual_range():
    items = Items.of(np.full(200, 2.0), 18.0)
    assert_accurate(items, np.ones((1, 200)))
    assert eap.estimate(trials_of(np.ones(200)), items).theta[0] > 10


@pytest.mark.parametrize("seed", range(4))
def test_steep_negative_and_lapsing_items_with_gaps(seed):
    rng = np.random.default_rng(seed)
    alpha = rng.lognormal(1, 1, 20).clip(0, 40) * rng.choice([1, 1, 1, -1], 20)
    items = Items.of(alpha, alpha * rng.normal(size=20), 0.2, rng.choice([0, 0.05]))
    answers = rng.integers(-1, 2, (20, 20))
    assert_accurate(items, answers)


def test_a_peak_between_two_grid_points_is_found():
    items = Items.of([100, 100], [10, 20], 0.05, 0.05)
    assert_accurate(items, [[1, 0]])


def test_fault_24_no_response_means_no_score():
    items = mars_like(3)
    answers = np.array([[-1, -1, -1], [1, 1, 1], [1, 0, -1], [-1, -1, -1]])
    found = eap.estimate(trials_of(answers, fault=[[False], [True], [False], [False]]), items)
    for column in vars(found).values():
        assert np.isnan(column).tolist() == [True, True, False, True]
    assert np.isnan(eap.estimate(trials_of([[-1, -1, -1]]), items).theta).all()
    assert len(eap.estimate(trials_of(np.empty((0, 3))), items).theta) == 0


@pytest.mark.parametrize("bank", [10, 200])
def test_a_score_does_not_depend_on_who_else_is_scored_or_on_row_order(bank):
    items, rng = mars_like(bank), np.random.default_rng(0)
    answers = simulate(items, 2500)[1]
    answers[rng.random(answers.shape) > rng.random((2500, 1)) ** 3] = -1
    trials = trials_of(answers)
    together = eap.estimate(trials.select(rng.permutation(len(trials.item))), items)
    for person in range(0, 2500, 50):
        alone = eap.estimate(trials_of(answers[person]), items)
        for name, column in vars(alone).items():
            assert column[0] == pytest.approx(vars(together)[name][person], abs=1e-10, nan_ok=True)


@pytest.mark.parametrize("length", [12, 60])
def test_a_large_complete_matrix_is_as_accurate_in_any_order_and_with_a_gap(length):
    items = mars_like(length)
    answers = simulate(items, 12_000)[1]
    trials = trials_of(answers)
    found = np.array(list(vars(eap.estimate(trials, items)).values()))
    expected = np.array(brute_force(items, answers[::100]))
    assert found[:2, ::100] == pytest.approx(expected[:2], abs=1e-4)
    assert found[2:, ::100] == pytest.approx(expected[2:], abs=1e-3)
    rows = np.arange(len(trials.item))
    swapped = rows.copy()
    swapped[[length + 1, 2 * length + 1]] = 2 * length + 1, length + 1
    for order in (swapped, rows[::-1], rows[1:]):
        again = np.array(list(vars(eap.estimate(trials.select(order), items)).values()))
        np.testing.assert_allclose(again[:, 1:], found[:, 1:], atol=1e-10)


def test_an_item_taken_twice_counts_twice():
    items = mars_like(2)
    trials = trials_of([[0, 0], [1, -1]] * 1000)
    twice = replace(trials, item=np.zeros_like(trials.item))
    expected = brute_force(items.take([0, 0]), [[0, 0], [1, -1]])[0]
    assert eap.estimate(twice, items).theta[:2] == pytest.approx(expected, abs=1e-4)


def test_items_are_matched_by_id():
    items = mars_like(3)
    shuffled = eap.estimate(trials_of([0, 1, 1], ("3", "1", "2")), items)
    assert shuffled.theta == pytest.approx(brute_force(items, [[1, 1, 0]])[0], abs=1e-4)
    with pytest.raises(InputError, match=r"Unknown items.*x"):
        eap.estimate(trials_of([0, 1], ("1", "x")), items)


def test_intervals_cover_simulated_truth_and_errors_are_the_stated_size():
    items = mars_like(16)
    theta, answers = simulate(items, 40_000)
    found = eap.estimate(trials_of(answers), items)
    assert np.mean(theta < found.lower) == pytest.approx(0.025, abs=0.003)
    assert np.mean(theta > found.upper) == pytest.approx(0.025, abs=0.003)
    assert np.mean((theta - found.theta) ** 2) == pytest.approx(np.mean(found.se**2), rel=0.02)


def test_predicted_parameters_widen_the_posterior():
    items = mars_like(16)
    predicted = replace(items, beta_sd=np.full(16, 1.03))
    trials = trials_of(simulate(items, 50)[1])
    assert (eap.estimate(trials, predicted).se > eap.estimate(trials, items).se).all()


def test_the_trajectory_is_the_score_after_each_answer():
    items = mars_like(5)
    fault = [True, False, False, True, False]
    path = eap.trajectory(trials_of([[0] * 5, [1, 1, 0, 1, 1]], fault=fault), items, person=1)
    so_far = [[-1, 1, -1, -1, -1], [-1, 1, 0, -1, -1], [-1, 1, 0, -1, -1], [-1, 1, 0, -1, 1]]
    mean, sd, _, _ = brute_force(items, so_far)
    assert np.isnan(path.theta[0])
    assert path.theta[1:] == pytest.approx(mean, abs=1e-4)
    assert path.se[1:] == pytest.approx(sd, abs=1e-4)


def test_plausible_values_recover_the_population_that_eap_shrinks():
    items = mars_like(12)
    trials = trials_of(simulate(items, 20_000)[1])
    draws = eap.plausible_values(trials, items, 2, seed=3)
    assert stats.kstest(draws[:, 0], "norm").pvalue > 0.01
    assert eap.estimate(trials, items).theta.std() < 0.9
    assert np.array_equal(draws, eap.plausible_values(trials, items, 2, seed=3))
    assert not np.array_equal(draws, eap.plausible_values(trials, items, 2, seed=4))


def test_plausible_values_follow_one_persons_posterior():
    items, answers = mars_like(12), [[1, 0] * 6]
    draws = eap.plausible_values(trials_of(answers), items, 20_000)[0]
    mean, sd, lower, upper = (column[0] for column in brute_force(items, answers))
    assert [draws.mean(), draws.std()] == pytest.approx([mean, sd], abs=0.015)
    assert np.quantile(draws, [0.025, 0.975]) == pytest.approx([lower, upper], abs=0.04)


def test_percentile():
    theta = [-3, -0.5, 0, 1.96, np.nan]
    assert eap.percentile(theta) == pytest.approx(100 * stats.norm.cdf(theta), nan_ok=True)
