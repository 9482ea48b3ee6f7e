"""Stored responses as the arrays that `ninthcell.scoring` works on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import msgspec
import numpy as np
import pandas as pd
from django.db import connection

from ninthcell.assessments.domain.bulk import listed
from ninthcell.assessments.models import Item, ParameterSet, Response
from ninthcell.scoring.irt import Bools, Floats, Items
from ninthcell.scoring.parameters import to_items
from ninthcell.scoring.trials import Trials

_OUTCOME = Response.Outcome


@dataclass(frozen=True, eq=False)
class StoredTrials:
    """Test trials in the order given. `trials.people` are sitting ids, as text."""

    trials: Trials
    counted: Bools
    """False for the new items of an adaptive test, which are in no score and no verdict."""
    focus_losses: Floats
    impossible_time: Bools


def stored_trials(sitting_ids: Sequence[int], block: str) -> StoredTrials:
    """One block's trials, for sittings in ascending order of id."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT sitting_id, item_id, correct, outcome = %s, outcome = %s, small_window, rt_ms, "
            "scored, focus_losses, impossible_time FROM assessments_response "
            f"WHERE sitting_id {listed('bigint')} AND block = %s AND NOT practice "
            "ORDER BY sitting_id, step",
            [
                _OUTCOME.TIMED_OUT.value,
                _OUTCOME.TECHNICAL_FAULT.value,
                msgspec.json.encode(list(sitting_ids)).decode(),
                block,
            ],
        )
        columns = np.array(cursor.fetchall(), dtype=float).reshape(-1, 10).T
    sitting, item, correct, timed_out, fault, small, rt_ms, scored, losses, impossible = columns
    item_pks, item_positions = np.unique(item.astype(np.intp), return_inverse=True)
    labels = dict(Item.objects.filter(pk__in=item_pks.tolist()).values_list("pk", "label"))
    trials = Trials(
        people=tuple(map(str, sitting_ids)),
        item_ids=tuple(labels[pk] for pk in item_pks.tolist()),
        person=np.searchsorted(sitting_ids, sitting.astype(np.intp)),
        item=item_positions,
        correct=correct == 1,
        timed_out=timed_out == 1,
        fault=fault == 1,
        small_window=small == 1,
        rt=rt_ms / 1000,
    )
    return StoredTrials(trials, (scored == 1) | trials.fault, losses, impossible == 1)


def items_of(parameter_set_id: int) -> Items:
    created_at = ParameterSet.objects.values_list("created_at", flat=True).get(pk=parameter_set_id)
    return _items(parameter_set_id, created_at)


@lru_cache(maxsize=32)
def _items(pk: int, created_at: object) -> Items:
    """A version never changes. Its time is in the key as a restored database may reuse its id."""
    return to_items(pd.DataFrame(ParameterSet.objects.get(pk=pk).columns))


def with_parameters(trials: Trials, items: Items) -> Trials:
    """θ rests on these trials alone, where a design also has items without parameters."""
    known = np.isin(trials.item_ids, items.ids)
    return trials if known.all() else trials.select(known[trials.item])
