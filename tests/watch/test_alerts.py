"""Alerts for a wrong key or a broken image, where the truth is known."""

import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.monitoring.alerts import _z_of_ability, alerts_among
from ninthcell.assessments.domain.monitoring.cells import UNIT
from ninthcell.assessments.domain.monitoring.facts import _THETA, _from_other_trials
from ninthcell.assessments.domain.monitoring.items import ItemReport, item_reports
from ninthcell.assessments.domain.monitoring.scope import Scope
from ninthcell.assessments.domain.scores import score_pending
from tests.population import FAULT, TIMED_OUT, Taker, simulate, store, three_forms
from tests.shared import shared
from tests.visitors import open_study


@pytest.fixture
def study(demo_bank):
    return open_study(block={"design": three_forms(demo_bank, 12)})


def alerts(study):
    found = alerts_among(item_reports(Scope.chosen(study, {})))
    return {report.label: alert for report, alert in found.items()}


def kinds(study):
    return {label: alert.kind for label, alert in alerts(study).items()}


def by_easiness(study):
    """Form A's items, the easiest first."""
    scope = Scope.chosen(study, {})
    chance = dict(zip(scope.items.ids, scope.items.probability(0)[:, 0], strict=True))
    return sorted(scope.block.design.forms["A"], key=chance.get, reverse=True)


def altered(takers, changes):
    """`changes` maps an item to a function of the option chosen."""
    for taker in takers:
        trials = [
            (label, choice, None if choice == FAULT else rt)
            for label, given, rt in taker.trials
            for choice in [changes[label](given) if label in changes and rt else given]
        ]
        yield taker._replace(trials=trials)


def drop_parameters(study):
    study.block_banks.update(parameter_set=None)
    studies.request_scoring(study.sittings.all())
    score_pending()


def next_option(choice):
    return (choice + 1) % 4


def test_sound_items_raise_nothing(study):
    store(study, simulate(study, 450))
    assert len(item_reports(Scope.chosen(study, {}))) == 36
    assert alerts(study) == {}


def test_a_wrong_key_is_found_and_the_true_answer_named(study, demo_bank):
    easy, middling = by_easiness(study)[0], by_easiness(study)[6]
    store(study, altered(simulate(study, 450), dict.fromkeys([easy, middling], next_option)))
    assert kinds(study) == {easy: "wrong_key", middling: "wrong_key"}
    true_answer = next_option(demo_bank.items.get(label=middling).key) + 1
    assert alerts(study)[middling].detail.startswith(f"Option {true_answer} behaves like")


def report_of(choices, abilities):
    """Of an item whose key is its first option."""
    whole, cells = np.rint(abilities * UNIT).astype(int), {"n 0": len(choices)}
    for option in range(4):
        own = whole[choices == option]
        sums = {"chose": len(own), "ability": own.sum(), "squares": (own**2).sum()}
        cells |= {f"{name} {option}": int(value) for name, value in sums.items()}
    return ItemReport(0, "", 0, 4, cells)


def test_the_z_of_ability_is_that_of_a_permutation_test():
    rng = np.random.default_rng(0)
    choices, abilities = np.repeat([0, 1], [9, 30]), rng.normal(np.repeat([0, 0.7], [9, 30]))
    dealt = rng.permuted(np.tile(abilities, (40_000, 1)), axis=1)
    by_chance = dealt[:, 9:].mean(axis=1) - dealt[:, :9].mean(axis=1)
    z = (abilities[9:].mean() - abilities[:9].mean()) / by_chance.std()
    key, rival, *_ = report_of(choices, abilities).options()
    assert _z_of_ability(rival, key) == pytest.approx(z, rel=0.01)


def mispredicted_items(people, evenness, rng):
    """Twelve sound items, whose parameters are unrelated to how hard they are.

    Those who cannot solve one guess. The lower `evenness`, the more they favour some option.
    """
    person, item = np.indices((people, 12)).reshape(2, -1)
    slope, difficulty = rng.lognormal(0, 0.4, 12), rng.normal(0, 1.5, 12)
    solves = rng.random(len(item)) < expit(
        slope[item] * rng.normal(size=people)[person] - difficulty[item]
    )
    guesses = rng.multinomial(1, rng.dirichlet([evenness] * 4, 12)[item]).argmax(axis=1)
    choices = np.where(solves, 0, guesses)
    predicted = 0.25 + 0.75 * expit(1.3 * _THETA - rng.normal(0, 1.5, (12, 1)))
    abilities, _ = _from_other_trials(person, predicted[item], choices == 0, item >= 0)
    return [report_of(choices[item == n], abilities[item == n]) for n in range(12)]


@pytest.mark.parametrize(("evenness", "most"), [(200, 0), (2, 8)], ids=["even", "lures"])
def test_wrong_parameters_raise_few_false_alarms(evenness, most):
    rng = np.random.default_rng(1)
    sizes = [30, 100, 600] * 100
    reports = [r for people in sizes for r in mispredicted_items(people, evenness, rng)]
    assert len(reports) == 3600
    assert len(alerts_among(reports)) <= most


def test_a_wrong_key_is_found_without_parameters(study):
    easy = by_easiness(study)[2]
    store(study, altered(simulate(study, 450), {easy: next_option}))
    drop_parameters(study)
    assert kinds(study) == {easy: "wrong_key"}


def test_images_that_fail_to_load_or_show_nothing_are_found(study):
    blank, unloadable = by_easiness(study)[:2]
    rng = random.Random(1)
    changes = {
        blank: lambda choice: rng.randrange(4),
        unloadable: lambda choice: FAULT if rng.random() < 0.1 else choice,
    }
    store(study, altered(simulate(study, 300), changes))
    # A predicted accuracy may simply be wrong.
    assert kinds(study) == {unloadable: "broken_image"}
    study.block_banks.get().bank.parameter_sets.update(provisional=False)
    assert kinds(study) == {blank: "broken_image", unloadable: "broken_image"}


def test_browsers_that_can_show_no_image_blame_no_item(study):
    takers = list(simulate(study, 150, leavers=0))
    for n, taker in enumerate(takers[:15]):
        takers[n] = taker._replace(trials=[(label, FAULT, None) for label, _, _ in taker.trials])
    store(study, takers)
    assert min(report.faults for report in item_reports(Scope.chosen(study, {}))) >= 3
    assert alerts(study) == {}


def published_takers(bank, sample):
    """The authors' `choice` is 0 for the answer and 1–3 for the distractors."""
    keys = dict(bank.items.values_list("label", "key"))
    table = pd.read_csv(shared(f"{sample}/responses.csv"), dtype={"item_id": str})
    people = {}
    for row in table.itertuples():
        trial = (row.item_id, TIMED_OUT, None)
        if pd.notna(row.choice):
            trial = (row.item_id, (keys[row.item_id] + int(row.choice)) % 4, row.rt * 1000)
        people.setdefault(row.subject, []).append(trial)
    return [Taker(subject, trials) for subject, trials in people.items()]


def wrong_keys_found(reports):
    """The share found, of every way to give one item another key.

    What a report expects comes from the other items, so only its own key needs changing.
    """
    miskeyed = [replace(r, key=(r.key + shift) % 4) for r in reports for shift in (1, 2, 3)]
    found = alerts_among(miskeyed).values()
    return sum(alert.kind == "wrong_key" for alert in found) / len(miskeyed)


@pytest.mark.parametrize(
    ("sample", "n_items", "found", "found_without"),
    [("mars-calibration", 384, 0.71, 0.70), ("mars-short-forms", 36, 0.91, 0.90)],
)
def test_real_responses_raise_no_false_alarm_and_most_wrong_keys_are_found(
    mars_bank, sample, n_items, found, found_without
):
    study = open_study("mars-calibration")
    store(study, published_takers(mars_bank, sample))
    reports = item_reports(Scope.chosen(study, {}))
    assert (len(reports), alerts(study)) == (n_items, {})
    assert wrong_keys_found(reports) == pytest.approx(found, abs=0.005)

    # The parameters were fitted to some of these very responses, so judge without them too.
    drop_parameters(study)
    reports = item_reports(Scope.chosen(study, {}))
    assert alerts(study) == {}
    assert wrong_keys_found(reports) == pytest.approx(found_without, abs=0.005)
