"""A study's stored data, a few thousand sittings at a time. Call these inside a snapshot."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import pandas as pd
from django.db.models import F, Max, QuerySet

from ninthcell.assessments.domain.frames import among, read_frame
from ninthcell.assessments.domain.monitoring.scored import Pending
from ninthcell.assessments.domain.scores import evaluate
from ninthcell.assessments.models import Response, Score, Sitting, Study

_TRIALS_PER_CHUNK = 25_000
_MOST_SITTINGS = 2_000
_VERDICT = ["excluded", "reasons", "flags", "bonus"]
_SITTING = (
    "id needs_scoring participant wave_number status override form n_trials true_theta "
    "arrived_at consented_at finished_at"
)
_SCORE = (
    "sitting_id block n_items n_correct theta se lower upper person_fit provisional seconds "
    "median_rt"
)


@dataclass(frozen=True, eq=False)
class Chunk:
    sittings: pd.DataFrame
    """Indexed by id, ascending. `excluded` is the verdict with any override."""
    scores: pd.DataFrame
    responses: pd.DataFrame

    @property
    def consented(self) -> pd.DataFrame:
        return self.sittings[self.sittings["consented_at"].notna()]


def id_chunks(sittings: QuerySet[Sitting]) -> Iterator[list[int]]:
    longest = sittings.aggregate(longest=Max("n_trials"))["longest"] or 1
    size = max(1, min(_MOST_SITTINGS, _TRIALS_PER_CHUNK // longest))
    ids = sittings.order_by("id").values_list("id", flat=True).iterator()
    while chunk := list(islice(ids, size)):
        yield chunk


def read_chunk(study: Study, ids: list[int]) -> Chunk:
    rows = Sitting.objects.filter(among("assessments_sitting.id", ids))
    rows = rows.annotate(wave_number=F("wave__number"))
    sittings = read_frame(rows.order_by("id"), *_SITTING.split(), *_VERDICT)
    sittings = sittings.set_index(sittings["id"].to_numpy(int)).astype({"bonus": float})
    scores = read_frame(Score.objects.filter(among("sitting_id", ids)), *_SCORE.split())
    if sittings["needs_scoring"].any():
        scores = _catch_up(study, sittings, scores)
    excluded = sittings["override"].fillna(sittings["excluded"]).astype(bool)
    verdicts = sittings.assign(
        wave=sittings["wave_number"],
        excluded=excluded,
        usable=(sittings["status"] == Sitting.Status.FINISHED.value) & ~excluded,
        override=sittings["override"].map({True: "excluded", False: "retained"}).astype("string"),
    )
    responses = Response.objects.filter(among("sitting_id", ids)).order_by("sitting_id", "step")
    columns = [field.attname for field in Response._meta.fields if not field.primary_key]
    return Chunk(verdicts, scores, read_frame(responses, *columns))


def _catch_up(study: Study, sittings: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Score, without storing it, whoever answered between the last scoring and the snapshot."""
    ids = sittings.index[sittings["needs_scoring"]].tolist()
    pending = Sitting.objects.filter(pk__in=ids).order_by("id").values_list(*Pending._fields)
    judged, blocks = evaluate(study, list(map(Pending._make, pending)))
    verdicts = pd.DataFrame(judged)
    for name in _VERDICT:
        sittings.loc[ids, name] = verdicts[name].astype(sittings[name].dtype).array
    rows = [row for block in blocks for row in block.rows if row]
    fresh = pd.DataFrame(rows, columns=scores.columns).astype(scores.dtypes.to_dict())
    return pd.concat([scores[~scores["sitting_id"].isin(ids)], fresh])
