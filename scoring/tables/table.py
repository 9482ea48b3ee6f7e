"""A table that has been read, and finding its columns by name."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ninthcell.scoring.errors import InputError, listing
from ninthcell.scoring.irt import Bools, Ints
from ninthcell.scoring.lazy import pd
from ninthcell.scoring.progress import Progress
from ninthcell.scoring.tables.layout import spelling
from ninthcell.scoring.tables.limits import Limits


class Request(NamedTuple):
    """`open_table`'s arguments, for the reader of each format."""

    source: str
    expect: Collection[str]
    header_optional: bool
    keep: Callable[[list[str]], list[str]]
    limits: Limits
    progress: Progress


@dataclass(frozen=True, eq=False)
class Table:
    """Columns as they were read. Take them only through this package's functions.

    It has what those need of a DataFrame, under the same names, so that they serve both.
    """

    cells: dict[str, Any]
    """A file's columns are dictionary-coded Arrow text, and a DataFrame's are its Series."""
    index: range | Ints
    attrs: dict[Any, Any]
    """`source` is what errors call it, and `decimal_comma` says that commas mark decimals."""

    @property
    def columns(self) -> list[str]:
        return list(self.cells)

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, column: str) -> Any:
        return self.cells[column]

    def select(self, rows: Bools) -> Table:
        cells = {
            name: column.filter(rows) if isinstance(column, pa.ChunkedArray) else column[rows]
            for name, column in self.cells.items()
        }
        return Table(cells, np.asarray(self.index)[rows], self.attrs)

    def without(self, *columns: str | None) -> Table:
        cells = {name: cells for name, cells in self.cells.items() if name not in columns}
        return Table(cells, self.index, self.attrs)

    def discard(self, *columns: str) -> None:
        """Give back the memory of columns that have been taken from a large table."""
        for column in columns:
            del self.cells[column]
        pa.default_memory_pool().release_unused()


def source_name(table: Table | pd.DataFrame) -> str:
    return str(table.attrs.get("source", "the table"))


def row_error(table: Table | pd.DataFrame, position: int, cause: str) -> InputError:
    """An error about the row at this position, which names the file and the row's number."""
    return InputError(f"{source_name(table)}, row {table.index[position]}: {cause}")


def find_column(table: Table | pd.DataFrame, *names: str) -> str | None:
    """The header of the first of `names` that the table has, whatever its case and spacing."""
    columns = list(table.columns)
    spellings = list(map(spelling, columns))
    for wanted in map(spelling, names):
        if spellings.count(wanted) > 1:
            same = [repr(column) for column in columns if spelling(column) == wanted]
            raise InputError(
                f"{source_name(table)}: the columns {listing(same)} have the same name. Keep one."
            )
        if wanted in spellings:
            return columns[spellings.index(wanted)]
    return None


def require_column(table: Table | pd.DataFrame, *names: str) -> str:
    column = find_column(table, *names)
    if column is None:
        raise InputError(
            f"{source_name(table)} has no column named {' or '.join(names)}. "
            f"Its columns are {listing(table.columns, 20)}."
        )
    return column
