"""The Recruit tab, waves and allowlists."""

import csv
import html
import io
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from openpyxl import Workbook

from ninthcell.assessments.domain.allowlists import MAX_IDS, read_ids, read_pasted_ids
from ninthcell.assessments.domain.scores import score_pending
from ninthcell.scoring.errors import InputError
from tests.dashboard.editing import refusal, said, saved, stored
from tests.visitors import Visitor, open_study

RECRUIT = "/studies/study/recruit/"
NAMED = {"also_anonymous": False}


def admits(study, person=None, wave=1, query=None):
    return Visitor(study, person, wave, query).enter().screen["screen"] == "consent"


def query_of(link):
    return dict(parse_qsl(urlsplit(link).query))


def links(client, wave=1):
    response = client.post(f"{RECRUIT}{wave}/links.csv")
    return {row["id"]: row["link"] for row in csv.DictReader(io.StringIO(response.text))}


@pytest.mark.parametrize(
    ("source", "filled_in", "appended"),
    [
        (
            "prolific",
            {"{{%PROLIFIC_PID%}}": "p1", "{{%STUDY_ID%}}": "s", "{{%SESSION_ID%}}": "x"},
            "",
        ),
        ("sona", {"%SURVEY_CODE%": "p1"}, ""),
        ("connect", {}, "?participantId=p1&assignmentId=a&projectId=b"),
        ("handoff", {"${e://Field/ResponseID}": "p1"}, ""),
        ("anonymous", {}, ""),
    ],
)
def test_the_address_shown_works_once_the_recruiter_fills_it_in(
    signed_in, researcher, demo_bank, source, filled_in, appended
):
    recruitment = NAMED | {"source": source, "completion_url": "https://example.org/?who={id}"}
    study = open_study(user=researcher, recruitment=recruitment)
    address = html.unescape(re.search(r'id="address-1">(.*?)<', signed_in.get(RECRUIT).text)[1])
    for placeholder, value in filled_in.items():
        assert placeholder in address
        address = address.replace(placeholder, value)
    assert urlsplit(address).path == f"/s/{study.waves.get().key}/"
    sitting = Visitor(study, query=query_of(address + appended)).consent().sitting
    assert sitting.recruiter_id == ("" if source == "anonymous" else "p1")


def test_a_waves_dates_and_places_turn_people_away(signed_in, researcher, demo_bank):
    def in_hours(hours):
        return (datetime.now(UTC) + timedelta(hours=hours)).strftime("%Y-%m-%dT%H:%M")

    study, url = open_study(user=researcher), f"{RECRUIT}1/"
    assert "close after it opens" in refusal(signed_in, url, opens=in_hours(2), closes=in_hours(1))
    saved(signed_in, url, opens=in_hours(1))
    assert not admits(study)
    saved(signed_in, url, opens="", closes=in_hours(-1))
    assert not admits(study)
    saved(signed_in, url, closes=in_hours(1), places=1)
    Visitor(study).consent()
    assert not admits(study)
    assert ">Full<" in signed_in.get(RECRUIT).text


def test_a_second_wave_lists_and_admits_the_same_people(signed_in, researcher, demo_bank):
    study = open_study(user=researcher, recruitment=NAMED)
    (
        Visitor(study, "good").finish(),
        Visitor(study, "rushed").finish(rt_ms=500),
        Visitor(study, "quit").consent(),
    )
    saved(signed_in, f"{RECRUIT}new-wave/", completion_code="SECOND")
    assert signed_in.post(f"{RECRUIT}2/admitted/").context["ids"] == "good,rushed"
    saved(signed_in, f"{RECRUIT}2/", audience="usable")
    assert "still being scored" in said(signed_in.post(f"{RECRUIT}2/admitted/"))
    score_pending()
    saved(signed_in, f"{RECRUIT}2/allowlist/", pasted="extra")
    assert signed_in.post(f"{RECRUIT}2/admitted/").context["ids"] == "extra,good"
    assert study.log.first().what == "Listed the 2 ids admitted to wave 2"
    assert [p for p in ("extra", "good", "rushed", "quit", "new") if admits(study, p, 2)] == [
        "extra",
        "good",
    ]
    assert 'id="code-2">SECOND<' in signed_in.get(RECRUIT).text
    assert "cannot be removed" in said(signed_in.post(f"{RECRUIT}2/remove/"))


def test_only_the_last_unused_wave_is_removed_and_templates_must_last(
    signed_in, researcher, demo_bank
):
    open_study("whole-bank", user=researcher)
    assert "too few templates" in refusal(signed_in, f"{RECRUIT}new-wave/")
    saved(signed_in, f"{RECRUIT}new-wave/", allow_repeats="on")
    assert stored().waves[1].completion_code not in ("", stored().recruitment.completion_code)
    assert "Only the last" in said(signed_in.post(f"{RECRUIT}1/remove/"))
    signed_in.post(f"{RECRUIT}2/remove/")
    assert len(stored().waves) == 1


def test_an_allowlist_admits_only_its_people(signed_in, researcher, demo_bank):
    study, url = open_study(user=researcher), f"{RECRUIT}1/allowlist/"
    assert "Anyone may enter" in refusal(signed_in, url, pasted="a")
    saved(signed_in, f"{RECRUIT}1/", audience="list")
    export = SimpleUploadedFile("export.csv", b"Submission id,Participant id\ns1,007\ns2,b\n")
    saved(signed_in, url, pasted="a, b", file=export)
    assert "Added 1. Already listed: 1." in said(saved(signed_in, url, pasted="a\r\nc"))
    saved(signed_in, url, pasted="c", remove="")
    assert [p for p in ("a", "b", "007", "7", "c", "s1") if admits(study, p)] == ["a", "b", "007"]


@pytest.mark.parametrize("source", ["sona", "connect"])
def test_a_later_wave_cannot_credit_the_first_waves_study(signed_in, researcher, demo_bank, source):
    first, second = (f"https://example.org/credit?study={n}&who={{id}}" for n in (1, 2))
    recruitment = NAMED | {"source": source, "completion_url": first}
    with pytest.raises(InputError, match="wave 2 needs its own"):
        open_study(user=researcher, recruitment=recruitment, waves=[{}, {}])
    open_study(user=researcher, recruitment=recruitment)
    for address in ("", first):
        refused = refusal(signed_in, f"{RECRUIT}new-wave/", completion_url=address)
        assert "wave 2 needs its own “Completion address”" in refused
    saved(signed_in, f"{RECRUIT}new-wave/", completion_url=second)
    assert "needs its own" in refusal(signed_in, f"{RECRUIT}2/", completion_url="")
    assert [wave.completion_url for wave in stored().waves] == ["", second]


def test_personal_links_are_stable_logged_and_carry_people_into_the_next_wave(
    signed_in, researcher, demo_bank
):
    waves = [{}, {"audience": "finished"}]
    study = open_study(user=researcher, recruitment=NAMED | {"source": "personal"}, waves=waves)
    saved(signed_in, f"{RECRUIT}1/allowlist/", pasted="a@example.org\n=1+1")
    assert "Anyone whom" not in signed_in.get(RECRUIT).text
    first = links(signed_in)
    assert list(first) == ["a@example.org", "'=1+1"]
    assert study.log.first().what == "Downloaded the 2 personal links of wave 1"
    person = Visitor(study, query=query_of(first["a@example.org"])).consent()
    signed_in.post(f"{RECRUIT}1/allowlist/clear/")
    assert links(signed_in) == {"a@example.org": first["a@example.org"]}
    assert not admits(study, query=query_of(first["'=1+1"]))
    person.finish()
    (second,) = links(signed_in, 2).values()
    returned = Visitor(study, wave=2, query=query_of(second)).consent()
    assert returned.sitting.participant == person.sitting.participant


def workbook(*rows):
    book, file = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        b"007\n5e3a\nb2\n",
        b" 007 \r\n\r\n5e3a\r\nb2\r\n007",
        b"007,5e3a,b2",
        b"007, 5e3a, b2,\n",
        b"007;5e3a;b2",
        b"007\t5e3a\tb2",
        b"\xef\xbb\xbfPROLIFIC_PID\n007\n5e3a\nb2\n",
        b"Wave two\n\nage;Participant ID\n1;007\n2;5e3a\n3;b2\n",
        b"participant,recruiter_id\np1,007\np2,5e3a\np3,b2\n",
        b'"x"\n"007"\n"5e3a"\n"b2"\n',
        b"Prolific IDs\n007\n5e3a\nb2\n",
        b"Name,Email address\nA,007\nB,5e3a\nC,b2\n",
        # Its bytes hold the time, and each test process must arrive at the same name.
        pytest.param(workbook(["ID", "note"], ["007", "x"], ["5e3a"], ["b2"]), id="workbook"),
    ],
    ids=lambda content: repr(content[:16]),
)
def test_ids_are_read_however_they_were_saved(content):
    assert read_ids(io.BytesIO(content), "ids.csv") == ["007", "5e3a", "b2"]


@pytest.mark.parametrize(
    "text",
    ["007,\r\n5e3a,\r\nb2", "007, 5e3a,\nb2,", '"007", "5e3a", "b2"', "id,note\n007,\n5e3a,\nb2,x"],
)
def test_ids_are_read_however_they_were_pasted(text):
    assert read_pasted_ids(text) == ["007", "5e3a", "b2"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"id\n", "holds no ids"),
        (b"a,1\nb,2\n", "none is headed"),
        (b"id\na\nJo Bloggs\n", "row 3: 'Jo Bloggs' is not an id"),
        (b"id\n5.12E+23\n", "row 2: a spreadsheet has rounded"),
        (b"id\n5E+23\n", "row 2: a spreadsheet has rounded"),
        (b"id\na\nNA\n", "row 3: id is 'NA'"),
        (b"id,age\na,1\n,2\n", "row 3: id is empty"),
        (b"id\n" + b"a\n" * (MAX_IDS + 1), "more than 100,000 rows"),
    ],
    ids=lambda value: repr(value[:12]),
)
def test_an_unclear_list_is_refused_with_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        read_ids(io.BytesIO(content), "ids.csv")
