import csv
import io
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ninthcell.scoring import writing
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.tables import numbers, read_table

AWKWARD = ['say "hi"', "a,b", "a;b", "one\ntwo", "one\r\ntwo", "🙂", "007", "1e5", "NA", "'tis"]
FORMULAS = ["=1+1", "+1", "-1", "@A1", "＝1", "\t=1", "\r=1", " =1", "'=1", '=A1",=B1']


def written(frame):
    writing.write_csv(frame, file := io.BytesIO())
    return file.getvalue()


def test_fault_17_text_survives_and_no_formula_runs():
    texts = AWKWARD + FORMULAS
    content = written(pd.DataFrame({"n": range(len(texts)), "=text": texts}))
    header, *rows = csv.reader(io.StringIO(content.decode(), newline=""))
    assert header == ["n", "'=text"]
    assert [row[1] for row in rows] == AWKWARD + [f"'{text}" for text in FORMULAS]
    assert read_table(io.BytesIO(content))["=text"].tolist() == texts


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("=+-@'\",;|\t\r\n a0é🙂\0").map(lambda t: t.strip(" ")), min_size=1))
def test_any_text_reads_back_the_same(texts):
    frame = pd.DataFrame({"first": texts, "n": range(len(texts)), "last": texts})
    table = read_table(io.BytesIO(written(frame)))
    assert table["first"].tolist() == table["last"].tolist() == texts


def test_numbers_stay_numbers_and_read_back_exactly():
    values = [-1.5, 0.1 + 0.2, 1e-300, -3e22, np.nan]
    content = written(pd.DataFrame({"n": range(-5, 0), "x": values}))
    assert b"'" not in content
    np.testing.assert_array_equal(numbers(read_table(io.BytesIO(content)), "x", blank=True), values)


def test_rows_of_python_values():
    moment = datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)
    rows = [(1, True, Decimal("-0.50"), moment, -2, None), (None, None, None, None, "-x", None)]
    assert b"".join(writing.csv_stream(list("abcdef"), rows)).decode().splitlines() == [
        "a,b,c,d,e,f",
        "1,1,-0.50,2026-01-02T03:04:05+00:00,-2,",
        ',,,,"\'-x",',
    ]


def test_a_stream_takes_rows_only_as_it_needs_them(monkeypatch):
    monkeypatch.setattr(writing, "_CHUNK_CELLS", 4)
    rows = ((n, f"p{n}") for n in range(5))
    stream = writing.csv_stream(["n", "id"], rows)
    assert [next(stream), next(stream)] == [b"n,id\n", b"0,p0\n1,p1\n"]
    assert next(rows) == (2, "p2")
    assert written(pd.DataFrame({"n": range(9)})) == b"n\n0\n1\n2\n3\n4\n5\n6\n7\n8\n"
    assert written(pd.DataFrame({"n": []})) == b"n\n"


def test_a_path_that_cannot_be_written(tmp_path):
    with pytest.raises(InputError, match="cannot be written"):
        writing.write_csv(pd.DataFrame({"n": [1]}), tmp_path / "absent" / "out.csv")
