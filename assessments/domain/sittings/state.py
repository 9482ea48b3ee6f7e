"""Where a sitting stands. The server alone holds this: position, option order and clock."""

from typing import Literal

import msgspec
from msgspec import Struct

from ninthcell.assessments.domain.designs import Assignment

Stage = Literal["consent", "instructions", "practice", "ready", "test", "questions", "end"]


class Test(Struct, omit_defaults=True):
    """Progress through one test block."""

    form: str = ""
    plan: list[str] = []
    """Item ids of a fixed design; empty in an adaptive one."""
    seen: list[str] = []
    """Every item sent to the browser, answered or not."""
    correct: list[bool | None] = []
    """For each trial that ended. None is a technical fault."""
    seconds: float = 0.0

    @property
    def assignment(self) -> Assignment:
        return Assignment(self.form, self.plan)


class State(Struct, omit_defaults=True):
    """Stored as JSON, so a new field needs a default and none may be renamed."""

    secret: str
    """Digest of what must be presented, beside the person's id, to resume."""
    step: int = 0
    nonce: str = ""
    stage: Stage = "consent"
    block: int = 0
    tests: dict[str, Test] = {}
    barred: dict[str, list[str]] = {}
    """By bank, the families met in other waves."""
    practice_item: int = 0
    attempts: int = 0
    order: str = ""
    feedback: bool | None = None
    served_at: float = 0.0
    clock_from: float = 0.0
    """Later than `served_at` if the reply had to be sent again."""
    consented_at: float | None = None
    finished_at: float | None = None


class Record(Struct):
    """The columns of a `Sitting` that the answer path reads."""

    id: int | None
    token: str
    wave_id: int
    kind: str
    participant: str
    recruiter_id: str
    status: str
    revision: int
    state: State


decode_state = msgspec.json.Decoder(State).decode
