"""A table's column as texts, numbers or booleans, refusing the first row that is none of them."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ninthcell.scoring.cell_text import as_text, cell_text, unguard
from ninthcell.scoring.distinct import factorize, repeats
from ninthcell.scoring.errors import shorten
from ninthcell.scoring.irt import Bools, Floats, Ints
from ninthcell.scoring.lazy import pd
from ninthcell.scoring.tables.layout import PADDING
from ninthcell.scoring.tables.table import Table, row_error

_MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", ".")
_TRUE = ("1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero")
_FALSE = ("0", "false", "f", "no", "n", "falsch", "faux", "falso")
_TRUTH_OF_WORD = np.repeat(
    np.array([1, 0, -1, -2], np.int8), [*map(len, (_TRUE, _FALSE, _MISSING)), 1]
)
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_MAYBE_THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"


def refuse_rows(table: Table | pd.DataFrame, bad: Bools, column: str, cause: str) -> None:
    """Raise "file, row 7: column is 'x', cause" for the first row marked in `bad`, if any."""
    if bad.any():
        position = int(bad.argmax())
        codes, values = _coded(table, column)
        value = values[codes[position]].as_py()
        shown = repr(shorten(value)) if value else "empty"
        raise row_error(table, position, f"{column} is {shown}, {cause}")


def categories(
    table: Table | pd.DataFrame, column: str, *, blank: bool = False
) -> tuple[Ints, tuple[str, ...]]:
    """Each row's position among the column's distinct texts, and those in order of appearance."""
    codes, values = _coded(table, column)
    distinct = values.dictionary_encode()
    # Only the codes in use are renumbered, which spares two copies of a long column.
    used = pc.unique(pa.array(codes)).to_numpy()
    position_of_code = np.zeros(len(values), np.intp)
    position_of_code[used], order = factorize(distinct.indices.to_numpy()[used])
    positions: Ints = position_of_code[codes]
    names = tuple(distinct.dictionary.take(order).to_pylist())
    if not blank and "" in names:
        refuse_rows(table, positions == names.index(""), column, "but it needs a value.")
    return positions, names


def texts(table: Table | pd.DataFrame, column: str, *, blank: bool = False) -> list[str]:
    """A column as typed. Empty cells are refused unless `blank`."""
    positions, names = categories(table, column, blank=blank)
    return [names[position] for position in positions.tolist()]


def identifiers(table: Table | pd.DataFrame, column: str) -> list[str]:
    """A column in which every row has a text of its own."""
    positions, names = categories(table, column)
    refuse_rows(table, repeats(positions), column, "a duplicate of an earlier row.")
    return list(names)


def text_array(table: Table, column: str) -> Any:
    codes, values = _coded(table, column)
    return values.take(codes)


def matching(table: Table | pd.DataFrame, column: str, pattern: str) -> Bools:
    """Which cells hold a match of the regular expression."""
    codes, values = _coded(table, column)
    return _matches(values, pattern)[codes]


def blanks(table: Table | pd.DataFrame, column: str) -> Bools:
    """Which cells are empty or say so: NA, NaN, null and the like."""
    codes, values = _coded(table, column)
    return _is_missing(values)[codes]


def numbers(table: Table | pd.DataFrame, column: str, *, blank: bool = False) -> Floats:
    """A column as finite numbers, with decimal points or commas. With `blank`, NaN for none."""
    given = _numeric(table, column)
    parsed = _parse_numbers(table, column) if given is None else given.astype(np.float64)
    refuse_rows(table, np.isinf(parsed), column, "which is not a finite number.")
    if not blank:
        refuse_rows(table, np.isnan(parsed), column, "but it needs a number.")
    return parsed


def truth_values(table: Table | pd.DataFrame, column: str) -> NDArray[np.int8]:
    """1 for true, 0 for false, −1 for a blank and −2 for anything else."""
    if (given := _numeric(table, column)) is not None:
        one, zero, blank = (
            is_so.view(np.int8) for is_so in (given == 1, given == 0, given != given)
        )
        truth: NDArray[np.int8] = 3 * one + 2 * zero + blank - 2
        return truth
    codes, values = _coded(table, column)
    words = pc.replace_substring_regex(
        pc.utf8_lower(values), r"^([01])([.,]0*)?(e[-+]?0+)?$", r"\1"
    )
    found = pc.index_in(words, pa.array(_TRUE + _FALSE + _MISSING)).fill_null(-1)
    return _TRUTH_OF_WORD.take(np.asarray(found, dtype=np.intp))[codes]


def booleans(table: Table | pd.DataFrame, column: str, *, blank: bool | None = None) -> Bools:
    """A column of 1/0, TRUE/FALSE or yes/no. `blank` is what a blank means; None refuses it."""
    truth = truth_values(table, column)
    refuse_rows(table, truth < (0 if blank is None else -1), column, "but it must be 1 or 0.")
    result: Bools = truth != 0 if blank else truth == 1
    return result


def _numeric(table: Table | pd.DataFrame, column: str) -> NDArray[Any] | None:
    """A DataFrame's column of numbers or booleans, which need not pass through text."""
    cells = table[column]
    if isinstance(cells, pa.ChunkedArray) or cells.dtype.kind not in "biuf":
        return None
    if isinstance(cells.dtype, np.dtype):
        return np.asarray(cells.values)
    return np.asarray(cells.to_numpy(np.float64, na_value=np.nan))


def _coded(table: Table | pd.DataFrame, column: str) -> tuple[Ints, Any]:
    """A column as positions in an Arrow array of texts, so that work is done once for each text."""
    cells = table[column]
    if isinstance(cells, pa.ChunkedArray):
        codes, values = _unify(cells.chunks)
    elif cells.dtype == object:
        codes, values = _unify([as_text(cells).dictionary_encode()])
    else:
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        values = as_text(distinct)
        if cells.dtype.kind == "f":
            values = _without_exponents(values)
    return codes, unguard(pc.utf8_trim(values, PADDING))


def _without_exponents(values: Any) -> Any:
    """Arrow writes a long id that pandas has made a float as 1.2345678901e+10."""
    large = _matches(values, r"e\+")
    plain = [cell_text(float(text)) for text in values.filter(large).to_pylist()]
    return pc.replace_with_mask(values, large, pa.array(plain, pa.string()))


def _unify(chunks: list[Any]) -> tuple[Ints, Any]:
    """As Arrow's `combine_chunks`, which leaves twice the column's size in Arrow's memory pool."""
    if len(chunks) == 1:
        return chunks[0].indices.to_numpy(), chunks[0].dictionary
    texts = pa.chunked_array([chunk.dictionary for chunk in chunks], pa.string())
    distinct = texts.combine_chunks().dictionary_encode()
    positions = distinct.indices.to_numpy()
    codes: Ints = np.empty(sum(map(len, chunks)), dtype=positions.dtype)
    row = 0
    for chunk in chunks:
        codes[row : row + len(chunk)] = positions[chunk.indices.to_numpy()]
        row, positions = row + len(chunk), positions[len(chunk.dictionary) :]
    return codes, distinct.dictionary


def _is_missing(values: Any) -> Bools:
    return np.asarray(pc.is_in(pc.utf8_lower(values), pa.array(_MISSING)), dtype=bool)


def _matches(values: Any, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(values, pattern).fill_null(False), dtype=bool)


def _parse_numbers(table: Table | pd.DataFrame, column: str) -> Floats:
    codes, values = _coded(table, column)
    values = pc.if_else(_is_missing(values), None, values)
    try:
        parsed = values.cast(pa.float64())
    except pa.ArrowInvalid:
        parsed = _with_points(table, column, codes, values).cast(pa.float64())
    result: Floats = np.asarray(parsed, dtype=np.float64)[codes]
    return result


def _with_points(table: Table | pd.DataFrame, column: str, codes: Ints, values: Any) -> Any:
    """The column's distinct texts as plain numbers, refusing any row that holds something else."""
    values = pc.replace_substring(values, "−", "-")
    comma = _matches(values, ",")[codes]
    if comma.any():
        if _matches(values, r"\.")[codes].any():
            cause = "but the column also has points. Use one decimal mark, and none for thousands."
            refuse_rows(table, comma, column, cause)
        maybe_thousands = _matches(values, _MAYBE_THOUSANDS)[codes]
        if not table.attrs.get("decimal_comma") and maybe_thousands[comma].all():
            cause = "where the comma could mark decimals or thousands. Use a point, or no comma."
            refuse_rows(table, comma, column, cause)
        values = pc.replace_substring(values, ",", ".")
    valid = pc.match_substring_regex(values, _NUMBER)
    invalid = ~np.asarray(valid.fill_null(True), dtype=bool)
    refuse_rows(table, invalid[codes], column, "which is not a number.")
    return pc.if_else(valid, values, None)
