"""The inputs that assembly and simulation share."""

from dataclasses import dataclass
from typing import TypeVar

import msgspec
import numpy as np
import pandas as pd

from ninthcell.scoring import item_times
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.parameters import read_parameters, to_items
from ninthcell.scoring.responses import read_responses
from ninthcell.scoring.tables import Source

Settings = TypeVar("Settings", bound=msgspec.Struct)

PROVISIONAL_WARNING = (
    "Some parameters are predictions, not calibrations. Every figure here allows for their error, "
    "but no figure has been checked against answers to these items."
)


@dataclass(frozen=True, eq=False)
class Bank:
    calibrated: pd.DataFrame
    """`read_parameters`' columns, always with `family`, and `seconds` (NaN if unknown)."""
    new: pd.DataFrame
    """`item_id` and `family` of the items without parameters."""
    warnings: tuple[str, ...]


def read_bank(parameters: Source, responses: Source | None = None, scaling: float = 1.0) -> Bank:
    """An item with no family is its own. In a DataFrame, rows whose `alpha` is NaN are new."""
    new = pd.DataFrame({"item_id": [], "family": []}, dtype=str)
    if isinstance(parameters, pd.DataFrame) and {"item_id", "alpha"} <= set(parameters.columns):
        is_new = parameters["alpha"].isna()
        if is_new.all():
            raise InputError("No item has parameters yet. Calibrate the bank first.")
        new = with_families(parameters[is_new])[["item_id", "family"]].astype(str)
        parameters = parameters[~is_new]
    items = with_families(read_parameters(parameters, scaling=scaling))
    if responses is not None:
        items = item_times.with_observed_seconds(items, read_responses(responses))
    seconds, predicted = item_times.expected_seconds(items)
    warnings = [PROVISIONAL_WARNING] if to_items(items).provisional else []
    if predicted.any():
        warnings.append(item_times.PREDICTED_WARNING)
    return Bank(items.assign(seconds=seconds), new, tuple(warnings))


def with_families(items: pd.DataFrame) -> pd.DataFrame:
    return items if "family" in items else items.assign(family=items["item_id"])


def checked(kind: type[Settings], fields: object) -> Settings:
    """Settings from a struct or a dictionary. msgspec applies bounds only when it converts."""
    try:
        return msgspec.convert(msgspec.to_builtins(fields, enc_hook=_plain), kind)
    except msgspec.ValidationError as error:
        raise InputError(str(error).replace("`$.", "`")) from error


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        return value.tolist()
    raise InputError(f"A {type(value).__name__} cannot be used as a setting.")
