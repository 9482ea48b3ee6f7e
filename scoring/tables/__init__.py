"""The one reader of tables, and ways to take a column whose errors name file, row and cause.

    table = read_table(path, expect=["participant", "age"])
    ages = numbers(table, require_column(table, "age"), blank=True)

A table's index holds each row's number as a spreadsheet shows it, so errors stay right after
rows are filtered or sorted.
"""

from ninthcell.scoring.errors import listing
from ninthcell.scoring.tables.columns import (
    blanks,
    booleans,
    categories,
    identifiers,
    matching,
    numbers,
    refuse_rows,
    texts,
    truth_values,
)
from ninthcell.scoring.tables.layout import ROW_NAMES, normalise, spelling
from ninthcell.scoring.tables.limits import FILE_LIMITS, MEGABYTE, UPLOAD_LIMITS, Limits
from ninthcell.scoring.tables.reading import Source, open_table, read_table
from ninthcell.scoring.tables.table import (
    Table,
    find_column,
    require_column,
    row_error,
    source_name,
)

__all__ = [
    "FILE_LIMITS",
    "MEGABYTE",
    "ROW_NAMES",
    "UPLOAD_LIMITS",
    "Limits",
    "Source",
    "Table",
    "blanks",
    "booleans",
    "categories",
    "find_column",
    "identifiers",
    "listing",
    "matching",
    "normalise",
    "numbers",
    "open_table",
    "read_table",
    "refuse_rows",
    "require_column",
    "row_error",
    "source_name",
    "spelling",
    "texts",
    "truth_values",
]
