"""The stored responses that a calibration is fitted to."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
from django.db.models import QuerySet

from ninthcell.assessments.domain.trial_data import stored_trials
from ninthcell.assessments.models import BlockBank, Sitting, Study
from ninthcell.assessments.models.sitting import VERDICT
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.progress import Progress
from ninthcell.scoring.trials import Trials

_SITTINGS_PER_QUERY = 5000
_ENDED = (Sitting.Status.FINISHED, Sitting.Status.ABANDONED)
_COPIED = ("correct", "timed_out", "fault", "small_window", "rt")


def usable_sittings() -> QuerySet[Sitting]:
    """Those that have ended, and that their study's rules or a researcher retained."""
    ended = Sitting.objects.filter(status__in=_ENDED, needs_scoring=False)
    return ended.alias(verdict=VERDICT).filter(verdict=False)


def study_trials(
    blocks: Sequence[BlockBank], kind: str, *, later_waves: bool, progress: Progress
) -> tuple[Trials, list[str]]:
    """The trials, new items' too, and each person's study.

    A sitting is one person, named `study/participant/wave`, however many of its blocks are chosen.
    """
    by_study: dict[Study, list[str]] = defaultdict(list)
    for block in blocks:
        by_study[block.study].append(block.block)
    people: list[str] = []
    studies: list[str] = []
    parts: list[tuple[int, Trials]] = []
    for study, names in by_study.items():
        sittings = usable_sittings().filter(study=study, kind=kind).order_by("id")
        sittings = sittings if later_waves else sittings.filter(wave__number=1)
        rows = list(sittings.values_list("id", "participant", "wave__number"))
        for start in range(0, len(rows), _SITTINGS_PER_QUERY):
            progress(f"Reading {study.name}", start, len(rows))
            ids = [row[0] for row in rows[start : start + _SITTINGS_PER_QUERY]]
            parts += [(len(people) + start, stored_trials(ids, name).trials) for name in names]
        people += [f"{study.name}/{participant}/{wave}" for _, participant, wave in rows]
        studies += [study.name] * len(rows)
    if not people:
        raise InputError(f"The studies chosen have no usable sittings by {kind} people.")
    return _joined(people, parts), studies


def _joined(people: list[str], parts: list[tuple[int, Trials]]) -> Trials:
    """Each part comes with the position of its first person."""
    labels = pd.Index(list(dict.fromkeys(label for _, part in parts for label in part.item_ids)))
    items = [labels.get_indexer(pd.Index(part.item_ids))[part.item] for _, part in parts]
    return Trials(
        people=tuple(people),
        item_ids=tuple(labels),
        person=np.concatenate([first + part.person for first, part in parts]),
        item=np.concatenate(items),
        **{name: np.concatenate([getattr(part, name) for _, part in parts]) for name in _COPIED},
    )
