"""The scores of the usable people of a study."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from django.db.models import F

from ninthcell.assessments.domain.exports.items import BlockItems, block_items, forms_taken
from ninthcell.assessments.domain.snapshot import read_frame
from ninthcell.assessments.domain.spec import StudySpec
from ninthcell.assessments.models import AnswerSheet, Score, Sitting, Study
from ninthcell.assessments.models.sitting import VERDICT
from ninthcell.scoring.irt import Floats

_NUMBERS = ("n_items", "n_correct", "theta", "se", "seconds")


@dataclass(frozen=True, eq=False)
class Sample:
    """Every frame is indexed by the sitting's id."""

    spec: StudySpec
    blocks: list[BlockItems]
    scores: dict[str, pd.DataFrame]
    """By test block, with each sitting's participant, wave, form and finished_at."""
    totals: dict[str, pd.DataFrame]
    """By questionnaire that has a total, with each sitting's wave."""


def read_sample(study: Study, spec: StudySpec, kind: str) -> Sample:
    finished = study.sittings.filter(kind=kind, status=Sitting.Status.FINISHED)
    usable = finished.alias(verdict=VERDICT).filter(verdict=False)
    numbered = usable.annotate(number=F("wave__number"))
    people = read_frame(numbered, "id", "participant", "number", "form", "finished_at")
    people = people.set_index(people["id"].to_numpy(int)).assign(
        wave=people["number"].to_numpy(int)
    )
    own = {"sitting__study": study, "sitting__kind": kind}
    scores = read_frame(
        Score.objects.filter(**own), "sitting_id", "block", "provisional", *_NUMBERS
    )
    sheets = AnswerSheet.objects.filter(**own, total__isnull=False)
    totals = read_frame(sheets, "sitting_id", "block", "total")

    def joined(rows: pd.DataFrame, block: str) -> pd.DataFrame:
        rows = rows[rows["block"] == block]
        return rows.set_index(rows["sitting_id"].to_numpy(int)).join(people, how="inner")

    blocks = block_items(study, spec)
    by_block = {block.name: joined(scores, block.name) for block in blocks}
    for block in blocks:
        by_block[block.name]["form"] = forms_taken(blocks, block, by_block[block.name]["form"])
    summed = set(totals["block"].unique())
    by_sheet = {b.name: joined(totals, b.name) for b in spec.blocks if b.name in summed}
    return Sample(spec, blocks, by_block, by_sheet)


def values(column: pd.Series) -> Floats:
    """Without those that are missing."""
    return column.dropna().to_numpy(np.float64)
