from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from ninthcell.assessments.domain.bank_store import add_parameters, item_table
from ninthcell.assessments.domain.presets import preset_spec
from ninthcell.assessments.domain.sittings.batch import process
from ninthcell.assessments.domain.sittings.places import release_abandoned
from ninthcell.assessments.domain.sittings.state import decode_state
from ninthcell.assessments.domain.spec import to_data
from ninthcell.assessments.models import Places, Sitting
from ninthcell.scoring import InputError
from tests.visitors import Visitor, open_study

NO_PRACTICE = {"practice": False}


def enrol_together(study, count):
    visitors = [Visitor(study) for _ in range(count)]
    for message in (Visitor.entry, lambda visitor: visitor.message("consent", agree=True)):
        replies = process([visitor.request(message(visitor)) for visitor in visitors])
        for visitor, reply in zip(visitors, replies, strict=True):
            assert visitor.receive(reply) == 200
    return visitors


def plan_of(sitting):
    return decode_state(sitting.state).tests["puzzles"].plan


def abandon(*visitors):
    silent = Sitting.objects.filter(pk__in=[visitor.sitting.pk for visitor in visitors])
    silent.update(active_at=timezone.now() - timedelta(minutes=31))
    assert release_abandoned() == len(visitors)


def families_seen(visitor):
    return [r.item.family for r in visitor.sitting.responses.filter(practice=False)]


def test_forms_never_differ_by_more_than_one(mars_bank):
    study = open_study("mars-short")
    for arrivals in (1, 1, 5, 13, 2):
        enrol_together(study, arrivals)
        held = Counter(Sitting.objects.values_list("form", flat=True))
        counts = [held[form] for form in ("SF1", "SF2", "SF3")]
        assert max(counts) - min(counts) <= 1


def test_the_published_forms_have_the_published_items(mars_bank):
    forms = preset_spec("mars-short").tests[0].design.forms
    # The first three of SF3 in the validation study's own responses.
    assert forms["SF3"][:3] == ["191", "244", "132"]
    assert [len(form) for form in preset_spec("mars-long").tests[0].design.forms.values()] == [
        24,
        24,
    ]


def test_clones_are_balanced_and_sets_paired_at_random(mars_bank):
    study = open_study("mars-calibration")
    sets = preset_spec("mars-calibration").tests[0].design.sets
    family = dict(mars_bank.items.values_list("label", "family"))
    for arrivals in (7, 30, 163):
        enrol_together(study, arrivals)
        plans = [plan_of(sitting) for sitting in Sitting.objects.all()]
        held = Counter(label for plan in plans for label in plan)
        for templates in sets:
            counts = [held[label] for label in family if family[label] in templates]
            assert len(counts) == 24
            assert max(counts) - min(counts) <= 1
    set_of = {template: n for n, templates in enumerate(sets) for template in templates}
    orders = [[set_of[family[label]] for label in plan] for plan in plans]
    assert all(sorted(o[n : n + 2]) == [n, n + 1] for o in orders for n in range(0, 16, 2))
    assert 60 < sum(order[0] for order in orders) < 140
    assert len({frozenset(family[label] for label in plan[:2]) for plan in plans}) == 16


def test_fault_14_an_abandoned_place_is_filled_first_and_a_late_finisher_kept(mars_bank):
    study = open_study("mars-short", waves=[{"places": 3}])
    late, *_ = enrol_together(study, 3)
    assert "full" in Visitor(study).enter().screen["html"]
    assert release_abandoned() == 0
    abandon(late)
    assert Visitor(study).consent().sitting.form == late.sitting.form
    assert late.finish().sitting.status == "finished"
    places = Places.objects.get(kind="real")
    assert (places.held, places.tally["puzzles"][late.sitting.form]) == (4, 2)


def test_people_who_consent_together_cannot_overfill_a_study(demo_bank):
    visitors = enrol_together(open_study(waves=[{"places": 4}]), 10)
    assert Counter(visitor.screen["screen"] for visitor in visitors) == {
        "instructions": 4,
        "end": 6,
    }


def test_fault_12_a_clone_rules_out_its_own_family_and_no_other(mars_bank):
    first = {"type": "sets", "sets": [[6, 60, 61]]}
    study = open_study("mars-short", block={"design": first} | NO_PRACTICE, waves=[{}, {}, {}])
    for person in "abc":
        met = [families_seen(Visitor(study, person, wave).finish()) for wave in (1, 2, 3)]
        assert sorted(met) == [["6"], ["60"], ["61"]]


@pytest.mark.parametrize("preset", ["mars-retest", "mars-calibration", "mars-adaptive"])
def test_fault_19_an_item_shown_but_unanswered_counts_as_seen(mars_bank, preset):
    study = open_study(preset, block=NO_PRACTICE, waves=[{}, {}])
    family = dict(mars_bank.items.values_list("label", "family"))
    for person in "abc":
        quitter = Visitor(study, person).reach_test().answer()
        shown = decode_state(quitter.sitting.state).tests["puzzles"].seen
        abandon(quitter)
        again = families_seen(Visitor(study, person, wave=2).finish())
        assert len(shown) == 2
        assert len(set(again)) == len(again) >= 12
        assert not {family[label] for label in shown} & set(again)


def test_two_waves_on_forms_that_share_templates_need_a_choice(mars_bank):
    with pytest.raises(InputError, match="too few templates for 2 waves"):
        open_study("mars-short", waves=[{}, {}])
    study = open_study("mars-short", waves=[{}, {"allow_repeats": True}])
    met = [families_seen(Visitor(study, "ann", wave).finish()) for wave in (1, 2)]
    assert sorted(met[0]) == sorted(met[1])


def test_new_items_in_an_adaptive_test_are_stored_and_not_scored(demo_bank):
    table = item_table(demo_bank, demo_bank.latest_parameters())
    add_parameters(demo_bank, table[table["family"].astype(int) <= 40], "most")
    design = {"type": "adaptive", "rules": {"max_items": 10, "new_items": 3}}
    sitting = Visitor(open_study(block={"design": design} | NO_PRACTICE)).finish().sitting
    marks = Counter((r.scored, int(r.item.family) > 40) for r in sitting.responses.all())
    assert marks == {(True, False): 10, (False, True): 3}


def test_an_adaptive_block_leaves_the_retest_form_whole(mars_bank):
    forms = to_data(preset_spec("mars-retest"))["blocks"][0] | NO_PRACTICE
    adaptive = forms | {"name": "more", "design": {"type": "adaptive"}}
    study = open_study("mars-retest", blocks=[adaptive, forms])
    sittings = [Visitor(study, "ann", wave).finish().finish() for wave in (1, 2)]
    met = [family for visitor in sittings for family in families_seen(visitor)]
    assert len(set(met)) == len(met) == 2 * (18 + 12)
