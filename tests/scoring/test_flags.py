import numpy as np
import pytest
from scipy.optimize import brentq

from ninthcell.scoring.flags import FLAGS, review
from ninthcell.scoring.irt import Items
from tests.scoring.reference import chance_right, simulate, trials_of

ITEMS = Items.of(1.3, np.linspace(-3, 3, 16), 0.25)
EASY_RIGHT = (ITEMS.beta < 0).astype(int)


def test_fit_is_snijders_statistic_at_the_posterior_mode():
    answers = np.array([1, 1, 0, 1, 1, 0, 1, 1, 0, 0, 1, 0, 0, 0, 1, 0])

    def curves(theta):
        below, right, above = chance_right(ITEMS, theta + np.array([-1e-5, 0, 1e-5])).T
        slope = (above - below) / 2e-5
        return right, slope, slope / (right * (1 - right))

    mode = brentq(lambda t: (answers - curves(t)[0]) @ curves(t)[2] - t, -4, 4)
    right, slope, r = curves(mode)
    w = np.log(right / (1 - right))
    c = (slope @ w) / (slope @ r)
    expected = ((answers - right) @ w - c * mode) / np.sqrt(
        (w - c * r) ** 2 @ (right * (1 - right))
    )
    found = review(trials_of(answers), ITEMS, theta=np.array([mode])).person_fit
    assert found == pytest.approx([expected], abs=1e-6)


def test_fit_is_near_its_nominal_distribution_under_the_model():
    reviewed = review(trials_of(simulate(ITEMS, 20_000)[1]), ITEMS)
    assert abs(reviewed.person_fit.mean()) < 0.2
    assert reviewed.person_fit.std() == pytest.approx(1, abs=0.1)
    assert 0.005 < np.mean(["misfit" in flags for flags in reviewed.flags]) < 0.025


def test_each_flag_marks_its_own_person():
    answers = np.array([EASY_RIGHT, 1 - EASY_RIGHT, np.ones(16), EASY_RIGHT, np.arange(16) < 3])
    trials = trials_of(answers, rt=[[4], [10], [4], [10], [10]])
    reviewed = review(trials, ITEMS, focus_losses=[1, 0, 0, 2, 0])
    assert reviewed.flags == [(), *((name,) for name in FLAGS)]
    assert review(trials, None, focus_losses=[1, 0, 0, 2, 0]).flags[1:] == [
        (),
        (),
        ("focus_loss",),
        ("below_chance",),
    ]


def test_a_few_trials_or_none_are_not_judged():
    answers = np.array([[0, 0, 0, *[-1] * 12, 1], [-1] * 16, [0] * 16])
    reviewed = review(trials_of(answers, fault=[[False], [False], [True]]), ITEMS)
    assert np.isnan(reviewed.person_fit).all()
    assert reviewed.flags == [(), (), ()]


def test_identical_items_say_nothing_about_fit():
    assert np.isnan(review(trials_of(EASY_RIGHT), Items.of(np.ones(16), 0.5)).person_fit).all()
