"""CSV output that is safe to open in a spreadsheet and that `read_table` reads back the same.

Text that a spreadsheet would run as a formula gets an apostrophe in front. Numbers never do.
Booleans are written as 1 and 0, times in ISO 8601 and missing values as nothing.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from numbers import Number
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ninthcell.scoring.cell_text import FORMULA, NUMERIC_KINDS, as_text, kind_of
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Columns
from ninthcell.scoring.lazy import pd
from ninthcell.scoring.progress import Progress, silent

_CHUNK_CELLS = 500_000
# Semicolons and tabs are separators in other locales.
_NEEDS_QUOTES = r"""^'|[",;\t\r\n]"""


def csv_header(columns: Iterable[object]) -> bytes:
    return (",".join(_fields([str(column) for column in columns]).to_pylist()) + "\n").encode()


def csv_rows(frame: pd.DataFrame) -> bytes:
    """The frame's rows in UTF-8, without header or index."""
    return b"" if frame.empty else _lines([column for _, column in frame.items()])


def csv_chunks(table: pd.DataFrame | Columns, progress: Progress = silent) -> Iterator[bytes]:
    """The header and then the rows, a few megabytes at a time."""
    yield csv_header(table)
    columns = [getattr(column, "iloc", column) for _, column in table.items()]
    rows = max((len(column) for _, column in table.items()), default=0)
    step = _rows_per_chunk(len(columns))
    for start in range(0, rows, step):
        progress("Writing", start, rows)
        yield _lines([column[start : start + step] for column in columns])


def csv_stream(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """The header and then any number of rows, in constant memory."""
    yield csv_header(columns)
    remaining = iter(rows)
    while chunk := list(islice(remaining, _rows_per_chunk(len(columns)))):
        yield csv_rows(pd.DataFrame(chunk, dtype=object))


def write_csv(
    table: pd.DataFrame | Columns,
    target: str | os.PathLike[str] | IO[bytes],
    progress: Progress = silent,
) -> None:
    if not isinstance(target, str | os.PathLike):
        target.writelines(csv_chunks(table, progress))
        return
    try:
        with Path(target).open("wb") as file:
            file.writelines(csv_chunks(table, progress))
    except OSError as error:
        raise InputError(f"{os.fspath(target)} cannot be written: {error.strerror}.") from error


def _rows_per_chunk(columns: int) -> int:
    return max(1, _CHUNK_CELLS // max(1, columns))


def _lines(columns: list[Any]) -> bytes:
    lines = pc.binary_join_element_wise(*map(_fields, columns), ",")
    whole = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
    return bytes(whole[0].as_buffer()) + b"\n"


def _fields(column: Any) -> Any:
    values, kind = as_text(column), kind_of(column)
    if kind in NUMERIC_KINDS:
        return values
    risky = np.array(pc.match_substring_regex(values, f"^{FORMULA}"), dtype=bool)
    if risky.any():
        if kind != "string":
            risky[risky] = [not isinstance(value, Number) for value in column[risky]]
        values = pc.if_else(risky, pc.binary_join_element_wise("'", values, ""), values)
    special = pc.match_substring_regex(values, _NEEDS_QUOTES)
    if not special.true_count:
        return values
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(values, '"', '""'), '"', "")
    return pc.if_else(special, quoted, values)
