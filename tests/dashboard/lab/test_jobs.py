import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from ninthcell.assessments.domain import jobs
from ninthcell.assessments.domain.banks import jobs as bank_jobs
from ninthcell.assessments.models import Bank, Job, JobFile, Stimulus
from ninthcell.scoring.errors import InputError
from tests.dashboard.lab.using import text, work
from tests.servers import eventually


@pytest.fixture
def job_that(researcher, monkeypatch):
    def make(runner):
        monkeypatch.setattr(jobs, "import_string", lambda path: runner)
        files = {"uploads/a.zip": b"a", "inputs/responses/b.csv": b"b"}
        return jobs.create_job("rehearse", "A <job>", researcher, {}, files)

    return make


def names(job):
    return sorted(job.files.values_list("name", flat=True))


def raising(error):
    def runner(job, progress):
        raise error

    return runner


def test_a_result_is_stored_with_its_files_and_uploads_are_dropped(job_that):
    job = work(job_that(lambda *_: jobs.Outcome({"x": float("nan")}, {"made.csv": b"1"})))
    assert (job.status, job.result) == ("done", {"x": None})
    assert names(job) == ["inputs/responses/b.csv", "made.csv"]


def test_a_repeated_message_runs_nothing(job_that):
    runs = []
    work(work(job_that(lambda *_: runs.append(1) or {})))
    assert runs == [1]


def test_bad_input_is_shown_as_text(job_that, signed_in):
    job = work(job_that(raising(InputError("row 3 is '<b>\0'"))))
    page = signed_in.get(f"/jobs/{job.pk}/").content.decode()
    assert (job.status, names(job)) == ("failed", ["inputs/responses/b.csv"])
    assert "row 3 is &#x27;&lt;b&gt;&#x27;" in page


def test_a_crash_is_logged_and_its_details_are_not_shown(job_that, signed_in, caplog):
    job = work(job_that(raising(KeyError("secret"))))
    assert job.status == "failed"
    assert "secret" in caplog.text
    assert "secret" not in text(signed_in.get(f"/jobs/{job.pk}/"))


def test_a_job_cancelled_in_the_queue_never_runs(job_that, signed_in):
    job = job_that(raising(AssertionError()))
    assert signed_in.get(f"/jobs/{job.pk}/state/").json()["stage"] == "Waiting for a worker"
    assert signed_in.get(f"/jobs/{job.pk}/cancel/").status_code == 405
    signed_in.post(f"/jobs/{job.pk}/cancel/")
    assert (work(job).status, job.attempts) == ("cancelled", 0)
    assert "uploads/a.zip" not in names(job)


def test_cancelling_a_finished_job_changes_nothing(job_that):
    job = work(job_that(lambda *_: {"kept": 1}))
    jobs.cancel_job(job)
    assert (work(job).status, job.result) == ("done", {"kept": 1})


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("action", ["cancel", "delete"])
def test_a_running_job_reports_progress_until_it_is_stopped(job_that, signed_in, action):
    def runner(job, progress):
        eventually(lambda: progress("Counting", 3, 4))

    job = job_that(runner)
    worker = threading.Thread(target=lambda: (jobs.run_job(job.pk), connection.close()))
    worker.start()
    wanted = {"ended": False, "stage": "Counting", "done": 3, "total": 4}
    eventually(lambda: signed_in.get(f"/jobs/{job.pk}/state/").json() == wanted)
    signed_in.post(f"/jobs/{job.pk}/{action}/")
    worker.join(30)
    assert not worker.is_alive()
    assert [job.status for job in Job.objects.all()] == ["cancelled"] * (action == "cancel")


def test_a_bank_cancelled_while_it_is_saved_does_not_appear(researcher, monkeypatch):
    arguments = {"source": "generate", "name": "late", "seed": 1, "templates": 1}
    arguments["minimal_difference"] = False
    job, save = jobs.create_job("bank", "Late", researcher, arguments), bank_jobs.save_bank
    monkeypatch.setattr(bank_jobs, "save_bank", lambda *given: jobs.cancel_job(job) or save(*given))
    assert work(job).status == "cancelled"
    assert (Bank.objects.count(), Stimulus.objects.count()) == (0, 0)


def lose_worker(job):
    Job.objects.filter(pk=job.pk).update(alive_at=timezone.now() - timedelta(minutes=2))


def test_a_job_whose_worker_dies_gets_one_more_try(job_that):
    job = job_that(raising(SystemExit()))
    for sent in ([job.pk], []):
        with pytest.raises(SystemExit):
            work(job)
        assert jobs.jobs_to_send() == []
        lose_worker(job)
        assert jobs.jobs_to_send() == sent
    job.refresh_from_db()
    assert (job.status, job.attempts) == ("failed", 2)
    assert "stopped twice" in job.error
    assert not JobFile.objects.filter(name__startswith="uploads/").exists()


def test_a_worker_that_was_given_up_for_lost_stores_nothing(job_that):
    def runner(job, progress):
        if job.attempts == 1:
            lose_worker(job)
            jobs.jobs_to_send()
            jobs.run_job(job.pk)
            return jobs.Outcome({"attempt": 1}, {"first.csv": b""})
        return {"attempt": 2}

    job = work(job_that(runner))
    assert (job.result, names(job)) == ({"attempt": 2}, ["inputs/responses/b.csv"])


def test_a_waiting_job_is_sent_again_only_after_a_while(job_that):
    job = job_that(None)
    assert (jobs.jobs_to_send(), jobs.jobs_to_send()) == ([job.pk], [])
    lose_worker(job)
    assert jobs.jobs_to_send() == [job.pk]
