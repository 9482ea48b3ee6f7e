"""The forms over a study's own settings."""

from decimal import Decimal
from pathlib import Path

import pytest
from msgspec import inspect

from ninthcell.assessments.dashboard.design.sections import SECTIONS
from ninthcell.assessments.dashboard.design.text_sections import TEXT_SECTIONS
from ninthcell.assessments.domain.spec import StudySpec
from ninthcell.assessments.domain.studies import create_study
from ninthcell.assessments.domain.study_file import from_toml
from ninthcell.assessments.domain.texts import Texts
from tests.dashboard.editing import draft, drawn, refusal, saved, stored
from tests.visitors import Visitor, open_study

DESIGN = "/studies/study/design/"
SETTINGS = f"{DESIGN}settings/"
pytestmark = pytest.mark.usefixtures("demo_bank")

SURVEY = {
    "type": "questionnaire",
    "name": "survey",
    "introduction": " Padded \n",
    "questions": [{"name": "q", "type": "likert", "text": "Q\n", "options": [" a", "b"]}],
}
FORM_PAGES = [
    *(f"{SETTINGS}{key}/" for key in SECTIONS | TEXT_SECTIONS),
    f"{DESIGN}tests/puzzles/puzzles/",
    f"{DESIGN}tests/puzzles/timing/",
    f"{DESIGN}questionnaires/survey/",
    f"{DESIGN}questionnaires/survey/questions/q/",
    "/studies/study/recruit/1/",
]


@pytest.fixture
def awkward_draft(researcher):
    """Values that a browser would not send back exactly as they are stored."""
    study = draft(researcher)
    study.spec["blocks"].append(SURVEY)
    study.spec["texts"] |= {"consent": "\nOne\n\ntwo\n", "bonus": "", "agree": "Two\nlines"}
    study.spec["waves"][0]["opens"] = "2030-01-01T09:00:30+02:00"
    study.spec["bonus"]["maximum"] = "0.5"
    study.save()
    return study


def leaves(kind):
    if isinstance(kind, inspect.ListType):
        return leaves(kind.item_type)
    if isinstance(kind, inspect.UnionType):
        return set().union(*map(leaves, kind.types))
    if isinstance(kind, inspect.StructType):
        return set().union(*(leaves(field.type) or {field.name} for field in kind.fields))
    return set()


def test_every_value_of_a_study_file_has_a_field(signed_in, awkward_draft):
    offered = {name for url in FORM_PAGES for name in signed_in.get(url).context["form"].fields}
    assert leaves(inspect.type_info(StudySpec)) - offered == set()


def test_the_manual_names_every_value_and_its_example_makes_a_study():
    manual = (Path(__file__).parents[2] / "docs/study-file.md").read_text()
    assert {
        key for key in leaves(inspect.type_info(StudySpec)) if f"`{key}`" not in manual
    } == set()
    example = manual.split("```toml")[1].split("```")[0]
    study = create_study("example", from_toml(example.encode(), "example.toml"))
    assert study.waves.count() == 2
    assert Visitor(study, kind="preview").consent().sitting.block == "style"


def test_saving_an_untouched_form_changes_nothing(signed_in, awkward_draft):
    before = stored()
    for url in FORM_PAGES:
        saved(signed_in, url)
        assert stored() == before, url


def test_texts_language_and_direction_reach_the_participant(signed_in, researcher):
    study = draft(researcher)
    saved(signed_in, f"{SETTINGS}basics/", language="he", direction="rtl", show_score=None)
    saved(signed_in, f"{SETTINGS}consent/", consent="# שלום\r\n\r\n<b>x</b>", agree="כן")
    spec = stored()
    assert (spec.language, spec.direction, spec.show_score) == ("he", "rtl", False)
    assert spec.texts.consent == "# שלום\n\n<b>x</b>"
    assert "<h1>שלום</h1>" in str(Visitor(study, kind="preview").enter().screen)
    saved(signed_in, f"{SETTINGS}consent/", agree="")
    assert stored().texts.agree == Texts().agree


@pytest.mark.parametrize(
    ("section", "changes", "message"),
    [
        ("basics", {"title": ""}, "required"),
        ("basics", {"language": "in English"}, "not in the form"),
        ("bonus", {"maximum": "0.755"}, "2 decimal places"),
        ("bonus", {"maximum": "-1"}, "“Largest bonus” must be an amount"),
        ("device", {"min_width": "10"}, "greater than or equal to 300"),
        ("exclusions", {"rapid_seconds": "nan"}, "Enter a number"),
        ("consent", {"consent": "a\0b"}, "Null characters"),
        ("recruitment", {"source": "sona"}, "through “Completion address”"),
        ("recruitment", {"source": "sona", "completion_url": "https://a.example/?c=XXXX"}, "{id}"),
        ("recruitment", {"completion_url": "javascript:alert(1)"}, "not a web address"),
        ("recruitment", {"completion_code": "A", "no_consent_code": "a"}, "appears twice"),
    ],
)
def test_a_bad_value_is_explained_and_nothing_is_saved(
    signed_in, researcher, section, changes, message
):
    draft(researcher)
    before = stored()
    assert message in refusal(signed_in, f"{SETTINGS}{section}/", **changes)
    assert stored() == before


def test_opening_freezes_what_participants_see_but_not_the_contact(signed_in, researcher):
    open_study(user=researcher)
    assert "title" not in drawn(signed_in, f"{SETTINGS}basics/")
    saved(signed_in, f"{SETTINGS}basics/", title="Forged", contact="lab@example.org")
    assert "frozen" in refusal(signed_in, f"{SETTINGS}bonus/", maximum="9")
    spec = stored()
    assert (spec.title, spec.contact, spec.bonus.maximum) == ("Puzzle study", "lab@example.org", 0)


def test_a_later_exclusion_rule_needs_a_reason_and_is_logged_and_applied(signed_in, researcher):
    visitor = Visitor(open_study(user=researcher)).consent()
    visitor.sitting.study.sittings.update(needs_scoring=False)
    assert "required" in refusal(signed_in, f"{SETTINGS}exclusions/", timeouts=6)
    saved(signed_in, f"{SETTINGS}exclusions/", timeouts=6, why="Reviewer <2> asked")
    entry = signed_in.get("/studies/study/log/").context["page"][0]
    assert (entry.who, entry.what, entry.why) == (
        "ada",
        "exclusions.timeouts: 4 → 6",
        "Reviewer <2> asked",
    )
    assert visitor.sitting.needs_scoring


def test_a_colleagues_change_is_not_overwritten_unawares(signed_in, researcher):
    draft(researcher)
    url = f"{SETTINGS}bonus/"
    stale = drawn(signed_in, url) | {"maximum": "2"}
    saved(signed_in, url, maximum="1")
    response = signed_in.post(url, stale)
    assert "Someone changed these settings" in response.text
    assert stored().bonus.maximum == Decimal(1)
    form = response.context["form"]
    signed_in.post(url, {field.name: field.value() for field in form})
    assert stored().bonus.maximum == Decimal(2)


def test_a_departure_from_the_protocol_is_pointed_out_on_every_tab(signed_in, researcher):
    draft(researcher)
    saved(signed_in, f"{DESIGN}tests/puzzles/timing/", limit_ms=20_000, screened=None)
    for tab in ("design", "recruit", "team", "log"):
        page = signed_in.get(f"/studies/study/{tab}/").text
        assert "allows 20 s a puzzle, not 30." in page
        assert "is not screened" in page
        assert "Scores are provisional" in page
