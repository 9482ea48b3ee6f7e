"""The scores of the usable people of a study."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from django.db.models import Q, QuerySet

from ninthcell.assessments.domain.exports.items import BlockItems, block_items, forms_taken
from ninthcell.assessments.domain.frames import read_frame
from ninthcell.assessments.domain.spec import StudySpec
from ninthcell.assessments.models import AnswerSheet, Score, Study
from ninthcell.scoring.irt import Floats

_SCORE = ("provisional", "n_items", "n_correct", "theta", "se", "seconds")


@dataclass(frozen=True, eq=False)
class Sample:
    """Every frame is indexed by the sitting's id."""

    spec: StudySpec
    blocks: list[BlockItems]
    scores: dict[str, pd.DataFrame]
    """By test block, with wave and form, and given several waves participant and finished_at."""
    totals: dict[str, pd.DataFrame]
    """By questionnaire that has a total, with each sitting's wave."""


def read_sample(study: Study, spec: StudySpec, kind: str) -> Sample:
    blocks = block_items(study, spec)
    to_pair = ("participant", "finished_at") if len(spec.waves) > 1 else ()
    scores = _of_usable(Score.objects.all(), study, kind, ("form", *to_pair), _SCORE)
    totals = _of_usable(AnswerSheet.objects.filter(total__isnull=False), study, kind, (), ["total"])
    by_block = {block.name: scores[scores["block"] == block.name] for block in blocks}
    for block in blocks:
        own = by_block[block.name]
        by_block[block.name] = own.assign(form=forms_taken(blocks, block, own["form"]))
    summed = set(totals["block"].unique())
    by_sheet = {b.name: totals[totals["block"] == b.name] for b in spec.blocks if b.name in summed}
    return Sample(spec, blocks, by_block, by_sheet)


def _of_usable(
    rows: QuerySet[Any], study: Study, kind: str, of_sitting: Sequence[str], own: Sequence[str]
) -> pd.DataFrame:
    numbers = dict(study.waves.values_list("id", "number"))
    # By wave, SQLite reads sittings in the order that they are stored in.
    usable = rows.filter(
        Q(sitting__override=False) | Q(sitting__override=None, sitting__excluded=False),
        sitting__wave__in=list(numbers),
        sitting__kind=kind,
        sitting__finished_at__isnull=False,
        sitting__needs_scoring=False,
    )
    names = [f"sitting__{name}" for name in ("wave_id", *of_sitting)]
    frame = read_frame(usable, "sitting_id", "block", *own, *names)
    frame.columns = frame.columns.str.removeprefix("sitting__")
    frame["wave"] = frame["wave_id"].astype(int).map(numbers).astype(int)
    return frame.set_index(frame["sitting_id"].to_numpy(int))


def values(column: pd.Series) -> Floats:
    """Without those that are missing."""
    numbers: Floats = column.to_numpy(np.float64, na_value=np.nan)
    return numbers[~np.isnan(numbers)]
