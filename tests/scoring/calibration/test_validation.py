"""The short version of the comparison with both papers."""

from benchmarks.validation.__main__ import DOCUMENT, tables, with_table
from tests.shared import shared


def test_both_papers_are_reproduced():
    shared("spm-ls")
    document, built = DOCUMENT.read_text("utf-8"), list(tables(short=True))
    assert [miss for table in built for miss in table.misses] == []
    assert len(built) == 10
    for table in built:
        assert str(next(iter(table.rows[0].values()))) in with_table(document, table)
