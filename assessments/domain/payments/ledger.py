"""What is still to approve and pay in one wave."""

from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pandas as pd

from ninthcell.assessments.domain.payments.lists import APPROVAL, BONUS, PayList, money
from ninthcell.assessments.domain.payments.mismatches import find_mismatches
from ninthcell.assessments.domain.payments.people import read_people
from ninthcell.assessments.domain.payments.submissions import APPROVED
from ninthcell.assessments.domain.revisions import once_per_revision
from ninthcell.assessments.models import Study

# The most that Prolific advises in one request.
_LONGEST = {APPROVAL: 1000, BONUS: 200}
_SHORT_STUDY_SECONDS = 300


class Due(NamedTuple):
    lists: list[PayList]
    people: int
    total: Decimal


@dataclass(frozen=True, eq=False)
class Ledger:
    people: pd.DataFrame
    """Everyone who finished."""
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

    @property
    def finished(self) -> int:
        return len(self.people)


@once_per_revision
def ledger(study: Study, wave_number: int) -> Ledger:
    wave = study.waves.get(number=wave_number)
    people, submissions = read_people(wave)
    named = (people["recruiter_id"] != "").astype(bool)
    approved = named & (people["approval_marked"] | people["prolific"].isin(APPROVED))
    payable = named & ~people["held"]
    to_approve = payable & ~approved
    to_reward = payable & ~people["bonus_marked"] & (people["cents"] > 0)
    mismatches = find_mismatches(wave, people, submissions)
    problems = mismatches["problem"].value_counts(sort=False)
    return Ledger(
        people=people,
        anonymous=int((~named).sum()),
        held=int((named & ~payable).sum()),
        approved=int(approved.sum()),
        approvals=_due(APPROVAL, people.assign(cents=0), to_approve),
        bonuses=_due(BONUS, people, to_reward),
        to_review=_to_review(people, to_approve),
        submissions=len(submissions),
        mismatches=mismatches,
        problems={str(problem): count for problem, count in problems.items() if count},
    )


def _due(purpose: str, people: pd.DataFrame, due: pd.Series) -> Due:
    size, chosen = _LONGEST[purpose], np.flatnonzero(due.to_numpy(bool))
    codes, _ = pd.factorize(people["recruiter_study_id"].iloc[chosen])
    by_study = np.split(chosen[codes.argsort(kind="stable")], np.bincount(codes).cumsum()[:-1])
    lists = [
        PayList(purpose, people, rows[start : start + size])
        for rows in by_study
        for start in range(0, len(rows), size)
    ]
    return Due(lists, len(chosen), money(int(people["cents"].to_numpy()[chosen].sum())))


def _to_review(people: pd.DataFrame, to_approve: pd.Series) -> pd.DataFrame:
    times = people["seconds"]
    checks = 1 if len(times) and times.median() < _SHORT_STUDY_SECONDS else 2
    marked = people[["recruiter_id", "participant", "seconds", "failed_checks"]].assign(
        too_fast=people["seconds"] < times.mean() - 3 * times.std(),
        inattentive=people["failed_checks"] >= checks,
    )
    return marked[to_approve & (marked["too_fast"] | marked["inattentive"])]
