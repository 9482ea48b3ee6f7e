"""Study files as people type them."""

import re

import pytest

from ninthcell.assessments.domain.study_file import from_toml, to_toml
from ninthcell.scoring import InputError
from tests.docs.manual import blocks

(EXAMPLE,) = blocks("study-file", "toml")


def read(old="", new=""):
    assert old in EXAMPLE
    return from_toml(EXAMPLE.replace(old, new).encode(), "study.toml")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("600", '"600"'),
        ("title =", "\ufeffTitle ="),
        ("[bonus]", "[Bonus]"),
        ('"0.75"', "0.75"),
        ('"GBP"', '"gbp"'),
        ('"prolific"', '"Prolific"'),
        ('type = "test"', 'Type = "TEST"'),
        ('"adaptive"', '"Adaptive"'),
        ("2030-03-01T09:00:00Z", "2030-03-01 10:00:00+01:00"),
        ("2030-03-01T09:00:00Z", '"2030-03-01T09:00:00Z"'),
    ],
)
def test_another_spelling_gives_the_same_study(old, new):
    assert read(old, new) == read()


def test_numbers_may_label_options():
    old = '["Red", "Green", "Blue"]\nexpected = "Green"'
    check = read(old, "[1, 2, 3]\nexpected = 2").blocks[0].questions[2]
    assert (check.options, check.expected) == (["1", "2", "3"], "2")


def test_a_written_study_reads_back():
    assert from_toml(to_toml(read()).encode(), "study.toml") == read()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("target =", "targt =", "'targt' cannot be a key of `waves[0]`. Did you mean `target`?"),
        ('"prolific"', '"mturk"', "Use one of: anonymous, connect, handoff"),
        ('type = "test"\n', "", "`blocks[1]` needs a `type`: test, questionnaire"),
        ("title =", 'Title = "A"\ntitle =', "`title` is given twice"),
        ('"style"', '"my style"', "`blocks[0].name` is 'my style', and must be a letter, then"),
        ('"0.75"', '"0,75"', "`bonus.maximum` is '0,75', and must be an amount such as 0.75"),
        ('"lab@example.org"', "“lab”", 'contact = “lab”. TOML needs "straight quotes"'),
        ("T09:00:00Z\ncloses", "\ncloses", "`waves[1].opens` is 2030-03-01, and needs a date, a"),
        ("T09:00:00Z\ncloses", "T09:00:00\ncloses", "its offset from UTC"),
        ("2030-03-01T09:00:00Z", '"01/03/2030"', "`waves[1].opens` is 01/03/2030"),
        ("600", "-1", "`waves[0].target`"),
        ("600", "[" * 5000, "nested too deeply"),
        ("600", "9" * 5000, "not a study file"),
        ("600", "600" + " " * 2**20, "over 1 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_slip_is_named(old, new, message):
    with pytest.raises(InputError, match=f"study.toml.*{re.escape(message)}"):
        read(old, new)
