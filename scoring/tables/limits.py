"""How large a table may be."""

from dataclasses import dataclass

from ninthcell.scoring.errors import InputError

MEGABYTE = 2**20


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


FILE_LIMITS = Limits()
UPLOAD_LIMITS = Limits(256 * MEGABYTE, rows=5_000_000, cells=50_000_000)
