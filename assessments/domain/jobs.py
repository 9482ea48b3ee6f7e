"""Running long work in a worker, with progress and cancellation through the database."""

import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

import msgspec
from django.contrib.auth.models import User
from django.db import DatabaseError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from ninthcell.assessments.models import Job, JobFile
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.progress import Progress

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """What a job made. It is stored whole or, if the job was cancelled meanwhile, not at all."""

    result: dict[str, Any]
    files: Mapping[str, bytes] = field(default_factory=dict)
    undo: Callable[[], None] = lambda: None
    """Removes what the job stored elsewhere."""


Runner = Callable[[Job, Progress], Outcome | dict[str, Any]]

# Named by path, so that the web process never imports the sampler or the solver.
RUNNERS = {
    "rehearse": "ninthcell.assessments.domain.rehearsal.run_job",
    "bank": "ninthcell.assessments.domain.banks.jobs.run_job",
    "calibrate": "ninthcell.assessments.domain.calibration.jobs.run_job",
    "compare": "ninthcell.assessments.domain.calibration.jobs.run_comparison",
    "assemble": "ninthcell.assessments.domain.planning.run_assembly",
    "simulate": "ninthcell.assessments.domain.planning.run_simulation",
}
UNFINISHED = (Job.Status.QUEUED, Job.Status.RUNNING)
UPLOADS = "uploads/"
"""The folder of the files that are deleted when their job ends."""
INPUTS = "inputs/"
"""The folder of the files that are kept, so that the job can be run again with other settings."""
REPORT = "report-body.html"
"""A job's report, from `render_sections`. The `warnings` of its result go above it."""

_HEARTBEAT_SECONDS = 0.5
_LOST_AFTER = timedelta(minutes=1)
_RESEND_AFTER = timedelta(seconds=15)
_MAX_ATTEMPTS = 2


class CancelledError(Exception):
    pass


@transaction.atomic
def create_job(
    kind: str,
    title: str,
    owner: User,
    arguments: dict[str, Any],
    files: Mapping[str, bytes] | None = None,
) -> Job:
    """Follow this with `tasks.start_job`. Should that message be lost, the sweep sends another."""
    job = Job.objects.create(kind=kind, title=title[:200], owner=owner, arguments=arguments)
    _save_files(job.pk, files or {})
    return job


def visible_jobs(user: User) -> QuerySet[Job]:
    return Job.objects.all() if user.is_superuser else Job.objects.filter(owner=user)


def read_file(job: Job, name: str) -> bytes:
    return bytes(job.files.get(name=name).data)


def write_files(files: QuerySet[JobFile], folder: Path) -> list[Path]:
    """Under their own names, which is what messages about them will say."""
    folder.mkdir(exist_ok=True)
    paths = []
    for file in files.order_by("name").iterator(1):
        paths.append(folder / Path(file.name).name)
        paths[-1].write_bytes(file.data)
    return paths


def cancel_job(job: Job) -> None:
    _end(Job.objects.filter(status__in=UNFINISHED), job.pk, status=Job.Status.CANCELLED)


def run_job(job_id: int) -> None:
    """Only the first of several messages for a job finds it queued."""
    with transaction.atomic():
        if not Job.objects.filter(pk=job_id, status=Job.Status.QUEUED).update(
            status=Job.Status.RUNNING, alive_at=timezone.now(), attempts=F("attempts") + 1
        ):
            return
        job = Job.objects.get(pk=job_id)
    running = Job.objects.filter(pk=job_id, status=Job.Status.RUNNING, attempts=job.attempts)
    heartbeat = _Heartbeat(running)
    heartbeat.start()
    try:
        runner: Runner = import_string(RUNNERS[job.kind])
        made = runner(job, heartbeat.report)
        _store(running, job_id, made if isinstance(made, Outcome) else Outcome(made))
    except CancelledError:
        pass
    except InputError as error:
        # PostgreSQL stores no NUL, and a message may quote a cell of a user's file.
        _end(running, job_id, status=Job.Status.FAILED, error=str(error).replace("\0", ""))
    except Exception:
        # A job that was cancelled has lost its uploads, so its errors mean nothing.
        message = "An internal error; see the worker's log."
        if _end(running, job_id, status=Job.Status.FAILED, error=message):
            logger.exception("Job %s failed", job_id)
    finally:
        heartbeat.stop()


def jobs_to_send() -> list[int]:
    """Queued jobs, after giving one more try to those whose worker has died.

    A job that waits behind a long one is sent again only now and then, or messages would pile up.
    """
    now = timezone.now()
    lost = Job.objects.filter(status=Job.Status.RUNNING, alive_at__lt=now - _LOST_AFTER)
    for job_id, attempts in list(lost.values_list("pk", "attempts")):
        if attempts < _MAX_ATTEMPTS:
            lost.filter(pk=job_id).update(status=Job.Status.QUEUED, stage="", done=0, total=0)
        else:
            message = "The worker stopped twice during this job. It may have run out of memory."
            _end(lost, job_id, status=Job.Status.FAILED, error=message)
    due = Job.objects.filter(
        Q(alive_at=None) | Q(alive_at__lt=now - _RESEND_AFTER), status=Job.Status.QUEUED
    )
    if job_ids := list(due.order_by("pk").values_list("pk", flat=True)):
        due.filter(pk__in=job_ids).update(alive_at=now)
    return job_ids


def _store(running: QuerySet[Job], job_id: int, outcome: Outcome) -> None:
    # msgspec writes NaN, which neither database takes, as null.
    result = msgspec.json.decode(msgspec.json.encode(outcome.result))
    with transaction.atomic():
        if _end(running, job_id, status=Job.Status.DONE, result=result):
            _save_files(job_id, outcome.files)
            return
    outcome.undo()


@transaction.atomic
def _end(among: QuerySet[Job], job_id: int, **fields: Any) -> bool:
    """False if the job is no longer among these, because something else ended it first."""
    if ended := among.filter(pk=job_id).update(**fields, ended_at=timezone.now()):
        JobFile.objects.filter(job=job_id, name__startswith=UPLOADS).delete()
    return bool(ended)


def _save_files(job_id: int, files: Mapping[str, bytes]) -> None:
    JobFile.objects.bulk_create(JobFile(job_id=job_id, name=n, data=d) for n, d in files.items())


class _Heartbeat(threading.Thread):
    """Writes progress from its own thread, so that reporting is free and safe from any other."""

    def __init__(self, running: QuerySet[Job]) -> None:
        super().__init__(daemon=True)
        self._running = running
        self._progress: dict[str, str | int] = {}
        self._cancelled = False
        self._ended = threading.Event()

    def report(self, stage: str, done: int, total: int) -> None:
        if self._cancelled:
            raise CancelledError
        self._progress = {"stage": stage[:200], "done": int(done), "total": int(total)}

    def run(self) -> None:
        while not self._ended.wait(_HEARTBEAT_SECONDS):
            with suppress(DatabaseError):
                self._cancelled = not self._running.update(
                    **self._progress, alive_at=timezone.now()
                )
            if connection.errors_occurred:
                connection.close()
        connection.close()

    def stop(self) -> None:
        self._ended.set()
        self.join()
