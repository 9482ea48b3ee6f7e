"""Response files, long or wide, as Trials. What could be read two ways is refused."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ninthcell.scoring import tables
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Bools, Floats, Ints
from ninthcell.scoring.jspsych import departures, read_jspsych
from ninthcell.scoring.keys import Key, answers_for, mark
from ninthcell.scoring.layout import spelling
from ninthcell.scoring.progress import Progress, silent
from ninthcell.scoring.tables import Source, find_column, listing, refuse_rows, source_name
from ninthcell.scoring.trials import Trials

_PERSON = ("participant", "subject", "participant_id", "subject_id", "person", "prolific_pid", "id")
_ITEM = ("item_id", "item", "stimulus")
_OUTCOME = ("correct", "accuracy", "resp")
_CHOICE = ("choice", "response", "option", "answer", "resp")
_FAMILY = ("family", "template", "item_family")
_OCCASION = ("wave", "block")
_ENDINGS = ("answered", "timed_out", "technical_fault")
_SECONDS = ("rt", "rt_s", "rt_sec", "rt_seconds", "response_time", "reaction_time")
_MILLISECONDS = ("rt_ms", "response_time_ms", "reaction_time_ms")
_FOCUS = ("focus_losses", "browser_interactions")
_CONDITIONS = ("outcome", "practice", "scored", "small_window", "minimum_resolution", "all_loaded")
_LONG_COLUMNS = (
    _PERSON
    + _ITEM
    + _OUTCOME
    + _CHOICE
    + _FAMILY
    + _OCCASION
    + _SECONDS
    + _MILLISECONDS
    + _FOCUS
    + _CONDITIONS
)

_NEEDS_KEY = "but it must be 1 or 0. If these are option numbers, give the key (--key)."

Marks = NDArray[np.int8]
"""1 right, 0 wrong, −1 blank."""


@dataclass(frozen=True, eq=False)
class Responses:
    """Trials, with what else the file says of their people."""

    trials: Trials
    source: str
    labels: Mapping[str, list[str]] = field(default_factory=dict)
    """Each person's participant, wave and block, where the file holds several waves or blocks."""
    focus_losses: Floats | None = None
    may_name_templates: bool = False
    """The items came from a column `item`, which in MaRs-IB files holds templates, not clones."""
    families: Mapping[str, str] = field(default_factory=dict)
    """Each item's template, where the file says. Scoring has no use for it, and leaves it out."""


def read_responses(
    source: Source, key: Key | None = None, *, block: str | None = None, progress: Progress = silent
) -> Trials:
    """The trials in a long or wide table, or in a jsPsych file or a folder of them.

    Someone with several waves or blocks is a person in each, named `participant/wave/block`.
    Answers to new items, which an export marks as not scored, are kept for calibration.
    """
    return load_responses(source, key, block=block, progress=progress).trials


def load_responses(
    source: Source,
    key: Key | None = None,
    *,
    block: str | None = None,
    scored_only: bool = False,
    progress: Progress = silent,
) -> Responses:
    """As `read_responses`, with the rest of what scoring needs."""
    if isinstance(source, str | os.PathLike) and _is_jspsych(Path(source)):
        if key is not None or block is not None:
            raise InputError("jsPsych files are one test, already marked: give no key or block.")
        trials, focus_losses = read_jspsych(Path(source), progress)
        return Responses(trials, os.fspath(source), focus_losses=focus_losses)
    table = tables.read_table(
        source,
        expect=_PERSON + _ITEM + _OUTCOME,
        name="the responses" if isinstance(source, pd.DataFrame) and not source.attrs else None,
        compact=True,
        keep=_columns_used,
        progress=progress,
    )
    if table.empty:
        raise InputError(f"{source_name(table)} has a header but no responses.")
    if block is not None:
        table = _one_block(table, block)
    if find_column(table, *_ITEM, *_OUTCOME):
        return _read_long(table, key, scored_only)
    return _read_wide(table, key)


def _is_jspsych(path: Path) -> bool:
    return path.suffix.lower() == ".json" or os.path.isdir(path)  # noqa: PTH112 (never raises)


def _columns_used(header: list[str]) -> list[str]:
    if not {spelling(name) for name in _ITEM}.intersection(map(spelling, header)):
        return header
    used = {spelling(name) for name in _LONG_COLUMNS}
    kept = [column for column in header if spelling(column) in used]
    # A message about a missing column lists all that there are.
    return (
        kept if {spelling(name) for name in _PERSON}.intersection(map(spelling, kept)) else header
    )


def _one_block(table: pd.DataFrame, block: str) -> pd.DataFrame:
    positions, names = tables.categories(table, tables.require_column(table, "block"), blank=True)
    if block not in names:
        raise InputError(f"{source_name(table)} has no block {block!r}, only {listing(names)}.")
    chosen: Bools = positions == names.index(block)
    return table[chosen]


def _read_long(table: pd.DataFrame, key: Key | None, scored_only: bool) -> Responses:
    person_column, item_column = (tables.require_column(table, *each) for each in (_PERSON, _ITEM))
    person, people, labels = _people(table, person_column)
    item, item_ids = tables.categories(table, item_column)
    families = {} if scored_only else _families(table, item_column, item, item_ids)
    if key is None:
        outcome_column, marks = _outcomes(table)
    else:
        outcome_column = tables.require_column(table, *_CHOICE)
        marks = mark(table, outcome_column, answers_for(key, item_ids, ordered=False), item)
        _check_key_is_needed(table, [outcome_column])
    tables.discard(table, person_column, item_column)
    rt = _times(table)
    timed_out, fault = _endings(table, outcome_column, marks, rt)
    small_window = _marked(table, "small_window", True) | _marked(
        table, "minimum_resolution", False
    )
    trials = Trials(
        people,
        item_ids,
        person,
        item,
        (marks == 1) & ~timed_out,
        timed_out,
        fault,
        small_window,
        rt,
    )
    left_out = _marked(table, "practice", True)
    if scored_only:
        left_out |= _marked(table, "scored", False) & ~fault
    _refuse_duplicates(table, trials, ~(left_out | fault))
    losses = _focus_losses(table)
    tables.discard(table, *table.columns)
    return Responses(
        trials.select(~left_out) if left_out.any() else trials,
        source_name(table),
        labels,
        None if losses is None else np.bincount(person, losses, len(people)).astype(np.float64),
        may_name_templates=tables.normalise(item_column) == "item",
        families=families,
    )


def _families(
    table: pd.DataFrame, item_column: str, item: Ints, item_ids: Sequence[str]
) -> dict[str, str]:
    """From a column that gives each item one template. `item` is such a column beside `item_id`."""
    column = find_column(table, *_FAMILY, "item")
    if column is None or column == item_column:
        return {}
    family, names = tables.categories(table, column, blank=True)
    of_item = np.zeros(len(item_ids), family.dtype)
    of_item[item] = family
    if (of_item[item] != family).any():
        return {}
    return {i: names[n] for i, n in zip(item_ids, of_item.tolist(), strict=True) if names[n]}


def _read_wide(table: pd.DataFrame, key: Key | None) -> Responses:
    person_column = find_column(table, *_PERSON, tables.ROW_NAMES)
    labels: Mapping[str, list[str]] = {}
    if person_column:
        person, people, labels = _people(table, person_column)
        repeated = pd.Index(person).duplicated()
        refuse_rows(
            table,
            repeated,
            person_column,
            "a duplicate of an earlier row. A wide file has one row for each person; a long file "
            "needs the columns item_id and correct.",
        )
    else:
        people = tuple(map(str, range(1, len(table) + 1)))
    not_items = {find_column(table, name) for name in (*_PERSON, *_OCCASION, tables.ROW_NAMES)}
    item_ids = tuple(column for column in table.columns if column not in not_items)
    if not item_ids:
        raise InputError(f"{source_name(table)} has no column of responses.")
    if key is None:
        columns = [_right_or_wrong(table, column) for column in item_ids]
    else:
        answers = answers_for(key, item_ids, ordered=True)
        columns = [mark(table, column, answers, n) for n, column in enumerate(item_ids)]
        _check_key_is_needed(table, list(item_ids))
    marks = np.array(columns).T
    person, item = np.nonzero(marks >= 0)
    never = np.zeros(len(person), dtype=bool)
    correct = marks[person, item] == 1
    rt = np.broadcast_to(np.nan, len(person))
    trials = Trials(people, item_ids, person, item, correct, never, never, never, rt)
    return Responses(trials, source_name(table), labels)


def _people(table: pd.DataFrame, column: str) -> tuple[Ints, tuple[str, ...], dict[str, list[str]]]:
    """Each row's person, their names, and their labels where waves or blocks set them apart."""
    parts = {"participant": tables.categories(table, column)}
    for name in _OCCASION:
        # Without waves, a block is taken to be a part of one test. In our export it is a test.
        if (found := find_column(table, name)) and find_column(table, "wave"):
            parts[name] = tables.categories(table, found, blank=True)
    person, people = parts["participant"]
    if all(len(names) <= 1 for _, names in list(parts.values())[1:]):
        return person, people, {}
    for positions, names in list(parts.values())[1:]:
        person = pd.factorize(person * len(names) + positions)[0]
    first = np.unique(person, return_index=True)[1]
    labels = {
        label: [names[position] for position in positions[first].tolist()]
        for label, (positions, names) in parts.items()
    }
    return person, tuple(map("/".join, zip(*labels.values(), strict=True))), labels


def _right_or_wrong(table: pd.DataFrame, column: str) -> Marks:
    marks = tables.truth_values(table, column)
    hint = " In a wide file every column but participant is an item."
    refuse_rows(table, marks < -1, column, _NEEDS_KEY + hint)
    return marks


def _outcomes(table: pd.DataFrame) -> tuple[str, Marks]:
    """The column that says right or wrong. Where there are several, they must agree."""
    columns = [column for name in _OUTCOME if (column := find_column(table, name))]
    if not columns:
        hint = " To score the options chosen, give the key (--key)."
        raise InputError(
            f"{source_name(table)} has no column named {' or '.join(_OUTCOME)}."
            + (hint if find_column(table, *_CHOICE) else "")
        )
    marked = {column: tables.truth_values(table, column) for column in columns}
    binary = [column for column in columns if (marked[column] >= -1).all()]
    if not binary:
        refuse_rows(table, marked[columns[0]] < -1, columns[0], _NEEDS_KEY)
    first = marked[binary[0]]
    for other in binary[1:]:
        differ = (first != marked[other]) & (first >= 0) & (marked[other] >= 0)
        refuse_rows(
            table,
            differ,
            binary[0],
            f"but {other} differs. Keep only the column that says whether the answer was right.",
        )
    return binary[0], first


def _check_key_is_needed(table: pd.DataFrame, columns: list[str]) -> None:
    """A key applied to answers that are already scored would mark nearly all of them wrong."""
    if all((tables.truth_values(table, column) >= -1).all() for column in columns):
        raise InputError(
            f"{source_name(table)} holds only 1 and 0, so it is already scored. Leave out the key."
        )


def _times(table: pd.DataFrame) -> Floats:
    """Seconds, refusing times that can only be in the other unit."""
    column = find_column(table, *_MILLISECONDS, *_SECONDS)
    if column is None:
        return np.broadcast_to(np.nan, len(table))
    times = tables.numbers(table, column, blank=True)
    refuse_rows(table, times < 0, column, "but a time cannot be negative.")
    timed = np.count_nonzero(times > 0)
    if column == find_column(table, *_MILLISECONDS):
        if 2 * np.count_nonzero((times > 0) & (times < 100)) > timed:
            cause = "and most times are under 100, so they must be seconds. Name the column rt."
            refuse_rows(table, (times > 0) & (times < 100), column, cause)
        return times / 1000
    if 2 * np.count_nonzero(times > 300) > timed or 20 * np.count_nonzero(times > 1000) > timed:
        cause = "too long for seconds, so times must be milliseconds. Name the column rt_ms."
        refuse_rows(table, times > 300, column, cause)
    return times


def _endings(table: pd.DataFrame, column: str, marks: Marks, rt: Floats) -> tuple[Bools, Bools]:
    """Which rows timed out, and which were technical faults."""
    fault = _marked(table, "all_loaded", False)
    blank = marks < 0
    if ending_column := find_column(table, "outcome"):
        positions, typed = tables.categories(table, ending_column, blank=True)
        endings = pd.Index(_ENDINGS).get_indexer(pd.Index(map(tables.normalise, typed)))[positions]
        if (endings >= 0).any():
            refuse_rows(
                table, endings < 0, ending_column, f"but it must be one of {listing(_ENDINGS)}."
            )
            refuse_rows(table, blank & (endings == 0), column, "but the trial was answered.")
            fault |= endings == 2
            return (endings == 1) & ~fault, fault
    blank &= ~fault
    untimed = np.isnan(rt)
    if untimed.all() and not (blank.all() and find_column(table, *_SECONDS, *_MILLISECONDS)):
        refuse_rows(
            table,
            blank,
            column,
            "and the file has no times, so a timeout cannot be told from an item not shown. "
            "Write 0 for a timeout, and delete the row of an item not shown.",
        )
    refuse_rows(
        table,
        blank & ~untimed,
        column,
        "but the row has a time. Write 1 or 0, or for a timeout leave the time blank too.",
    )
    return blank, fault


def _focus_losses(table: pd.DataFrame) -> Floats | None:
    if column := find_column(table, "focus_losses"):
        return np.nan_to_num(tables.numbers(table, column, blank=True))
    if column := find_column(table, "browser_interactions"):
        return departures(tables.numbers(table, column, blank=True))
    return None


def _marked(table: pd.DataFrame, name: str, value: bool) -> Bools:
    """The rows where an optional column of booleans says `value`."""
    column = find_column(table, name)
    if column is None:
        return np.zeros(len(table), dtype=bool)
    marked: Bools = tables.booleans(table, column, blank=not value) == value
    return marked


def _refuse_duplicates(table: pd.DataFrame, trials: Trials, counted: Bools) -> None:
    def pairs() -> Ints:
        small = len(trials.people) * len(trials.item_ids) < 2**31
        codes: Ints = trials.person.astype(np.int32 if small else np.int64)
        codes *= len(trials.item_ids)
        codes += trials.item
        return codes if counted.all() else codes[counted]

    ordered = pairs()
    ordered.sort()
    if not (ordered[1:] == ordered[:-1]).any():
        return
    codes, rows = pairs(), np.flatnonzero(counted)
    again = int(pd.Index(codes).duplicated().argmax())
    first, row = rows[(codes == codes[again]).argmax()], int(rows[again])
    raise tables.row_error(
        table,
        row,
        f"a duplicate of row {table.index[first]}: {trials.people[trials.person[row]]} has item "
        f"{trials.item_ids[trials.item[row]]} twice. Remove one, or tell sittings apart with a "
        "column named wave.",
    )
