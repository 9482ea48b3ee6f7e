"""The one file that joins pseudonyms to recruiters' ids. It is in no export."""

from collections.abc import Iterator

from django.db.models import F, FilteredRelation, Q

from ninthcell.assessments.domain.exports.fields import IDS
from ninthcell.assessments.domain.exports.rows import to_csv
from ninthcell.assessments.domain.frames import read_frame
from ninthcell.assessments.domain.scores import score_pending
from ninthcell.assessments.models import Payout, Sitting, Study
from ninthcell.scoring.writing import csv_header

_ROWS_PER_QUERY = 2_000


def ids_csv(study: Study) -> Iterator[bytes]:
    """Each part is a query of its own, so a slow download holds nothing open in the database."""
    score_pending(study)
    sittings = study.sittings.filter(kind=Sitting.Kind.REAL).annotate(
        approval=FilteredRelation(
            "payments", condition=Q(payments__purpose=Payout.Purpose.APPROVAL)
        ),
        reward=FilteredRelation("payments", condition=Q(payments__purpose=Payout.Purpose.BONUS)),
    )
    rows = sittings.order_by("participant", "wave__number").annotate(
        wave_number=F("wave__number"),
        approved_at=F("approval__payout__at"),
        bonus_paid=F("reward__amount"),
        bonus_paid_at=F("reward__payout__at"),
    )
    names = ["wave_number" if name == "wave" else name for name in IDS.columns]
    yield csv_header(IDS.columns)
    rest = rows
    while len(part := read_frame(rest[:_ROWS_PER_QUERY], *names)):
        part = part.rename(columns={"wave_number": "wave"})
        yield to_csv(IDS, part.astype(dict.fromkeys(("bonus", "bonus_paid"), "float64[pyarrow]")))
        person, wave = part["participant"].iloc[-1], part["wave"].iloc[-1]
        rest = rows.filter(participant__gte=person).exclude(
            participant=person, wave_number__lte=wave
        )
