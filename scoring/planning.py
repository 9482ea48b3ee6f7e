"""The inputs that assembly and simulation share."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from ninthcell.scoring import item_times
from ninthcell.scoring.errors import InputError, listing
from ninthcell.scoring.item_names import with_item_ids
from ninthcell.scoring.parameters import read_parameters, to_items, with_features
from ninthcell.scoring.responses import load_responses
from ninthcell.scoring.tables import Source

PROVISIONAL_WARNING = (
    "Some parameters are predictions, not calibrations. Every figure here allows for their error, "
    "but no figure has been checked against answers to these items."
)
NO_TEMPLATES_WARNING = (
    "The parameters name no templates, so every item counts as a different puzzle. If some are "
    "clones of one another, give a column named family, there or in --item-features."
)


@dataclass(frozen=True, eq=False)
class Bank:
    calibrated: pd.DataFrame
    """`read_parameters`' columns, always with `family`, and `seconds` (NaN if unknown)."""
    new: pd.DataFrame
    """`item_id` and `family` of the items without parameters."""
    warnings: tuple[str, ...]


def read_bank(
    parameters: Source,
    responses: Source | None = None,
    scaling: float = 1.0,
    item_features: Source | None = None,
) -> Bank:
    """An item with no family is its own. In a DataFrame, rows whose `alpha` is NaN are new."""
    new = pd.DataFrame({"item_id": [], "family": []}, dtype=str)
    if isinstance(parameters, pd.DataFrame) and {"item_id", "alpha"} <= set(parameters.columns):
        is_new = parameters["alpha"].isna()
        if is_new.all():
            raise InputError("No item has parameters yet. Calibrate the bank first.")
        new = with_families(parameters[is_new])[["item_id", "family"]].astype(str)
        parameters = parameters[~is_new]
    items = read_parameters(parameters, scaling=scaling)
    if item_features is not None:
        items = with_features(items, item_features)
    warnings = [PROVISIONAL_WARNING] if to_items(items).provisional else []
    # A fit knows items only by id, so its file may hide clones from the rule against repeats.
    if "converged" in items and "family" not in items:
        warnings.append(NO_TEMPLATES_WARNING)
    if responses is not None:
        trials = with_item_ids(load_responses(responses), items, allow_unknown=True)
        items = item_times.with_observed_seconds(items, trials)
        warnings += _unmatched(items["item_id"].tolist(), trials.item_ids)
    seconds, predicted = item_times.expected_seconds(items)
    if predicted.any():
        warnings.append(item_times.PREDICTED_WARNING)
    return Bank(with_families(items).assign(seconds=seconds), new, tuple(warnings))


def _unmatched(known: list[str], answered: tuple[str, ...]) -> Iterator[str]:
    if unknown := sorted(set(answered) - set(known)):
        yield f"The times of items without parameters were left out: {listing(unknown)}."
    if untimed := sorted(set(known) - set(answered)):
        yield (
            "Items without responses keep the seconds that they were given, or else get the mean "
            f"time of the rest: {listing(untimed)}."
        )


def with_families(items: pd.DataFrame) -> pd.DataFrame:
    return items if "family" in items else items.assign(family=items["item_id"])
