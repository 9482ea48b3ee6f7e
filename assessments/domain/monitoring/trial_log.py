"""Everything that one sitting holds, block by block."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ninthcell.assessments.domain.questions import Question
from ninthcell.assessments.domain.spec import Questionnaire, StudySpec, TimedTest
from ninthcell.assessments.domain.trial_data import items_of, stored_trials
from ninthcell.assessments.models import AnswerSheet, Response, Score, Sitting
from ninthcell.scoring import eap
from ninthcell.scoring.irt import Items


class Trial(NamedTuple):
    response: Response
    theta: float | None
    se: float | None
    """The estimate once this trial had ended."""


class BlockLog(NamedTuple):
    spec: TimedTest
    score: Score | None
    practice: list[Trial]
    trials: list[Trial]


class SheetLog(NamedTuple):
    spec: Questionnaire
    sheet: AnswerSheet
    answers: list[tuple[str, object]]
    """Each question's text, and its answer or None."""


def block_logs(sitting: Sitting, spec: StudySpec) -> list[BlockLog]:
    responses = list(sitting.responses.select_related("item").order_by("step"))
    scores = {score.block: score for score in sitting.scores.all()}
    pinned = dict(sitting.study.block_banks.values_list("block", "parameter_set"))
    logs = []
    for block in spec.tests:
        own = [response for response in responses if response.block == block.name]
        items = items_of(pinned[block.name]) if pinned[block.name] else None
        trials = _with_estimates(sitting, block, [r for r in own if not r.practice], items)
        practice = [Trial(response, None, None) for response in own if response.practice]
        logs.append(BlockLog(block, scores.get(block.name), practice, trials))
    return logs


def sheet_logs(sitting: Sitting, spec: StudySpec) -> list[SheetLog]:
    sheets = {sheet.block: sheet for sheet in sitting.sheets.all()}
    return [
        SheetLog(block, sheet, [(q.text, _answer(q, sheet)) for q in block.questions])
        for block in spec.blocks
        if isinstance(block, Questionnaire) and (sheet := sheets.get(block.name))
    ]


def _answer(question: Question, sheet: AnswerSheet) -> object:
    value = sheet.answers.get(question.name)
    is_rating = question.type == "likert" and value is not None
    return f"{value} · {question.options[value - 1]}" if is_rating else value


def _with_estimates(
    sitting: Sitting, block: TimedTest, responses: list[Response], items: Items | None
) -> list[Trial]:
    if items is None:
        return [Trial(response, None, None) for response in responses]
    stored = stored_trials([sitting.pk], block.name)
    known = np.isin(stored.trials.item_ids, items.ids)[stored.trials.item]
    # A trial that says nothing about θ is passed over, as a technical fault is.
    trials = replace(stored.trials, fault=stored.trials.fault | ~(stored.counted & known))
    if not trials.scored.any():
        return [Trial(response, None, None) for response in responses]
    path = eap.trajectory(trials, items)
    # An answer may have been stored between the two reads.
    steps = zip(responses, path.theta.tolist(), path.se.tolist(), strict=False)
    return [Trial(r, None, None) if math.isnan(t) else Trial(r, t, se) for r, t, se in steps]
