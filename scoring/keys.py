"""Answer keys, for files that hold the option chosen rather than right or wrong."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ninthcell.scoring import tables
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Ints
from ninthcell.scoring.table_files import cell_text

Key: TypeAlias = str | Sequence[object] | Mapping[str, object] | Path | pd.DataFrame
"""`7,6,8` or a list in the order of a wide file's columns; `a=7,b=6` or a mapping by item;
or a table with the columns `item_id` and `key`."""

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


def mark(
    table: pd.DataFrame, column: str, answers: Sequence[str], item: Ints | int
) -> NDArray[np.int8]:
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


def _parse(key: Key) -> dict[str, object] | list[object]:
    if isinstance(key, str) and key.lower().endswith((".csv", ".tsv", ".txt", ".xlsx")):
        key = Path(key)
    if isinstance(key, Path | pd.DataFrame):
        table = tables.read_table(key, expect=_ITEM_NAMES + _KEY_NAMES)
        item, answer = (tables.require_column(table, *names) for names in (_ITEM_NAMES, _KEY_NAMES))
        items = tables.texts(table, item)
        tables.refuse_rows(
            table, pd.Index(items).duplicated(), item, "a duplicate of an earlier row."
        )
        return dict(zip(items, tables.texts(table, answer), strict=True))
    if isinstance(key, Mapping):
        return {str(item): answer for item, answer in key.items()}
    if not isinstance(key, str):
        return list(key)
    if "=" not in key:
        return list(re.findall(r"[^,;\s]+", key))
    return {item.strip(): answer for item, answer in re.findall(r"([^,;=]+)=([^,;]+)", key)}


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
