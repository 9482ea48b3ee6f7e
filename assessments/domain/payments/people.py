"""Who finished a wave, with what they were paid and what Prolific says of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from django.db.models import Count, Max, OuterRef, Subquery, Sum

from ninthcell.assessments.domain.frames import among, read_frame, read_ids
from ninthcell.assessments.domain.payments.submissions import STATUSES, UNPAID
from ninthcell.assessments.models import AnswerSheet, Payment, Payout, Sitting, Wave
from ninthcell.scoring.irt import Ints

_ON_PROLIFIC = pd.CategoricalDtype([*STATUSES, ""])
_NAMES = ["participant", "recruiter_id", "recruiter_study_id"]


@dataclass
class _Known:
    """What earlier visits read, so that a visit reads only the rows that are new.

    A payout's lines never change. Nor does a finished and scored sitting, until the study's
    revision does. Submissions are replaced and never updated, so their ids show any change.
    """

    finished: pd.DataFrame | None = None
    payments: pd.DataFrame | None = None
    submissions: tuple[object, pd.DataFrame] | None = None


@lru_cache(maxsize=8)
def _known(secret: str, revision: int, wave_number: int) -> _Known:
    return _Known()


def read_people(wave: Wave) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Real people who finished, in order of arrival, and the wave's submissions.

    `prolific` is blank for people in no uploaded file. Of a person's submissions, all but the one
    that counts are `extra`, and that one is `matched` if they finished. Call it in a snapshot, from
    one thread at a time.
    """
    known = _known(wave.study.secret, wave.study.revision, wave.number)
    people = _updated(known.finished, "id", read_ids(wave.sittings.all()), _read_finished)
    known.finished = people[~people["needs_scoring"]] if people["needs_scoring"].any() else people
    payouts = read_ids(wave.payouts.all())
    known.payments = paid = _updated(known.payments, "payout_id", payouts, _read_payments)
    version = wave.submissions.aggregate(Count("id"), Max("id"))
    if known.submissions is None or known.submissions[0] != version:
        known.submissions = version, _read_submissions(wave)
    people, submissions = _match(people, known.submissions[1])
    is_paid = partial(np.isin, people["id"].to_numpy())
    sitting, bonus = paid["sitting_id"].to_numpy(), paid["is_bonus"].to_numpy()
    marks = {"approval_marked": is_paid(sitting[~bonus]), "bonus_marked": is_paid(sitting[bonus])}
    return people.assign(**marks), submissions


def _updated(
    known: pd.DataFrame | None, key: str, present: Ints, read: Callable[[list[int]], pd.DataFrame]
) -> pd.DataFrame:
    """Without the rows whose key is gone, and with those of keys that have none. Sorted by key."""
    if known is None:
        return read(present.tolist()).sort_values(key, ignore_index=True)
    keys = known[key].to_numpy()
    new, kept = read(present[~np.isin(present, keys)].tolist()), np.isin(keys, present)
    if new.empty and kept.all():
        return known
    return pd.concat([known[kept], new]).sort_values(key, kind="stable", ignore_index=True)


def _read_finished(ids: list[int]) -> pd.DataFrame:
    sheets = AnswerSheet.objects.filter(sitting=OuterRef("pk")).values("sitting")
    # Given a status to look for, SQLite would walk its index of everyone who ever finished.
    sittings = Sitting.objects.filter(
        among("assessments_sitting.id", ids), kind=Sitting.Kind.REAL, finished_at__isnull=False
    ).annotate(failed_checks=Subquery(sheets.annotate(sum=Sum("failed_checks")).values("sum")))
    numbers = ("id", "needs_scoring", "bonus", "failed_checks", "consented_at", "finished_at")
    rows = read_frame(sittings, *_NAMES, *numbers)
    bonus = rows["bonus"].astype("float64[pyarrow]").to_numpy(float, na_value=0)
    spent = rows["finished_at"] - rows["consented_at"]
    return rows[_NAMES].assign(
        id=rows["id"].to_numpy(int),
        needs_scoring=rows["needs_scoring"].to_numpy(bool),
        cents=np.rint(bonus * 100).astype(int),
        seconds=spent.astype("int64[pyarrow]").to_numpy(float) / 1e6,
        failed_checks=rows["failed_checks"].to_numpy(int, na_value=0),
    )


def _read_payments(payouts: list[int]) -> pd.DataFrame:
    payments = Payment.objects.filter(among("payout_id", payouts))
    rows = read_frame(payments, "payout_id", "sitting_id", "purpose")
    is_bonus = rows.pop("purpose") == Payout.Purpose.BONUS.value
    return rows.astype(int).assign(is_bonus=is_bonus.to_numpy(bool))


def _read_submissions(wave: Wave) -> pd.DataFrame:
    rows = read_frame(wave.submissions.order_by("id"), "participant", "recruiter_id", "status")
    rows["prolific"] = rows.pop("status").astype(_ON_PROLIFIC)
    rows = rows.sort_values("prolific", kind="stable", ignore_index=True)
    return rows.assign(extra=rows["participant"].duplicated())


def _match(people: pd.DataFrame, submissions: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    # This finds the first of a person's submissions, which is the one that counts.
    found = pc.index_in(pa.array(people["participant"]), pa.array(submissions["participant"]))
    rows = np.asarray(found.fill_null(-1))
    prolific = submissions["prolific"].array.take(rows, allow_fill=True, fill_value="")
    matched = np.zeros(len(submissions), dtype=bool)
    matched[rows[rows >= 0]] = True
    # A file that has someone who came later to the same Prolific study cannot be merely too old.
    last_listed = people["id"].where(rows >= 0).groupby(people["recruiter_study_id"])
    unknown = (rows < 0) & (people["id"] < last_listed.transform("max"))
    people = people.assign(prolific=prolific, unknown=unknown, held=unknown | prolific.isin(UNPAID))
    return people, submissions.assign(matched=matched)
