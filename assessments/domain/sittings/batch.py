"""Applying queued messages in one commit. No reply exists until that commit has succeeded."""

import hmac
import logging
import time
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from django.db import InterfaceError, OperationalError, connection

from ninthcell.assessments.domain.recruiters import LinkError
from ninthcell.assessments.domain.sittings import screens
from ninthcell.assessments.domain.sittings.changes import Changes
from ninthcell.assessments.domain.sittings.entry import Arrival, MayArrive, admit, read_link
from ninthcell.assessments.domain.sittings.flow import Flow
from ninthcell.assessments.domain.sittings.live import LiveWave, live_wave
from ninthcell.assessments.domain.sittings.messages import (
    Enter,
    Incoming,
    RefusalError,
    Reply,
    Step,
)
from ninthcell.assessments.domain.sittings.write_lock import prompt_transaction

logger = logging.getLogger(__name__)


class Request(NamedTuple):
    wave_key: str
    message: Incoming
    may_arrive: MayArrive = lambda wave, token: True


def refusal(status: int, reason: str) -> Reply:
    return Reply(status, msgspec.json.encode({"error": reason}))


RETRY = refusal(503, "The server cannot store this yet. Send it again.")


def process(requests: Sequence[Request]) -> list[Reply]:
    """A reply for each request. One that fails does not take the others with it."""
    try:
        with prompt_transaction():
            return _apply(requests, time.time())
    except (OperationalError, InterfaceError) as error:
        logger.error("The database refused a commit: %s", str(error).partition("\n")[0])
        connection.close()
        return [RETRY] * len(requests)
    except Exception as error:
        # Two servers that enrol one person together end here, and the second try finds the sitting.
        if len(requests) > 1:
            return [reply for request in requests for reply in process([request])]
        # The exception's own text could quote a participant's id.
        logger.error("A message failed with %s", type(error).__name__, exc_info=_frames_of(error))
        return [RETRY]


def _frames_of(error: Exception) -> BaseException:
    return RuntimeError("details withheld").with_traceback(error.__traceback__)


def _apply(requests: Sequence[Request], now: float) -> list[Reply]:
    waves = {key: live_wave(key) for key in {request.wave_key for request in requests}}
    senders = [_sender(waves[request.wave_key], request.message) for request in requests]
    changes = Changes(now, {s.token for s in senders if not isinstance(s, Reply)})
    replies = []
    for request, sender in zip(requests, senders, strict=True):
        wave = waves[request.wave_key]
        if isinstance(sender, Reply):
            replies.append(sender)
        elif wave:
            replies.append(_handle(wave, request, sender, changes))
    changes.save()
    return replies


def _sender(wave: LiveWave | None, message: Incoming) -> Arrival | Step | Reply:
    """What names the message's sitting, or the reply if nothing does."""
    if wave is None:
        return refusal(404, "There is no such study.")
    try:
        return read_link(wave, message) if isinstance(message, Enter) else message
    except LinkError as error:
        return _show(screens.notice(wave, error))


def _handle(wave: LiveWave, request: Request, sender: Arrival | Step, changes: Changes) -> Reply:
    try:
        if isinstance(sender, Arrival):
            return _enter(wave, request, sender, changes)
        return _step(wave, sender, changes)
    except LinkError as error:
        return _show(screens.notice(wave, error))
    except RefusalError as error:
        return refusal(error.status, error.reason)


def _enter(wave: LiveWave, request: Request, arrival: Arrival, changes: Changes) -> Reply:
    message = request.message
    assert isinstance(message, Enter)
    is_new = arrival.token not in changes.records
    record = admit(wave, arrival, message, changes, request.may_arrive)
    if not message.fit and record.state.stage != "end":
        return _show(screens.unfit_screen(record, wave), is_new)
    used_ms = Flow(record, wave, changes).resume(message.last_shown, message.late_ms)
    screen = screens.screen_of(record, wave, used_ms)
    screen["sitting"] = {"token": record.token, "secret": record.state.secret}
    screen["reference"] = record.participant
    return _show(screen, is_new)


def _step(wave: LiveWave, message: Step, changes: Changes) -> Reply:
    record = changes.records.get(message.token)
    owned = record and hmac.compare_digest(record.state.secret, message.secret)
    if record is None or not owned or record.wave_id != wave.id:
        raise RefusalError(403, "This study has no such sitting.")
    block_index = record.state.block
    changed = Flow(record, wave, changes).apply(message)
    screen = screens.screen_of(record, wave)
    return _show(screens.with_feedback(screen, record.state, wave, block_index), changed)


def _show(screen: screens.Screen, changed: bool = False) -> Reply:
    return Reply(200, msgspec.json.encode(screen), changed)
