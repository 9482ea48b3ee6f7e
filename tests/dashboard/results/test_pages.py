import asyncio
import io
import re
import zipfile
from html import unescape

import pandas as pd
import pytest
from asgiref.sync import async_to_sync
from click.testing import CliRunner
from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from ninthcell.assessments.dashboard.results import export_process, waiting
from ninthcell.assessments.domain.monitoring.progress import WaveProgress
from ninthcell.assessments.domain.monitoring.scope import Scope
from ninthcell.assessments.domain.payments.lists import note_copy
from ninthcell.assessments.domain.payments.submissions import import_submissions
from ninthcell.assessments.domain.scores import score_pending
from ninthcell.assessments.models import Membership
from ninthcell.cli import export
from ninthcell.cli import study as study_command
from tests.population import populate, three_forms
from tests.results.samples import mixed_study, prolific_export, table, take
from tests.servers import database_environment
from tests.visitors import Visitor, open_study


def url(name, query=""):
    return reverse(f"study-{name}", args=["study"]) + query


@async_to_sync
async def body(reply):
    assert reply.is_async
    return b"".join([part async for part in reply.streaming_content])


@pytest.fixture
def study(demo_bank, researcher):
    return mixed_study(user=researcher, bonus={"maximum": "1.50"})


@pytest.fixture
def shared_database(transactional_db, monkeypatch):
    if address := database_environment().get("DATABASE_URL"):
        monkeypatch.setenv("DATABASE_URL", address)


def test_fault_18_dashboard_command_line_and_files_agree(study, signed_in, tmp_path):
    for kind in ("preview", "simulated"):
        Visitor(study, kind=kind).finish()
    expected = {"arrived": 9, "consented": 6, "finished": 4, "usable": 3}
    printed = CliRunner().invoke(export.command, ["study", "--out", tmp_path]).stdout
    assert {stage: int(n) for n, stage in re.findall(r"(\d+) (\w+)", printed)} == expected
    assert "9 arrived, 4 finished" in CliRunner().invoke(study_command.command, ["list"]).stdout
    assert WaveProgress.of(Scope.chosen(study, {})).funnel() == expected
    assert signed_in.get(url("data")).context["counts"] == expected
    assert signed_in.get(url("pay")).context["ledger"].finished == 4
    report = signed_in.get(url("report")).text
    for stage, count in zip(
        ("Opened the link", "Consented", "Finished", "Usable"), expected.values(), strict=True
    ):
        assert re.search(rf"<td>{stage}</td>\s*<td>{count}</td>", report)
    sittings, scores = table(tmp_path, "sittings"), table(tmp_path, "scores")
    finished = (scores["status"] == "finished").sum()
    assert [len(sittings), len(scores), finished, scores["usable"].sum()] == [*expected.values()]
    silent = scores[scores["n_items"] == 0]
    assert (len(silent), silent["theta"].isna().all()) == (1, True)
    methods = (tmp_path / "methods.txt").read_text()
    assert "Of 9 who opened the link, 6 consented and 4 finished" in methods
    assert "left 3 for analysis" in methods


def test_a_viewer_gets_results_and_no_recruiter_id(study, signed_in):
    study.memberships.update(role=Membership.Role.VIEWER)
    for name in (
        "pay",
        "pay-copied",
        "pay-discard",
        "pay-mark",
        "pay-undo",
        "pay-forget",
        "data-ids",
    ):
        assert {signed_in.get(url(name)).status_code, signed_in.post(url(name)).status_code} == {
            403
        }
    for name in ("report", "report-file", "data"):
        reply = signed_in.get(url(name))
        assert reply.status_code == 200
        assert "hasty" not in reply.text
        assert url("data-ids") not in reply.text


def test_downloading_the_ids_is_logged(study, signed_in):
    reply = signed_in.post(url("data-ids"), {"why": "To invite them again"})
    assert "hasty" in set(pd.read_csv(io.BytesIO(body(reply)))["recruiter_id"])
    entry = study.log.first()
    assert (entry.who, entry.what, entry.why) == (
        "ada",
        "Downloaded the recruiter ids",
        "To invite them again",
    )


def test_a_double_click_on_mark_pays_once_and_can_be_undone(study, signed_in):
    page = signed_in.get(url("pay")).text
    sealed = unescape(re.findall(r'name="list" value="([^"]+)"', page)[1])
    first, second = (signed_in.post(url("pay-mark"), {"list": sealed}, follow=True) for _ in "12")
    assert "Marked bonuses of 2.76 USD for 3 people as paid." in first.text
    assert "already marked" in second.text
    assert "ann,1.50" not in second.text
    payout = study.waves.get().payouts.get()
    for junk in ("", "²", "9" * 40):
        assert signed_in.post(url("pay-undo"), {"payout": junk}).status_code == 302
    assert "ann,1.50" in signed_in.post(url("pay-undo"), {"payout": payout.pk}, follow=True).text


def shown_bonuses(client):
    page = client.get(url("pay"))
    return page.context["bonuses"]["lines"].text, {"list": page.context["bonuses"]["sealed"]}


def test_a_copied_list_stays_as_it_was_until_it_is_marked_or_discarded(study, signed_in):
    pasted, form = shown_bonuses(signed_in)
    assert signed_in.post(url("pay-copied"), form).status_code == 204
    take(study, "late", 12)
    assert shown_bonuses(signed_in) == (pasted, form)
    assert "ada copied this list on" in signed_in.get(url("pay")).text
    signed_in.post(url("pay-mark"), form)
    following, form = shown_bonuses(signed_in)
    assert following == "late,1.50"
    signed_in.post(url("pay-copied"), form)
    take(study, "later", 12)
    signed_in.post(url("pay-discard"), form)
    assert shown_bonuses(signed_in)[0] == "late,1.50\nlater,1.50"


def test_copying_warns_of_a_list_that_may_have_been_pasted(study, signed_in):
    _, form = shown_bonuses(signed_in)
    note_copy(study.waves.get(), form["list"], User.objects.create_user("ben"))
    reply = signed_in.post(url("pay-copied"), form)
    assert (reply.status_code, reply.text[:20]) == (409, "ben copied this list")
    signed_in.post(url("pay-mark"), form)
    assert "Do not paste this list" in signed_in.post(url("pay-copied"), form).text


@pytest.mark.parametrize("name", ["pay", "report", "data"])
def test_a_page_waits_for_the_worker_when_much_is_unscored(study, signed_in, monkeypatch, name):
    monkeypatch.setattr(waiting, "_MOST_SCORED_BY_A_PAGE", 8)
    reply = signed_in.get(url(name))
    assert "9 sittings to go" in reply.text
    assert reply.has_header("Refresh")
    score_pending()
    assert not signed_in.get(url(name)).has_header("Refresh")


def test_a_bad_export_is_explained_beside_its_field(study, signed_in):
    reply = signed_in.post(url("pay"), {"file": prolific_export(ann="<b>PAID")})
    assert "prolific_export.csv, row 2: Status is &#x27;&lt;b&gt;PAID" in reply.text


def test_the_download_is_a_zip_made_by_another_process(shared_database, study, signed_in):
    Visitor(study, kind="simulated").finish()
    reply = signed_in.get(url("data-export", "?kind=simulated"))
    assert 'filename="study-simulated-data.zip"' in reply["Content-Disposition"]
    with zipfile.ZipFile(io.BytesIO(body(reply))) as archive:
        scores = pd.read_csv(archive.open("data/study-study_kind-simulated_table-scores_data.csv"))
    assert list(scores["n_correct"]) == [12]
    assert not list(settings.DATA_FOLDER.glob("export-*"))


def test_a_failed_or_cancelled_download_leaves_nothing(shared_database):
    @async_to_sync
    async def first_block(seconds):
        await asyncio.wait_for(anext(export_process.export_stream("absent", "real")), seconds)

    with pytest.raises(TimeoutError):
        first_block(0.02)
    with pytest.raises(RuntimeError, match="no study named 'absent'"):
        first_block(120)
    assert not list(settings.DATA_FOLDER.glob("export-*"))


def test_queries_do_not_grow_with_the_study(demo_bank, researcher, signed_in):
    design = {"design": three_forms(demo_bank)}
    study = open_study(user=researcher, block=design, waves=[{}, {}], bonus={"maximum": "1"})

    def queries(first, count):
        populate(study, count, first=first)
        populate(study, count, first=first, wave=2)
        ghosts = {f"ghost{n}": "APPROVED" for n in range(count)}
        import_submissions(study.waves.first(), prolific_export(**ghosts), None)
        with CaptureQueriesContext(connection) as captured:
            for name in ("pay", "report", "data"):
                assert signed_in.get(url(name, "?bonuses=2&changes=2")).status_code == 200
        return len(captured)

    assert queries(0, 8) == queries(8, 250)
