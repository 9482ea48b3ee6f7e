"""Values as the text of a table's cells, which is the same for reading and for writing."""

from contextlib import suppress
from datetime import date, time
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ninthcell.scoring.lazy import pd

# Text that already starts with apostrophes gets one more, so that taking one off is exact.
FORMULA = r"[' ]*[=+\-@＝＋－＠\t\r\n]"
NUMERIC_KINDS = ("integer", "floating", "mixed-integer-float", "boolean")

_KIND_OF_DTYPE = {"i": "integer", "u": "integer", "f": "floating", "b": "boolean"}


def cell_text(value: object) -> str:
    """A typed cell as it would be written in a CSV file."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bool):
        return str(value).upper()
    return value.isoformat() if isinstance(value, date | time) else str(value)


def kind_of(column: Any) -> str:
    """What a Series, an array or a list of texts holds, in the words of pandas' `infer_dtype`."""
    if isinstance(column, list | tuple):
        return "string"
    return _KIND_OF_DTYPE.get(column.dtype.kind) or pd.api.types.infer_dtype(column, skipna=True)


def as_text(column: Any) -> Any:
    """Any such column as an Arrow array of text."""
    kind = kind_of(column)
    if kind == "string" or kind in NUMERIC_KINDS:
        with suppress(OverflowError, pa.ArrowInvalid):  # Python's integers can be any size.
            values = pa.array(column, from_pandas=True)
            if isinstance(values, pa.ChunkedArray):
                values = values.combine_chunks()
            if kind == "boolean":
                values = values.cast(pa.int8())
            text = values.cast(pa.string())
            return text.fill_null("") if text.null_count else text
    return pa.array([_value_text(value) for value in column], pa.string())


def unguard(values: Any) -> Any:
    """Take off the apostrophes that writing put before text that looks like a formula."""
    if not pc.starts_with(values, "'").true_count:
        return values
    return pc.replace_substring_regex(values, f"^'({FORMULA})", r"\1")


def _value_text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    return "" if pd.isna(value) is True else cell_text(value)
