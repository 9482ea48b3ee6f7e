"""A row for each person, and a column for each item."""

from collections.abc import Mapping

import numpy as np

from ninthcell.scoring import tables
from ninthcell.scoring.distinct import repeats
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.keys import NEEDS_KEY, Key, Marks, answers_for, check_key_is_needed, mark
from ninthcell.scoring.responses.names import OCCASION, PERSON
from ninthcell.scoring.responses.people import read_people
from ninthcell.scoring.responses.result import Responses
from ninthcell.scoring.tables import Table, find_column, refuse_rows, source_name
from ninthcell.scoring.trials import Trials

_NOT_PEOPLE = ("total", "sum", "mean", "average", "key", "answerkey")


def read_wide(table: Table, key: Key | None) -> Responses:
    person_column = find_column(table, *PERSON, tables.ROW_NAMES)
    labels: Mapping[str, list[str]] = {}
    if person_column:
        person, people, labels = read_people(table, person_column)
        refuse_rows(
            table,
            repeats(person),
            person_column,
            "a duplicate of an earlier row. A wide file has one row for each person; a long file "
            "needs the columns item_id and correct.",
        )
        _refuse_summaries(table, person_column, people)
    else:
        people = tuple(map(str, range(1, len(table) + 1)))
    not_items = {find_column(table, name) for name in (*PERSON, *OCCASION, tables.ROW_NAMES)}
    item_ids = tuple(column for column in table.columns if column not in not_items)
    if not item_ids:
        raise InputError(f"{source_name(table)} has no column of responses.")
    if key is None:
        columns = [_right_or_wrong(table, column) for column in item_ids]
    else:
        answers = answers_for(key, item_ids, ordered=True)
        columns = [mark(table, column, answers, n) for n, column in enumerate(item_ids)]
        check_key_is_needed(table, list(item_ids))
    marks = np.array(columns).T.ravel()
    shown = np.flatnonzero(marks >= 0)
    person = shown // len(item_ids)
    item = shown - person * len(item_ids)
    never = np.zeros(len(person), dtype=bool)
    correct = marks[shown] == 1
    rt = np.broadcast_to(np.nan, len(person))
    trials = Trials(people, item_ids, person, item, correct, never, never, never, rt)
    return Responses(trials, source_name(table), labels, may_name_templates=True)


def _refuse_summaries(table: Table, column: str, people: tuple[str, ...]) -> None:
    """A spreadsheet's row of totals or of right answers would pass for someone's options."""
    for row in (0, len(people) - 1):
        if tables.spelling(people[row]) in _NOT_PEOPLE:
            cause = f"{column} is {people[row]!r}, which is not a person. Delete the row."
            raise tables.row_error(table, row, cause)


def _right_or_wrong(table: Table, column: str) -> Marks:
    marks = tables.truth_values(table, column)
    hint = " In a wide file every column but participant is an item."
    refuse_rows(table, marks < -1, column, NEEDS_KEY + hint)
    return marks
