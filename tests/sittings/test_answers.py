import json
from collections import Counter

import pytest
from django.db import OperationalError

from ninthcell.assessments.domain.sittings import changes, flow
from ninthcell.assessments.domain.sittings.batch import process
from ninthcell.assessments.domain.studies import spec_of
from ninthcell.assessments.models import Response
from tests.visitors import Visitor, open_study, right_position


@pytest.fixture
def study(demo_bank):
    return open_study()


@pytest.fixture
def visitor(study, clock):
    return Visitor(study).reach_test()


def trials():
    return list(Response.objects.filter(practice=False).order_by("id"))


@pytest.mark.django_db(transaction=True)
def test_fault_02_no_code_is_sent_before_the_last_commit(study, monkeypatch):
    code = spec_of(study).recruitment.completion_code
    visitor = Visitor(study).reach_test()
    for _ in range(11):
        assert code not in json.dumps(visitor.answer().screen)
    last = visitor.answer_message()

    def refuse(*arguments):
        raise OperationalError("disk full")

    with monkeypatch.context() as patch:
        patch.setattr(changes, "insert_rows", refuse)
        assert visitor.post(last) == 503
    assert code not in json.dumps([visitor.body, visitor.enter().screen])
    assert visitor.post(last) == 200
    assert (visitor.screen["code"], len(trials())) == (code, 12)


def test_fault_03_a_late_answer_keeps_its_time_and_the_next_trial_all_of_its_own(visitor, clock):
    message = visitor.answer_message(rt_ms=12_345.6)
    clock.advance(72)
    visitor.post(message)
    clock.advance(60)
    assert visitor.post(message) == 200
    assert visitor.screen["limit_ms"] == 30_000
    clock.advance(5)
    assert visitor.enter().screen["limit_ms"] == pytest.approx(25_000)
    assert [(r.outcome, r.rt_ms, r.correct) for r in trials()] == [("answered", 12_345.6, True)]


def test_fault_04_every_screen_resumes_as_it_was(study, clock):
    visitor = Visitor(study).enter()
    while visitor.screen["screen"] != "end":
        before = visitor.screen
        after = visitor.enter().screen
        for field in ("screen", "step", "html", "matrix", "options"):
            assert after.get(field) == before.get(field)
        match after["screen"]:
            case "consent":
                visitor.send("consent", agree=True)
            case "trial":
                visitor.answer()
            case _:
                visitor.send("proceed")
    assert visitor.screen["code"] == visitor.enter().screen["code"]


def test_fault_05_reloading_at_20_seconds_leaves_10_at_most(visitor, clock):
    clock.advance(1.2 + 20)
    screen = visitor.enter(last_shown=visitor.screen["step"]).screen
    assert 8_000 < screen["limit_ms"] <= 10_000
    assert (screen["fixation_ms"], screen["resumed_at_ms"]) == (0, pytest.approx(20_000))


def test_fault_05_returning_later_costs_one_trial(visitor, clock):
    clock.advance(3600)
    for _ in range(3):
        assert "Welcome back" in visitor.enter().screen["html"]
        clock.advance(3600)
    assert visitor.send("proceed").screen["limit_ms"] == 30_000
    assert [(r.outcome, r.interrupted, r.correct) for r in trials()] == [("timed_out", True, False)]
    assert sum(r.correct for r in visitor.finish().sitting.responses.filter(scored=True)) == 11


def test_fault_05_a_trial_that_was_never_painted_costs_nothing(visitor, clock):
    sent = visitor.screen
    clock.advance(3600)
    screen = visitor.enter(last_shown=sent["step"] - 1).screen
    assert (screen["options"], screen["limit_ms"], trials()) == (sent["options"], 30_000, [])


def test_fault_09_a_reload_allows_for_a_trial_that_was_painted_late(visitor, clock):
    clock.advance(1.2 + 40 + 2)
    screen = visitor.enter(last_shown=visitor.screen["step"], late_ms=40_000).screen
    assert (screen["resumed_at_ms"], trials()) == (pytest.approx(2000), [])


def test_fault_06_the_first_answer_stands(visitor):
    right, wrong = visitor.answer_message(True), visitor.answer_message(False)
    replies = process([visitor.request(m) for m in (right, right, wrong)])
    assert [reply.status for reply in replies] == [200, 200, 409]
    assert replies[0].body == replies[1].body
    assert [r.correct for r in trials()] == [True]


def test_fault_11_nothing_sent_marks_the_answer(mars_bank):
    study = open_study("mars-short", block={"practice": False})
    positions = Counter()
    for _ in range(20):
        visitor = Visitor(study).reach_test()
        while visitor.screen["screen"] == "trial":
            screen = visitor.screen
            assert screen.keys() - {"matrix", "options"} == {
                *("screen", "step", "fixation_ms", "limit_ms", "countdown_ms", "gives_feedback")
            }
            assert all(uri.startswith("data:image/avif;base64,") for uri in screen["options"])
            positions[right_position(visitor.sitting, screen["options"])] += 1
            visitor.answer()
    # 60 are expected in each place, with an SD of 6.7.
    assert all(25 < positions[place] < 95 for place in range(4))


def test_practice_repeats_until_right_and_is_never_scored(study):
    visitor = Visitor(study).consent().send("proceed")
    first = visitor.screen["matrix"]
    assert visitor.answer(False).screen["feedback"] == {"text": "try_again", "ms": 2000}
    assert visitor.screen["matrix"] == first
    assert visitor.answer(True, rt_ms=90_000).screen["feedback"]["text"] == "right"
    assert visitor.screen["practice"] == 2
    assert not Response.objects.filter(scored=True).exists()


def test_an_answer_after_the_limit_is_a_timeout(visitor, clock):
    clock.advance(33)
    visitor.answer(rt_ms=30_001)
    assert [(r.outcome, r.correct, r.choice) for r in trials()] == [("timed_out", False, None)]


def test_a_time_that_the_servers_clock_rules_out_is_flagged(visitor, clock):
    clock.advance(9.3)
    visitor.answer(rt_ms=8000)
    clock.advance(2)
    visitor.answer(rt_ms=8000)
    clock.advance(2)
    visitor.send("answer", outcome="timed_out")
    assert [r.impossible_time for r in trials()] == [False, True, True]


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"step": 99}, 409),
        ({"step": 0}, 409),
        ({"position": 4}, 400),
        ({"token": "0" * 32}, 403),
        ({"secret": "0" * 32}, 403),
    ],
)
def test_a_refused_answer_changes_nothing(visitor, change, status):
    before = visitor.sitting
    assert visitor.post(visitor.answer_message() | change) == status
    assert visitor.body["error"]
    assert (visitor.sitting.state, visitor.sitting.revision) == (before.state, before.revision)
    assert trials() == []


def test_a_message_for_another_screen_or_study_is_refused(visitor):
    assert visitor.post(visitor.message("proceed")) == 409
    assert visitor.post(visitor.message("consent", agree=False)) == 409
    elsewhere = Visitor(open_study(name="other"))
    assert elsewhere.post(visitor.answer_message()) == 403


def test_one_failing_message_does_not_fail_its_batch(study, monkeypatch, caplog):
    visitors = [Visitor(study).reach_test() for _ in range(3)]
    real, doomed = flow.response_row, visitors[1].sitting

    def fail_for_one(record, *rest):
        if record.token == doomed.token:
            raise ValueError(record.recruiter_id)
        return real(record, *rest)

    monkeypatch.setattr(flow, "response_row", fail_for_one)
    replies = process([visitor.request(visitor.answer_message()) for visitor in visitors])
    assert [reply.status for reply in replies] == [200, 503, 200]
    assert len(trials()) == 2
    assert "ValueError" in caplog.text
    assert doomed.recruiter_id not in caplog.text
