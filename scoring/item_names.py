"""Matching the items of a response file to those of a parameter file."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ninthcell.scoring.errors import InputError, listing
from ninthcell.scoring.irt import Columns
from ninthcell.scoring.jspsych import clone_name
from ninthcell.scoring.lazy import pd
from ninthcell.scoring.responses import Responses
from ninthcell.scoring.tables import normalise
from ninthcell.scoring.trials import Trials


def with_item_ids(
    responses: Responses, parameters: pd.DataFrame | Columns, *, allow_unknown: bool = False
) -> Trials:
    """The trials, with their items named as the parameters name them."""
    trials, ids = responses.trials, list(parameters["item_id"])
    if responses.may_name_templates:
        _refuse_templates(responses, parameters)
    accounted_for = responses.without_parameters.union(ids)
    if accounted_for.issuperset(trials.item_ids):
        return trials
    renamed = matched_ids(trials.item_ids, parameters, exact=responses.without_parameters)
    scored = np.flatnonzero(np.bincount(trials.item[trials.scored]))
    unknown = [renamed[n] for n in scored if renamed[n] not in accounted_for]
    if unknown and not allow_unknown:
        raise InputError(
            f"{responses.source} has unknown items, which the parameters lack: "
            f"{listing(unknown)}. The parameters are for {listing(ids, 4)}."
        )
    if twice := [name for name, count in Counter(renamed).items() if count > 1]:
        raise InputError(f"{responses.source} spells item {twice[0]} in two ways. Use one.")
    return replace(trials, item_ids=tuple(renamed))


def matched_ids(
    names: Iterable[str], parameters: pd.DataFrame | Columns, exact: Iterable[str] = ()
) -> list[str]:
    """Each name as the parameters spell it. One that they lack, or that is `exact`, stays."""
    ids, aliases = {*parameters["item_id"], *exact}, _aliases(parameters)
    return [name if name in ids else aliases.get(_loosely(name), name) for name in names]


def _aliases(parameters: pd.DataFrame | Columns) -> dict[str, str]:
    """Other names that can mean only one item: another case, R's `X12`, a clone's `22/pd/3`."""
    ids = list(parameters["item_id"])
    pairs = [(name, item_id) for item_id in ids for name in (item_id, f"X{item_id}")]
    if {"family", "distractor", "shape_set"} <= set(parameters):
        parts = (parameters[column] for column in ("family", "distractor", "shape_set"))
        pairs += zip(map(clone_name, *parts), ids, strict=True)
    meanings: dict[str, set[str]] = {}
    for name, item_id in pairs:
        meanings.setdefault(_loosely(name), set()).add(item_id)
    return {name: found.pop() for name, found in meanings.items() if len(found) == 1}


def _loosely(name: str) -> str:
    """Without case and spacing, and without the `.0` of an id that was once stored as a float."""
    return normalise(re.sub(r"^(\d+)[.,]0+$", r"\1", name))


def _refuse_templates(responses: Responses, parameters: pd.DataFrame | Columns) -> None:
    """MaRs-IB template 22 and clone 22 are different puzzles, and a bare 22 could be either.

    Some templates have no parameters, yet share their number with a clone that has.
    """
    if "family" not in parameters:
        return
    pairs = list(zip(parameters["family"], parameters["item_id"], strict=True))
    templates = {_loosely(family) for family, item_id in pairs if family != item_id}
    templates |= {f"x{template}" for template in templates}
    names = responses.trials.item_ids
    found = [name for name in names if _loosely(name) in templates]
    # Among most of a bank's clones, many will have a template's number by chance.
    if len(found) == len(names) or (len(found) > len(names) / 2 and len(names) <= len(pairs) / 2):
        raise InputError(
            f"{responses.source}: the items {listing(found, 4)} are named like templates in the "
            "parameters, but each clone of a template has parameters of its own. Name the clones "
            "in a long file's column item_id."
        )
