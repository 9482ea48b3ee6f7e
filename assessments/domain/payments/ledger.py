"""What is still to approve and pay in one wave."""

from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

import pandas as pd

from ninthcell.assessments.domain.payments.mismatches import find_mismatches
from ninthcell.assessments.domain.payments.people import read_people, read_submissions
from ninthcell.assessments.domain.payments.submissions import APPROVED
from ninthcell.assessments.domain.revisions import once_per_revision
from ninthcell.assessments.models import Payout, Study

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
    sitting_ids: list[int]
    recruiter_ids: list[str]
    cents: list[int]

    @property
    def total(self) -> Decimal:
        return money(sum(self.cents))

    @property
    def text(self) -> str:
        """Amounts are in decimal currency. Cents here would pay a hundred times too much."""
        if self.purpose == APPROVAL:
            return "\n".join(self.recruiter_ids)
        lines = zip(self.recruiter_ids, self.cents, strict=True)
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
    finished = people[people["finished"]]
    named = finished[finished["recruiter_id"] != ""]
    approved = named["approval_marked"] | named["prolific"].isin(APPROVED)
    to_approve = named[~approved & ~named["held"]]
    to_reward = named[~named["bonus_marked"] & ~named["held"] & (named["cents"] > 0)]
    mismatches = find_mismatches(people, submissions)
    return Ledger(
        finished=len(finished),
        anonymous=len(finished) - len(named),
        held=int(named["held"].sum()),
        approved=int(approved.sum()),
        approvals=_due(APPROVAL, to_approve.assign(cents=0)),
        bonuses=_due(BONUS, to_reward),
        to_review=_to_review(to_approve, finished["seconds"].astype(float)),
        submissions=len(submissions),
        mismatches=mismatches,
        problems={str(k): n for k, n in mismatches["problem"].value_counts(sort=False).items()},
    )


def _due(purpose: str, people: pd.DataFrame) -> Due:
    batches, size = [], LONGEST[purpose]
    studies = people["recruiter_study_id"].tolist()
    lines: dict[str, list[tuple[int, str, int]]] = {}
    columns = (people[name].tolist() for name in ("id", "recruiter_id", "cents"))
    for study, line in zip(studies, zip(*columns, strict=True), strict=True):
        lines.setdefault(study, []).append(line)
    for study, own in lines.items():
        for start in range(0, len(own), size):
            ids, names, cents = zip(*own[start : start + size], strict=True)
            batches.append(Batch(purpose, study, list(ids), list(names), list(cents)))
    return Due(batches, len(people), money(int(people["cents"].sum())))


def _to_review(people: pd.DataFrame, times: pd.Series) -> pd.DataFrame:
    checks = 1 if len(times) and times.median() < _SHORT_STUDY_SECONDS else 2
    marked = people[["recruiter_id", "participant", "seconds", "failed_checks"]].assign(
        too_fast=people["seconds"].astype(float) < times.mean() - 3 * times.std(),
        inattentive=people["failed_checks"] >= checks,
    )
    return marked[marked["too_fast"] | marked["inattentive"]]
