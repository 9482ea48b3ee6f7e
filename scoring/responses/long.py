"""A row for each trial."""

from collections.abc import Sequence

import numpy as np

from ninthcell.scoring import tables
from ninthcell.scoring.distinct import factorize, repeats
from ninthcell.scoring.errors import InputError, listing
from ninthcell.scoring.irt import Bools, Floats, Ints
from ninthcell.scoring.jspsych import departures
from ninthcell.scoring.keys import NEEDS_KEY, Key, Marks, answers_for, check_key_is_needed, mark
from ninthcell.scoring.responses.names import (
    CHOICE,
    FAMILY,
    ITEM,
    MILLISECONDS,
    OUTCOME,
    PERSON,
    SECONDS,
)
from ninthcell.scoring.responses.people import read_people
from ninthcell.scoring.responses.result import Responses
from ninthcell.scoring.tables import Table, find_column, refuse_rows, source_name, spelling
from ninthcell.scoring.trials import Trials

_ENDINGS = ("answered", "timed_out", "technical_fault")


def read_long(table: Table, key: Key | None, scored_only: bool) -> Responses:
    person_column, item_column = (tables.require_column(table, *each) for each in (PERSON, ITEM))
    person, people, labels = read_people(table, person_column)
    item, item_ids = tables.categories(table, item_column)
    families = {} if scored_only else _families(table, item_column, item, item_ids)
    if key is None:
        outcome_column, marks = _outcomes(table)
    else:
        outcome_column, marks = _choices(table, answers_for(key, item_ids, ordered=False), item)
    table.discard(person_column, item_column)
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
    left_out = practice = _marked(table, "practice", True)
    if scored_only:
        left_out = practice | _unscored(table, marks, item) & ~fault
    losses = _focus_losses(table)
    if losses is not None:
        losses = np.bincount(person, losses * ~practice, len(people)).astype(np.float64)
    uncalibrated = np.unique(item[_marked(table, "has_parameters", False)])
    table.discard(*table.columns)
    _refuse_duplicates(table, trials, ~(left_out | fault))
    return Responses(
        trials.select(~left_out) if left_out.any() else trials,
        source_name(table),
        labels,
        losses,
        may_name_templates=spelling(item_column) != spelling("item_id"),
        families=families,
        without_parameters=frozenset(item_ids[n] for n in uncalibrated),
    )


def _families(
    table: Table, item_column: str, item: Ints, item_ids: Sequence[str]
) -> dict[str, str]:
    """From a column that gives each item one template. `item` is such a column beside `item_id`."""
    column = find_column(table, *FAMILY, "item")
    if column is None or column == item_column:
        return {}
    family, names = tables.categories(table, column, blank=True)
    of_item = np.zeros(len(item_ids), family.dtype)
    of_item[item] = family
    if (of_item[item] != family).any():
        return {}
    return {i: names[n] for i, n in zip(item_ids, of_item.tolist(), strict=True) if names[n]}


def _outcomes(table: Table) -> tuple[str, Marks]:
    """The column that says right or wrong. Where there are several, they must agree."""
    columns = [column for name in OUTCOME if (column := find_column(table, name))]
    if not columns:
        hint = " To score the options chosen, give the key (--key)."
        raise InputError(
            f"{source_name(table)} has no column named {' or '.join(OUTCOME)}."
            + (hint if find_column(table, *CHOICE) else "")
        )
    marked = {column: tables.truth_values(table, column) for column in columns}
    binary = [column for column in columns if (marked[column] >= -1).all()]
    if not binary:
        refuse_rows(table, marked[columns[0]] < -1, columns[0], NEEDS_KEY)
    meaning = "says whether the answer was right"
    return _agreed(table, {column: marked[column] for column in binary}, meaning)


def _choices(table: Table, answers: Sequence[str], item: Ints) -> tuple[str, Marks]:
    """The column of options chosen, marked. One named `answer` might hold the key instead."""
    tables.require_column(table, *CHOICE)
    columns = [column for name in CHOICE if (column := find_column(table, name))]
    check_key_is_needed(table, columns)
    options = [column for column in columns if (tables.truth_values(table, column) < -1).any()]
    marked = {column: mark(table, column, answers, item) for column in options}
    return _agreed(table, marked, "holds the option chosen")


def _agreed(table: Table, marked: dict[str, Marks], meaning: str) -> tuple[str, Marks]:
    (column, marks), *others = marked.items()
    for other, theirs in others:
        differ = (marks != theirs) & (marks >= 0) & (theirs >= 0)
        cause = f"but {other} differs. Keep only the column that {meaning}."
        refuse_rows(table, differ, column, cause)
    return column, marks


def _unscored(table: Table, marks: Marks, item: Ints) -> Bools:
    """Were `scored` another word for right, leaving out its zeros would make everyone perfect."""
    unscored = _marked(table, "scored", False)
    is_outcome = unscored.any() and (unscored == (marks == 0))[marks >= 0].all()
    if is_outcome and np.isin(item[unscored & (marks == 0)], item[marks == 1]).any():
        cause = (
            "as in every wrong answer and no right one. A 0 there leaves the row out of scores. "
            "If the column says whether the answer was right, delete it or name it correct."
        )
        refuse_rows(table, unscored & (marks == 0), tables.require_column(table, "scored"), cause)
    return unscored


def _times(table: Table) -> Floats:
    """Seconds, refusing times that can only be in the other unit."""
    column = find_column(table, *MILLISECONDS, *SECONDS)
    if column is None:
        return np.broadcast_to(np.nan, len(table))
    times = tables.numbers(table, column, blank=True)
    refuse_rows(table, times < 0, column, "but a time cannot be negative.")
    timed = np.count_nonzero(times > 0)
    if column == find_column(table, *MILLISECONDS):
        if 2 * np.count_nonzero((times > 0) & (times < 100)) > timed:
            cause = "and most times are under 100, so they must be seconds. Name the column rt."
            refuse_rows(table, (times > 0) & (times < 100), column, cause)
        return times / 1000
    if 2 * np.count_nonzero(times > 300) > timed or 20 * np.count_nonzero(times > 1000) > timed:
        cause = "too long for seconds, so times must be milliseconds. Name the column rt_ms."
        refuse_rows(table, times > 300, column, cause)
    return times


def _endings(table: Table, column: str, marks: Marks, rt: Floats) -> tuple[Bools, Bools]:
    """Which rows timed out, and which were technical faults."""
    fault = _marked(table, "all_loaded", False)
    blank = marks < 0
    if ending_column := find_column(table, "outcome"):
        positions, typed = tables.categories(table, ending_column, blank=True)
        number = {spelling(ending): n for n, ending in enumerate(_ENDINGS)}
        endings = np.array([number.get(spelling(text), -1) for text in typed], np.int8)[positions]
        if (endings >= 0).any():
            refuse_rows(
                table, endings < 0, ending_column, f"but it must be one of {listing(_ENDINGS)}."
            )
            refuse_rows(table, blank & (endings == 0), column, "but the trial was answered.")
            fault |= endings == 2
            return (endings == 1) & ~fault, fault
    blank &= ~fault
    untimed = np.isnan(rt)
    if untimed.all() and not (blank.all() and find_column(table, *SECONDS, *MILLISECONDS)):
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


def _focus_losses(table: Table) -> Floats | None:
    if column := find_column(table, "focus_losses"):
        return np.nan_to_num(tables.numbers(table, column, blank=True))
    if column := find_column(table, "browser_interactions"):
        return departures(tables.numbers(table, column, blank=True))
    return None


def _marked(table: Table, name: str, value: bool) -> Bools:
    """The rows where an optional column of booleans says `value`."""
    column = find_column(table, name)
    if column is None:
        return np.zeros(len(table), dtype=bool)
    marked: Bools = tables.booleans(table, column, blank=not value) == value
    return marked


def _refuse_duplicates(table: Table, trials: Trials, counted: Bools) -> None:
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
    again = int(repeats(factorize(codes)[0]).argmax())
    first, row = rows[(codes == codes[again]).argmax()], int(rows[again])
    raise tables.row_error(
        table,
        row,
        f"a duplicate of row {table.index[first]}: {trials.people[trials.person[row]]} has item "
        f"{trials.item_ids[trials.item[row]]} twice. Remove one, or tell sittings apart with a "
        "column named wave.",
    )
