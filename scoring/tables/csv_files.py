"""Delimited text files as Arrow columns of text, within stated limits."""

import codecs
import re
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Ints
from ninthcell.scoring.tables.layout import PADDING, Rows, find_header, name_columns, split_sample
from ninthcell.scoring.tables.limits import MEGABYTE
from ninthcell.scoring.tables.table import Request, Table

_BLOCK_BYTES = 4 * MEGABYTE
_SAMPLE_BYTES = MEGABYTE
_LONGEST_ROW = 16 * MEGABYTE
_CODED_TEXT = pa.dictionary(pa.int32(), pa.string())
_CERTAIN_DECIMAL_COMMA = re.compile(r"[-−+]?(0,\d+|\d+,(\d{1,2}|\d{4,}))")


def read_csv(file: IO[bytes], size: int, request: Request) -> Table:
    try:
        return _read_csv(file, size, request)
    except (UnicodeDecodeError, pa.ArrowInvalid) as error:
        if isinstance(error, UnicodeDecodeError) or "UTF8" in str(error):
            raise _not_utf8(request.source) from error
        raise InputError(f"{request.source} cannot be read as a table ({error}).") from error


def _not_utf8(source: str) -> InputError:
    return InputError(f'{source} is not UTF-8 text. Save it as "CSV UTF-8" or as .xlsx.')


def _read_csv(file: IO[bytes], size: int, request: Request) -> Table:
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
    cells = dict(zip(table.column_names, table.columns, strict=True))
    return Table(cells, numbers, {"decimal_comma": decimal_comma})


def _refuse_open_quote(
    file: IO[bytes], size: int, table: Any, rows: range | Ints, source: str
) -> None:
    """A quotation mark left open in the last column takes in all later rows without an error."""
    file.seek(max(0, size - 64))
    last_cell = table.columns[-1][-1].as_py() if len(rows) else ""
    if re.search(r"[\r\n]\s*\S", last_cell) and not file.read().rstrip().endswith(b'"'):
        raise InputError(f"{source}, row {rows[-1]}: a quotation mark is never closed.")


def _shows_decimal_comma(rows: Rows) -> bool:
    return any(_CERTAIN_DECIMAL_COMMA.fullmatch(cell) for row in rows for cell in row)


def _parse_rows(
    file: IO[bytes], size: int, separator: str, names: list[str], skip: int, request: Request
) -> tuple[Any, range | Ints]:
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
        column_types=dict.fromkeys(names, _CODED_TEXT),
        include_columns=[name for name in names if name in kept],
    )
    parts, rows = [], 0
    for block in _blocks(file, separator):
        if block is None:
            raise InputError(
                f"{request.source}, row {seen + 1}: a quotation mark is never closed, or the row "
                f"is longer than {_LONGEST_ROW // MEGABYTE} MB, which is the limit."
            )
        reading = pyarrow.csv.ReadOptions(
            use_threads=False, block_size=min(len(block) + 1, 2**30), column_names=names
        )
        try:
            parts.append(pyarrow.csv.read_csv(block, reading, parsing, converting))
        except pa.ArrowInvalid as error:
            if not ragged:
                raise
            raise InputError(
                f"{request.source}, row {seen + ragged[0].number}: the header has {len(names)} "
                f"cells, and this row {ragged[0].actual_columns}. Look for a missing or extra "
                f"{separator!r}, or an unclosed quotation mark."
            ) from error
        rows += parts[-1].num_rows
        seen = rows + len(skipped)
        request.limits.check_shape(request.source, seen - skip, len(names))
        request.progress("Reading, MB", file.tell() // MEGABYTE, max(1, size // MEGABYTE))
    above = skip - sum(number <= skip for number in skipped)
    numbers: range | Ints = range(skip + 1, seen + 1)
    if below := [number - skip - 1 for number in skipped if number > skip]:
        numbers = np.delete(np.arange(skip + 1, seen + 1), below)
    return pa.concat_tables(parts).slice(above), numbers


def _blocks(file: IO[bytes], separator: str) -> Iterator[Any]:
    """A few megabytes of whole rows at a time, in memory that Arrow owns. None if one is too long.

    Arrow's own streaming reads ahead on a thread. Given a Python file or Python's bytes, that
    thread needs the interpreter, and aborts the process if it is exiting after an error.
    """
    rest = b""
    while text := rest + (more := file.read(_BLOCK_BYTES)):
        end = _end_of_rows(text, separator) if more else len(text)
        if end:
            block = pa.allocate_buffer(end)
            memoryview(block).cast("B")[:] = memoryview(text)[:end]
            yield block
        if len(rest := text[end:]) > _LONGEST_ROW:
            yield None


def _end_of_rows(text: bytes, separator: str) -> int:
    """Where the last whole row ends. A final CR may be half of a CRLF, and so ends none."""
    line_feed = text.rfind(b"\n")
    end = max(line_feed, text.rfind(b"\r", line_feed + 1, -1)) + 1
    if text.count(b'"', 0, end) % 2 == 0:
        return end
    # Either a cell is still open, or a mark is within a cell, as in 15" screen, and opens nothing.
    in_cell = rf"[^{separator}\r\n]"
    row = rf'(?:[^"\r\n]++|(?<={in_cell})"|"(?:[^"]++|"")*+")*+[\r\n]'
    rows = re.compile(f"(?:{row})*+".encode()).match(text, 0, end)
    return rows.end() if rows else 0
