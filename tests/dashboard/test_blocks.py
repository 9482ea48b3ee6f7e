"""Building a study from timed tests and questionnaires."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ninthcell.assessments.dashboard.design.design_text import (
    read_forms,
    read_sets,
    write_forms,
    write_sets,
)
from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.questions import Question
from ninthcell.assessments.domain.spec import Adaptive, Forms, Sets
from ninthcell.scoring.errors import InputError
from tests.dashboard.editing import draft, refusal, said, saved, stored
from tests.visitors import Visitor

DESIGN = "/studies/study/design/"
PUZZLES = f"{DESIGN}tests/puzzles/puzzles/"
SURVEY = f"{DESIGN}questionnaires/mood/"


@pytest.fixture
def study(demo_bank, researcher):
    return draft(researcher)


@pytest.fixture
def items(demo_bank):
    """One item id for each family."""
    return dict(demo_bank.items.filter(practice=False).values_list("family", "label"))


@pytest.fixture
def survey(signed_in, study):
    wordings = "I am calm\r\n\r\nI am tense (r)\r\n"
    saved(signed_in, f"{DESIGN}new-questionnaire/", name="mood", wordings=wordings)


def move(client, url, action):
    return client.post(f"{url}move/", {"action": action})


def question_names():
    return [question.name for question in stored().blocks[-1].questions]


def test_a_test_switches_between_the_designs(signed_in, study, items):
    a, b, c = list(items.values())[:3]
    saved(signed_in, PUZZLES, kind="forms", forms=f"A: {a}, {b}\r\n\r\nB:\t{c}", shuffle="on")
    assert stored().blocks[0].design == Forms({"A": [a, b], "B": [c]}, shuffle=True)
    saved(signed_in, PUZZLES, kind="sets", sets="\r\n".join(list(items)[:2]))
    assert stored().blocks[0].design == Sets([[family] for family in list(items)[:2]])
    saved(signed_in, PUZZLES, kind="adaptive", max_items=10)
    saved(signed_in, PUZZLES, target_se="0.4")
    design = stored().blocks[0].design
    assert isinstance(design, Adaptive)
    assert (design.rules.max_items, design.rules.target_se) == (10, 0.4)
    saved(signed_in, PUZZLES, kind="ready", preset="whole-bank")
    assert len(stored().blocks[0].design.sets) == len(items)


def test_a_design_that_does_not_fit_the_bank_is_explained(signed_in, study):
    before = stored()
    assert "'nope', which is not in the bank" in refusal(
        signed_in, PUZZLES, kind="forms", forms="A: nope"
    )
    assert "lacks the MaRs-IB" in refusal(signed_in, PUZZLES, kind="ready", preset="mars-short")
    assert "nobody should meet twice" in refusal(signed_in, f"{DESIGN}new-test/")
    assert stored() == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2 3", "Line 1 needs"),
        ("A: 1\nA: 2", "two forms"),
        ("A:", "Line 1"),
        ("A: '1", "never closed"),
        (" ", "List"),
    ],
)
def test_unclear_forms_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_forms(text)


labels = st.text("aé1 ,;:'\"#\\/-", min_size=1, max_size=5)


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(labels, st.lists(labels, min_size=1, max_size=3), min_size=1, max_size=3))
def test_any_ids_survive_the_text_area(forms):
    assert read_forms(write_forms(forms)) == forms
    assert read_sets(write_sets(list(forms.values()))) == list(forms.values())


def test_a_participant_takes_the_blocks_in_the_order_that_was_built(
    signed_in, study, survey, items
):
    first, second = list(items.values())[:2]
    saved(signed_in, PUZZLES, kind="forms", forms=f"A: {first}")
    saved(signed_in, f"{DESIGN}new-test/", name="extra", kind="forms", forms=f"A: {second}")
    saved(signed_in, f"{SURVEY}new-questions/", kind="checks")
    for block, action in (("mood", "up"), ("mood", "up"), ("puzzles", "down"), ("puzzles", "down")):
        move(signed_in, f"{DESIGN}blocks/{block}/", action)
    assert [block.name for block in stored().blocks] == ["mood", "extra", "puzzles"]
    studies.set_status(study, "open", None)
    visitor = Visitor(study).consent()
    visitor.send("replies", answers={"q1": 4, "q2": 1, "check_instruction": 2, "check_nonsense": 1})
    assert visitor.sitting.block == "extra"
    sheet = visitor.sitting.sheets.get()
    assert (sheet.total, sheet.failed_checks) == (4 + 5, 1)


def test_questions_are_added_edited_moved_and_removed(signed_in, survey):
    saved(signed_in, f"{SURVEY}new-questions/", kind="demographics")
    assert "appears twice" in refusal(signed_in, f"{SURVEY}new-questions/", kind="demographics")
    assert "two options" in refusal(
        signed_in, f"{SURVEY}new-questions/", kind="choice", wordings="Pick"
    )
    saved(signed_in, f"{SURVEY}questions/q2/", name="hours", type="number", maximum="24")
    hours = stored().blocks[-1].questions[1]
    assert (hours.text, hours.maximum, hours.options, hours.reverse) == (
        "I am tense",
        24,
        [],
        False,
    )
    move(signed_in, f"{SURVEY}questions/age/", "up")
    move(signed_in, f"{SURVEY}questions/q1/", "remove")
    assert question_names() == ["age", "hours", "gender", "education", "colour_vision"]


@pytest.mark.parametrize(
    ("pasted", "text", "reverse"),
    [
        ("I am tense (R).", "I am tense.", True),
        ("I am tense. (R)", "I am tense.", True),
        ("I am tense. [r]", "I am tense.", True),
        ("(R) I am tense", "I am tense", True),
        ("I like Lego(R) bricks", "I like Lego(R) bricks", False),
    ],
)
def test_a_reverse_key_is_found_however_the_scale_marks_it(
    signed_in, survey, pasted, text, reverse
):
    saved(signed_in, f"{SURVEY}new-questions/", wordings=pasted)
    question = stored().blocks[-1].questions[-1]
    assert (question.text, question.reverse) == (text, reverse)


@pytest.mark.parametrize(
    ("kind", "fields", "message"),
    [
        ("text", {"options": ["blue"], "expected": "blue"}, "only a Likert or choice"),
        ("choice", {"options": ["Other", "Other"]}, "the option 'Other' twice"),
        ("likert", {"options": ["Low", " ", "High"]}, "an empty option"),
    ],
)
def test_a_question_that_would_be_marked_wrongly_is_refused(kind, fields, message):
    with pytest.raises(ValueError, match=message):
        Question("q", kind, "Q", **fields)


def test_unlabelled_points_of_a_scale_are_not_dropped(signed_in, survey):
    url, ends = f"{SURVEY}new-questions/", "Not at all\r\n\r\n\r\n\r\nVery much"
    assert "an empty option" in refusal(signed_in, url, wordings="Calm", scale=ends)
    saved(signed_in, url, wordings="Calm", scale="\r\nLow\r\n2\r\nHigh\r\n\r\n")
    assert stored().blocks[-1].questions[-1].options == ["Low", "2", "High"]


def test_a_question_becomes_an_attention_check_and_back(signed_in, survey):
    url = f"{SURVEY}questions/q1/"
    assert "not among its options" in refusal(signed_in, url, expected="Maybe")
    saved(signed_in, url, expected="Agree")
    assert stored().blocks[-1].questions[0].expected == "Agree"
    saved(signed_in, url, expected="")
    assert stored().blocks[-1].questions[0].expected is None


def test_the_last_test_and_the_last_question_stay(signed_in, survey):
    assert "from 1 to 8 blocks" in said(move(signed_in, f"{DESIGN}blocks/puzzles/", "remove"))
    move(signed_in, f"{SURVEY}questions/q1/", "remove")
    assert "needs a question" in said(move(signed_in, f"{SURVEY}questions/q2/", "remove"))
    assert question_names() == ["q2"]


def test_blocks_are_frozen_by_opening_except_for_screening(signed_in, study, survey):
    studies.set_status(study, "open", None)
    before = stored()
    assert "frozen" in said(move(signed_in, f"{DESIGN}blocks/mood/", "remove"))
    for url in (f"{DESIGN}new-test/", f"{SURVEY}new-questions/", f"{SURVEY}questions/q1/", PUZZLES):
        assert "frozen" in refusal(signed_in, url, kind="checks", text="Forged")
    assert stored() == before
    saved(signed_in, f"{DESIGN}tests/puzzles/timing/", screened=None, limit_ms=900, why="Speeded")
    assert (stored().blocks[0].screened, stored().blocks[0].limit_ms) == (False, 30_000)
