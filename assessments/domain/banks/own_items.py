"""Anyone's own items, from a table with a row for each."""

import re
from contextlib import suppress
from string import ascii_lowercase

import pandas as pd

from ninthcell.assessments.domain.bank_store import (
    PARAMETER_COLUMNS,
    BankDraft,
    Feature,
    Features,
    ItemDraft,
)
from ninthcell.assessments.domain.banks.files import SourceFile
from ninthcell.assessments.domain.banks.image_paths import ImagePaths
from ninthcell.assessments.domain.banks.images import MISSING_SHOWN, in_one_format, read_images
from ninthcell.assessments.models import Bank
from ninthcell.scoring import tables
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.parameters import read_parameters
from ninthcell.scoring.progress import Progress
from ninthcell.scoring.tables import find_column, listing, require_column, row_error, source_name

MAX_OPTIONS = 8
MAX_ITEMS = 10_000

_ID = ("item_id", "item", "id")
_MATRIX = ("matrix", "image", "stimulus")
_KEY = ("key", "answer", "correct")
_FAMILY = ("family", "template", "item")
HEADINGS = (*_ID, *_MATRIX, *_KEY)
PARAMETER_HEADINGS = (*PARAMETER_COLUMNS, "a1", "a", "b", "c", "d", "g", "u")

_OPTION = re.compile(r"(?:option|choice)_?([0-9]{1,3}|[a-z])")
_LONGEST_LABEL = 100


def lists_items(table: pd.DataFrame) -> bool:
    return any(_OPTION.fullmatch(tables.normalise(column)) for column in table.columns)


def parameter_columns(table: pd.DataFrame) -> list[str]:
    return [column for name in PARAMETER_HEADINGS if (column := find_column(table, name))]


def read_items(
    table: pd.DataFrame,
    parameter_table: pd.DataFrame | None,
    paths: ImagePaths,
    licence: str,
    credit: str,
    scaling: float,
    progress: Progress,
) -> BankDraft:
    """`parameter_table` may be `table` itself."""
    if len(table) > MAX_ITEMS:
        raise InputError(f"{source_name(table)} is over the limit of {MAX_ITEMS:,} items.")
    id_column, matrix, key = (require_column(table, *names) for names in (_ID, _MATRIX, _KEY))
    options = _option_columns(table)
    family = find_column(table.drop(columns=id_column), *_FAMILY)
    practice = find_column(table, "practice")
    ids = _labels(table, id_column)
    tables.refuse_rows(table, pd.Index(ids).duplicated(), id_column, "as in an earlier row.")
    families = _families(table, family, ids) if family else ids
    for_practice = (
        tables.booleans(table, practice, blank=False).tolist() if practice else [False] * len(ids)
    )
    tested = {item_id for item_id, flag in zip(ids, for_practice, strict=True) if not flag}
    if not tested:
        raise InputError(f"{source_name(table)} has no test items.")
    parameters = _parameters(parameter_table, set(ids), tested, scaling)
    files = _files(table, matrix, options, paths)
    keys = _keys(table, key, [len(row) - 1 for row in files])
    taken = {
        id_column,
        matrix,
        key,
        practice,
        tables.ROW_NAMES,
        *options,
        *parameter_columns(table),
    }
    features = _features(table, taken | {family})
    images = read_images(dict.fromkeys(file for row in files for file in row), progress)
    items = []
    for n, row in enumerate(files):
        picture, *choices = (images[file] for file in row)
        if choices.count(choices[keys[n]]) > 1:
            raise row_error(table, n, "the answer and another option are the same image.")
        items.append(
            ItemDraft(
                ids[n],
                families[n],
                picture,
                in_one_format(choices),
                keys[n],
                features[n],
                for_practice[n],
            )
        )
    return BankDraft(
        kind=Bank.Kind.TABLE,
        licence=licence or "Not stated",
        credit=credit,
        items=items,
        parameters=parameters,
        parameter_source="" if parameter_table is None else source_name(parameter_table),
    )


def _position(text: str) -> int | None:
    """From 0, for a number from 1 or a letter."""
    if number := re.fullmatch(r"([0-9]{1,3})(?:[.,]0*)?", text):
        return int(number[1]) - 1
    return ascii_lowercase.index(text.lower()) if re.fullmatch("[A-Za-z]", text) else None


def _option_columns(table: pd.DataFrame) -> list[str]:
    found = sorted(
        (_position(match[1]), column)
        for column in table.columns
        if (match := _OPTION.fullmatch(tables.normalise(column)))
    )
    if [n for n, _ in found] != list(range(len(found))) or not 2 <= len(found) <= MAX_OPTIONS:
        raise InputError(
            f"{source_name(table)} needs 2 to {MAX_OPTIONS} columns of options, named option_1, "
            f"option_2 and so on without a gap. Its columns are {listing(table.columns, 20)}."
        )
    return [column for _, column in found]


def _labels(table: pd.DataFrame, column: str, *, blank: bool = False) -> list[str]:
    too_long = (table[column].str.len() > _LONGEST_LABEL).to_numpy()
    tables.refuse_rows(table, too_long, column, f"over {_LONGEST_LABEL} characters.")
    return tables.texts(table, column, blank=blank)


def _families(table: pd.DataFrame, column: str, ids: list[str]) -> list[str]:
    """`Rows` and `rows` are one family. An item with none, or with NA, is its own."""
    spellings: dict[str, str] = {}
    cells = zip(ids, _labels(table, column, blank=True), tables.blanks(table, column), strict=True)
    return [
        item_id if blank else spellings.setdefault(name.casefold(), name)
        for item_id, name, blank in cells
    ]


def _files(
    table: pd.DataFrame, matrix: str, options: list[str], paths: ImagePaths
) -> list[list[SourceFile]]:
    """For each row, the matrix and then the options."""
    cells = [table[column].mask(tables.blanks(table, column), "") for column in options]
    rows, missing = [], []
    for n, (first, *rest) in enumerate(zip(tables.texts(table, matrix), *cells, strict=True)):
        names = [name for name in rest if name]
        if len(names) < 2 or names != rest[: len(names)]:
            raise row_error(table, n, f"{options[rest.index('')]} is empty, but needs an image.")
        try:
            found = [(name, paths.find(name)) for name in (first, *names)]
        except InputError as error:
            raise row_error(table, n, str(error)) from error
        missing += [f"{name} (row {table.index[n]})" for name, file in found if file is None]
        rows.append([file for _, file in found if file])
    if missing:
        raise InputError(
            f"{source_name(table)} names images that are missing: "
            f"{listing(missing, MISSING_SHOWN)}."
        )
    return rows


def _keys(table: pd.DataFrame, column: str, option_counts: list[int]) -> list[int]:
    keys = []
    for n, (text, count) in enumerate(zip(tables.texts(table, column), option_counts, strict=True)):
        key = _position(text)
        if key is None or not 0 <= key < count:
            cause = f"but it must be an option's number, from 1 to {count}, or its letter."
            raise row_error(table, n, f"{column} is {text[:60]!r}, {cause}")
        keys.append(key)
    return keys


def _features(table: pd.DataFrame, taken: set[str | None]) -> list[Features]:
    rows: list[Features] = [{} for _ in range(len(table))]
    for column in table.columns:
        if column in taken:
            continue
        values: list[Feature] = table[column].tolist()
        # A code such as 007 stays text.
        if not table[column].str.match(r"0\d|\d{16}").any():
            with suppress(InputError):
                numbers = tables.numbers(table, column, blank=True).tolist()
                values = [int(number) if number.is_integer() else number for number in numbers]
        for row, value, blank in zip(rows, values, tables.blanks(table, column), strict=True):
            # `None` is a fair level of a factor.
            if not blank or str(value).casefold() == "none":
                row[tables.normalise(column) or column] = value
    return rows


def _parameters(
    table: pd.DataFrame | None, known: set[str], tested: set[str], scaling: float
) -> pd.DataFrame | None:
    """A row whose parameters are all blank is an item that has none."""
    if table is None:
        return None
    if columns := parameter_columns(table):
        blank = pd.DataFrame({column: tables.blanks(table, column) for column in columns})
        table = table[~blank.all(axis=1).to_numpy()]
        if table.empty:
            return None
    parameters = read_parameters(table, scaling=scaling)
    if unknown := [item_id for item_id in parameters["item_id"] if item_id not in known]:
        raise InputError(
            f"{source_name(table)} has items that the table of items lacks: {listing(unknown)}."
        )
    kept = parameters[parameters["item_id"].isin(tested)]
    return None if kept.empty else kept.filter(["item_id", *PARAMETER_COLUMNS])
