"""Studies, and people who take them through the real answer path without a server."""

import json
import secrets

import msgspec

from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.bank_store import data_uris
from ninthcell.assessments.domain.presets import preset_spec
from ninthcell.assessments.domain.recruiters import issue_pass
from ninthcell.assessments.domain.sittings.batch import Request, process
from ninthcell.assessments.domain.sittings.messages import Incoming
from ninthcell.assessments.domain.sittings.state import decode_state
from ninthcell.assessments.domain.spec import from_data, to_data
from ninthcell.assessments.models import Item, Sitting
from tests.servers import prolific_query


def open_study(preset="demo", name="study", user=None, block=None, **changes):
    """`changes` are merged into the spec's tables, and `block` into its first block."""
    data = to_data(preset_spec(preset))
    data["blocks"][0] |= block or {}
    for key, value in changes.items():
        data[key] = data[key] | value if isinstance(value, dict) else value
    study = studies.create_study(name, from_data(data), user)
    studies.set_status(study, "open", user)
    return study


def item_on_screen(sitting):
    state = decode_state(sitting.state)
    items = Item.objects.filter(bank=sitting.study.block_banks.get(block=sitting.block).bank)
    if state.stage == "practice":
        return items.filter(practice=True).order_by("id")[state.practice_item]
    return items.get(label=state.tests[sitting.block].seen[-1])


def right_position(sitting, option_images):
    """Found from the images sent, and so independent of the server's own marking."""
    item = item_on_screen(sitting)
    return option_images.index(data_uris([item])[item.options[item.key]])


class Visitor:
    def __init__(self, study, person=None, wave=1, query=None, kind=None):
        self.key = study.waves.get(number=wave).key
        self.query = prolific_query(person or secrets.token_hex(12)) if query is None else query
        if kind:
            self.query = {"pass": issue_pass(study.secret, kind)}
        self.browser_key = secrets.token_hex(16)
        self.credentials = {}

    @property
    def sitting(self):
        return Sitting.objects.get(token=self.credentials["token"])

    def request(self, message):
        return Request(self.key, msgspec.convert(message, Incoming))

    def post(self, message):
        """The status. A screen that comes with it becomes the current one."""
        return self.receive(process([self.request(message)])[0])

    def receive(self, reply):
        self.body = json.loads(reply.body)
        if reply.status == 200:
            self.screen = self.body
            self.credentials = self.screen.get("sitting", self.credentials)
        return reply.status

    def entry(self, **fields):
        return {"type": "enter", "query": self.query, "browser_key": self.browser_key, **fields}

    def enter(self, **fields):
        assert self.post(self.entry(**fields)) == 200
        return self

    def message(self, kind, **fields):
        step = {"step": self.screen["step"], "nonce": secrets.token_hex(16)}
        return {"type": kind, **self.credentials, **step, **fields}

    def send(self, kind, **fields):
        assert self.post(self.message(kind, **fields)) == 200, self.body
        return self

    def answer_message(self, correct=True, rt_ms=8000, **fields):
        key = right_position(self.sitting, self.screen["options"])
        position = key if correct else (key + 1) % len(self.screen["options"])
        return self.message("answer", outcome="answered", position=position, rt_ms=rt_ms, **fields)

    def answer(self, correct=True, rt_ms=8000, **fields):
        assert self.post(self.answer_message(correct, rt_ms, **fields)) == 200, self.body
        return self

    def consent(self):
        return self.enter().send("consent", agree=True)

    def reach_test(self):
        """Through instructions and practice, and consent if that is still to come."""
        if not self.credentials:
            self.consent()
        while "limit_ms" not in self.screen:
            self.answer() if self.screen["screen"] == "trial" else self.send("proceed")
        return self

    def finish(self, correct=lambda trial: True, rt_ms=8000):
        """Take the next test block. `correct` is given each trial's number, from 0."""
        self.reach_test()
        trial = 0
        while self.screen["screen"] == "trial":
            self.answer(correct(trial), rt_ms)
            trial += 1
        return self
