"""Response files, long or wide, as Trials. What could be read two ways is refused."""

import os
from pathlib import Path

from ninthcell.scoring import tables
from ninthcell.scoring.errors import InputError, listing
from ninthcell.scoring.jspsych import read_jspsych
from ninthcell.scoring.keys import Key
from ninthcell.scoring.progress import Progress, silent
from ninthcell.scoring.responses.long import read_long
from ninthcell.scoring.responses.names import CHOICE, IN_LONG_FILES, ITEM, OUTCOME, PERSON
from ninthcell.scoring.responses.result import Responses
from ninthcell.scoring.responses.wide import read_wide
from ninthcell.scoring.tables import Source, Table, find_column, source_name, spelling
from ninthcell.scoring.trials import Trials

__all__ = ["Responses", "load_responses", "read_responses"]


def read_responses(
    source: Source, key: Key | None = None, *, block: str | None = None, progress: Progress = silent
) -> Trials:
    """The trials in a long or wide table, or in a jsPsych file or a folder of them.

    Someone with several waves or blocks is a person in each, named `participant/wave/block`.
    Answers to new items, which an export marks as not scored, are kept for calibration.
    """
    return load_responses(source, key, block=block, progress=progress).trials


def load_responses(
    source: Source,
    key: Key | None = None,
    *,
    block: str | None = None,
    scored_only: bool = False,
    progress: Progress = silent,
) -> Responses:
    """As `read_responses`, with the rest of what scoring needs."""
    if isinstance(source, str | os.PathLike) and _is_jspsych(Path(source)):
        if key is not None or block is not None:
            raise InputError("jsPsych files are one test, already marked: give no key or block.")
        trials, focus_losses = read_jspsych(Path(source), progress)
        return Responses(trials, os.fspath(source), focus_losses=focus_losses)
    table = tables.open_table(
        source,
        expect=PERSON + ITEM + OUTCOME,
        frame_name="the responses",
        keep=_columns_used,
        progress=progress,
    )
    if not len(table):
        raise InputError(f"{source_name(table)} has a header but no responses.")
    if block is not None:
        table = _one_block(table, block)
    if find_column(table, *ITEM, *OUTCOME):
        return read_long(table, key, scored_only)
    return read_wide(table, key)


def _is_jspsych(path: Path) -> bool:
    return path.suffix.lower() == ".json" or os.path.isdir(path)  # noqa: PTH112 (never raises)


def _columns_used(header: list[str]) -> list[str]:
    """A long file's other columns are left unread, unless a message will have to list them."""
    present = set(map(spelling, header))
    if any(present.isdisjoint(map(spelling, names)) for names in (PERSON, ITEM, OUTCOME + CHOICE)):
        return header
    used = set(map(spelling, IN_LONG_FILES))
    return [column for column in header if spelling(column) in used]


def _one_block(table: Table, block: str) -> Table:
    positions, names = tables.categories(table, tables.require_column(table, "block"), blank=True)
    if block not in names:
        raise InputError(f"{source_name(table)} has no block {block!r}, only {listing(names)}.")
    return table.select(positions == names.index(block))
