import io
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext

from ninthcell.assessments import tasks
from ninthcell.assessments.domain import erasure, jobs, studies, wiping
from ninthcell.assessments.domain.monitoring.progress import WaveProgress
from ninthcell.assessments.domain.monitoring.scope import Scope
from ninthcell.assessments.domain.scores import score_pending
from ninthcell.assessments.domain.sittings.entry import pseudonym
from ninthcell.assessments.models import Invitation, Payment, Payout, Places, Response, Submission
from ninthcell.scoring.errors import InputError
from tests.population import populate
from tests.visitors import Visitor, open_study

ID = "5f3c9a7be1d24c0089abcdef"


@pytest.fixture
def study(demo_bank):
    return open_study(waves=[{"places": 2}, {"audience": "finished"}])


def tables_holding(text):
    models = apps.get_app_config("assessments").get_models()
    rows = {m.__name__: repr(list(m.objects.values())) for m in models if m.__name__ != "Stimulus"}
    return {name for name, content in rows.items() if text in content}


def files_holding(text):
    """Read by another process: closing the file in this one would drop SQLite's locks."""
    name = connection.settings_dict["NAME"]
    script = (
        "import sys, pathlib; p = pathlib.Path(sys.argv[1]); print(*(f.name for f in "
        "p.parent.glob(p.name + '*') if sys.argv[2].encode() in f.read_bytes()))"
    )
    return subprocess.check_output([sys.executable, "-c", script, name, text], text=True).split()


def test_every_trace_goes_and_the_place_is_freed(study):
    other = Visitor(study, "someone-else").finish()
    first = Visitor(study, ID).finish()
    second = Visitor(study, ID, wave=2).reach_test().answer()
    score_pending()
    sitting, wave = first.sitting, study.waves.get(number=1)
    Invitation.objects.create(wave=study.waves.get(number=2), recruiter_id=ID)
    Submission.objects.create(
        wave=wave, submission_id="s1", recruiter_id=ID, participant=sitting.participant
    )
    payout = Payout.objects.create(wave=wave, purpose="bonus", people=1, total=1)
    Payment.objects.create(payout=payout, sitting=sitting, purpose="bonus", amount=1)
    studies.override_verdict(sitting, True, None, "wrote that she was ill")
    studies.override_verdict(other.sitting, True, None, f"shares a computer with {ID.upper()}")
    assert Visitor(study).enter().screen["screen"] != "consent"
    assert tables_holding(ID) == {"Sitting", "Invitation", "Submission"}
    kept = other.sitting.responses.count()

    erasure.erase(study, sitting.participant, None, f"Asked by {ID} on Monday")

    assert tables_holding(ID) == tables_holding(ID.upper()) == tables_holding("was ill") == set()
    assert tables_holding(sitting.participant) == {"LogEntry"}
    (entry,) = study.log.filter(what__contains=sitting.participant)
    assert entry.what == f"Erased {sitting.participant} (2 sittings)"
    assert entry.why == "Asked by [erased] on Monday"
    assert Response.objects.count() == kept
    assert (Payment.objects.count(), Payout.objects.count()) == (0, 1)
    assert list(Places.objects.filter(kind="real").order_by("wave").values_list("held")) == [
        (1,),
        (0,),
    ]
    assert WaveProgress.of(Scope.chosen(study, {})).funnel()["arrived"] == 1
    assert second.post(second.message("answer", outcome="timed_out")) == 403
    assert Visitor(study).enter().screen["screen"] == "consent"


def test_someone_who_never_came_can_be_erased_once(study):
    for name in (ID, "another"):
        Invitation.objects.create(wave=study.waves.get(number=2), recruiter_id=name)
    erasure.erase(study, pseudonym(study, "real", ID), None)
    assert list(Invitation.objects.values_list("recruiter_id", flat=True)) == ["another"]
    with pytest.raises(InputError, match="holds nothing"):
        erasure.erase(study, pseudonym(study, "real", ID), None)


def test_an_anonymous_person_can_be_erased(study):
    participant = Visitor(study, query={}).finish().sitting.participant
    erasure.erase(study, participant, None, "by e-mail")
    assert not study.sittings.exists()
    assert study.log.first().why == "by e-mail"


def test_calibrations_lose_the_name_and_still_open(study):
    participant = Visitor(study, ID).consent().sitting.participant
    name, arrays = f"study/{participant}/1".encode(), io.BytesIO()
    np.savez(arrays, names=np.frombuffer(name, np.uint8), draws=np.arange(3))
    files = {"persons.csv": b"participant\n" + name, "posterior.npz": arrays.getvalue()}
    job = jobs.create_job("calibrate", "Fit", User.objects.create_user("ada"), {}, files)
    erasure.erase(study, participant, None)
    renamed = jobs.read_file(job, "persons.csv").split()[1]
    assert renamed.startswith(b"study/erased")
    with np.load(io.BytesIO(jobs.read_file(job, "posterior.npz"))) as stored:
        assert (stored["names"].tobytes(), stored["draws"].tolist()) == (renamed, [0, 1, 2])


# PostgreSQL keeps its own files, so these tests exist only where the suite runs on SQLite.
if connection.vendor == "sqlite":

    @pytest.fixture
    def participant(transactional_db, study):
        # As SQLite is built by default, which leaves deleted rows readable.
        connection.cursor().execute("PRAGMA secure_delete = OFF")
        visitor = Visitor(study, ID).finish()
        populate(study, 30, wave=2)
        assert files_holding(ID)
        yield visitor.sitting.participant
        connection.close()

    def test_no_copy_stays_in_sqlites_files(study, participant):
        erasure.erase(study, participant, None)
        assert files_holding(ID) == []
        assert not wiping.copies_remain()

    def test_the_sweep_wipes_what_a_long_download_was_holding(study, participant):
        with closing(sqlite3.connect(connection.settings_dict["NAME"])) as download:
            download.execute("BEGIN")
            download.execute("SELECT count(*) FROM assessments_sitting")
            erasure.erase(study, participant, None)
            assert wiping.copies_remain()
            assert files_holding(ID)
        tasks.sweep()
        assert files_holding(ID) == []
        assert not wiping.copies_remain()

    def test_a_large_file_is_rebuilt_only_once_nobody_is_taking_part(
        study, participant, monkeypatch
    ):
        monkeypatch.setattr(wiping, "_LARGEST_REBUILT_AT_ONCE", 0)
        busy = Visitor(study).reach_test()
        with CaptureQueriesContext(connection) as queries:
            erasure.erase(study, participant, None)
            wiping.wipe_copies()
        assert "VACUUM" not in [query["sql"] for query in queries]
        assert Path(f"{connection.settings_dict['NAME']}-wal").stat().st_size == 0
        assert wiping.copies_remain()
        busy.finish()
        tasks.sweep()
        assert files_holding(ID) == []
        assert not wiping.copies_remain()
