"""Recording that a list was paid."""

from typing import NamedTuple

from django.contrib.auth.models import User
from django.db import transaction

from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.payments.lists import APPROVAL, money, unseal
from ninthcell.assessments.models import Payment, Payout, Sitting, Wave


class Recorded(NamedTuple):
    payout: Payout | None
    """None if there was nobody new."""
    repeated: int
    """People on the list who had been marked before."""


@transaction.atomic
def record_payout(wave: Wave, sealed: str, user: User) -> Recorded:
    purpose, cents = unseal(wave, sealed)
    # The second click of a double click waits here, and then finds the first one's payments.
    studies.lock(wave.study)
    for copied in wave.copied_lists.filter(purpose=purpose):
        if unseal(wave, copied.sealed)[1].keys() & cents.keys():
            copied.delete()
    marked = Payment.objects.filter(sitting__in=list(cents), purpose=purpose)
    before = set(marked.values_list("sitting", flat=True))
    not_erased = set(Sitting.objects.filter(pk__in=list(cents)).values_list("pk", flat=True))
    lines = {pk: amount for pk, amount in cents.items() if pk not in before}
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
