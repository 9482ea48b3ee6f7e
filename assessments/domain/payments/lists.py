"""Lists to paste into the recruiter, and keeping each as it was when someone took it."""

from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from django.contrib.auth.models import User
from django.core import signing
from django.db import transaction

from ninthcell.assessments.domain import studies
from ninthcell.assessments.models import Payment, Payout, Wave
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Ints

APPROVAL, BONUS = Payout.Purpose.APPROVAL.value, Payout.Purpose.BONUS.value


def money(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


class PayList(NamedTuple):
    """All of one study at the recruiter."""

    purpose: str
    people: pd.DataFrame
    rows: Ints
    """Positions in `people`. Most lists are never shown, so each is cut out only when it is."""

    def column(self, name: str) -> list[Any]:
        return self.people[name].iloc[self.rows].tolist()

    @property
    def recruiter_study_id(self) -> str:
        return str(next(iter(self.column("recruiter_study_id")), ""))

    @property
    def total(self) -> Decimal:
        return money(sum(self.column("cents")))

    @property
    def text(self) -> str:
        """Amounts are in decimal currency. Cents here would pay a hundred times too much."""
        if self.purpose == APPROVAL:
            return "\n".join(self.column("recruiter_id"))
        lines = zip(self.column("recruiter_id"), self.column("cents"), strict=True)
        return "\n".join(f"{person},{money(cents)}" for person, cents in lines)


def seal(wave: Wave, shown: PayList) -> str:
    """The list as shown. It travels with the form, as more people may finish before the click."""
    content = [shown.purpose, shown.column("id"), shown.column("cents")]
    return _signer(wave).sign_object(content, compress=True)


def unseal(wave: Wave, sealed: str) -> tuple[str, dict[int, int]]:
    """The purpose, and the cents for each sitting's id."""
    try:
        purpose, sitting_ids, cents = _signer(wave).unsign_object(sealed)
    except signing.BadSignature as error:
        raise InputError("That list is not one of this wave's. Reload the page.") from error
    return purpose, dict(zip(sitting_ids, cents, strict=True))


def as_sealed(wave: Wave, sealed: str, people: pd.DataFrame) -> PayList:
    """With the amounts of that moment, and without anyone erased since."""
    purpose, cents = unseal(wave, sealed)
    own = people[people["id"].isin(cents)]
    return PayList(purpose, own.assign(cents=own["id"].map(cents)), np.arange(len(own)))


@transaction.atomic
def note_copy(wave: Wave, sealed: str, user: User) -> None:
    """Keep this list on the page until it is marked, or say why it must not be pasted.

    A list that grew between pasting and marking would mark people who were never paid.
    """
    purpose, cents = unseal(wave, sealed)
    studies.lock(wave.study)
    if Payment.objects.filter(sitting__in=list(cents), purpose=purpose).exists():
        raise InputError("Do not paste this list: people on it are marked by now. Reload the page.")
    own = {"sealed": sealed, "who": user.get_username()}
    copied, _ = wave.copied_lists.get_or_create(purpose=purpose, defaults=own)
    if (copied.sealed, copied.who) != (sealed, user.get_username()):
        raise InputError(
            f"{copied.who} copied {'this' if copied.sealed == sealed else 'another'} list on "
            f"{copied.at:%-d %b at %H:%M} UTC, and may have pasted it. Find out before you paste."
        )


def discard_copy(wave: Wave, sealed: str) -> None:
    """For a list that was copied and never pasted."""
    wave.copied_lists.filter(sealed=sealed).delete()


def _signer(wave: Wave) -> signing.Signer:
    return signing.Signer(key=wave.study.secret, salt=f"payout {wave.number}")
