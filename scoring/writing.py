"""CSV output that is safe to open in a spreadsheet and that `read_table` reads back the same.

Text that a spreadsheet would run as a formula gets an apostrophe in front. Numbers never do.
Booleans are written as 1 and 0, times in ISO 8601 and missing values as nothing.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from numbers import Number
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ninthcell.scoring.errors import InputError
from ninthcell.scoring.table_files import cell_text

_CHUNK_CELLS = 500_000
_NUMERIC_KINDS = ("integer", "floating", "mixed-integer-float", "boolean")
# Text that already starts with apostrophes gets one more, so that taking one off is exact.
_FORMULA = r"[' ]*[=+\-@＝＋－＠\t\r\n]"
# Semicolons and tabs are separators in other locales.
_NEEDS_QUOTES = r"""^'|[",;\t\r\n]"""


def csv_header(columns: Iterable[object]) -> bytes:
    fields = _fields(pd.Series([str(column) for column in columns], dtype=object))
    return (",".join(fields.to_pylist()) + "\n").encode()


def csv_rows(frame: pd.DataFrame) -> bytes:
    """The frame's rows in UTF-8, without header or index."""
    if frame.empty:
        return b""
    lines = pc.binary_join_element_wise(*(_fields(column) for _, column in frame.items()), ",")
    whole = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
    return bytes(whole[0].as_buffer()) + b"\n"


def csv_chunks(frame: pd.DataFrame) -> Iterator[bytes]:
    """The header and then the rows, a few megabytes at a time."""
    yield csv_header(frame.columns)
    step = _rows_per_chunk(len(frame.columns))
    for start in range(0, len(frame), step):
        yield csv_rows(frame.iloc[start : start + step])


def csv_stream(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """The header and then any number of rows, in constant memory."""
    yield csv_header(columns)
    remaining = iter(rows)
    while chunk := list(islice(remaining, _rows_per_chunk(len(columns)))):
        yield csv_rows(pd.DataFrame(chunk, dtype=object))


def write_csv(frame: pd.DataFrame, target: str | os.PathLike[str] | IO[bytes]) -> None:
    if not isinstance(target, str | os.PathLike):
        target.writelines(csv_chunks(frame))
        return
    try:
        with Path(target).open("wb") as file:
            file.writelines(csv_chunks(frame))
    except OSError as error:
        raise InputError(f"{os.fspath(target)} cannot be written: {error.strerror}.") from error


def as_text(column: pd.Series) -> Any:
    """Any column as an Arrow array of text."""
    kind = pd.api.types.infer_dtype(column, skipna=True)
    if kind == "string" or kind in _NUMERIC_KINDS:
        with suppress(OverflowError, pa.ArrowInvalid):  # Python's integers can be any size.
            values = pa.array(column, from_pandas=True)
            if isinstance(values, pa.ChunkedArray):
                values = values.combine_chunks()
            if kind == "boolean":
                values = values.cast(pa.int8())
            return values.cast(pa.string()).fill_null("")
    return pa.array([_value_text(value) for value in column], pa.string())


def unguard(values: Any) -> Any:
    """Take off the apostrophes that writing put on."""
    if not pc.any(pc.starts_with(values, "'")).as_py():
        return values
    return pc.replace_substring_regex(values, f"^'({_FORMULA})", r"\1")


def _rows_per_chunk(columns: int) -> int:
    return max(1, _CHUNK_CELLS // max(1, columns))


def _value_text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    return "" if pd.isna(value) is True else cell_text(value)


def _fields(column: pd.Series) -> Any:
    values = as_text(column)
    if pd.api.types.infer_dtype(column, skipna=True) in _NUMERIC_KINDS:
        return values
    risky = np.array(pc.match_substring_regex(values, f"^{_FORMULA}"), dtype=bool)
    if risky.any():
        risky[risky] = [not isinstance(value, Number) for value in column[risky]]
        values = pc.if_else(risky, pc.binary_join_element_wise("'", values, ""), values)
    special = pc.match_substring_regex(values, _NEEDS_QUOTES)
    if not pc.any(special).as_py():
        return values
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(values, '"', '""'), '"', "")
    return pc.if_else(special, quoted, values)
