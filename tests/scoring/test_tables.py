import io
import zipfile
from datetime import date

import numpy as np
import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from openpyxl import Workbook

from ninthcell.scoring import tables
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.tables import Limits, csv_files, open_table, read_table

CLEAN = "id,ok,rt\n007,1,1.5\n1e5,0,\nc,1,12.25\n"
SAVED = {
    "clean": CLEAN,
    "semicolons": "id;ok;rt\n007;1;1,5\n1e5;0;\nc;1;12,25\n",
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": 'id,ok,rt\n007,1,"1,5"\n1e5,0,\nc,1,"12,25"\n',
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "title": "Study 1, wave 2\n\n" + CLEAN,
    "padded title": "Study 1,,\nExported,today,\n,,\n" + CLEAN,
    "title on two lines": '"Study\n1"\n' + CLEAN,
    "sep line": "sep=,\n" + CLEAN,
    "empty rows": "\nid,ok,rt\n\n007,1,1.5\n,,\n  \n1e5,0,\nc,1,12.25\n\n,\n",
    "headers": CLEAN.replace("id,ok,rt", " ID , Ok,RT "),
    "padding": CLEAN.replace(",", " , "),
    "words": "id,ok,rt\n007,TRUE,1.5\n1e5,false,NA\nc,True,12.25\n",
    "write.csv": '"","id","ok","rt"\n"1","007",1,1.5\n"2","1e5",0,NA\n"3","c",1,12.25\n',
    "write.table": "id\tok\trt\n1\t007\t1\t1.5\n2\t1e5\t0\tNA\n3\tc\t1\t12.25\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace("rt,", "rt"),
    "numpy.savetxt": "id,ok,rt\n007,1.000e+00,1.500e+00\n1e5,0.000e+00,nan\nc,1E+00,1.225e+01\n",
    "floats": "id,ok,rt\n007,1.0,15e-1\n1e5,0.0,NaN\nc,1.0,+12.25\n",
}


def upload(content, name="data.csv"):
    return SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)


def workbook(**sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return upload(file.getvalue(), "data.xlsx")


def assert_is_clean(table):
    assert tables.texts(table, tables.require_column(table, "id")) == ["007", "1e5", "c"]
    assert tables.booleans(table, tables.require_column(table, "ok")).tolist() == [1, 0, 1]
    times = tables.numbers(table, tables.require_column(table, "rt"), blank=True)
    np.testing.assert_array_equal(times, [1.5, np.nan, 12.25])


@pytest.mark.parametrize("expect", [(), ("id",)])
@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_as_a_clean_one(form, expect):
    for read in (read_table, open_table):
        assert_is_clean(read(upload(SAVED[form]), expect=expect))


def test_paths_workbooks_and_frames(tmp_path):
    (path := tmp_path / "data.csv").write_text(CLEAN)
    rows = [["id", "ok", "rt"], ["007", True, 1.5], [], ["1e5", 0, None], ["c", 1, 12.25]]
    frame = pd.DataFrame([row for row in rows[1:] if row], columns=rows[0])
    for source in (path, str(path), frame, frame.set_index("id"), read_table(path)):
        assert_is_clean(read_table(source))
        assert_is_clean(open_table(source))
    assert_is_clean(read_table(workbook(data=[["Title"], [], *rows])))
    assert_is_clean(read_table(workbook(notes=[["Read me"]], data=rows), expect=["id"]))
    assert list(frame.columns) == rows[0]
    assert not frame.attrs


def test_cells_are_text_as_typed():
    assert read_table(upload("a,b,c\n007,NA,\n")).to_numpy().tolist() == [["007", "NA", ""]]
    typed = read_table(workbook(data=[list("abcd"), [12, 0.25, date(2026, 1, 2), "#REF!"]]))
    assert typed.to_numpy().tolist() == [["12", "0.25", "2026-01-02", "#REF!"]]
    frame = pd.DataFrame({"a": [1.0, None], "b": [[1, 2], 2**70]})
    assert read_table(frame).to_numpy().tolist() == [["1", "[1, 2]"], ["", str(2**70)]]


def test_a_list_may_lack_a_header():
    for content in ("p1\n007\n", "Participant id\np1\n007\n"):
        table = read_table(upload(content), expect=["participant_id"], header_optional=True)
        assert table.iloc[:, 0].tolist() == ["p1", "007"]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("block", [7, 16, 61])
def test_rows_keep_their_numbers_across_blocks(monkeypatch, ending, block):
    monkeypatch.setattr(csv_files, "_BLOCK_BYTES", block)
    rows = [f'{row},"one\n""two""\nthree"{ending} ' for row in range(3, 60, 2)]
    table = read_table(upload(ending.join(["Title", "row,text", *rows])))
    assert table.index.tolist() == tables.numbers(table, "row").tolist() == list(range(3, 60, 2))
    assert set(table["text"]) == {'one\n"two"\nthree'}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "data.csv is empty"),
        ("id,x\nJosé,1\n".encode("cp1252"), "data.csv is not UTF-8"),
        (b"id,x\n" + b"a,1\n" * 300_000 + b"\xe9,1\n", "data.csv is not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
        (b"PK\x03\x04 and no more", "not a readable .xlsx"),
        ("id,x,y\na,1,2\n\nb,1\nc,1,2\n", "row 4: the header has 3 cells, and this row 2"),
        ("id,x\na,1\nb,1,5\nc,2\n", "row 3: the header has 2 cells, and this row 3"),
        ('id,x\na,"1\nb,2\nc,3\n', "row 2: a quotation mark is never closed"),
        ("id,x,x\na,1,2\n", "2 columns are named 'x'"),
        ("id,x,X\na,1,2\n", "same name"),
        ("id,y\na,1\n", "no column named x. Its columns are id, y"),
        ("Title\nid,x\n\na,1\nb,ten\n", "data.csv, row 5: x is 'ten', which is not a number"),
        ("id,x\na,1e999\n", "row 2: x is '1e999', which is not a finite"),
        ("id,x\na,\n", "row 2: x is empty"),
        ('id,x\na,"6,088"\nb,950\n', "row 2: x is '6,088', where the comma could mark"),
        ("id;x\na;1.234,5\n", "also has points"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_names_file_row_and_cause(content, message):
    def take_x():
        table = read_table(upload(content), expect=["id"])
        tables.numbers(table, tables.require_column(table, "x"))

    with pytest.raises(InputError, match=message):
        take_x()


def test_other_refusals(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv cannot be read: No such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match=r"several sheets.*one, two"):
        read_table(workbook(one=[["id"], ["a"]], two=[["id"], ["b"]]), expect=["id"])
    table = read_table(upload("id,ok\na,1\nb,\nc,2\n"))
    with pytest.raises(InputError, match="row 4: ok is '2', but it must be 1 or 0"):
        tables.booleans(table, "ok", blank=False)
    with pytest.raises(InputError, match="row 3: ok is empty"):
        tables.booleans(table.iloc[1:], "ok")


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        (Limits(file_bytes=20), "larger than"),
        (Limits(rows=2), "more than 2 rows"),
        (Limits(columns=2), "more than 2 columns"),
        (Limits(cells=8), "more than 8 cells"),
    ],
)
def test_limits(limits, message):
    with pytest.raises(InputError, match=message):
        read_table(upload(CLEAN), limits=limits)


@pytest.mark.parametrize(
    ("first", "ending", "message"),
    [
        ("a,1", "\n", "more than 500 rows"),
        ("a,1", "\r", "more than 500 rows"),
        ('15" screen,1', "\r\n", "more than 500 rows"),
        ('a,"1', "\n", "row 2: a quotation mark is never closed"),
    ],
)
def test_a_long_file_is_refused_before_it_has_been_read(monkeypatch, first, ending, message):
    monkeypatch.setattr(csv_files, "_BLOCK_BYTES", 1000)
    monkeypatch.setattr(csv_files, "_LONGEST_ROW", 2000)
    file = upload(ending.join(["id,x", first, *["a,1"] * 100_000]))
    with pytest.raises(InputError, match=message):
        read_table(file, limits=Limits(rows=500))
    assert file.tell() < 5000


def test_a_small_workbook_that_would_fill_memory_is_refused():
    book = Workbook()
    book.active["A1"], book.active["XFD1048576"] = "id", "stray"
    book.save(file := io.BytesIO())
    with pytest.raises(InputError, match="spans more than 10,000,000 cells"):
        read_table(file)
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(2**21))
    with pytest.raises(InputError, match="unpacks to more than 1 MB"):
        read_table(file, limits=Limits(workbook_bytes=2**20))


def test_one_column_of_text_beside_row_names_keeps_its_header():
    saved_by_r = io.BytesIO(b'"","id"\n"1","abc"\n"2","def"\n')
    table = tables.read_table(saved_by_r, expect=["id"], header_optional=True)
    assert list(table["id"]) == ["abc", "def"]
