"""What is still to approve and pay in one wave."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ninthcell.assessments.domain.payments.mismatches import find_mismatches
from ninthcell.assessments.domain.payments.people import read_people, read_submissions
from ninthcell.assessments.domain.payments.submissions import APPROVED
from ninthcell.assessments.domain.revisions import once_per_revision
from ninthcell.assessments.models import Payout, Study
from ninthcell.scoring.irt import Ints

APPROVAL, BONUS = Payout.Purpose.APPROVAL.value, Payout.Purpose.BONUS.value
# The most that Prolific advises in one request.
LONGEST = {APPROVAL: 1000, BONUS: 200}
_SHORT_STUDY_SECONDS = 300


def money(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


class Batch(NamedTuple):
    """One list to paste, all of one study at the recruiter."""

    purpose: str
    recruiter_study_id: str
    people: pd.DataFrame
    rows: Ints
    """Positions in `people`. Most lists are never shown, so each is cut out only when it is."""

    def column(self, name: str) -> list[Any]:
        return self.people[name].iloc[self.rows].tolist()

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


class Due(NamedTuple):
    batches: list[Batch]
    people: int
    total: Decimal


@dataclass(frozen=True, eq=False)
class Ledger:
    finished: int
    anonymous: int
    """Finished without a recruiter's id, and so in no list."""
    held: int
    """Finished, and left out of the lists because of what Prolific's export says."""
    approved: int
    approvals: Due
    bonuses: Due
    to_review: pd.DataFrame
    """People not yet approved whom Prolific's rules might allow to be rejected."""
    submissions: int
    mismatches: pd.DataFrame
    problems: dict[str, int]


@once_per_revision
def ledger(study: Study, wave_number: int) -> Ledger:
    wave = study.waves.get(number=wave_number)
    submissions = read_submissions(wave)
    people = read_people(wave, submissions)
    finished = people["finished"]
    named = finished & (people["recruiter_id"] != "")
    approved = named & (people["approval_marked"] | people["prolific"].isin(APPROVED))
    payable = named & ~people["held"]
    to_approve = payable & ~approved
    to_reward = payable & ~people["bonus_marked"] & (people["cents"] > 0)
    mismatches = find_mismatches(people, submissions)
    return Ledger(
        finished=int(finished.sum()),
        anonymous=int((finished & ~named).sum()),
        held=int((named & ~payable).sum()),
        approved=int(approved.sum()),
        approvals=_due(APPROVAL, people.assign(cents=0), to_approve),
        bonuses=_due(BONUS, people, to_reward),
        to_review=_to_review(people, to_approve),
        submissions=len(submissions),
        mismatches=mismatches,
        problems={str(k): n for k, n in mismatches["problem"].value_counts(sort=False).items()},
    )


def _due(purpose: str, people: pd.DataFrame, due: pd.Series) -> Due:
    size, chosen = LONGEST[purpose], np.flatnonzero(due.to_numpy(bool))
    codes, studies = pd.factorize(people["recruiter_study_id"].iloc[chosen])
    by_study = np.split(chosen[codes.argsort(kind="stable")], np.bincount(codes).cumsum()[:-1])
    batches = [
        Batch(purpose, study, people, rows[start : start + size])
        for study, rows in zip(studies.tolist(), by_study, strict=False)
        for start in range(0, len(rows), size)
    ]
    return Due(batches, len(chosen), money(int(people["cents"].to_numpy()[chosen].sum())))


def _to_review(people: pd.DataFrame, to_approve: pd.Series) -> pd.DataFrame:
    times = people["seconds"].dropna()
    checks = 1 if len(times) and times.median() < _SHORT_STUDY_SECONDS else 2
    marked = people[["recruiter_id", "participant", "seconds", "failed_checks"]].assign(
        too_fast=people["seconds"] < times.mean() - 3 * times.std(),
        inattentive=people["failed_checks"] >= checks,
    )
    return marked[to_approve & (marked["too_fast"] | marked["inattentive"])]
