"""Any source as a table, without its title and its empty rows."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import IO, Any, TypeAlias, Union

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ninthcell.scoring.cell_text import cell_text, unguard
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Bools
from ninthcell.scoring.lazy import pd
from ninthcell.scoring.progress import Progress, silent
from ninthcell.scoring.tables.columns import text_array
from ninthcell.scoring.tables.csv_files import read_csv
from ninthcell.scoring.tables.layout import ROW_NAMES, name_columns
from ninthcell.scoring.tables.limits import FILE_LIMITS, MEGABYTE, UPLOAD_LIMITS, Limits
from ninthcell.scoring.tables.table import Request, Table
from ninthcell.scoring.tables.workbooks import SIGNATURE, read_workbook

Source: TypeAlias = Union[str, os.PathLike[str], IO[bytes], "pd.DataFrame"]

_UNNAMED = re.compile(rf"{ROW_NAMES}|column_\d+")


def open_table(
    source: Source,
    *,
    expect: Collection[str] = (),
    header_optional: bool = False,
    name: str | None = None,
    frame_name: str = "the table",
    limits: Limits | None = None,
    keep: Callable[[list[str]], list[str]] = list,
    progress: Progress = silent,
) -> Table:
    """A CSV file, workbook or DataFrame, whose columns are converted only when they are taken.

    `expect` lists names that the header may hold, which helps to find it. With `header_optional`,
    a file with none of them has no header and columns `column_1` …. `name` is what errors call the
    source, and `frame_name` what they call a DataFrame that came from no file. Paths have
    FILE_LIMITS and uploads UPLOAD_LIMITS. `keep` picks from the header the columns worth reading.
    """
    if isinstance(source, str | os.PathLike):
        name = name or os.fspath(source)
        request = Request(name, expect, header_optional, keep, limits or FILE_LIMITS, progress)
        return _read_path(Path(source), request)
    if isinstance(source, io.IOBase) or not isinstance(source, pd.DataFrame):
        if not hasattr(source, "seek") or isinstance(source, io.TextIOBase):
            raise InputError(
                "A table must be a path, a DataFrame or a file opened in binary mode, "
                f"and this is of type {type(source).__name__}."
            )
        name = name or Path(str(getattr(source, "name", "the file"))).name
        request = Request(name, expect, header_optional, keep, limits or UPLOAD_LIMITS, progress)
        return _read_file(source, request)
    return _from_frame(source, name or source.attrs.get("source", frame_name))


def read_table(source: Source, **options: Any) -> pd.DataFrame:
    """As `open_table`, with every cell as text without padding. An empty cell is ""."""
    table = open_table(source, **options)
    text = pd.StringDtype(na_value=np.nan)
    frame = pd.DataFrame(
        {column: pd.array(text_array(table, column), dtype=text) for column in table.columns},
        index=pd.Index(table.index, name="row"),
    )
    frame.attrs = table.attrs
    return frame


def _read_path(path: Path, request: Request) -> Table:
    try:
        with path.open("rb") as file:
            if file.seekable():
                return _read_file(file, request)
            return _read_file(io.BytesIO(file.read(request.limits.file_bytes + 1)), request)
    except OSError as error:
        raise InputError(f"{request.source} cannot be read: {error.strerror}.") from error


def _read_file(file: IO[bytes], request: Request) -> Table:
    file.seek(0, os.SEEK_END)
    size, most = file.tell(), request.limits.file_bytes
    if size > most:
        raise InputError(
            f"{request.source} is larger than {most // MEGABYTE:,} MB, which is the limit."
        )
    file.seek(0)
    is_workbook = file.read(len(SIGNATURE)) == SIGNATURE
    file.seek(0)
    table = read_workbook(file, request) if is_workbook else read_csv(file, size, request)
    names = unguard(pa.array(table.columns, pa.string())).to_pylist()
    cells = {
        name: column
        for name, column in zip(names, table.cells.values(), strict=True)
        if not (_UNNAMED.fullmatch(name) and _is_empty(column).all())
    }
    return _without_empty_rows(Table(cells, table.index, table.attrs | {"source": request.source}))


def _from_frame(frame: pd.DataFrame, name: str) -> Table:
    attrs = frame.attrs | {"source": name}
    if "source" in frame.attrs and frame.index.name == "row":
        return Table({str(c): cells for c, cells in frame.items()}, frame.index.to_numpy(), attrs)
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    elif frame.index.inferred_type == "string" and ROW_NAMES not in frame.columns:
        frame = frame.reset_index(names=ROW_NAMES)
    labelled = list(frame.items())
    names = name_columns([cell_text(label).strip() for label, _ in labelled], name)
    cells = {name: column for name, (_, column) in zip(names, labelled, strict=True)}
    return Table(cells, range(1, len(frame) + 1), attrs)


def _without_empty_rows(table: Table) -> Table:
    empty = np.ones(len(table), dtype=bool)
    for column in table.cells.values():
        empty &= _is_empty(column)
        if not empty.any():
            return table
    return table.select(~empty)


def _is_empty(column: Any) -> Bools:
    empty = [
        pc.equal(pc.utf8_trim_whitespace(chunk.dictionary), "").take(chunk.indices)
        for chunk in column.chunks
    ]
    return np.asarray(pa.chunked_array(empty, pa.bool_()), dtype=bool)
