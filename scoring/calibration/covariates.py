"""Predictors of item parameters and of θ: read from tables, or derived from response times."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ninthcell.scoring import tables
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Floats, Ints
from ninthcell.scoring.tables import Source, find_column, listing, source_name
from ninthcell.scoring.trials import Trials

_PERSON = ("participant", "subject", "id")
_TEMPLATE = ("template", "family", "item_family", "item")
_NOT_FEATURES = ("alpha", "beta", "gamma", "psi", "alpha_sd", "beta_sd", tables.ROW_NAMES)
_MOST_LEVELS = 12
_SMALLEST_GROUP = 10

Columns = dict[str, Floats]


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
    skipped = {find_column(rest, name) for name in _TEMPLATE + _NOT_FEATURES}
    given = [column for column in rest.columns if column not in skipped]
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
        table, id_column = _rows_for(source, "the person covariates", _PERSON, timed.people)
        columns = _numeric(
            table, [c for c in table.columns if c not in (id_column, tables.ROW_NAMES)]
        )
        if not columns:
            raise InputError(f"{source_name(table)} has no column of covariates.")
    if rt:
        _add(columns, person_times(timed), "person covariates")
    return standardise(columns, len(timed.people), "person covariate")


def read_groups(source: Source, people: Sequence[str]) -> tuple[Ints, tuple[str, ...]]:
    """Each person's group, and the groups' names, the largest first."""
    table, id_column = _rows_for(source, "the groups", _PERSON, people)
    others = [str(column) for column in table.columns if column != id_column]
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


def person_times(trials: Trials) -> Columns:
    """The intercept and slope of each person's log RT on standardised item difficulty.

    Difficulty is 1 − an item's accuracy. Timeouts count in neither, as in the published covariates.
    """
    timed = with_times(trials)
    person, n_people = timed.person, len(timed.people)
    counts = np.bincount(person, minlength=n_people)
    if (counts < 2).any():
        few = [timed.people[n] for n in np.flatnonzero(counts < 2)]
        raise InputError(f"RT covariates need two timed answers from everyone: {listing(few)}.")
    difficulty = 1 - means(timed.correct, timed.item, len(timed.item_ids))[timed.item]
    difficulty = (difficulty - difficulty.mean()) / (difficulty.std() or 1.0)
    log_rt = np.log(timed.rt)
    centre = means(difficulty, person, n_people)
    centred = difficulty - centre[person]
    variance = means(centred**2, person, n_people)
    slope = means(centred * log_rt, person, n_people) / np.where(variance > 1e-12, variance, np.inf)
    return {"mean_rt": means(log_rt, person, n_people) - slope * centre, "delta_rt": slope}


def item_time(trials: Trials, features: Columns) -> Floats:
    """Each item's mean log RT, less what its other features predict."""
    timed = with_times(trials)
    n_items = len(timed.item_ids)
    known = np.bincount(timed.item, minlength=n_items) > 0
    mean = means(np.log(timed.rt), timed.item, n_items)
    design = np.column_stack([np.ones(n_items), *features.values()])
    fitted = design @ np.linalg.lstsq(design[known], mean[known])[0]
    return np.where(known, mean - fitted, 0.0)


def with_times(trials: Trials) -> Trials:
    timed = trials.answered & (trials.rt > 0)
    if not timed.any():
        raise InputError("The responses have no times. They belong in a column rt or rt_ms.")
    return trials.select(timed)


def means(values: np.ndarray, by: Ints, size: int) -> Floats:
    """0 where there is nothing to average."""
    return np.bincount(by, values, size) / np.maximum(np.bincount(by, minlength=size), 1)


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
    unnamed = isinstance(source, pd.DataFrame) and not source.attrs
    table = tables.read_table(source, expect=id_names, name=name if unnamed else None)
    column = tables.require_column(table, *id_names)
    ids = pd.Index(tables.texts(table, column))
    tables.refuse_rows(table, ids.duplicated(), column, "a duplicate of an earlier row.")
    rows = ids.get_indexer(pd.Index(wanted))
    if (rows < 0).any():
        missing = [wanted[n] for n in np.flatnonzero(rows < 0).tolist()]
        raise InputError(f"{source_name(table)} has no row for {listing(missing)}.")
    return table.iloc[rows], column


def _numeric(table: pd.DataFrame, names: Sequence[str]) -> Columns:
    """Numbers as they are. Text gives a 0/1 column for each level but the alphabetically last."""
    columns: Columns = {}
    for name in names:
        tables.refuse_rows(table, tables.blanks(table, name), name, "but it needs a value.")
        if table[name].str.fullmatch(r"[-+−\d.,eE]*\d[.,]?").mean() > 0.5:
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
