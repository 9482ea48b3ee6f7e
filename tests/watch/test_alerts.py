"""Alerts for a wrong key or a broken image, where the truth is known."""

import random
from dataclasses import replace

import pandas as pd
import pytest

from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.monitoring.items import item_reports
from ninthcell.assessments.domain.monitoring.scope import Scope
from ninthcell.assessments.domain.scores import score_pending
from tests.population import FAULT, TIMED_OUT, Taker, simulate, store, three_forms
from tests.shared import shared
from tests.visitors import open_study


@pytest.fixture
def study(demo_bank):
    return open_study(block={"design": three_forms(demo_bank, 12)})


def alerts(study):
    reports = item_reports(Scope.chosen(study, {}))
    return {report.label: alert for report in reports if (alert := report.alert())}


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


def test_simulated_people_raise_no_alert_about_what_they_never_saw(study):
    miskeyed, blank = by_easiness(study)[:2]
    rng = random.Random(1)
    changes = {miskeyed: next_option, blank: lambda choice: rng.randrange(4)}
    takers = list(altered(simulate(study, 300), changes))
    for kind in ("real", "simulated"):
        store(study, takers, kind=kind)
    assert kinds(study) == {miskeyed: "wrong_key", blank: "broken_image"}
    reports = item_reports(Scope.chosen(study, {"kind": "simulated"}))
    assert [report.alert() for report in reports] == [None] * 36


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
    assert kinds(study) == {blank: "broken_image", unloadable: "broken_image"}


def test_browsers_that_can_show_no_image_blame_no_item(study):
    takers = list(simulate(study, 150, leavers=0))
    for n, taker in enumerate(takers[:15]):
        takers[n] = taker._replace(trials=[(label, FAULT, None) for label, _, _ in taker.trials])
    store(study, takers)
    assert min(report.faults for report in item_reports(Scope.chosen(study, {}))) >= 3
    assert alerts(study) == {}


def calibration_takers(bank):
    """The authors' `choice` is 0 for the answer and 1–3 for the distractors."""
    keys = dict(bank.items.values_list("label", "key"))
    table = pd.read_csv(shared("mars-calibration/responses.csv"), dtype={"item_id": str})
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
    found = [alert for report in miskeyed if (alert := report.alert())]
    return sum(alert.kind == "wrong_key" for alert in found) / len(miskeyed)


def test_real_responses_raise_no_false_alarm_and_most_wrong_keys_are_found(mars_bank):
    study = open_study("mars-calibration")
    store(study, calibration_takers(mars_bank))
    reports = item_reports(Scope.chosen(study, {}))
    assert len(reports) == 384
    assert alerts(study) == {}
    assert wrong_keys_found(reports) == pytest.approx(0.85, abs=0.01)

    # The parameters were fitted to these very responses, so judge without them too.
    drop_parameters(study)
    assert len(alerts(study)) <= 1
    assert wrong_keys_found(item_reports(Scope.chosen(study, {}))) == pytest.approx(0.9, abs=0.01)
