"""A wave's real sittings, with what they were paid and what Prolific says of them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from django.db.models import Sum
from numpy.typing import NDArray

from ninthcell.assessments.domain.payments.submissions import STATUSES, UNPAID
from ninthcell.assessments.domain.snapshot import read_frame
from ninthcell.assessments.models import AnswerSheet, Payment, Payout, Sitting, Wave

_REAL = Sitting.Kind.REAL
_SECOND = np.timedelta64(1, "s")
_COLUMNS = "id participant recruiter_id recruiter_study_id status bonus consented_at finished_at"


def read_submissions(wave: Wave) -> pd.DataFrame:
    """`extra` marks all but the one submission of each person that counts."""
    rows = read_frame(wave.submissions.order_by("id"), "participant", "recruiter_id", "status")
    rank = pd.Index(STATUSES).get_indexer(pd.Index(rows["status"]))
    rows = rows.iloc[rank.argsort(kind="stable")].rename(columns={"status": "prolific"})
    return rows.assign(extra=rows["participant"].duplicated())


def read_people(wave: Wave, submissions: pd.DataFrame) -> pd.DataFrame:
    """In order of arrival. `prolific` is blank for people in no uploaded file."""
    people = read_frame(wave.sittings.filter(kind=_REAL).order_by("id"), *_COLUMNS.split())
    counted = submissions[~submissions["extra"]]
    found = pc.index_in(pa.array(people["participant"]), pa.array(counted["participant"]))
    statuses = pa.array(counted["prolific"]).take(found).fill_null("")
    people["prolific"] = pd.arrays.ArrowExtensionArray(statuses)
    paid = read_frame(Payment.objects.filter(payout__wave=wave), "sitting_id", "purpose")
    sheets = AnswerSheet.objects.filter(sitting__wave=wave, failed_checks__gt=0)
    failed = dict(sheets.values_list("sitting").annotate(Sum("failed_checks")))
    ids = people["id"].astype(int)
    listed = people["prolific"] != ""
    # A file that has someone who came later to the same Prolific study cannot be merely too old.
    last_listed = ids.where(listed).groupby(people["recruiter_study_id"]).transform("max")
    people["unknown"] = ~listed & (ids < last_listed)
    return people.assign(
        finished=people["status"] == Sitting.Status.FINISHED.value,
        cents=(people["bonus"].astype("float64[pyarrow]").fillna(0) * 100).round().astype(int),
        seconds=(_moments(people["finished_at"]) - _moments(people["consented_at"])) / _SECOND,
        failed_checks=ids.map(failed).fillna(0).astype(int),
        held=people["unknown"] | people["prolific"].isin(UNPAID),
        **{
            f"{purpose}_marked": ids.isin(paid["sitting_id"][paid["purpose"] == purpose].to_numpy())
            for purpose in Payout.Purpose.values
        },
    )


def _moments(column: pd.Series) -> NDArray[np.datetime64]:
    return np.asarray(pa.array(column), dtype="datetime64[us]")
