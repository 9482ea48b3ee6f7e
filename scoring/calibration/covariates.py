"""Item features, person covariates and groups, read from their tables."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ninthcell.scoring import tables
from ninthcell.scoring.calibration.times import Columns, item_time, person_times
from ninthcell.scoring.errors import InputError, listing
from ninthcell.scoring.irt import Floats, Ints
from ninthcell.scoring.parameters import ERRORS, PARAMETERS
from ninthcell.scoring.responses.names import FAMILY, PERSON
from ninthcell.scoring.tables import ROW_NAMES, Source, find_column, source_name
from ninthcell.scoring.trials import Trials

_TEMPLATE = (*FAMILY, "item")
_MOST_LEVELS = 12
_SMALLEST_GROUP = 10


class Predictors(NamedTuple):
    names: tuple[str, ...]
    values: Floats
    """Standardised by the population SD; a column for each name."""
    units: Floats
    """Each predictor's SD before that."""


@dataclass(frozen=True, eq=False)
class Features:
    predictors: Predictors
    template: Ints
    template_names: tuple[str, ...]
    clone_kinds: tuple[str, list[str]] | None
    """A feature with few values that sets a template's clones apart, such as distractor type."""


def read_features(source: Source, timed: Trials, *, rt: bool) -> Features:
    """For `timed.item_ids`. Without a template column, each item is a template of its own."""
    table, id_column = _rows_for(source, "the item features", ("item_id", "item"), timed.item_ids)
    rest = table.drop(columns=id_column)
    template_column = find_column(rest, *_TEMPLATE)
    template, names = (
        _labels(table, template_column) if template_column else tables.categories(table, id_column)
    )
    given = _columns_but(rest, *_TEMPLATE, *PARAMETERS, *ERRORS)
    columns = _numeric(rest, given)
    kinds = (
        (column, rest[column].str.casefold().tolist())
        for column in given
        if rest[column].nunique() <= 3 and rest[column].groupby(template).nunique().max() > 1
    )
    if rt:
        _add(columns, {"mean_rt": item_time(timed, columns)}, "item features")
    return Features(
        standardise(columns, len(table), "item feature"), template, names, next(kinds, None)
    )


def read_covariates(source: Source | None, timed: Trials, *, rt: bool) -> Predictors:
    """For `timed.people`."""
    columns: Columns = {}
    if source is not None:
        table, _ = _rows_for(source, "the person covariates", PERSON, timed.people)
        columns = _numeric(table, _columns_but(table, *PERSON))
        if not columns:
            raise InputError(f"{source_name(table)} has no column of covariates.")
    if rt:
        _add(columns, person_times(timed), "person covariates")
    return standardise(columns, len(timed.people), "person covariate")


def read_groups(source: Source, people: Sequence[str]) -> tuple[Ints, tuple[str, ...]]:
    """Each person's group, and the groups' names, the largest first."""
    table, _ = _rows_for(source, "the groups", PERSON, people)
    others = _columns_but(table, *PERSON)
    column = others[0] if len(others) == 1 else tables.require_column(table, "group")
    tables.refuse_rows(table, tables.blanks(table, column), column, "but it needs a group.")
    group, names = _labels(table, column)
    if not 2 <= len(names) <= _MOST_LEVELS:
        raise InputError(
            f"{source_name(table)}: {column} must have 2 to {_MOST_LEVELS} groups among the people "
            f"who are calibrated on, but it has {len(names)}: {listing(names)}."
        )
    sizes = np.bincount(group)
    if sizes.min() < _SMALLEST_GROUP:
        tables.refuse_rows(
            table,
            group == sizes.argmin(),
            column,
            f"a group of only {sizes.min()}. Each needs {_SMALLEST_GROUP} people.",
        )
    order = sorted(range(len(names)), key=lambda n: (-sizes[n], names[n]))
    return np.argsort(order)[group], tuple(names[n] for n in order)


def standardise(columns: Columns, rows: int, what: str) -> Predictors:
    if not columns:
        return Predictors((), np.empty((rows, 0)), np.empty(0))
    values = np.column_stack(list(columns.values()))
    units = values.std(axis=0)
    for name, column, unit in zip(columns, values.T, units, strict=True):
        if unit <= 1e-10 * np.abs(column).max():
            raise InputError(f"The {what} {name} never varies, so it explains nothing. Remove it.")
    values = (values - values.mean(axis=0)) / units
    independent = np.abs(np.linalg.qr(values).R.diagonal()) > 1e-6 * np.sqrt(rows)
    if len(independent) < len(columns) or not independent.all():
        name = list(columns)[int(np.append(independent, False).argmin())]
        raise InputError(f"The {what} {name} follows exactly from those before it. Remove one.")
    return Predictors(tuple(columns), values, units)


def _add(columns: Columns, derived: Columns, where: str) -> None:
    if repeated := [name for name in columns if tables.normalise(name) in derived]:
        raise InputError(
            f"The {where} already hold {listing(repeated)}. Remove that, or do not ask for RT "
            "covariates."
        )
    columns |= derived


def _rows_for(
    source: Source, name: str, id_names: tuple[str, ...], wanted: Sequence[str]
) -> tuple[pd.DataFrame, str]:
    """The table's rows in the order of `wanted`, and its column of ids."""
    table = tables.read_table(source, expect=id_names, frame_name=name)
    column = tables.require_column(table, *id_names, ROW_NAMES)
    ids = pd.Index(tables.identifiers(table, column))
    rows = ids.get_indexer(pd.Index(wanted))
    if (rows < 0).any():
        missing = [wanted[n] for n in np.flatnonzero(rows < 0).tolist()]
        raise InputError(f"{source_name(table)} has no row for {listing(missing)}.")
    return table.iloc[rows], column


def _columns_but(table: pd.DataFrame, *names: str) -> list[str]:
    skipped = {find_column(table, name) for name in (*names, ROW_NAMES)}
    return [column for column in table.columns if column not in skipped]


def _numeric(table: pd.DataFrame, names: Sequence[str]) -> Columns:
    """Numbers as they are, and booleans as 1 and 0.

    Text gives a 0/1 column for each level but the alphabetically last.
    """
    columns: Columns = {}
    for name in names:
        tables.refuse_rows(table, tables.blanks(table, name), name, "but it needs a value.")
        if ((truth := tables.truth_values(table, name)) >= 0).all():
            columns[name] = truth.astype(float)
            continue
        if tables.matching(table, name, r"^[-+−\d.,eE]*\d[.,]?$").mean() > 0.5:
            columns[name] = tables.numbers(table, name)
            continue
        level_of, levels = _labels(table, name)
        if len(levels) > _MOST_LEVELS:
            raise InputError(
                f"{source_name(table)}: {name} has {len(levels):,} different texts, and a "
                f"predictor may have {_MOST_LEVELS}. Remove the column."
            )
        in_order = sorted(
            range(len(levels)), key=[level.casefold() for level in levels].__getitem__
        )
        for level in in_order[: max(len(levels) - 1, 1)]:
            columns[f"{name}={levels[level]}"] = (level_of == level).astype(float)
    return columns


def _labels(table: pd.DataFrame, column: str) -> tuple[Ints, tuple[str, ...]]:
    """As `tables.categories`, but letter case, Unicode form and a final stop make no new label."""
    positions, typed = tables.categories(table, column)
    folded = [unicodedata.normalize("NFKC", text).casefold().rstrip(".") for text in typed]
    merged = pd.factorize(pd.Index(folded))[0]
    return merged[positions], tuple(typed[n] for n in np.unique(merged, return_index=True)[1])
