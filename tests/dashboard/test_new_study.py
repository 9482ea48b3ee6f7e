"""Creating, opening, pausing, closing and deleting studies."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from ninthcell.assessments.dashboard.access import Role, role_of
from ninthcell.assessments.models import Bank, Sitting, Study
from tests.dashboard.editing import colleague, draft, refusal, said, saved, stored
from tests.visitors import Visitor, open_study

NEW = "/new-study/"
pytestmark = pytest.mark.usefixtures("demo_bank")


def test_a_preset_gives_a_draft_that_its_maker_owns(signed_in, researcher):
    assert saved(signed_in, NEW, name="pilot").url == "/studies/pilot/design/"
    study = Study.objects.get()
    assert (study.status, role_of(researcher, study)) == ("draft", Role.OWNER)
    assert "already exists" in refusal(signed_in, NEW, name="PILOT")
    assert "cannot name a study" in refusal(signed_in, NEW, name="my study")
    assert "no bank named 'mars-ib'" in refusal(signed_in, NEW, name="b", preset="mars-short")


def test_the_downloaded_file_makes_the_same_study(signed_in, researcher):
    draft(researcher)
    saved(signed_in, "/studies/study/design/settings/consent/", consent='# موافقة\r\n\r\n"a" \\ 🧩')
    content = signed_in.get("/studies/study/design/study.toml").content
    saved(signed_in, NEW, name="again", start="file", file=SimpleUploadedFile("s.toml", content))
    assert stored("again") == stored()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"title = ", "s.toml: Invalid value"),
        (b"\xff\xfe", "not UTF-8"),
        (b"#" * 2**21, "over 1 MB"),
    ],
    ids=["syntax", "encoding", "size"],
)
def test_a_bad_file_is_explained(signed_in, content, message):
    file = SimpleUploadedFile("s.toml", content)
    assert message in refusal(signed_in, NEW, name="x", start="file", file=file)
    assert not Study.objects.exists()


def test_a_copy_has_the_design_but_new_codes_and_no_dates(signed_in, researcher):
    open_study(user=researcher, waves=[{"places": 5, "closes": "2020-01-01T00:00:00Z"}])
    saved(signed_in, f"{NEW}?start=copy&original=study", name="copy")
    original, copy = stored(), stored("copy")
    assert (copy.blocks, copy.waves[0].places, copy.waves[0].closes) == (original.blocks, 5, None)
    assert copy.recruitment.completion_code not in ("", original.recruitment.completion_code)


def test_another_labs_study_and_bank_cannot_be_started_from(signed_in, researcher):
    draft(researcher)
    content = signed_in.get("/studies/study/design/study.toml").content
    Bank.objects.update(owner=researcher)
    other = colleague("other")
    assert "valid choice" in refusal(other, NEW, name="x", start="copy", original="study")
    assert "no bank named" in refusal(other, NEW, name="x")
    file = SimpleUploadedFile("s.toml", content)
    assert "no bank named" in refusal(other, NEW, name="x", start="file", file=file)


def test_only_an_open_study_admits_people(signed_in, researcher):
    study = draft(researcher)
    screens = []
    for status in ("paused", "open", "paused", "open", "closed", "draft", "other"):
        signed_in.post("/studies/study/status/", {"status": status})
        screens.append(Visitor(study).enter().screen["screen"] == "consent")
    assert screens == [False, True, False, True, False, False, False]
    assert study.log.filter(who="ada", what__startswith="Set the study").count() == 4


def test_a_preview_of_a_draft_is_no_real_sitting_and_does_not_prevent_deleting(
    signed_in, researcher
):
    study = draft(researcher)
    signed = signed_in.get("/studies/study/design/preview/1/", follow=False).url
    query = {"pass": signed.partition("pass=")[2].replace("%3A", ":")}
    assert Visitor(study, query=query).finish().sitting.kind == "preview"
    signed_in.post("/studies/study/delete/")
    assert (Study.objects.count(), Sitting.objects.count()) == (0, 0)


def test_a_study_that_someone_entered_cannot_be_deleted(signed_in, researcher):
    Visitor(open_study(user=researcher)).enter()
    assert "cannot be deleted" in said(signed_in.post("/studies/study/delete/"))
    assert Sitting.objects.count() == 1


def test_the_list_counts_real_people_with_as_many_queries_for_any_number_of_studies(
    signed_in, researcher
):
    def listed():
        with CaptureQueriesContext(connection) as queries:
            rows = signed_in.get("/studies/").context["rows"]
        return {study.name: held for study, held in rows}, len(queries)

    study = open_study(user=researcher)
    Visitor(study).consent(), Visitor(study).enter(), Visitor(study, kind="preview").consent()
    few = listed()
    draft(researcher, name="second"), draft(colleague("other").user, name="theirs")
    assert listed() == ({"study": 1, "second": 0}, few[1])


def test_a_copy_and_a_renamed_block_keep_the_parameters_that_the_study_was_pinned_to(
    signed_in, researcher, demo_bank
):
    draft(researcher)
    first = demo_bank.latest_parameters()
    demo_bank.parameter_sets.create(version=2, provisional=False, columns=first.columns)
    saved(signed_in, "/studies/study/design/tests/puzzles/puzzles/", name="renamed")
    saved(signed_in, f"{NEW}?start=copy&original=study", name="copy")
    saved(signed_in, NEW, name="fresh")
    pinned = dict(Study.objects.values_list("name", "block_banks__parameter_set__version"))
    assert pinned == {"study": 1, "copy": 1, "fresh": 2}
