import io

import numpy as np
import pandas as pd
import pytest

from ninthcell.scoring.errors import InputError
from ninthcell.scoring.responses import read_responses

EXPECTED = [("007", "q1", True), ("007", "q2", False), ("1e5", "q2", True)]


def read(content, key=None, **options):
    return read_responses(io.BytesIO(content.encode()), key, **options)


def rows(trials):
    cells = zip(trials.person, trials.item, trials.correct.tolist(), strict=True)
    return [(trials.people[person], trials.item_ids[item], right) for person, item, right in cells]


@pytest.mark.parametrize(
    ("content", "key"),
    [
        ("participant,item_id,correct\n007,q1,1\n007,q2,0\n1e5,q2,1\n", None),
        ("Subject;Item;Accuracy\n007;q1;TRUE\n007;q2;FALSE\n1e5;q2;TRUE\n", None),
        ("id,item,item_id,resp\n007,6,q1,1\n007,6,q2,0\n1e5,6,q2,1\n", None),
        ("id,item,correct,accuracy\n007,q1,4,1\n007,q2,7,0\n1e5,q2,7,1\n", None),
        ("id,block,item,resp\n007,1,q1,1\n007,2,q2,0\n1e5,2,q2,1\n", None),
        ("id,item,resp,practice\n007,q1,0,1\n007,q1,1,0\n007,q2,0,0\n1e5,q2,1,0\n", None),
        ("id,item,choice\n007,q1,3\n007,q2,3\n1e5,q2,4.0\n", "q2=4, Q1=3"),
        ("id,item,resp\n007,q1,c\n007,q2,c\n1e5,q2,D\n", {"q1": "C", "q2": "d"}),
        ("id,item,choice,resp\n007,q1,3,1\n007,q2,3,0\n1e5,q2,4,1\n", "q1=3,q2=4"),
        ("id,q1,q2\n007,3,3\n1e5,,4\n", pd.Series({"q2": 4, "q1": 3})),
        ("id,q1,q2\n007,3,3\n1e5,,4\n", pd.Series([3, 4])),
        ("id,q1,q2\n007,1,0\n1e5,,1\n", None),
        ('"","q1","q2"\n"007",1,0\n"1e5",NA,1\n', None),
        ("id,q1,q2\n007,3,3\n1e5,,4\n", "3,4"),
        ("id,q1,q2\n007,3,3\n1e5,,4\n", [3, 4]),
        ("id,q1,q2\n007,3,3\n1e5,,4\n", pd.DataFrame({"item": ["q2", "q1"], "key": [4, 3]})),
    ],
)
def test_every_layout_gives_the_same_trials(content, key):
    assert rows(read(content, key)) == EXPECTED


def test_frames_and_a_key_file(tmp_path):
    wide = pd.DataFrame({"q1": [3, np.nan], "q2": [3, 4]}, index=["007", "1e5"])
    (key := tmp_path / "key.csv").write_text("item_id,key\nq1,3\nq2,4\n")
    assert rows(read_responses(wide, str(key))) == EXPECTED
    assert rows(read_responses(pd.DataFrame(EXPECTED, columns=["id", "item", "resp"]))) == EXPECTED


@pytest.mark.parametrize("kind", [int, float, bool, object, str, "Int8", "boolean", "category"])
def test_a_frame_reads_the_same_whatever_its_types(kind):
    marks = pd.DataFrame({"q1": [1, 0], "q2": [0, 0]}).astype(kind)
    trials = read_responses(marks.assign(id=[12345678901.0, 7.0]))
    assert trials.people == ("12345678901", "7")
    assert trials.correct.tolist() == [True, False, False, False]


def test_what_is_no_table_is_refused():
    for source in (np.eye(2), io.StringIO("q1\n1\n"), {"q1": [1]}):
        with pytest.raises(InputError, match="a path, a DataFrame or a file opened in binary"):
            read_responses(source)


def test_a_wide_file_without_ids_numbers_its_people():
    assert read("q1,q2\n1,0\nNA,NA\n0,0\n").people == ("1", "2", "3")


def test_fault_24_timeouts_faults_and_items_not_shown_stay_distinct():
    authors = read(
        "subject,item_id,accuracy,rt,all_loaded,minimum_resolution\n"
        "a,q1,,,1,1\na,q2,1,4.5,0,1\nb,q1,0,6,1,0\n"
    )
    ours = read(
        "participant,block,wave,trial,item_id,outcome,correct,rt_ms,small_window,scored\n"
        "a,m,1,1,q1,timed_out,0,,0,1\na,m,1,2,q2,technical_fault,,4500,0,0\n"
        "b,m,1,1,q1,answered,0,6000,1,1\n"
    )
    for trials in (authors, ours):
        assert trials.people == ("a", "b")
        assert trials.timed_out.tolist() == [True, False, False]
        assert trials.fault.tolist() == [False, True, False]
        assert trials.small_window.tolist() == [False, False, True]
        np.testing.assert_array_equal(trials.rt, [np.nan, 4.5, 6])


def test_waves_and_blocks_are_separate_people():
    content = "id,wave,block,item,resp\na,1,m,q1,1\na,2,m,q1,0\na,1,r,q2,0\n"
    assert read(content).people == ("a/1/m", "a/2/m", "a/1/r")
    assert rows(read(content, block="r")) == [("a", "q2", False)]
    with pytest.raises(InputError, match="no block 'x', only m, r"):
        read(content, block="x")


@pytest.mark.parametrize(
    ("content", "key", "message"),
    [
        ("id,item,resp,rt\na,q,1,6088\n", None, "row 2: rt is '6088'.*must be milliseconds"),
        ("id,item,resp,rt_ms\na,q,1,6.088\n", None, "row 2: .*must be seconds"),
        ("id,item,resp,rt\na,q,1,-1\n", None, "cannot be negative"),
        (
            "id,item,resp\na,q,1\nb,q,1\n\na,q,0\n",
            None,
            "row 5: a duplicate of row 2: a has item q",
        ),
        ("id,q1\na,1\na,0\n", None, "row 3: id is 'a', a duplicate"),
        ("id,item,resp\na,q,1\na,r,\n", None, "row 3: resp is empty, and the file has no times"),
        ("id,item,resp,rt\na,q,1,\na,r,,\n", None, "row 3: .*has no times"),
        ("id,item,resp,rt\na,q,,4\n", None, "row 2: resp is empty, but the row has a time"),
        ("id,item,resp\na,q,3\n", None, "row 2: resp is '3'.*give the key"),
        ("id,item,choice\na,q,3\n", None, "give the key"),
        ("q1,q2\n1,2\n", None, "row 2: q2 is '2'.*give the key"),
        (
            "id,item,correct,accuracy\na,q,0,1\n",
            None,
            "row 2: correct is '0', but accuracy differs",
        ),
        ("id,item,resp\n,q,1\n", None, "row 2: id is empty"),
        ("who,item,resp\na,q,1\n", None, "no column named participant.*who, item, resp"),
        ("id,item,resp,outcome\na,q,1,answered\na,r,1,lost\n", None, "row 3: outcome is 'lost'"),
        ("id,item,resp,outcome\na,q,,answered\n", None, "but the trial was answered"),
        ("id,item,resp\n", None, "a header but no responses"),
        ("q1,q2\n3,4\n", "3", "1 answers, but there are 2 items"),
        ("q1,q2\n3,4\n", "q1=3", "no answer for q2"),
        ("id,q1\na,3\nb,4\nTotal,7\n", "3", "row 4: id is 'Total', which is not a person"),
        ("id,q1\nKEY,3\na,4\n", "3", "row 2: id is 'KEY', which is not a person"),
        ("q1,q2\n1,0\n", "3,4", "already scored"),
        ("q1,q2\n3,-99\n", "3,4", "row 2: q2 is '-99', which is not an option"),
        ("q1,q2\n3,4\n", "3,d", "row 2: q2 is '4', which is not an option of the kind"),
        ("q1,q10,q2\n3,4,5\n", "3,4,5", "not in the order of their numbers"),
        ("id,item,answer,resp\na,q,3,2\n", "q=3", "row 2: answer is '3', but resp differs"),
        ("q1,q2\n3,4\n", "q1=3,q2=4,q1=4", "has item q1 twice"),
        ("q1\nb\n", pd.DataFrame({"item": ["q1"], "key": ["NA"]}), "it needs an answer"),
        ("id,item,selected\na,q,3\n", "q=3", "no column named choice.*id, item, selected"),
        ("id,item,resp\na,q,3\n", "3", "the key must name them"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(content, key, message):
    with pytest.raises(InputError, match=message):
        read(content, key)
