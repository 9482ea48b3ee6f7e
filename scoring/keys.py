"""Answer keys, for files that hold the option chosen rather than right or wrong."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias, TypeGuard, Union

import numpy as np
from numpy.typing import NDArray

from ninthcell.scoring import tables
from ninthcell.scoring.cell_text import cell_text
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Ints
from ninthcell.scoring.lazy import pd
from ninthcell.scoring.tables import Table

Key: TypeAlias = Union[str, Sequence[object], Mapping[str, object], Path, "pd.DataFrame"]
"""`7,6,8` or a list in the order of a wide file's columns; `a=7,b=6` or a mapping by item;
or a table with the columns `item_id` and `key`."""

Marks = NDArray[np.int8]
"""1 right, 0 wrong, −1 blank."""

NEEDS_KEY = "but it must be 1 or 0. If these are option numbers, give the key (--key)."

_ITEM_NAMES = ("item_id", "item")
_KEY_NAMES = ("key", "answer", "correct")


def answers_for(key: Key, item_ids: Sequence[str], *, ordered: bool) -> list[str]:
    """The right option for each item. `ordered` says that the file gives the items an order."""
    given = _parse(key)
    if isinstance(given, dict):
        by_name = {tables.normalise(item): answer for item, answer in given.items()}
        answers = [given.get(item, by_name.get(tables.normalise(item))) for item in item_ids]
        if lacking := [item for item, a in zip(item_ids, answers, strict=True) if a is None]:
            raise InputError(f"The key has no answer for {tables.listing(lacking)}.")
        return [_option(answer) for answer in answers]
    if not ordered:
        raise InputError(
            "A long file gives its items no order, so the key must name them: "
            f"{item_ids[0]}={given[0] if given else 1},… or a file with columns item_id and key."
        )
    if len(given) != len(item_ids):
        raise InputError(
            f"The key has {len(given)} answers, but there are {len(item_ids)} items: "
            f"{tables.listing(item_ids)}."
        )
    _refuse_shuffled(item_ids)
    return [_option(answer) for answer in given]


def mark(table: Table, column: str, answers: Sequence[str], item: Ints | int) -> Marks:
    """1 where the option in `column` is the answer to the row's item, 0 where not, −1 for none."""
    chosen, typed = tables.categories(table, column, blank=True)
    options = [_option(text) for text in typed]
    blank = tables.blanks(table, column)
    numbered, keyed_by_number = (
        np.array([option.isdigit() for option in each], dtype=bool) for each in (options, answers)
    )
    tables.refuse_rows(
        table,
        (numbered[chosen] != keyed_by_number[item]) & ~blank,
        column,
        "which is not an option of the kind in the key. Where there was no answer, leave it empty.",
    )
    number = {option: n for n, option in enumerate([*options, *answers])}
    as_chosen, as_keyed = (np.array([number[o] for o in each]) for each in (options, answers))
    return np.where(blank, -1, as_chosen[chosen] == as_keyed[item]).astype(np.int8)


def check_key_is_needed(table: Table, columns: list[str]) -> None:
    """A key applied to answers that are already scored would mark nearly all of them wrong."""
    if all((tables.truth_values(table, column) >= -1).all() for column in columns):
        raise InputError(
            f"{tables.source_name(table)} holds only 1 and 0, so it is already scored. "
            "Leave out the key."
        )


def _parse(key: Key) -> dict[str, object] | list[object]:
    if isinstance(key, str | Path):
        text = str(key)
        if isinstance(key, Path) or text.lower().endswith((".csv", ".tsv", ".txt", ".xlsx")):
            return _read(key)
        if "=" in text:
            return _by_item(re.findall(r"([^,;=]+)=([^,;]+)", text))
        return list(re.findall(r"[^,;\s]+", text))
    if isinstance(key, pd.DataFrame):
        return _read(key)
    if isinstance(key, Mapping) or _is_labelled(key):
        return _by_item(key.items())
    return list(key)


def _read(source: tables.Source) -> dict[str, object]:
    table = tables.open_table(source, expect=_ITEM_NAMES + _KEY_NAMES, frame_name="the key")
    item, answer = (tables.require_column(table, *names) for names in (_ITEM_NAMES, _KEY_NAMES))
    tables.refuse_rows(table, tables.blanks(table, answer), answer, "but it needs an answer.")
    return dict(zip(tables.identifiers(table, item), tables.texts(table, answer), strict=True))


def _is_labelled(key: object) -> TypeGuard[pd.Series]:
    """A Series with an index of its own names its items, in whatever order."""
    return isinstance(key, pd.Series) and not key.index.equals(pd.RangeIndex(len(key)))


def _by_item(pairs: Iterable[tuple[object, object]]) -> dict[str, object]:
    answers: dict[str, object] = {}
    for item, answer in pairs:
        if (name := cell_text(item).strip()) in answers:
            raise InputError(f"The key has item {name} twice.")
        answers[name] = answer
    return answers


def _refuse_shuffled(item_ids: Sequence[str]) -> None:
    """With the columns q1, q10, q2 …, a list could follow either the columns or the numbers."""
    parts = [re.fullmatch(r"(\D*)(\d{1,9})", item_id) for item_id in item_ids]
    numbered = [(part[1], int(part[2])) for part in parts if part]
    one_series = len(numbered) == len(item_ids) and len({stem for stem, _ in numbered}) == 1
    if one_series and numbered != sorted(numbered):
        raise InputError(
            f"The columns are not in the order of their numbers ({tables.listing(item_ids, 4)}), "
            f"so the key must name its items: {item_ids[0]}=…,{item_ids[1]}=…"
        )


def _option(value: object) -> str:
    """7, 7.0 and "07" are one option, as are "b" and "B"."""
    text = cell_text(value).strip().casefold()
    with suppress(ValueError):
        return cell_text(float(text.replace(",", ".")))
    return text
