"""Who a link names, and whether they may start or resume."""

import hmac
from collections.abc import Callable
from typing import NamedTuple

from django.db.models import QuerySet

from ninthcell.assessments.domain.recruiters import Identity, LinkError, identify, kind_of_pass
from ninthcell.assessments.domain.sittings.changes import Changes
from ninthcell.assessments.domain.sittings.live import LiveWave
from ninthcell.assessments.domain.sittings.messages import Enter
from ninthcell.assessments.domain.sittings.state import Record, State, decode_state
from ninthcell.assessments.models import Invitation, Sitting, Study
from ninthcell.assessments.models.sitting import VERDICT

Status = Sitting.Status
REAL = Sitting.Kind.REAL.value


MayArrive = Callable[[LiveWave, str], bool]
"""The rate limit, given the token of someone who would otherwise be admitted."""


class Arrival(NamedTuple):
    kind: str
    identity: Identity
    participant: str
    token: str
    secret: str
    has_personal_link: bool


def pseudonym(study: Study, kind: str, person: str) -> str:
    # The letter keeps spreadsheets from reading it as a number.
    return "p" + _keyed(study, "participant", kind, person)[:15]


def read_link(wave: LiveWave, message: Enter) -> Arrival:
    """The same person always gets the same token, so simultaneous entries make one sitting."""
    study, recruitment = wave.study, wave.spec.recruitment
    signed = message.query.get("pass")
    kind = REAL if signed is None else kind_of_pass(study.secret, signed)
    identity = identify(recruitment, message.query) if kind == REAL else Identity()
    secret = identity.submission_id or message.browser_key
    personal = recruitment.source == "personal" and bool(identity.recruiter_id)
    if personal:
        secret = identity.recruiter_id
        invitation = Invitation.objects.filter(wave_id=wave.id, code=secret).first()
        if invitation is None:
            raise LinkError("not_invited")
        identity = Identity(invitation.recruiter_id)
    # The space cannot occur in a recruiter's id, so nobody's id can name an anonymous person.
    participant = pseudonym(study, kind, identity.recruiter_id or f" {message.browser_key}")
    token = _keyed(study, "token", str(wave.number), participant)[:32]
    return Arrival(
        kind, identity, participant, token, _keyed(study, "secret", secret)[:32], personal
    )


def admit(
    wave: LiveWave, arrival: Arrival, message: Enter, changes: Changes, may_arrive: MayArrive
) -> Record:
    """The person's sitting, which is made if there is none."""
    record = changes.records.get(arrival.token)
    status = Status.ARRIVED.value if message.fit else Status.UNFIT.value
    if record is None:
        check_open(wave, arrival.kind, changes)
        if arrival.kind == REAL:
            _check_invited(wave, arrival)
            # Where people are invited by name, a script has no ids to take places with.
            is_public = wave.rules.audience == "anyone" and not arrival.has_personal_link
            if is_public and not may_arrive(wave, arrival.token):
                raise LinkError("crowded")
        identity, state = arrival.identity, State(arrival.secret)
        person = (arrival.participant, identity.recruiter_id)
        record = Record(None, arrival.token, wave.id, arrival.kind, *person, status, 0, state)
        changes.add(
            record,
            wave,
            submission_id=identity.submission_id,
            recruiter_study_id=identity.recruiter_study_id,
            true_theta=None if arrival.kind == REAL else message.true_theta,
        )
        return record
    before_consent = record.status in (Status.ARRIVED, Status.UNFIT)
    same_secret = hmac.compare_digest(record.state.secret, arrival.secret)
    if not (same_secret or before_consent):
        raise LinkError("already_started")
    # Before consent there is nothing to protect, and someone who was turned away may come back
    # on another device or with a new submission.
    if not same_secret:
        record.state.secret = arrival.secret
        changes.rename(record, **arrival.identity._asdict())
    if before_consent and (record.status != status or not same_secret):
        record.status = status
        changes.touch(record, wave)
    return record


def check_open(wave: LiveWave, kind: str, changes: Changes) -> None:
    """Previews and rehearsals ignore status, dates and places."""
    if kind != REAL:
        return
    rules = wave.rules
    early = rules.opens and changes.now < rules.opens.timestamp()
    late = rules.closes and changes.now >= rules.closes.timestamp()
    if wave.study.status != Study.Status.OPEN or early or late:
        raise LinkError("not_open")
    if rules.places and changes.ledger.count(wave.id, kind).held >= rules.places:
        raise LinkError("full")


def families_met(wave: LiveWave, record: Record) -> dict[str, list[str]]:
    """By bank, the families that this person was sent in other waves, or may yet be."""
    if len(wave.spec.waves) == 1 or wave.rules.allow_repeats:
        return {}
    met: dict[str, set[str]] = {}
    others = _sittings_of(wave, record.kind, record.participant).exclude(wave_id=wave.id)
    for stored in others.values_list("state", flat=True):
        for block in wave.tests:
            if test := decode_state(stored).tests.get(block.name):
                families = (block.items[label].family for label in (*test.seen, *test.plan))
                met.setdefault(block.spec.bank, set()).update(families)
    return {bank: sorted(families) for bank, families in met.items()}


def _check_invited(wave: LiveWave, arrival: Arrival) -> None:
    audience = wave.rules.audience
    if audience == "anyone":
        return
    earlier = _sittings_of(wave, REAL, arrival.participant).filter(
        wave__number=wave.number - 1, status=Status.FINISHED
    )
    if audience == "usable":
        earlier = earlier.alias(verdict=VERDICT).filter(verdict=False)
    listed = Invitation.objects.filter(wave_id=wave.id, recruiter_id=arrival.identity.recruiter_id)
    if not ((audience != "list" and earlier.exists()) or listed.exists()):
        raise LinkError("not_invited")


def _sittings_of(wave: LiveWave, kind: str, participant: str) -> QuerySet[Sitting]:
    return Sitting.objects.filter(study=wave.study, kind=kind, participant=participant)


def _keyed(study: Study, *parts: str) -> str:
    return hmac.digest(study.secret.encode(), "\n".join(parts).encode(), "sha256").hex()
