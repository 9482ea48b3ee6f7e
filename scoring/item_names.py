"""Matching the items of a response file to those of a parameter file."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ninthcell.scoring.errors import InputError
from ninthcell.scoring.jspsych import clone_name
from ninthcell.scoring.layout import normalise
from ninthcell.scoring.responses import Responses
from ninthcell.scoring.tables import listing
from ninthcell.scoring.trials import Trials


def with_item_ids(
    responses: Responses, parameters: pd.DataFrame, *, allow_unknown: bool = False
) -> Trials:
    """The trials, with their items named as the parameters name them."""
    trials, ids = responses.trials, parameters["item_id"].tolist()
    if responses.may_name_templates:
        _refuse_templates(responses, parameters)
    known = set(ids)
    if known.issuperset(trials.item_ids):
        return trials
    aliases = _aliases(parameters)
    renamed = [
        name if name in known else aliases.get(_loosely(name), name) for name in trials.item_ids
    ]
    scored = np.unique(trials.item[trials.scored])
    unknown = [renamed[n] for n in scored if renamed[n] not in known]
    if unknown and not allow_unknown:
        raise InputError(
            f"{responses.source} has unknown items, which the parameters lack: "
            f"{listing(unknown)}. The parameters are for {listing(ids, 4)}."
        )
    if (twice := pd.Index(renamed).duplicated()).any():
        raise InputError(
            f"{responses.source} spells item {renamed[twice.argmax()]} in two ways. Use one."
        )
    return replace(trials, item_ids=tuple(renamed))


def _aliases(parameters: pd.DataFrame) -> dict[str, str]:
    """Other names that can mean only one item: another case, R's `X12`, a clone's `22/pd/3`."""
    ids = parameters["item_id"].tolist()
    pairs = [(name, item_id) for item_id in ids for name in (item_id, f"X{item_id}")]
    if {"family", "distractor", "shape_set"} <= set(parameters.columns):
        parts = (parameters[column] for column in ("family", "distractor", "shape_set"))
        pairs += zip(map(clone_name, *parts), ids, strict=True)
    meanings: dict[str, set[str]] = {}
    for name, item_id in pairs:
        meanings.setdefault(_loosely(name), set()).add(item_id)
    return {name: found.pop() for name, found in meanings.items() if len(found) == 1}


def _loosely(name: str) -> str:
    """Without case and spacing, and without the `.0` of an id that was once stored as a float."""
    return normalise(re.sub(r"^(\d+)[.,]0+$", r"\1", name))


def _refuse_templates(responses: Responses, parameters: pd.DataFrame) -> None:
    """MaRs-IB template 22 and clone 22 are different puzzles, and `item` could be either."""
    if "family" not in parameters:
        return
    names = set(responses.trials.item_ids)
    members = parameters[parameters["family"].isin(names)]
    if set(members["family"]) == names and (members["family"] != members["item_id"]).any():
        raise InputError(
            f"{responses.source}: every value of item is a template in the parameters, and each "
            "clone of a template has parameters of its own. Give the clone in a column item_id."
        )
