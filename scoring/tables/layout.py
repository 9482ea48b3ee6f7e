"""Where the table is in a file as people save it: its separator, header row and column names."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from ninthcell.scoring.errors import InputError

ROW_NAMES = "row_name"
"""What a first column without a header is called. R and pandas write one."""

SAMPLE_ROWS = 200
PADDING = " \u00a0\u202f\u200b\ufeff"

# On a tie the earlier wins, because decimal commas make any file look separated by commas.
_SEPARATORS = ("\t", ";", ",", "|")
_UNNAMED = ("", "Unnamed: 0", "...1")

Rows = Sequence[Sequence[str]]


class Header(NamedTuple):
    rows_above_data: int
    names: list[str]
    """One for each cell of a data row; blank where the file gives none."""
    hits: int
    """How many of the expected names it holds."""


def normalise(name: str) -> str:
    """The form in which names are compared: ` Item ID` and `item.id` are both `item_id`."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


@lru_cache(maxsize=16_384)
def spelling(name: str) -> str:
    """Looser still, so that `ItemID` is `item_id` too."""
    return normalise(name).replace("_", "")


def split_sample(sample: str) -> tuple[str, Rows]:
    """The separator that splits most rows alike, and the first rows split by it."""
    splits = {separator: _split(sample, separator) for separator in _SEPARATORS}

    def agreement(separator: str) -> float:
        widths = Counter(len(row) for row in splits[separator] if _filled(row))
        usual = max(widths, key=lambda width: (widths[width], width), default=1)
        if usual == 1:
            return 0.001 if separator == "," else 0
        # R leaves the row names out of the header, which is then one cell short.
        return (widths[usual] + (0.5 if usual > 2 and widths[usual - 1] else 0)) / widths.total()

    best = max(_SEPARATORS, key=agreement)
    return best, splits[best]


def find_header(rows: Rows, expect: Collection[str], *, optional: bool) -> Header | None:
    """The row with most of the expected names or else the first full row. None without rows."""
    used = [number for number, row in enumerate(rows) if _filled(row)]
    if not used:
        return None
    wanted = {spelling(name) for name in expect}
    usual = sorted(_filled(rows[number]) for number in used)[len(used) // 2]
    hits = {
        number: len(wanted.intersection(map(spelling, rows[number])))
        for number in used[:30]
        # R leaves the cell above its row names empty.
        if wanted and 2 * (_filled(rows[number]) + (not rows[number][0])) > usual
    }
    if any(hits.values()):
        at = max(hits, key=hits.__getitem__)
    else:
        following = [*(rows[number] for number in used[1:]), []]
        pairs = zip(used, following, strict=True)
        at = next(number for number, below in pairs if _is_full(rows[number], below, usual))
        if optional:
            return Header(at, [f"column_{n + 1}" for n in range(len(rows[at]))], 0)
    body = [rows[number] for number in used if number > at]
    names = _fit_to_body([cell.strip().strip(PADDING) for cell in rows[at]], body)
    return Header(at + 1, names, hits.get(at, 0))


def name_columns(names: Sequence[str], source: str) -> list[str]:
    """Unique names for all columns. Those without a header become `row_name` or `column_7`."""
    named = [name or f"column_{position + 1}" for position, name in enumerate(names)]
    if names and names[0] in _UNNAMED:
        named[0] = ROW_NAMES
    for name, count in Counter(named).items():
        if count > 1:
            raise InputError(
                f"{source}: {count} columns are named {name!r}. "
                "The table needs a header row with a different name for each column."
            )
    return named


def _split(sample: str, separator: str) -> Rows:
    rows: list[list[str]] = []
    # A cell past the csv module's limit ends the sample, as may well happen on a wrong separator.
    with suppress(csv.Error):
        reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator)
        rows.extend(islice(reader, SAMPLE_ROWS))
    return rows


def _filled(row: Sequence[str]) -> int:
    return len(list(filter(str.strip, row)))


def _is_full(row: Sequence[str], below: Sequence[str], usual: int) -> bool:
    """R's header is one cell short. So may a title be, but no number lies right below a title."""
    one_short = not row[0].strip() or len(row) == usual - 1 > 1
    above_data = any(re.fullmatch(r"[-\d.,]+", cell) for cell in below)
    return _filled(row) + (one_short and above_data) >= usual


def _fit_to_body(names: list[str], body: Rows) -> list[str]:
    """Allow for separators that end only the header or only the rows, and for R's row names."""
    widths = {len(row) for row in body}
    if len(widths) != 1:
        return names
    width = widths.pop()
    if width <= len(names):
        return names if any(names[width:]) else names[:width]
    if not any(_filled(row[len(names) :]) for row in body):
        return names + [""] * (width - len(names))
    if width == len(names) + 1 and len({row[0] for row in body}) == len(body) > 1:
        return ["", *names]
    return names
