"""What the item parameters predict of each fixed form, and how well its scores fit."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ninthcell.assessments.domain.exports.items import BlockItems
from ninthcell.assessments.domain.frames import among, read_frame
from ninthcell.assessments.domain.report.statistics import Fit, score_fit
from ninthcell.assessments.domain.spec import Forms
from ninthcell.assessments.models import Response
from ninthcell.scoring.irt import Ints

MOST_PEOPLE_IN_FIT = 1000
_FEWEST_PEOPLE_IN_FIT = 10
# The paper's reliabilities cut θ here.
_THETA_LIMIT = 3.0
_MOST_KEPT = 256

Group = tuple[Hashable, str]
"""A wave and a form."""


class Prediction(NamedTuple):
    reliability: float
    fit: Fit | None


# A finished sitting's answers never change, so a newcomer costs their own form's fit at most.
_kept: dict[Hashable, Prediction] = {}


def predictions(block: BlockItems, groups: Mapping[Group, pd.DataFrame]) -> dict[Group, Prediction]:
    """From each group's scores, where every item of its form has parameters."""
    forms, pinned = _form_rows(block), block.pinned
    people = {
        group: _first_complete(scores, len(forms[group[1]]))
        for group, scores in groups.items()
        if group[1] in forms
    }
    source = (pinned.study.secret, pinned.study.revision, block.name)
    keys = {group: (source, group, ids.tobytes()) for group, ids in people.items()}
    found = {group: _kept.pop(key) for group, key in keys.items() if key in _kept}
    missing = {group: ids for group, ids in people.items() if group not in found}
    wanted = among("sitting_id", [pk for ids in missing.values() for pk in ids.tolist()])
    solved = Response.objects.filter(wanted, block=block.name, scored=True, correct=True)
    sitting, item = read_frame(solved, "sitting_id", "item_id").to_numpy(int).T
    for group, ids in missing.items():
        rows, own = forms[group[1]], np.isin(sitting, ids)
        correct = np.zeros((len(ids), len(rows)), dtype=bool)
        columns = block.parameters.index[rows].get_indexer(pd.Index(item[own]))
        correct[np.searchsorted(ids, sitting[own]), columns] = True
        items = block.items.take(rows)
        fit = score_fit(correct, items) if len(ids) >= _FEWEST_PEOPLE_IN_FIT else None
        found[group] = Prediction(items.reliability(_THETA_LIMIT), fit)
    _kept.update({keys[group]: prediction for group, prediction in found.items()})
    for key in list(_kept)[:-_MOST_KEPT]:
        del _kept[key]
    return found


def _form_rows(block: BlockItems) -> dict[str, Ints]:
    """Each form's positions in the block's parameters."""
    design, labels = block.spec.design, pd.Index(block.parameters["label"])
    forms = design.forms if isinstance(design, Forms) else {}
    rows = {name: labels.get_indexer(pd.Index(map(str, form))) for name, form in forms.items()}
    return {name: found for name, found in rows.items() if (found >= 0).all()}


def _first_complete(scores: pd.DataFrame, length: int) -> Ints:
    return np.sort(scores.index[scores["n_items"].to_numpy(int) == length])[:MOST_PEOPLE_IN_FIT]
