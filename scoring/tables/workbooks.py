"""Excel workbooks as Arrow columns of text."""

import re
import zipfile
import zlib
from functools import lru_cache
from typing import IO, Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError

from ninthcell.scoring.cell_text import cell_text
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.tables.layout import SAMPLE_ROWS, Header, find_header, name_columns
from ninthcell.scoring.tables.limits import MEGABYTE
from ninthcell.scoring.tables.table import Request, Table

SIGNATURE = b"PK\x03\x04"


def read_workbook(file: IO[bytes], request: Request) -> Table:
    request.progress("Opening the workbook", 0, 1)
    try:
        _check_workbook_size(file, request)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False, preserve_errors=True
            )
            for name in book.sheet_names
        }
    except (zipfile.BadZipFile, zlib.error, CalamineError, RuntimeError) as error:
        raise InputError(f"{request.source} is not a readable .xlsx workbook.") from error
    rows, header = _choose_sheet(sheets, request)
    body = rows[header.rows_above_data :]
    request.limits.check_shape(request.source, len(body), len(header.names))
    names = name_columns(header.names, request.source)
    kept, cells = set(request.keep(names)), {}
    for position, name in enumerate(names):
        request.progress("Reading, columns", position, len(names))
        if name in kept:
            text = pa.array([_text(row[position]) for row in body], pa.string())
            cells[name] = pa.chunked_array([text.dictionary_encode()])
    return Table(cells, range(header.rows_above_data + 1, len(rows) + 1), {})


def _text(cell: object) -> str:
    """An error such as #REF! must not pass for an empty cell, which means an item not shown."""
    return cell.value if isinstance(cell, CellError) else cell_text(cell)


def _choose_sheet(sheets: dict[str, Any], request: Request) -> tuple[Any, Header]:
    headers = {}
    for name, rows in sheets.items():
        sample = [[_text(cell) for cell in row] for row in rows[:SAMPLE_ROWS]]
        if header := find_header(sample, request.expect, optional=request.header_optional):
            headers[name] = header
    if not headers:
        raise InputError(f"{request.source} is empty.")
    most = max(header.hits for header in headers.values())
    best = [name for name, header in headers.items() if header.hits == most]
    if len(best) > 1:
        raise InputError(
            f"{request.source} has several sheets that could be the table ({', '.join(best)}). "
            "Save the right one as a file of its own."
        )
    return sheets[best[0]], headers[best[0]]


def _check_workbook_size(file: IO[bytes], request: Request) -> None:
    """Calamine allocates the whole rectangle up to the farthest cell, so measure that first."""
    limits = request.limits
    with zipfile.ZipFile(file) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(f"{request.source} is an archive, not a CSV or .xlsx file.")
        if sum(member.file_size for member in archive.infolist()) > limits.workbook_bytes:
            raise InputError(
                f"{request.source} unpacks to more than {limits.workbook_bytes // MEGABYTE} MB, "
                "which is the limit for a workbook. Save it as CSV."
            )
        area = sum(_sheet_area(archive.read(name)) for name in archive.namelist())
    if area > limits.workbook_cells:
        raise InputError(
            f"{request.source} spans more than {limits.workbook_cells:,} cells, which is the "
            "limit for a workbook. Delete stray cells far from the table, or save it as CSV."
        )


def _sheet_area(xml: bytes) -> int:
    # Only cells with content count: formatted empty ones end in "/>".
    rows = columns = 0
    for letters, digits in re.findall(rb"""\sr=["']([A-Za-z]{1,7})(\d{1,10})[^<>]*(?<!/)>""", xml):
        rows = max(rows, int(digits))
        columns = max(columns, _column_number(letters))
    return rows * columns


@lru_cache(maxsize=16_384)
def _column_number(letters: bytes) -> int:
    return sum((code - 64) * 26**power for power, code in enumerate(reversed(letters.upper())))
