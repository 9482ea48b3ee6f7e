"""Recording that a list was paid."""

from typing import NamedTuple

from django.contrib.auth.models import User
from django.core import signing
from django.db import transaction

from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.payments.ledger import APPROVAL, Batch, money
from ninthcell.assessments.models import Payment, Payout, Wave
from ninthcell.scoring.errors import InputError


class Recorded(NamedTuple):
    payout: Payout | None
    """None if there was nobody new."""
    repeated: int
    """People on the list who had been marked before."""


def seal(wave: Wave, batch: Batch) -> str:
    """The list as shown. It travels with the form, as more people may finish before the click."""
    content = [batch.purpose, batch.column("id"), batch.column("cents")]
    return _signer(wave).sign_object(content, compress=True)


@transaction.atomic
def record_payout(wave: Wave, sealed: str, user: User) -> Recorded:
    try:
        purpose, sitting_ids, cents = _signer(wave).unsign_object(sealed)
    except signing.BadSignature as error:
        raise InputError("That list is not one of this wave's. Reload the page.") from error
    # The second click of a double click waits here, and then finds the first one's payments.
    studies.lock(wave.study)
    marked = Payment.objects.filter(sitting__in=sitting_ids, purpose=purpose)
    before = set(marked.values_list("sitting", flat=True))
    not_erased = set(wave.sittings.filter(pk__in=sitting_ids).values_list("pk", flat=True))
    lines = {pk: c for pk, c in zip(sitting_ids, cents, strict=True) if pk not in before}
    if not lines.keys() & not_erased:
        return Recorded(None, len(before))
    payout = wave.payouts.create(
        purpose=purpose,
        people=len(lines),
        total=money(sum(lines.values())),
        who=user.get_username(),
    )
    Payment.objects.bulk_create(
        Payment(payout=payout, sitting_id=pk, purpose=purpose, amount=money(amount))
        for pk, amount in lines.items()
        if pk in not_erased
    )
    _announce(payout, user, "Marked")
    return Recorded(payout, len(before))


@transaction.atomic
def undo_payout(payout: Payout, user: User) -> None:
    """For a list marked by mistake. Its people return to the lists."""
    if payout.delete()[0]:
        _announce(payout, user, "Took back the mark on")


def describe(payout: Payout) -> str:
    people = f"{payout.people:,} {'person' if payout.people == 1 else 'people'}"
    if payout.purpose == APPROVAL:
        return f"{people} as approved"
    currency = studies.spec_of(payout.wave.study).bonus.currency
    return f"bonuses of {payout.total:,} {currency} for {people} as paid"


def _announce(payout: Payout, user: User, verb: str) -> None:
    wave = payout.wave
    studies.announce_data(wave.study_id)
    studies.log(wave.study, user, f"{verb} {describe(payout)} in wave {wave.number}")


def _signer(wave: Wave) -> signing.Signer:
    return signing.Signer(key=wave.study.secret, salt=f"payout {wave.number}")
