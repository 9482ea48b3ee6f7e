"""Turning a browser's report of a trial into the row that is stored."""

from typing import Any

from ninthcell.assessments.domain.bulk import timestamp
from ninthcell.assessments.domain.designs import AdaptiveDesign
from ninthcell.assessments.domain.sittings.live import LiveTest, LiveWave
from ninthcell.assessments.domain.sittings.messages import Answer, RefusalError
from ninthcell.assessments.domain.sittings.state import Record, State
from ninthcell.assessments.models import Item

# Room for two clocks that run at slightly different rates, and for coarsened browser timers.
_CLOCK_SLACK_MS = 250


def current_item(state: State, block: LiveTest) -> Item:
    if state.stage == "practice":
        return block.practice[state.practice_item]
    return block.items[state.tests[block.name].seen[-1]]


def response_row(
    record: Record, wave: LiveWave, block: LiveTest, answer: Answer, now: float
) -> dict[str, Any]:
    """An answer counts however late it arrives: the network's delay is not the person's."""
    state, device = record.state, wave.spec.device
    item, practice = current_item(state, block), state.stage == "practice"
    outcome, position, rt_ms = answer.outcome, answer.position, answer.rt_ms
    if position is not None and position >= len(state.order):
        raise RefusalError(400, f"This trial has {len(state.order)} options.")
    claimed_ms = block.spec.limit_ms if outcome == "timed_out" and not answer.resumed else rt_ms
    if rt_ms is not None and rt_ms > block.spec.limit_ms and not practice:
        outcome, position, rt_ms = "timed_out", None, None
    choice = None if position is None else int(state.order[position])
    fault = outcome == "technical_fault"
    is_new = isinstance(block.design, AdaptiveDesign) and item.label in block.design.unscored
    width, height = answer.window_width, answer.window_height
    return {
        "sitting_id": record.id,
        "step": state.step,
        "block": block.name,
        "practice": practice,
        "trial": state.practice_item + 1 if practice else len(state.tests[block.name].seen),
        "item_id": item.pk,
        "scored": not (practice or fault or is_new),
        "outcome": outcome,
        "interrupted": answer.resumed,
        "option_order": state.order,
        "choice": choice,
        "position": position,
        "correct": None if fault else choice == item.key,
        "rt_ms": rt_ms,
        "onset_ms": answer.onset_ms,
        "served_at": timestamp(state.served_at),
        "received_at": timestamp(now),
        "impossible_time": (claimed_ms or 0) > (now - state.served_at) * 1000 + _CLOCK_SLACK_MS,
        "window_width": width,
        "window_height": height,
        "small_window": (width is not None and width < device.min_width)
        or (height is not None and height < device.min_height),
        "input_device": answer.input_device,
        "focus_losses": answer.focus_losses,
        "hidden_ms": answer.hidden_ms,
    }
