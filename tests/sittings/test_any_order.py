"""A sitting under any order of answers, resends, reloads and delays, from two tabs."""

from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ninthcell.assessments.domain.sittings.batch import process
from ninthcell.assessments.domain.sittings.places import release_abandoned
from ninthcell.assessments.domain.studies import spec_of
from ninthcell.assessments.models import Places, Sitting
from tests.visitors import Visitor, open_study

LENGTH = 5
TAB = st.integers(0, 1)
ACTIONS = st.one_of(
    st.tuples(st.just("answer"), TAB, st.integers(0, 3), st.sampled_from(["arrives", "lost"])),
    st.tuples(st.just("resend"), st.lists(st.integers(0, 50), min_size=1, max_size=3)),
    st.tuples(st.just("reload"), TAB),
    st.tuples(st.just("delay"), st.sampled_from([0.5, 10, 40])),
    st.tuples(st.just("abandon")),
)
DESIGNS = [
    {"type": "sets", "sets": [[n] for n in range(1, LENGTH + 1)]},
    {"type": "adaptive", "rules": {"max_items": LENGTH, "min_items": 1}},
]


class TwoTabs:
    """Two tabs on one sitting, and what they have been told."""

    def __init__(self, study, clock):
        self.clock, self.code = clock, spec_of(study).recruitment.completion_code
        self.tabs = [Visitor(study, "ann").reach_test(), Visitor(study, "ann").enter()]
        self.sent, self.acknowledged, self.shown = [], {}, {}

    def answer(self, tab, position, reply):
        visitor = self.tabs[tab]
        if visitor.screen["screen"] == "trial":
            message = visitor.message("answer", outcome="answered", position=position, rt_ms=400)
            self.sent.append(message)
            before = visitor.screen
            self.note(message, visitor.post(message))
            if reply == "lost":
                visitor.screen = before

    def resend(self, picks):
        messages = [self.sent[pick % len(self.sent)] for pick in picks if self.sent]
        replies = process([self.tabs[0].request(message) for message in messages])
        for message, reply in zip(messages, replies, strict=True):
            self.note(message, reply.status)

    def reload(self, tab):
        if self.tabs[tab].enter().screen["screen"] == "instructions":
            self.tabs[tab].send("proceed")

    def delay(self, seconds):
        self.clock.advance(seconds)

    def abandon(self):
        Sitting.objects.update(active_at=timezone.now() - timedelta(hours=1))
        release_abandoned()

    def note(self, message, status):
        assert status in (200, 409)
        if status == 200:
            assert self.acknowledged.setdefault(message["step"], message) is message

    def check(self):
        sitting = Sitting.objects.get()
        stored = {response.step: response for response in sitting.responses.all()}
        assert [r.trial for _, r in sorted(stored.items())] == list(range(1, len(stored) + 1))
        assert len({response.item.family for response in stored.values()}) == len(stored)
        answered = {step: r.position for step, r in stored.items() if r.outcome == "answered"}
        assert answered == {step: m["position"] for step, m in self.acknowledged.items()}
        assert Places.objects.get(kind="real").held == (sitting.status != "abandoned")
        assert (sitting.status == "finished") == (len(stored) == LENGTH)
        for screen in (visitor.screen for visitor in self.tabs):
            if screen["screen"] == "trial":
                assert self.shown.setdefault(screen["step"], screen["options"]) == screen["options"]
            else:
                assert (screen["code"], len(stored)) == (self.code, LENGTH)


@pytest.mark.parametrize("design", DESIGNS, ids=["fixed", "adaptive"])
def test_acknowledged_answers_are_stored_once_and_the_sitting_can_finish(demo_bank, clock, design):
    study = open_study(block={"design": design, "practice": False})

    @settings(
        max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
    )
    @given(st.lists(ACTIONS, min_size=5, max_size=25))
    def run(actions):
        with transaction.atomic():
            tabs = TwoTabs(study, clock)
            for name, *arguments in actions:
                getattr(tabs, name)(*arguments)
                tabs.check()
            tabs.reload(0)
            for _ in range(LENGTH):
                tabs.answer(0, 0, "arrives")
            tabs.check()
            assert tabs.tabs[0].screen["finished"]
            transaction.set_rollback(True)

    run()
