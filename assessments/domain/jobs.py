"""Running long work in a worker, with progress and cancellation through the database."""

import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import DatabaseError, connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from ninthcell.assessments.models import Job, JobFile
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.progress import Progress

logger = logging.getLogger(__name__)

Runner = Callable[[Job, Progress], dict[str, Any]]
"""Returns the job's result, and may add files with `save_file`."""

# Named by path, so that the web process never imports the sampler or the solver.
RUNNERS = {
    "rehearse": "ninthcell.assessments.domain.rehearsal.run_job",
    "bank": "ninthcell.assessments.domain.bank_jobs.run_job",
    "calibrate": "ninthcell.assessments.domain.calibration_jobs.run_job",
    "assemble": "ninthcell.assessments.domain.planning_jobs.run_assembly",
    "simulate": "ninthcell.assessments.domain.planning_jobs.run_simulation",
}
_HEARTBEAT_SECONDS = 0.5
_LOST_AFTER = timedelta(minutes=1)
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
    for name, data in (files or {}).items():
        save_file(job, name, data)
    return job


def save_file(job: Job, name: str, data: bytes) -> None:
    JobFile.objects.update_or_create(job=job, name=name, defaults={"data": data})


def cancel_job(job: Job) -> None:
    unfinished = Job.objects.filter(pk=job.pk, status__in=[Job.Status.QUEUED, Job.Status.RUNNING])
    unfinished.update(status=Job.Status.CANCELLED, ended_at=timezone.now())


def run_job(job_id: int) -> None:
    """Only the first of several messages for a job finds it queued."""
    claimed = Job.objects.filter(pk=job_id, status=Job.Status.QUEUED).update(
        status=Job.Status.RUNNING, alive_at=timezone.now(), attempts=F("attempts") + 1
    )
    if not claimed:
        return
    job = Job.objects.get(pk=job_id)
    running = Job.objects.filter(pk=job_id, status=Job.Status.RUNNING, attempts=job.attempts)
    heartbeat = _Heartbeat(running)
    heartbeat.start()
    ending: dict[str, Any]
    try:
        runner: Runner = import_string(RUNNERS[job.kind])
        ending = {"status": Job.Status.DONE, "result": runner(job, heartbeat.report)}
    except CancelledError:
        return
    except InputError as error:
        ending = {"status": Job.Status.FAILED, "error": str(error)}
    except Exception:
        logger.exception("Job %s failed", job_id)
        ending = {"status": Job.Status.FAILED, "error": "An internal error; see the worker's log."}
    finally:
        heartbeat.stop()
    running.update(**ending, ended_at=timezone.now())


def jobs_to_send() -> list[int]:
    """Queued jobs, after giving one more try to those whose worker has died."""
    lost = Job.objects.filter(status=Job.Status.RUNNING, alive_at__lt=timezone.now() - _LOST_AFTER)
    if lost.exists():
        lost.filter(attempts__lt=_MAX_ATTEMPTS).update(status=Job.Status.QUEUED)
        lost.update(
            status=Job.Status.FAILED,
            error="The worker stopped twice during this job. It may have run out of memory.",
            ended_at=timezone.now(),
        )
    return list(Job.objects.filter(status=Job.Status.QUEUED).values_list("pk", flat=True))[::-1]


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
