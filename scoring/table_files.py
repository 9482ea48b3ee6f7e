"""Delimited text files as Arrow columns of text, within stated limits."""

import codecs
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import date, time
from typing import IO, Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ninthcell.scoring.errors import InputError
from ninthcell.scoring.layout import (
    PADDING,
    Rows,
    find_header,
    name_columns,
    split_sample,
)
from ninthcell.scoring.progress import Progress

MEGABYTE = 2**20
_BLOCK_BYTES = 4 * MEGABYTE
_SAMPLE_BYTES = MEGABYTE
CODED_TEXT = pa.dictionary(pa.int32(), pa.string())
_CERTAIN_DECIMAL_COMMA = re.compile(r"[-−+]?(0,\d+|\d+,(\d{1,2}|\d{4,}))")


@dataclass(frozen=True)
class Limits:
    """Past any of these a file is refused."""

    file_bytes: int = 2048 * MEGABYTE
    rows: int = 50_000_000
    columns: int = 10_000
    cells: int = 400_000_000
    workbook_bytes: int = 256 * MEGABYTE
    """Of an .xlsx file once unpacked."""
    workbook_cells: int = 10_000_000

    def check_shape(self, source: str, rows: int, columns: int) -> None:
        for count, limit, unit in (
            (columns, self.columns, "columns"),
            (rows, self.rows, "rows"),
            (rows * columns, self.cells, "cells"),
        ):
            if count > limit:
                raise InputError(f"{source} has more than {limit:,} {unit}, which is the limit.")


class Request(NamedTuple):
    source: str
    expect: Collection[str]
    header_optional: bool
    keep: Callable[[list[str]], list[str]]
    limits: Limits
    progress: Progress


class Cells(NamedTuple):
    table: Any
    """An Arrow table of dictionary-coded text, with a row for each row below the header."""
    row_numbers: pd.Index
    decimal_comma: bool


def read_csv(file: IO[bytes], size: int, request: Request) -> Cells:
    try:
        return _read_csv(file, size, request)
    except (UnicodeDecodeError, pa.ArrowInvalid) as error:
        if isinstance(error, UnicodeDecodeError) or "UTF8" in str(error):
            raise _not_utf8(request.source) from error
        raise InputError(f"{request.source} cannot be read as a table ({error}).") from error


def cell_text(value: object) -> str:
    """A typed cell as it would be written in a CSV file."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bool):
        return str(value).upper()
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _not_utf8(source: str) -> InputError:
    return InputError(f'{source} is not UTF-8 text. Save it as "CSV UTF-8" or as .xlsx.')


def _read_csv(file: IO[bytes], size: int, request: Request) -> Cells:
    start = file.read(_SAMPLE_BYTES)
    file.seek(0)
    sample = codecs.getincrementaldecoder("utf-8-sig")().decode(start)
    if 4 * sample.count("\0") > len(sample):
        raise _not_utf8(request.source)
    separator, rows = split_sample(sample)
    if size > len(start) and len(rows) > 1:
        rows = rows[:-1]  # The sample may end within a row.
    header = find_header(rows, request.expect, optional=request.header_optional)
    if header is None and re.search(r"\w", sample):
        raise InputError(f"{request.source} is not a table: its first line is too long.")
    if header is None:
        raise InputError(f"{request.source} is empty.")
    request.limits.check_shape(request.source, 0, len(header.names))
    names = name_columns(header.names, request.source)
    table, numbers = _parse_rows(file, size, separator, names, header.rows_above_data, request)
    _refuse_open_quote(file, size, table, numbers, request.source)
    decimal_comma = separator == ";" or _shows_decimal_comma(rows)
    return Cells(table, numbers, decimal_comma)


def _refuse_open_quote(file: IO[bytes], size: int, table: Any, rows: pd.Index, source: str) -> None:
    """A quotation mark left open in the last column takes in all later rows without an error."""
    file.seek(max(0, size - 64))
    last_cell = table.columns[-1][-1].as_py() if len(rows) else ""
    if re.search(r"[\r\n]\s*\S", last_cell) and not file.read().rstrip().endswith(b'"'):
        raise InputError(f"{source}, row {rows[-1]}: a quotation mark is never closed.")


def _shows_decimal_comma(rows: Rows) -> bool:
    return any(_CERTAIN_DECIMAL_COMMA.fullmatch(cell) for row in rows for cell in row)


def _parse_rows(
    file: IO[bytes], size: int, separator: str, names: list[str], skip: int, request: Request
) -> tuple[Any, pd.Index]:
    """The rows below the header, and their numbers as a spreadsheet would show them."""
    skipped: list[int] = []
    ragged: list[Any] = []
    seen = 0

    def on_odd_row(row: Any) -> str:
        if seen + row.number > skip and row.text.strip(f'{separator}"\t{PADDING}'):
            ragged.append(row)
            return "error"
        skipped.append(seen + row.number)
        return "skip"

    parsing = pyarrow.csv.ParseOptions(
        delimiter=separator,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=on_odd_row,
    )
    kept = {*request.keep(names), names[-1]}  # The last is where an open quotation mark shows.
    converting = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, CODED_TEXT),
        include_columns=[name for name in names if name in kept],
    )
    parts, rows = [], 0
    for block in _blocks(file):
        reading = pyarrow.csv.ReadOptions(
            use_threads=False, block_size=min(len(block) + 1, 2**30), column_names=names
        )
        try:
            parts.append(pyarrow.csv.read_csv(block, reading, parsing, converting))
        except pa.ArrowInvalid as error:
            if not ragged:
                raise
            raise InputError(
                f"{request.source}, row {seen + ragged[0].number}: {ragged[0].actual_columns} "
                f"cells where the header has {len(names)}. Look for a missing or extra "
                f"{separator!r}, or an unclosed quotation mark."
            ) from error
        rows += parts[-1].num_rows
        seen = rows + len(skipped)
        request.limits.check_shape(request.source, seen - skip, len(names))
        request.progress("Reading, MB", file.tell() // MEGABYTE, max(1, size // MEGABYTE))
    above = skip - sum(number <= skip for number in skipped)
    numbers = pd.RangeIndex(skip + 1, seen + 1)
    return pa.concat_tables(parts).slice(above), numbers.difference(skipped)


def _blocks(file: IO[bytes]) -> Iterator[Any]:
    """Whole rows, a few megabytes at a time, in memory that Arrow owns.

    Arrow's own streaming reads ahead on a thread. Given a Python file or Python's bytes, that
    thread needs the interpreter, and aborts the process if it is exiting after an error.
    """
    while text := file.read(_BLOCK_BYTES):
        block = pa.BufferOutputStream()
        in_quotes = 0
        while text:
            block.write(text)
            in_quotes ^= text.count(b'"') % 2
            ends_row = text.endswith(b"\n") and not in_quotes
            text = b"" if ends_row else file.readline()
        yield block.getvalue()
