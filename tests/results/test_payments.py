import io
import threading
from datetime import timedelta
from decimal import Decimal

import pandas as pd
import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.db.models import F

from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.bank_store import add_parameters, item_table
from ninthcell.assessments.domain.erasure import erase
from ninthcell.assessments.domain.exports import ids
from ninthcell.assessments.domain.payments import people
from ninthcell.assessments.domain.payments.bonus import earned_bonus
from ninthcell.assessments.domain.payments.ledger import ledger
from ninthcell.assessments.domain.payments.lists import seal
from ninthcell.assessments.domain.payments.payouts import record_payout, undo_payout
from ninthcell.assessments.domain.payments.submissions import forget_submissions, import_submissions
from ninthcell.assessments.domain.presets import preset_spec
from ninthcell.assessments.domain.spec import to_data
from ninthcell.assessments.models import Payment, Payout, Submission
from ninthcell.scoring import InputError
from tests.population import populate
from tests.results.samples import everything, mixed_study, prolific_export, take
from tests.visitors import Visitor, open_study, prolific_query

BONUS = {"maximum": "1.50"}


@pytest.fixture
def user(demo_bank):
    return User.objects.create_user("ada")


def lists(study, wave=1):
    owed = ledger(study, wave)
    return [[shown.text for shown in due.lists] for due in (owed.approvals, owed.bonuses)]


def mismatches(study):
    return ledger(study, 1).mismatches[["recruiter_id", "problem"]].to_numpy().tolist()


def pay_bonuses(study, user, wave=1):
    own = study.waves.get(number=wave)
    return record_payout(own, seal(own, ledger(study, wave).bonuses.lists[0]), user)


def test_everyone_who_finished_is_paid_whatever_the_analysis_says(user):
    study = mixed_study(bonus=BONUS)
    for kind in ("preview", "simulated"):
        Visitor(study, kind=kind).finish()
    Visitor(study, query={}).finish()
    assert lists(study) == [["ann\nbob\ncy\nhasty"], ["ann,1.50\nbob,0.88\nhasty,0.38"]]
    owed = ledger(study, 1)
    assert (owed.finished, owed.anonymous, owed.bonuses.total) == (5, 1, Decimal("2.76"))


@pytest.mark.parametrize(
    ("right", "wrong", "faults", "earned"),
    [
        (7, 5, 0, "0.88"),
        (10, 0, 2, "1.50"),
        (6, 3, 3, "0.90"),
        (1, 0, 11, "0.15"),
        (0, 0, 2, "0.00"),
    ],
)
def test_two_faults_are_excused_and_no_more(right, wrong, faults, earned):
    assert str(earned_bonus(Decimal("1.50"), right, right + wrong, faults)) == earned


def test_reporting_faults_does_not_earn_the_full_bonus(user):
    study = open_study(bonus=BONUS)
    for person, faults in (("unlucky", 2), ("sly", 11)):
        visitor = Visitor(study, person).reach_test()
        for _ in range(faults):
            visitor.send("answer", outcome="technical_fault")
        visitor.finish()
    assert lists(study)[1] == ["unlucky,1.50\nsly,0.15"]


def test_a_prolific_id_in_capitals_gets_no_second_sitting(user):
    study, person = open_study(), "5f00aa11bb22cc33dd44ee55"
    take(study, person)
    Visitor(study, person.upper()).enter()
    assert study.sittings.count() == 1


def test_fault_16_one_line_a_person_and_wave_and_none_once_paid(user):
    study = open_study(bonus=BONUS, waves=[{}, {}])
    take(study, "ann", 12)
    Visitor(study, "ann").enter()
    take(study, "ann", 6, wave=2)
    assert [lists(study, wave)[1] for wave in (1, 2)] == [["ann,1.50"], ["ann,0.75"]]
    pay_bonuses(study, user)
    take(study, "bob", 4)
    assert lists(study) == [["ann\nbob"], ["bob,0.50"]]
    assert lists(study, 2)[1] == ["ann,0.75"]


def test_marking_records_the_list_that_was_shown_and_only_once(user):
    study = open_study(bonus=BONUS)
    wave = study.waves.get()
    take(study, "ann", 12)
    shown = seal(wave, ledger(study, 1).bonuses.lists[0])
    take(study, "bob", 4)
    in_other_tab = seal(wave, ledger(study, 1).bonuses.lists[0])
    payout, _ = record_payout(wave, shown, user)
    assert (payout.people, payout.total, lists(study)[1]) == (1, Decimal("1.50"), ["bob,0.50"])
    assert record_payout(wave, shown, user) == (None, 1)
    later, repeated = record_payout(wave, in_other_tab, user)
    assert (later.total, repeated, Payment.objects.count()) == (Decimal("0.50"), 1, 2)
    undo_payout(payout, user)
    assert lists(study)[1] == ["ann,1.50"]
    assert study.log.first().what.startswith("Took back the mark on bonuses of 1.50 USD")
    with pytest.raises(InputError, match="not one of this wave's"):
        record_payout(open_study(name="other").waves.get(), shown, user)


def test_simultaneous_clicks_make_one_payout(transactional_db, user):
    study = mixed_study(bonus=BONUS)
    sealed = seal(study.waves.get(), ledger(study, 1).bonuses.lists[0])
    together, results = threading.Barrier(4), []

    def click():
        wave = study.waves.select_related("study").get()
        together.wait()
        results.append(record_payout(wave, sealed, user).repeated)
        connection.close()

    threads = [threading.Thread(target=click) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (sorted(results), Payout.objects.count()) == ([0, 3, 3, 3], 1)


def test_lists_have_200_lines_at_most_and_one_prolific_study_each(user):
    study = open_study(bonus=BONUS)
    populate(study, 230, leavers=0, guessers=0)
    Visitor(study, query=prolific_query("late") | {"STUDY_ID": "second"}).finish()
    earned = dict(study.sittings.filter(bonus__gt=0).values_list("recruiter_id", "bonus"))
    bonuses = [text.splitlines() for text in lists(study)[1]]
    assert list(map(len, bonuses)) == [200, len(earned) - 200, 1]
    assert bonuses[0] + bonuses[1] == [f"{k},{v}" for k, v in sorted(earned.items())]


def test_fault_13_reconciling_lists_mismatches_in_both_directions(user):
    study = mixed_study(bonus=BONUS)
    take(study, "agreed"), take(study, "newer")
    file = prolific_export(
        ghost="AWAITING REVIEW",
        halfway="APPROVED",
        ann="APPROVED",
        bob="RETURNED",
        hasty="TIMED-OUT",
        agreed="AWAITING REVIEW",
        declined="RETURNED",
        never="RETURNED",
    )
    import_submissions(study.waves.get(), file, user)
    assert mismatches(study) == [
        ["ghost", "Missing in the data"],
        ["halfway", "Unfinished in the data"],
        ["bob", "Finished but unpaid"],
        ["hasty", "Finished but unpaid"],
        ["cy", "Unknown to Prolific"],
        ["newer", "Not in the export"],
    ]
    assert lists(study) == [["agreed\nnewer"], ["ann,1.50\nagreed,1.00\nnewer,1.00"]]
    forget_submissions(study.waves.get(), user)
    assert mismatches(study) == []


def test_a_mark_or_a_finish_that_the_export_does_not_confirm_is_listed(user):
    study = open_study()
    wave = study.waves.get()
    take(study, "ann")
    record_payout(wave, seal(wave, ledger(study, 1).approvals.lists[0]), user)
    take(study, "bob")
    import_submissions(wave, prolific_export(ann="AWAITING REVIEW", bob="ACTIVE"), user)
    assert mismatches(study) == [["bob", "Not yet submitted"], ["ann", "Approval not confirmed"]]
    assert lists(study)[0] == ["bob"]


def test_fault_15_importing_the_same_statuses_twice_changes_nothing(user):
    study = mixed_study(bonus=BONUS)
    wave, statuses = study.waves.get(), {"ann": "AWAITING REVIEW", "bob": "AWAITING REVIEW"}
    assert import_submissions(wave, prolific_export(**statuses), user) == (2, 2)
    before = everything()
    assert import_submissions(wave, prolific_export(**statuses), user) == (2, 0)
    assert everything() == before
    assert import_submissions(wave, prolific_export(ann="RETURNED"), user) == (1, 1)
    assert lists(study) == [["bob\ncy\nhasty"], ["bob,0.88\nhasty,0.38"]]


def test_of_several_submissions_the_complete_one_counts(user):
    study = open_study(bonus=BONUS)
    take(study, "Ann"), take(study, "bob")
    content = b"""My export;;\r\n\r\nSTATUS;Participant ID;Submission ID\r
returned;ANN;session-Ann\r\nawaiting_review;ann;two\r\nApproved;bob;three\r\nAPPROVED;bob;four\r\n"""
    import_submissions(study.waves.get(), io.BytesIO(content), user)
    assert lists(study) == [["Ann"], ["Ann,1.00\nbob,1.00"]]
    assert mismatches(study) == [["bob", "Submitted twice"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Participant id,Status\na,APPROVED", "no column named submission_id"),
        ("Submission id,Participant id,Status\n", "no submissions"),
        ("Submission id,Participant id,Status\ns,a,APPROVED\nt,b,PAID", "row 3: Status is 'PAID'"),
        ("Submission id,Participant id,Status\ns,,APPROVED", "row 2: Participant id is empty"),
        ("Submission id,Participant id,Status\ns,5.81E+23,APPROVED", "turned into a number"),
        (
            "Submission id,Participant id,Status\ns,a,APPROVED\ns,a,RETURNED",
            "row 3: .* earlier row",
        ),
        ("Submission id,Participant id,Status\nsession-ann,ann,APPROVED", "of wave 1"),
    ],
)
def test_a_bad_export_is_refused_whole(user, content, cause):
    study = open_study(waves=[{}, {}])
    Visitor(study, "ann").enter()
    with pytest.raises(InputError, match=cause):
        import_submissions(study.waves.get(number=2), io.BytesIO(content.encode()), user)
    assert not Submission.objects.exists()


def test_a_workbook_is_read_unless_it_has_rounded_an_id(user, tmp_path):
    study, path = open_study(), tmp_path / "export.xlsx"
    take(study, "007")
    rows = pd.read_csv(prolific_export(**{"007": "APPROVED", "1e5": "RETURNED"}), dtype=object)
    rows.to_excel(path, index=False)
    assert import_submissions(study.waves.get(), path, user) == (2, 2)
    assert lists(study)[0] == []
    rows.loc[1, "Participant id"] = 5.81e23
    rows.to_excel(path, index=False)
    with pytest.raises(InputError, match=r"row 3: .* turned into a number"):
        import_submissions(study.waves.get(), path, user)


def test_another_studys_export_cannot_approve_the_same_people(user):
    study = open_study()
    Visitor(study, query=prolific_query("ann") | {"SESSION_ID": "this-study"}).finish()
    with pytest.raises(InputError, match="another study's export"):
        import_submissions(study.waves.get(), prolific_export(ann="APPROVED"), user)
    assert lists(study)[0] == ["ann"]


def test_one_visit_to_the_wrong_waves_link_does_not_bar_the_export(user):
    study = open_study(waves=[{}, {}])
    take(study, "ann"), take(study, "bob")
    Visitor(study, "ann", wave=2).enter()
    file = prolific_export(ann="APPROVED", bob="AWAITING REVIEW")
    import_submissions(study.waves.first(), file, user)
    assert lists(study)[0] == ["bob"]


def test_a_ledger_kept_up_to_date_equals_one_read_afresh(user, demo_bank):
    design = {"type": "adaptive", "rules": {"max_items": 4, "min_items": 4}}
    study = open_study("adaptive", block={"design": design}, bonus=BONUS)
    wave, slow = study.waves.get(), Visitor(study, "slow").reach_test()
    harder = item_table(demo_bank, demo_bank.latest_parameters()).eval("beta = beta + 1")

    def upload(**statuses):
        import_submissions(wave, prolific_export(**statuses), user)

    def erase_person(person):
        erase(study, study.sittings.get(recruiter_id=person).participant, user)

    changes = [
        lambda: (take(study, "ann", 3), take(study, "bob", 2)),
        lambda: pay_bonuses(study, user),
        slow.finish,
        lambda: upload(slow="RETURNED", ann="APPROVED", bob="APPROVED"),
        lambda: upload(slow="AWAITING REVIEW"),
        lambda: studies.rescore(study, "puzzles", add_parameters(demo_bank, harder, ""), user, ""),
        lambda: undo_payout(Payout.objects.get(), user),
        lambda: (erase_person("bob"), take(study, "cy", 1)),
        lambda: forget_submissions(wave, user),
    ]
    seen = []
    for change in changes:
        change()
        kept = lists(study), mismatches(study)
        people._known.cache_clear()
        studies.announce_data(study.pk)
        assert kept == (lists(study), mismatches(study))
        assert kept not in seen[-1:]
        seen.append(kept)


@pytest.mark.parametrize(("minutes", "expected"), [(3, ["once", "twice"]), (8, ["twice"])])
def test_only_prolifics_grounds_are_shown_for_review(user, minutes, expected):
    check = {"type": "choice", "text": "Pick a", "options": ["a", "b"], "expected": "a"}
    sheet = {"type": "questionnaire", "name": "s", "questions": [check | {"name": n} for n in "xy"]}
    study = open_study(blocks=[*to_data(preset_spec("demo"))["blocks"], sheet])
    populate(study, 20, leavers=0, guessers=0.5)
    for person, answers in (("once", (1, 2)), ("twice", (2, 2)), ("quick", (1, 1))):
        take(study, person).send("replies", answers=dict(zip("xy", answers, strict=True)))
    others = study.sittings.exclude(recruiter_id="quick")
    others.update(consented_at=F("finished_at") - timedelta(minutes=minutes))
    owed = ledger(study, 1)
    assert list(owed.to_review["recruiter_id"]) == [*expected, "quick"]
    assert owed.approvals.people == 23


def test_erasure_leaves_the_totals_and_nothing_of_the_person(user):
    study = open_study(bonus=BONUS)
    participant = take(study, "erasable", 12).sitting.participant
    import_submissions(study.waves.get(), prolific_export(erasable="APPROVED"), user)
    pay_bonuses(study, user)
    erase(study, participant, user)
    assert "erasable" not in str(everything())
    assert (Payout.objects.get().total, Payment.objects.count()) == (Decimal("1.50"), 0)


def test_the_file_of_ids_has_each_real_sitting_once_with_its_payments(user, monkeypatch):
    monkeypatch.setattr(ids, "_ROWS_PER_QUERY", 1)
    study = open_study(bonus=BONUS, waves=[{}, {}])
    take(study, "=ann", 12), take(study, "=ann", 6, wave=2), take(study, "007", 0)
    Visitor(study, kind="simulated").finish()
    pay_bonuses(study, user)
    record_payout(
        study.waves.first(), seal(study.waves.first(), ledger(study, 1).approvals.lists[0]), user
    )
    rows = pd.read_csv(io.BytesIO(b"".join(ids.ids_csv(study))), dtype=str, keep_default_na=False)
    rows = rows.assign(approved=rows["approved_at"].str.endswith("Z"))
    columns = ["recruiter_id", "wave", "bonus", "bonus_paid", "approved"]
    assert sorted(rows[columns].to_numpy().tolist()) == [
        ["'=ann", "1", "1.5", "1.5", True],
        ["'=ann", "2", "0.75", "", False],
        ["007", "1", "0", "", True],
    ]
