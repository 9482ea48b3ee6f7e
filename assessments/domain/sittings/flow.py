"""How a sitting moves from one screen to the next."""

import random

from ninthcell.assessments.domain.bulk import timestamp
from ninthcell.assessments.domain.designs import AdaptiveDesign
from ninthcell.assessments.domain.questions import mark
from ninthcell.assessments.domain.sittings.changes import Changes
from ninthcell.assessments.domain.sittings.entry import check_open, families_met
from ninthcell.assessments.domain.sittings.live import LiveTest, LiveWave
from ninthcell.assessments.domain.sittings.messages import (
    Answer,
    Consent,
    Proceed,
    RefusalError,
    Replies,
    Step,
)
from ninthcell.assessments.domain.sittings.state import Record, Test
from ninthcell.assessments.domain.sittings.trials import current_item, response_row
from ninthcell.assessments.domain.spec import Questionnaire
from ninthcell.assessments.models import Sitting
from ninthcell.scoring.errors import InputError

Status = Sitting.Status

# Practice repeats until right. This only stops a script from adding rows for ever.
_MAX_PRACTICE_ATTEMPTS = 50


class Flow:
    """One sitting within one transaction. Each handler refuses before it changes anything."""

    def __init__(self, record: Record, wave: LiveWave, changes: Changes) -> None:
        self.record, self.state, self.wave, self.changes = record, record.state, wave, changes

    def apply(self, message: Step) -> bool:
        """Whether the message was new. A resend changes no data."""
        state = self.state
        if message.step == state.step - 1 and message.nonce == state.nonce:
            self.restart_clock()
            return False
        if message.step != state.step:
            when = "has already ended" if message.step < state.step else "has not begun"
            raise RefusalError(409, f"Step {message.step} {when}.")
        self._dispatch(message)
        self._advance(message.nonce)
        return True

    def resume(self, last_shown: int | None, late_ms: float) -> float:
        """Milliseconds that the current trial has used. One whose time has run out is ended."""
        state = self.state
        if state.stage != "test":
            return 0.0
        if last_shown == state.step - 1:
            self.restart_clock()
            return 0.0
        block = self._test_block()
        since_sent_ms = (self.changes.now - state.clock_from) * 1000
        used_ms = max(since_sent_ms - (late_ms if last_shown == state.step else 0), 1.0)
        if used_ms < block.spec.limit_ms:
            return used_ms
        self._end_trial(block, Answer("", "", state.step, "", "timed_out", resumed=True))
        # The next trial waits for a click, so that no run of reloads can use up trials unseen.
        state.stage, state.feedback = "ready", None
        self._advance("")
        return 0.0

    def restart_clock(self) -> None:
        """The browser has not shown the current trial, so none of its time is gone."""
        if self.state.stage == "test":
            self.state.clock_from = self.changes.now
            self.changes.touch(self.record, self.wave)

    def _dispatch(self, message: Step) -> None:
        match message, self.state.stage:
            case Answer() as answer, "test" | "practice":
                self._answer(answer)
            case Consent(agree=agree), "consent" if self.record.status == Status.ARRIVED:
                self._consent(agree)
            case Proceed(), "instructions" | "ready":
                self._proceed()
            case Replies() as replies, "questions":
                self._replies(replies)
            case _:
                raise RefusalError(409, "That message does not fit this screen.")

    def _advance(self, nonce: str) -> None:
        record, state, now = self.record, self.state, self.changes.now
        if record.status == Status.ABANDONED:
            self.changes.ledger.count(record.wave_id, record.kind).add(state, 1)
            record.status = Status.ACTIVE.value
        if state.stage == "end" and record.status == Status.ACTIVE:
            record.status, state.finished_at = Status.FINISHED.value, now
        state.step += 1
        state.nonce = nonce
        state.served_at = state.clock_from = now
        self.changes.touch(record, self.wave)

    def _consent(self, agree: bool) -> None:
        record, state = self.record, self.state
        if not agree:
            record.status, state.stage = Status.DECLINED.value, "end"
            return
        check_open(self.wave, record.kind, self.changes)
        count = self.changes.ledger.count(record.wave_id, record.kind)
        state.barred = families_met(self.wave, record)
        for block in self.wave.tests:
            if isinstance(block.design, AdaptiveDesign):
                state.tests[block.name] = Test()
            else:
                barred = set(state.barred.get(block.spec.bank, ()))
                form, plan = block.design.assign(count.tally.get(block.name, {}), barred)
                state.tests[block.name] = Test(form, plan)
        count.add(state, 1)
        record.status, state.consented_at = Status.ACTIVE.value, self.changes.now
        self._begin_block(0)

    def _proceed(self) -> None:
        state, block = self.state, self._test_block()
        state.feedback = None
        if state.stage == "instructions" and block.practice:
            state.stage, state.practice_item, state.attempts = "practice", 0, 0
            self._shuffle_options(block)
        else:
            self._next_trial(block)

    def _replies(self, message: Replies) -> None:
        block = self.wave.blocks[self.state.block]
        assert isinstance(block, Questionnaire)
        try:
            marked = mark(block.questions, message.answers)
        except InputError as error:
            raise RefusalError(400, str(error)) from error
        self.changes.sheets.append(
            {
                "sitting_id": self.record.id,
                "block": block.name,
                **marked._asdict(),
                "served_at": timestamp(self.state.served_at),
                "received_at": timestamp(self.changes.now),
            }
        )
        self.state.feedback = None
        self._begin_block(self.state.block + 1)

    def _answer(self, message: Answer) -> None:
        block = self._test_block()
        correct = self._end_trial(block, message)
        if self.state.stage == "practice":
            self.state.feedback = correct
            self._next_practice(block, repeat=correct is False)
        else:
            self.state.feedback = correct if block.spec.feedback else None
            self._next_trial(block)

    def _end_trial(self, block: LiveTest, message: Answer) -> bool | None:
        row = response_row(self.record, self.wave, block, message, self.changes.now)
        self.changes.responses.append(row)
        correct: bool | None = row["correct"]
        if self.state.stage == "test":
            test = self.state.tests[block.name]
            test.correct.append(correct)
            if correct is not None:
                test.seconds += (
                    block.spec.limit_ms if row["rt_ms"] is None else row["rt_ms"]
                ) / 1000
        return correct

    def _next_practice(self, block: LiveTest, repeat: bool) -> None:
        state = self.state
        state.attempts += 1
        if not repeat or state.attempts >= _MAX_PRACTICE_ATTEMPTS:
            state.practice_item, state.attempts = state.practice_item + 1, 0
        if state.practice_item < len(block.practice):
            self._shuffle_options(block)
        else:
            state.stage = "ready"

    def _next_trial(self, block: LiveTest) -> None:
        test = self.state.tests[block.name]
        if isinstance(block.design, AdaptiveDesign):
            barred = self._barred_families(block)
            label = block.design.next_item(test.seen, test.correct, barred, test.seconds)
        else:
            label = test.plan[len(test.seen)] if len(test.seen) < len(test.plan) else None
        if label is None:
            self._begin_block(self.state.block + 1)
            return
        test.seen.append(label)
        self.state.stage = "test"
        self._shuffle_options(block)

    def _barred_families(self, block: LiveTest) -> list[str]:
        """Those of other waves, and of this sitting's other blocks on the same bank."""
        barred = list(self.state.barred.get(block.spec.bank, ()))
        for other in self.wave.tests:
            if other is not block and other.spec.bank == block.spec.bank:
                test = self.state.tests[other.name]
                barred += [other.items[label].family for label in test.seen]
        return barred

    def _shuffle_options(self, block: LiveTest) -> None:
        order = list("01234567"[: len(current_item(self.state, block).options)])
        random.shuffle(order)
        self.state.order = "".join(order)

    def _begin_block(self, index: int) -> None:
        if index == len(self.wave.blocks):
            self.state.stage = "end"
            return
        self.state.block = index
        is_test = isinstance(self.wave.blocks[index], LiveTest)
        self.state.stage = "instructions" if is_test else "questions"

    def _test_block(self) -> LiveTest:
        block = self.wave.blocks[self.state.block]
        assert isinstance(block, LiveTest)
        return block
