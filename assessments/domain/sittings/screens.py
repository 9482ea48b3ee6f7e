"""What the browser is told to show. Nothing here may mark an answer, or give a code early."""

from typing import Any

from ninthcell.assessments.domain.recruiters import Ending, LinkError, way_back
from ninthcell.assessments.domain.sittings.live import LiveTest, LiveWave, images_of
from ninthcell.assessments.domain.sittings.state import Record, State
from ninthcell.assessments.domain.sittings.trials import current_item
from ninthcell.assessments.domain.spec import Questionnaire
from ninthcell.assessments.domain.texts import fill
from ninthcell.assessments.models import Sitting

Screen = dict[str, Any]


def screen_of(record: Record, wave: LiveWave, used_ms: float = 0.0) -> Screen:
    """`used_ms` is the time since a resumed trial was sent."""
    state = record.state
    block = wave.blocks[state.block]
    screen: Screen
    if state.stage == "consent":
        screen = {"screen": "consent", "html": wave.texts["consent"]}
    elif state.stage == "end":
        screen = _end(record, wave)
    elif isinstance(block, Questionnaire):
        screen = _questions(wave, block)
    elif state.stage in ("instructions", "ready"):
        screen = _instructions(state, wave, block)
    else:
        screen = _trial(state, block, used_ms)
    screen["step"] = state.step
    return screen


def with_feedback(screen: Screen, state: State, wave: LiveWave, block_index: int) -> Screen:
    """Add whether the trial that has just ended, in that block, was right."""
    block = wave.blocks[block_index]
    if state.feedback is not None and isinstance(block, LiveTest):
        retry = state.stage == "practice" and not state.feedback
        text = "right" if state.feedback else "try_again" if retry else "wrong"
        screen["feedback"] = {"text": text, "ms": block.spec.feedback_ms}
    return screen


def unfit_screen(record: Record, wave: LiveWave) -> Screen:
    """Someone who has consented gets no code here: they should go on from the other device."""
    screen: Screen = {"screen": "end", "html": wave.texts["unfit"]}
    if record.status == Sitting.Status.UNFIT:
        screen |= _way_back(record, wave, "unfit_device")
    return screen


def notice(wave: LiveWave, error: LinkError) -> Screen:
    markdown = getattr(wave.spec.texts, error.text)
    return {"screen": "end", "html": wave.page(markdown, parameter=f"`{error.parameter}`")}


def _trial(state: State, block: LiveTest, used_ms: float) -> Screen:
    matrix, *options = images_of(current_item(state, block))
    spec = block.spec
    screen: Screen = {
        "screen": "trial",
        "matrix": matrix,
        "options": [options[int(digit)] for digit in state.order],
        "fixation_ms": 0 if used_ms else spec.fixation_ms,
        "gives_feedback": spec.feedback or state.stage == "practice",
    }
    if state.stage == "practice":
        return screen | {"practice": state.practice_item + 1, "of": len(block.practice)}
    screen["limit_ms"] = spec.limit_ms - used_ms
    screen["countdown_ms"] = spec.countdown_ms
    if used_ms:
        # The deadline counts from sending, so that a reload never gains time. The RT cannot.
        lead_ms = spec.fixation_ms + (0 if state.feedback is None else spec.feedback_ms)
        screen["resumed_at_ms"] = max(used_ms - lead_ms, 0.0)
    return screen


def _instructions(state: State, wave: LiveWave, block: LiveTest) -> Screen:
    texts = wave.spec.texts
    markdown = texts.interrupted if state.tests[block.name].seen else texts.ready
    if state.stage == "instructions":
        markdown = block.spec.instructions or texts.instructions
        if wave.spec.bonus.maximum and block is wave.tests[0]:
            markdown += f"\n\n{texts.bonus}"
    count = len(state.tests[block.name].plan) or block.design.length
    html = wave.page(markdown, seconds=f"{block.spec.limit_ms / 1000:g}", count=count)
    return {"screen": "instructions", "html": html}


def _questions(wave: LiveWave, block: Questionnaire) -> Screen:
    shown = ("name", "type", "text", "options", "required", "minimum", "maximum")
    return {
        "screen": "questions",
        "html": wave.page(block.introduction),
        "questions": [{name: getattr(q, name) for name in shown} for q in block.questions],
    }


def _end(record: Record, wave: LiveWave) -> Screen:
    finished = record.status == Sitting.Status.FINISHED
    screen: Screen = {
        "screen": "end",
        "html": wave.texts["finished" if finished else "declined"],
        "finished": finished,
        # A researcher who previews has no submission at the recruiter to complete.
        "redirect": record.kind == Sitting.Kind.REAL,
        **_way_back(record, wave, "completion" if finished else "no_consent"),
    }
    if finished and wave.spec.show_score:
        marks = [c for test in record.state.tests.values() for c in test.correct if c is not None]
        screen["score"] = fill(wave.texts["score"], correct=sum(marks), count=len(marks))
    return screen


def _way_back(record: Record, wave: LiveWave, ending: Ending) -> Screen:
    code, url = way_back(wave.spec.recruitment, wave.rules, ending, record.recruiter_id)
    return {"code": code, "url": url}
