"""The study that `pages` and `exports` measure. Import it once Django is set up."""

import itertools
import random
import time

from django.contrib.auth.models import User
from django.test import Client

from ninthcell.assessments.domain.bulk import insert_rows, timestamp
from ninthcell.assessments.domain.presets import preset_spec
from ninthcell.assessments.domain.spec import to_data
from ninthcell.assessments.domain.studies import announce_data
from ninthcell.assessments.models import AnswerSheet, Bank
from tests.population import populate, three_forms
from tests.visitors import Visitor, open_study

SMALL = 600
_RETESTED = 0.2
_QUESTIONS = [f"q{number}" for number in range(1, 7)]


class BigStudy:
    """Two waves on three 16-item forms and a questionnaire, with its owner signed in."""

    def __init__(self) -> None:
        [test] = to_data(preset_spec("demo"))["blocks"]
        likert = {"type": "likert", "text": "I like puzzles.", "options": list("12345")}
        questions = [likert | {"name": name} for name in _QUESTIONS]
        self.user = User.objects.create_superuser("researcher")
        self.study = open_study(
            user=self.user,
            blocks=[
                test | {"design": three_forms(Bank.objects.get())},
                {"type": "questionnaire", "name": "survey", "questions": questions},
            ],
            waves=[{"target": 100_000}, {"audience": "finished"}],
            bonus={"maximum": "0.75"},
        )
        # The simulated people and the one who declined come first, so that finding them is hardest.
        populate(self.study, 40, kind="simulated")
        Visitor(self.study).enter().send("consent", agree=False)
        self.client = Client(SERVER_NAME="localhost")
        self.client.force_login(self.user)
        self._people = self._retested = 0
        self._newcomers = itertools.count(10**9)

    def grow_to(self, sittings: int) -> None:
        retested = round(sittings * _RETESTED)
        populate(self.study, sittings - retested - self._people, first=self._people)
        populate(self.study, retested - self._retested, wave=2, first=self._retested)
        self._people, self._retested = sittings - retested, retested
        self._answer_questionnaires()

    def add_one(self) -> None:
        populate(self.study, 1, first=next(self._newcomers), leavers=0)

    def get(self, address: str) -> None:
        reply = self.client.get(address)
        assert reply.status_code == 200, (address, reply.status_code)
        reply.getvalue()

    def _answer_questionnaires(self) -> None:
        rng, now = random.Random(0), timestamp(time.time())
        same = {"block": "survey", "failed_checks": 0, "served_at": now, "received_at": now}
        waiting = self.study.sittings.filter(status="finished", sheets=None)
        sheets = [
            {"sitting_id": pk, "answers": answers, "total": sum(answers.values()), **same}
            for pk in waiting.values_list("pk", flat=True)
            for answers in [{name: rng.randint(1, 5) for name in _QUESTIONS}]
        ]
        insert_rows(AnswerSheet, sheets)
        announce_data(self.study.pk)
