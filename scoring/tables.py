"""The one reader of tables, and ways to take a column whose errors name file, row and cause.

    table = read_table(path, expect=["participant", "age"])
    ages = numbers(table, require_column(table, "age"), blank=True)

A table's index holds each row's number as a spreadsheet shows it, so errors stay right after
rows are filtered or sorted.
"""

import io
import os
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Bools, Floats, Ints
from ninthcell.scoring.layout import PADDING, ROW_NAMES, name_columns, normalise, spelling
from ninthcell.scoring.progress import Progress, silent
from ninthcell.scoring.table_files import (
    CODED_TEXT,
    MEGABYTE,
    Cells,
    Limits,
    Request,
    cell_text,
    read_csv,
)
from ninthcell.scoring.workbooks import SIGNATURE, read_workbook
from ninthcell.scoring.writing import as_text, unguard

__all__ = [
    "FILE_LIMITS",
    "ROW_NAMES",
    "UPLOAD_LIMITS",
    "Limits",
    "Source",
    "blanks",
    "booleans",
    "categories",
    "discard",
    "find_column",
    "listing",
    "normalise",
    "numbers",
    "read_table",
    "refuse_rows",
    "require_column",
    "row_error",
    "source_name",
    "texts",
    "truth_values",
]

Source: TypeAlias = str | os.PathLike[str] | IO[bytes] | pd.DataFrame

FILE_LIMITS = Limits()
UPLOAD_LIMITS = Limits(256 * MEGABYTE, rows=5_000_000, cells=50_000_000)

_MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", ".")
_TRUE = ("1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero")
_FALSE = ("0", "false", "f", "no", "n", "falsch", "faux", "falso")
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_MAYBE_THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"


def read_table(
    source: Source,
    *,
    expect: Collection[str] = (),
    header_optional: bool = False,
    name: str | None = None,
    limits: Limits | None = None,
    compact: bool = False,
    keep: Callable[[list[str]], list[str]] = list,
    progress: Progress = silent,
) -> pd.DataFrame:
    """A CSV file, workbook or DataFrame as text, without its title, empty rows and padding.

    An empty cell is "". `expect` lists names that the header may hold, which helps to find it.
    With `header_optional`, a file with none of them has no header and columns `column_1` ….
    `name` is what errors call the source. Paths have FILE_LIMITS and uploads UPLOAD_LIMITS.
    `compact` saves time and memory by leaving columns coded or numeric: take them only through
    this module's functions. `keep` picks from the header those columns that are worth reading.
    """
    if isinstance(source, pd.DataFrame):
        name = name or source.attrs.get("source", "the table")
        table = _from_frame(source, name)
    elif isinstance(source, str | os.PathLike):
        name = name or os.fspath(source)
        request = Request(name, expect, header_optional, keep, limits or FILE_LIMITS, progress)
        table = _from_cells(_read_path(Path(source), request))
    else:
        name = name or Path(str(getattr(source, "name", "the file"))).name
        request = Request(name, expect, header_optional, keep, limits or UPLOAD_LIMITS, progress)
        table = _from_cells(_read_file(source, request))
    if not compact:
        attrs = table.attrs
        text = {column: _text_column(table, column) for column in table.columns}
        table = pd.DataFrame(text, index=table.index)
        table.attrs = attrs
    table.attrs["source"] = name
    return table


def source_name(table: pd.DataFrame) -> str:
    return str(table.attrs.get("source", "the table"))


def listing(names: Iterable[object], most: int = 8) -> str:
    """The first few names, for a message."""
    shown = [_shorten(str(name)) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def row_error(table: pd.DataFrame, position: int, cause: str) -> InputError:
    """An error about the row at this position, which names the file and the row's number."""
    return InputError(f"{source_name(table)}, row {table.index[position]}: {cause}")


def refuse_rows(table: pd.DataFrame, bad: Bools, column: str, cause: str) -> None:
    """Raise "file, row 7: column is 'x', cause" for the first row marked in `bad`, if any."""
    if bad.any():
        position = int(bad.argmax())
        value = texts(table.iloc[position : position + 1], column, blank=True)[0]
        shown = repr(_shorten(value)) if value else "empty"
        raise row_error(table, position, f"{column} is {shown}, {cause}")


def find_column(table: pd.DataFrame, *names: str) -> str | None:
    """The header of the first of `names` that the table has, whatever its case and spacing."""
    spellings = [spelling(column) for column in table.columns]
    for wanted in map(spelling, names):
        found = [c for c, spelt in zip(table.columns, spellings, strict=True) if spelt == wanted]
        if len(found) > 1:
            raise InputError(
                f"{source_name(table)}: the columns {listing(map(repr, found))} have the same "
                "name. Keep one."
            )
        if found:
            return found[0]
    return None


def require_column(table: pd.DataFrame, *names: str) -> str:
    column = find_column(table, *names)
    if column is None:
        raise InputError(
            f"{source_name(table)} has no column named {' or '.join(names)}. "
            f"Its columns are {listing(table.columns, 20)}."
        )
    return column


def categories(
    table: pd.DataFrame, column: str, *, blank: bool = False
) -> tuple[Ints, tuple[str, ...]]:
    """Each row's position among the column's distinct texts, and those in order of appearance."""
    codes, values = _coded(table, column)
    distinct = _clean(values).dictionary_encode()
    codes = distinct.indices.to_numpy()[codes]
    order = pd.unique(codes)
    rank = np.empty(len(values), dtype=np.intp)
    rank[order] = np.arange(len(order))
    positions = rank[codes]
    names = tuple(distinct.dictionary.take(order).to_pylist())
    if not blank and "" in names:
        refuse_rows(table, positions == names.index(""), column, "but it needs a value.")
    return positions, names


def texts(table: pd.DataFrame, column: str, *, blank: bool = False) -> list[str]:
    """A column as typed. Empty cells are refused unless `blank`."""
    positions, names = categories(table, column, blank=blank)
    return [names[position] for position in positions.tolist()]


def blanks(table: pd.DataFrame, column: str) -> Bools:
    """Which cells are empty or say so: NA, NaN, null and the like."""
    codes, values = _coded(table, column)
    return _is_in(_clean(values), _MISSING)[codes]


def numbers(table: pd.DataFrame, column: str, *, blank: bool = False) -> Floats:
    """A column as finite numbers, with decimal points or commas. With `blank`, NaN for none."""
    parsed: Floats
    if table[column].dtype.kind in "iuf":
        parsed = table[column].to_numpy(np.float64, na_value=np.nan)
    else:
        parsed = _parse_numbers(table, column)
    refuse_rows(table, np.isinf(parsed), column, "which is not a finite number.")
    if not blank:
        refuse_rows(table, np.isnan(parsed), column, "but it needs a number.")
    return parsed


def truth_values(table: pd.DataFrame, column: str) -> NDArray[np.int8]:
    """1 for true, 0 for false, −1 for a blank and −2 for anything else."""
    codes, values = _coded(table, column)
    words = pc.replace_substring_regex(_clean(values), r"^([01])[.,]0*$", r"\1")
    kinds = [_is_in(words, spellings) for spellings in (_TRUE, _FALSE, _MISSING)]
    return np.select(kinds, [1, 0, -1], -2).astype(np.int8)[codes]


def booleans(table: pd.DataFrame, column: str, *, blank: bool | None = None) -> Bools:
    """A column of 1/0, TRUE/FALSE or yes/no. `blank` is what a blank means; None refuses it."""
    truth = truth_values(table, column)
    refuse_rows(table, truth < (0 if blank is None else -1), column, "but it must be 1 or 0.")
    result: Bools = truth != 0 if blank else truth == 1
    return result


def discard(table: pd.DataFrame, *columns: str) -> None:
    """Give back the memory of columns that have been taken from a large table."""
    for column in columns:
        del table[column]
    pa.default_memory_pool().release_unused()


def _read_path(path: Path, request: Request) -> Cells:
    try:
        with path.open("rb") as file:
            if file.seekable():
                return _read_file(file, request)
            return _read_file(io.BytesIO(file.read(request.limits.file_bytes + 1)), request)
    except OSError as error:
        raise InputError(f"{request.source} cannot be read: {error.strerror}.") from error


def _read_file(file: IO[bytes], request: Request) -> Cells:
    file.seek(0, os.SEEK_END)
    size, most = file.tell(), request.limits.file_bytes
    if size > most:
        raise InputError(
            f"{request.source} is larger than {most // MEGABYTE:,} MB, which is the limit."
        )
    file.seek(0)
    is_workbook = file.read(len(SIGNATURE)) == SIGNATURE
    file.seek(0)
    return read_workbook(file, request) if is_workbook else read_csv(file, size, request)


def _from_cells(cells: Cells) -> pd.DataFrame:
    names = unguard(pa.array(cells.table.column_names, pa.string())).to_pylist()
    columns = {
        name: pd.arrays.ArrowExtensionArray(column)
        for name, column in zip(names, cells.table.columns, strict=True)
    }
    table = _without_empty_parts(pd.DataFrame(columns, index=cells.row_numbers, copy=False))
    table.attrs["decimal_comma"] = cells.decimal_comma
    return table


def _from_frame(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    if "source" in frame.attrs and frame.index.name == "row":
        return frame.copy(deep=False)
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    elif frame.index.inferred_type == "string" and ROW_NAMES not in frame.columns:
        frame = frame.reset_index(names=ROW_NAMES)
    names = name_columns([cell_text(column).strip() for column in frame.columns], name)
    return frame.set_axis(names, axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))


def _without_empty_parts(table: pd.DataFrame) -> pd.DataFrame:
    """Drop empty rows, and empty columns that have no header."""

    def is_empty(column: str) -> Bools:
        chunks = _chunks(table[column]).chunks
        empty = [
            pc.equal(pc.utf8_trim_whitespace(c.dictionary), "").take(c.indices) for c in chunks
        ]
        return np.asarray(pa.chunked_array(empty, pa.bool_()), dtype=bool)

    unnamed = [c for c in table.columns if re.fullmatch(rf"{ROW_NAMES}|column_\d+", c)]
    table = table.drop(columns=[column for column in unnamed if is_empty(column).all()])
    empty = np.ones(len(table), dtype=bool)
    for column in table.columns:
        empty &= is_empty(column)
        if not empty.any():
            return table.rename_axis("row")
    return table[~empty].rename_axis("row")


def _coded(table: pd.DataFrame, column: str) -> tuple[Ints, Any]:
    """A column as positions in an Arrow array of texts, so that work is done once for each text."""
    series = table[column]
    if isinstance(series.dtype, pd.ArrowDtype) and series.dtype.pyarrow_dtype == CODED_TEXT:
        return _unify(_chunks(series).chunks)
    if series.dtype == object:
        return _unify([as_text(series).dictionary_encode()])
    codes, distinct = pd.factorize(series, use_na_sentinel=False)
    return codes, as_text(pd.Series(distinct))


def _unify(chunks: list[Any]) -> tuple[Ints, Any]:
    """As Arrow's `combine_chunks`, which leaves twice the column's size in Arrow's memory pool."""
    texts = pa.chunked_array([chunk.dictionary for chunk in chunks], pa.string())
    distinct = texts.combine_chunks().dictionary_encode()
    positions = distinct.indices.to_numpy()
    codes: Ints = np.empty(sum(map(len, chunks)), dtype=positions.dtype)
    row = 0
    for chunk in chunks:
        codes[row : row + len(chunk)] = positions[chunk.indices.to_numpy()]
        row, positions = row + len(chunk), positions[len(chunk.dictionary) :]
    return codes, distinct.dictionary


def _chunks(series: pd.Series) -> Any:
    cells = pa.array(series)
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def _clean(values: Any) -> Any:
    return unguard(pc.utf8_trim(values, PADDING))


def _text_column(table: pd.DataFrame, column: str) -> Any:
    codes, values = _coded(table, column)
    return pd.array(_clean(values).take(codes), dtype=pd.StringDtype(na_value=np.nan))


def _is_in(values: Any, words: tuple[str, ...]) -> Bools:
    return np.asarray(pc.is_in(pc.utf8_lower(values), pa.array(words)), dtype=bool)


def _parse_numbers(table: pd.DataFrame, column: str) -> Floats:
    codes, values = _coded(table, column)
    values = _clean(values)
    values = pc.if_else(_is_in(values, _MISSING), None, values)
    try:
        parsed = values.cast(pa.float64())
    except pa.ArrowInvalid:
        parsed = _with_points(table, column, codes, values).cast(pa.float64())
    result: Floats = np.asarray(parsed, dtype=np.float64)[codes]
    return result


def _with_points(table: pd.DataFrame, column: str, codes: Ints, values: Any) -> Any:
    """The column's distinct texts as plain numbers, refusing any row that holds something else."""
    values = pc.replace_substring(values, "−", "-")

    def matching(pattern: str) -> Bools:
        found = pc.match_substring_regex(values, pattern).fill_null(False)
        return np.asarray(found, dtype=bool)[codes]

    comma = matching(",")
    if comma.any():
        if matching(r"\.").any():
            refuse_rows(
                table,
                comma,
                column,
                "but the column also has points. Use one decimal mark, and none for thousands.",
            )
        if not table.attrs.get("decimal_comma") and matching(_MAYBE_THOUSANDS)[comma].all():
            refuse_rows(
                table,
                comma,
                column,
                "where the comma could mark decimals or thousands. Use a point, or no comma.",
            )
        values = pc.replace_substring(values, ",", ".")
    valid = pc.match_substring_regex(values, _NUMBER)
    invalid = ~np.asarray(valid.fill_null(True), dtype=bool)
    refuse_rows(table, invalid[codes], column, "which is not a number.")
    return pc.if_else(valid, values, None)


def _shorten(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:57]}…"
