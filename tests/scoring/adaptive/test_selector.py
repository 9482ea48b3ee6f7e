"""The selector, one sitting at a time, against posteriors worked out by brute force."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from ninthcell.scoring import InputError
from ninthcell.scoring.adaptive import AdaptiveRules, Selector
from ninthcell.scoring.adaptive import selector as selection

GRID = np.linspace(-8, 8, 801)


def bank(size=120, clones=3, new=0):
    rng = np.random.default_rng(1)
    items = pd.DataFrame(
        {
            "item_id": [f"i{n}" for n in range(size)],
            "family": (np.arange(size) // clones).astype(str),
            "alpha": rng.lognormal(0.3, 0.3, size),
            "beta": rng.normal(0, 1.5, size),
            "gamma": rng.uniform(0, 0.25, size),
            "psi": rng.uniform(0, 0.05, size),
            "seconds": rng.uniform(5, 25, size),
        }
    )
    items.loc[size - new :, ["alpha", "beta", "gamma", "psi", "seconds"]] = np.nan
    return items


def chance(items, theta=GRID):
    a, b, g, p = (items[c].to_numpy()[:, None] for c in ("alpha", "beta", "gamma", "psi"))
    return g + (1 - g - p) / (1 + np.exp(b - a * theta))


def posterior(items, given, correct):
    weights, curves = np.exp(-(GRID**2) / 2), chance(items)
    for row, right in zip(given, correct, strict=True):
        if right is not None:
            weights = weights * (curves[row] if right else 1 - curves[row])
    return weights / weights.sum()


def variance(weights):
    weights = weights / weights.sum(axis=-1, keepdims=True)
    return weights @ GRID**2 - (weights @ GRID) ** 2


def sit(selector, answer=lambda trial: trial % 3 > 0, *, seed=0, barred=(), pace=10):
    rng, given, correct = np.random.default_rng(seed), [], []
    while True:
        seconds = pace * len(given)
        row = selector.next_item(given, correct, barred=barred, seconds=seconds, rng=rng)
        if row is None:
            return given, correct
        correct.append(answer(len(given)))
        given.append(row)


def merit(items, weights, criterion):
    if criterion == "information":
        theta = weights @ GRID
        slope = (chance(items, theta + 1e-5) - chance(items, theta - 1e-5)) / 2e-5
        return (slope**2 / (chance(items, theta) * (1 - chance(items, theta))))[:, 0]
    right, wrong = weights * chance(items), weights * (1 - chance(items))
    expected = right.sum(axis=1) * variance(right) + wrong.sum(axis=1) * variance(wrong)
    fall = variance(weights) - expected
    return fall if criterion == "variance" else fall / items["seconds"].to_numpy()


@pytest.mark.parametrize("criterion", ["variance", "variance-per-second", "information"])
@pytest.mark.parametrize("pattern", ["1", "0", "10", "110-", "0011"])
def test_each_choice_is_the_best_open_item(criterion, pattern):
    items = bank()
    selector = Selector(items, AdaptiveRules(criterion=criterion, exposure_control=False))
    outcomes = [{"1": True, "0": False, "-": None}[mark] for mark in pattern]
    given, correct = sit(selector, lambda trial: outcomes[trial % len(outcomes)])
    assert len(given) >= 18
    for trial, row in enumerate(given):
        merits = merit(items, posterior(items, given[:trial], correct[:trial]), criterion)
        is_open = ~items["family"].isin(items["family"][given[:trial]]).to_numpy()
        assert is_open[row]
        assert merits[row] == pytest.approx(merits[is_open].max(), rel=2e-3)


@pytest.mark.parametrize("right", [True, False])
def test_fault_25_the_se_after_one_item_is_right(right):
    items = bank()
    rng = np.random.default_rng(0)

    def stops(row, target):
        rules = AdaptiveRules(min_items=1, target_se=target)
        return Selector(items, rules).next_item([row], [right], rng=rng) is None

    for row in range(0, 120, 15):
        se = variance(posterior(items, [row], [right])) ** 0.5
        assert not stops(row, min(se - 1e-5, 1))
        assert se > 1 or stops(row, se + 1e-5)
        assert not stops(row, 0.5)


@pytest.mark.parametrize("stop", [{"target_se": 1.0}, {"max_seconds": 1.0}])
def test_fault_25_the_minimum_length_holds(stop):
    selector = Selector(bank(), AdaptiveRules(min_items=6, **stop))
    assert len(sit(selector)[0]) == 6
    assert len(sit(selector, lambda trial: None if trial < 2 else trial % 2 == 0)[0]) == 8


def test_stops_as_soon_as_the_se_is_reached():
    items = bank()
    given, correct = sit(Selector(items, AdaptiveRules(max_items=40, target_se=0.4)))
    assert variance(posterior(items, given, correct)) <= 0.4**2
    assert variance(posterior(items, given[:-1], correct[:-1])) > 0.4**2


def test_stops_on_time_and_on_length():
    assert len(sit(Selector(bank(), AdaptiveRules(max_seconds=115)))[0]) == 12
    assert len(sit(Selector(bank(), AdaptiveRules(max_items=5)))[0]) == 5


def test_only_so_many_faults_are_replaced():
    selector = Selector(bank(), AdaptiveRules())
    assert len(sit(selector, lambda trial: None if trial == 4 else True)[0]) == 19
    assert len(sit(selector, lambda trial: None)[0]) == 21


def test_a_family_rules_out_itself_and_no_other():
    items = bank(size=210)
    selector = Selector(items, AdaptiveRules(max_items=500))
    given, _ = sit(selector, barred={"6", "21", "not in this bank"})
    assert sorted(items["family"][given].astype(int)) == [n for n in range(70) if n not in (6, 21)]


def test_a_bank_with_few_families_stops_cleanly():
    selector = Selector(bank(size=6), AdaptiveRules(new_items=2))
    assert len(sit(selector)[0]) == 2
    assert sit(selector, barred={"0", "1"})[0] == []


@pytest.mark.parametrize("alike", [False, True])
def test_the_ceiling_on_exposure_holds_when_everyone_answers_alike(alike):
    items = bank(new=1, clones=1)
    if alike:
        items.loc[:118, ["alpha", "beta", "gamma", "psi"]] = 1.3, 0, 0.25, 0
    selector = Selector(items, AdaptiveRules(max_items=6, max_exposure=0.2, new_items=1))
    seen = np.bincount([row for seed in range(400) for row in sit(selector, seed=seed)[0]]) / 400
    assert seen[-1] == 1
    assert seen[:-1].max() < (0.1 if alike else 0.26)


@pytest.mark.parametrize(("stop", "places"), [({}, 10), ({"target_se": 0.45, "min_items": 4}, 6)])
def test_new_items_fall_evenly_where_everyone_gets_to(stop, places):
    items = bank(new=12)
    selector = Selector(items, AdaptiveRules(max_items=8, new_items=2, **stop))
    trials, rows = [], []
    for seed in range(300):
        given = np.array(sit(selector, seed=seed)[0])
        assert items["family"][given].is_unique
        assert (given >= 108).sum() == 2
        assert stop or len(given) == 10
        trials += list(np.flatnonzero(given >= 108))
        rows += list(given[given >= 108] - 108)
    assert np.bincount(trials) == pytest.approx([600 / places] * places, rel=0.4)
    assert np.bincount(rows) == pytest.approx([50] * 12, rel=0.45)


def test_answers_to_new_items_change_nothing():
    selector = Selector(bank(new=3), AdaptiveRules(exposure_control=False))
    rng = np.random.default_rng(0)
    choices = {selector.next_item([5, 119], [True, c], rng=rng) for c in (True, False, None)}
    assert choices == {selector.next_item([5], [True], rng=rng)}


def test_many_sittings_at_once_get_what_each_would_get_alone():
    selector = Selector(bank(), AdaptiveRules())
    rng = np.random.default_rng(0)
    sittings, outcomes = selector.start(40), rng.integers(0, 3, (40, 12))
    given = np.zeros((40, 12), np.intp)
    for trial in range(12):
        given[:, trial] = selector.choose(sittings, rng)
        selector.record(sittings, given[:, [trial]], outcomes[:, [trial]])
    together = selector.choose(sittings, rng)
    for person in range(40):
        correct = [[False, True, None][outcome] for outcome in outcomes[person]]
        assert selector.next_item(given[person].tolist(), correct, rng=rng) == together[person]


def test_bad_rules_and_banks_are_explained():
    with pytest.raises(InputError, match="max_items"):
        Selector(bank(), AdaptiveRules(max_items=0))
    with pytest.raises(InputError, match="there are none"):
        Selector(bank(new=120), AdaptiveRules())
    with pytest.raises(InputError, match="expected time"):
        Selector(bank().drop(columns="seconds"), AdaptiveRules(criterion="variance-per-second"))


def test_the_server_does_not_load_the_solver_with_the_selector():
    code = "import sys, ninthcell.scoring.adaptive; print({'highspy', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("criterion", ["variance", "variance-per-second", "information"])
@pytest.mark.parametrize("kind", ["plain", "steep and falling", "tied", "few templates"])
def test_shortlists_give_the_choices_of_a_search_through_the_whole_bank(
    monkeypatch, criterion, kind
):
    items, people = bank(900, clones=100 if kind == "few templates" else 3, new=30), 600
    if kind == "steep and falling":
        items["alpha"] = items["alpha"] ** 3 * np.resize([1, 1, -1], len(items))
    if kind == "tied":
        items[:870] = items[:870].assign(alpha=1.3, beta=items["beta"].round(), gamma=0.25, psi=0)
    selector = Selector(items, AdaptiveRules(max_items=10, criterion=criterion, new_items=1))
    sittings, rng = selector.start(people), np.random.default_rng(0)
    skill = rng.random(people)
    for trial in range(10):
        rows = selector.choose(sittings, np.random.default_rng(trial))
        with monkeypatch.context() as patch:
            patch.setattr(selection, "_GROUP_CELLS", np.inf)
            searched = selector.choose(sittings, np.random.default_rng(trial))
        # Rounding in another BLAS may move one near tie across the line.
        assert np.count_nonzero(rows != searched) <= 1
        selector.record(sittings, rows[:, None], (rng.random(people) < skill).astype(int)[:, None])
