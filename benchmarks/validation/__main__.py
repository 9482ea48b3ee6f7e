"""Rebuilds the tables of docs/validation.md: `python -m benchmarks.validation`.

With --short it fits fewer models with fewer draws, and prints the tables without writing them.
Either way it fails if a figure lies outside its tolerance.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.calibration.data import markdown
from benchmarks.validation import coverage, mars, spm
from benchmarks.validation.table import Table

DOCUMENT = Path(__file__).resolve().parents[2] / "docs" / "validation.md"


def tables(*, short: bool) -> Iterator[Table]:
    for part in (mars, spm, coverage):
        yield from part.tables(short=short)


def with_table(document: str, table: Table) -> str:
    slot = re.compile(rf"(<!-- {table.name} -->\n).*?(<!-- end -->)", re.DOTALL)
    result, found = slot.subn(lambda m: f"{m[1]}{markdown(table.rows)}\n{m[2]}", document)
    if found != 1:
        raise LookupError(f"{DOCUMENT.name} needs one place for the table {table.name}")
    return result


def main() -> None:
    if sys.argv[1:] not in ([], ["--short"]):
        sys.exit(__doc__)
    short, misses = bool(sys.argv[1:]), []
    for table in tables(short=short):
        print(f"{table.name}\n\n{markdown(table.rows)}\n", flush=True)
        if not short:
            DOCUMENT.write_text(with_table(DOCUMENT.read_text("utf-8"), table), "utf-8")
        misses += table.misses
    if misses:
        sys.exit("Outside tolerance:\n" + "\n".join(misses))


if __name__ == "__main__":
    main()
