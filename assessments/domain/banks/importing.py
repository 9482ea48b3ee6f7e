"""Reading a bank from files: a table of items if there is one, or else the MaRs-IB by its names."""

from collections.abc import Iterable
from io import BytesIO
from os import PathLike
from pathlib import Path

from ninthcell.assessments.domain.bank_store import BankDraft
from ninthcell.assessments.domain.banks import own_items
from ninthcell.assessments.domain.banks.files import SourceFile, gather
from ninthcell.assessments.domain.banks.image_paths import ImagePaths
from ninthcell.assessments.domain.banks.mars import read_mars
from ninthcell.assessments.domain.banks.mars_names import find_images
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.progress import Progress, silent
from ninthcell.scoring.tables import listing, read_table, source_name

_TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
_HEADINGS = (*own_items.HEADINGS, *own_items.PARAMETER_HEADINGS)


def read_bank(
    paths: Iterable[str | PathLike[str]],
    *,
    licence: str = "",
    credit: str = "",
    scaling: float = 1.0,
    progress: Progress = silent,
) -> BankDraft:
    """Read files, folders and archives, or raise InputError.

    A table that is named by itself finds its images in its own folder, so put uploads in a folder
    of their own. `licence` and `credit` describe a table's items; the MaRs-IB has its own.
    `scaling` is the D of parameters in catR's convention.
    """
    given = [Path(path) for path in paths]
    files = gather(given, progress)
    named = {file for file in files if file.unpacked is None and file.origin in given}
    tables = {
        file: read_table(BytesIO(file.read()), name=str(file), expect=_HEADINGS)
        for file in files
        if file.path.suffix.lower() in _TABLE_ENDINGS
        or (file in named and file.path.suffix.lower() == ".txt")
    }
    items = _only([f for f in tables if own_items.lists_items(tables[f])], "a table of items")
    holder = _only(
        [f for f in tables if own_items.parameter_columns(tables[f])], "a table with parameters"
    )
    # A table that the user named is meant as parameters, so its faults must be reported.
    holder = holder or next((file for file in tables if file in named - {items}), None)
    parameters = tables[holder] if holder else None
    if items:
        images = ImagePaths(files, items, tables[items].to_numpy().flat, beside=items in named)
        return own_items.read_items(
            tables[items], parameters, images, licence, credit, scaling, progress
        )
    found = find_images(files)
    if not found.clones and not found.matrices:
        raise InputError(
            f"Found no test items in {listing(path.name for path in given)}. Give the MaRs-IB's "
            "images, named like 6_M_ss1.png and 6_T1_ss1_pd.png, or a .csv or .xlsx table with "
            "the columns item_id, matrix, option_1, option_2 … and key. Archives may be .zip, .tar "
            "or .tar.gz, but not inside one another."
            + "".join(
                f" The columns of {source_name(table)} are {listing(table.columns, 12)}."
                for table in list(tables.values())[:3]
            )
        )
    return read_mars(found, parameters, scaling, progress)


def _only(files: list[SourceFile], what: str) -> SourceFile | None:
    if len(files) > 1:
        raise InputError(f"Each of {listing(files)} is {what}. Give only one.")
    return files[0] if files else None
