"""A specification as named linear constraints on the items of a bank."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import pandas as pd

from ninthcell.scoring.assembly.specification import FeatureCount, Specification
from ninthcell.scoring.assembly.sums import Sums
from ninthcell.scoring.errors import InputError, listing
from ninthcell.scoring.irt import Bools, Floats
from ninthcell.scoring.tables import find_column


class Scope(Enum):
    EACH = auto()
    """Each form's sums lie within the bounds."""
    DISTINCT = auto()
    """As EACH, with an upper bound of 1 on sums that count separate groups of items."""
    TOGETHER = auto()
    """The sums over all forms lie within the bounds."""
    ALIKE = auto()
    """No two forms' sums differ by more than `upper`."""
    SAME = auto()
    """All forms have the same sums, which are 0 or 1."""


@dataclass(frozen=True, eq=False)
class Constraint:
    name: str
    """Shown to the user when it conflicts with others."""
    scope: Scope
    sums: Sums
    lower: float = -np.inf
    upper: float = np.inf


def constraints_of(
    bank: pd.DataFrame, information: Floats, specification: Specification
) -> list[Constraint]:
    """Length comes first, then templates. `bank` has `accuracy` and `seconds` too."""
    forms, length = specification.forms, specification.length
    shape = f"{forms} forms of {length} different items" if forms > 1 else f"{length} items"
    constraints = [
        Constraint(shape, Scope.EACH, Sums.of(np.ones(len(bank))), length, length),
        *_templates(bank, specification),
        *_averages(bank, specification),
        *(_feature_count(bank, count) for count in specification.counts),
        *_named_items(bank, specification),
    ]
    if forms > 1 and (tolerance := specification.tolerance) is not None:
        name = f"information within {tolerance:g} across forms"
        constraints.append(Constraint(name, Scope.ALIKE, Sums.of(information.T), 0, tolerance))
    return constraints


def _templates(bank: pd.DataFrame, specification: Specification) -> Iterator[Constraint]:
    families = _groups(bank, ["family"])
    name = f"one clone per template in a form (the bank has {families.shape[0]} templates)"
    yield Constraint(name, Scope.DISTINCT, families, upper=1)
    if specification.match and specification.templates != "same":
        raise InputError("Matching clones across forms needs the same templates in all forms.")
    if specification.templates == "disjoint":
        name = f"no template in two forms (the bank has {families.shape[0]})"
        yield Constraint(name, Scope.TOGETHER, families, upper=1)
    if specification.templates == "same":
        columns = [_column(bank, name) for name in specification.match]
        name = f"the same {' and '.join(['templates', *columns])} in all forms"
        yield Constraint(name, Scope.SAME, _groups(bank, ["family", *columns]), 0, 0)


def _averages(bank: pd.DataFrame, specification: Specification) -> Iterator[Constraint]:
    accuracy, length = Sums.of(bank["accuracy"].to_numpy()), specification.length
    if (least := specification.min_accuracy) is not None:
        yield Constraint(f"expected accuracy ≥ {least:g}", Scope.EACH, accuracy, least * length)
    if (most := specification.max_accuracy) is not None:
        yield Constraint(f"expected accuracy ≤ {most:g}", Scope.EACH, accuracy, upper=most * length)
    if (limit := specification.max_seconds) is not None:
        seconds = Sums.of(bank["seconds"].to_numpy())
        yield Constraint(f"expected time ≤ {limit:g} s", Scope.EACH, seconds, upper=limit)


def _feature_count(bank: pd.DataFrame, count: FeatureCount) -> Constraint:
    column = _column(bank, count.column)
    cells, value = bank[column].astype(str).str.strip(), str(count.value).strip()
    numbers = pd.to_numeric(pd.Series([value, *cells]), errors="coerce").to_numpy(float)
    marked = (cells.str.casefold() == value.casefold()).to_numpy() | (numbers[1:] == numbers[0])
    if not marked.any():
        examples = listing(cells.dropna().unique())
        raise InputError(f"No item has {column} = {value}. The column holds: {examples}.")
    name = f"{count.minimum} to {count.maximum} items with {column} = {value} in each form"
    return Constraint(name, Scope.EACH, Sums.of(marked), count.minimum, count.maximum)


def _named_items(bank: pd.DataFrame, specification: Specification) -> Iterator[Constraint]:
    for item in dict.fromkeys(specification.required):
        marked = _named(bank["item_id"], [item], "item")
        yield Constraint(f"item {item} required", Scope.TOGETHER, Sums.of(marked), 1, 1)
    for names, column, noun in (
        (specification.barred, "item_id", "item"),
        (specification.barred_templates, "family", "template"),
    ):
        if names:
            marked = _named(bank[column], names, noun)
            yield Constraint(f"the barred {noun}s", Scope.TOGETHER, Sums.of(marked), upper=0)


def _named(cells: "pd.Series[str]", names: Sequence[str | int], noun: str) -> Bools:
    wanted = {str(name) for name in names}
    if missing := wanted.difference(cells):
        raise InputError(f"The bank has no calibrated {noun} {min(missing)}.")
    return cells.isin(wanted).to_numpy()


def _column(bank: pd.DataFrame, name: str) -> str:
    if column := find_column(bank, name):
        return column
    raise InputError(f"The items have no column {name}. They have: {listing(bank.columns, 30)}.")


def _groups(bank: pd.DataFrame, columns: list[str]) -> Sums:
    """A row for each combination of values, which counts the items that have it."""
    group = bank.groupby(list(dict.fromkeys(columns)), sort=False, dropna=False).ngroup().to_numpy()
    return Sums.counting(group.astype(np.intp))
