"""Celery tasks. A message only says "look at the database", so any may be lost or repeated."""

import logging
from contextlib import suppress

from asgiref.sync import async_to_sync
from celery import current_app, shared_task
from channels.layers import get_channel_layer
from django.conf import settings
from django.db import transaction
from kombu.exceptions import KombuError
from redis.exceptions import RedisError

from ninthcell.assessments.domain import jobs, scores, wiping
from ninthcell.assessments.domain.sittings.places import release_abandoned
from ninthcell.assessments.models import Job

logger = logging.getLogger(__name__)

SCORES_QUEUE, JOBS_QUEUE = "scores", "jobs"


def study_group(study_id: int) -> str:
    """The channel-layer group of a study's dashboards, which gets `study.changed`."""
    return f"study.{study_id}"


@shared_task
def score_pending() -> None:
    changed = scores.score_pending()
    # This only saves dashboards a wait: they also look at `Study.data_revision` by themselves.
    if settings.REDIS_URL and (layer := get_channel_layer()):
        with suppress(RedisError, OSError):
            for study_id in changed:
                async_to_sync(layer.group_send)(study_group(study_id), {"type": "study.changed"})


@shared_task
def run_job(job_id: int) -> None:
    jobs.run_job(job_id)


def start_scoring() -> None:
    _send(score_pending.name, SCORES_QUEUE)


def start_job(job: Job) -> None:
    transaction.on_commit(lambda: _send(run_job.name, JOBS_QUEUE, job.pk))


def sweep() -> None:
    """Free abandoned places, and send again whatever the database says is still to do."""
    release_abandoned()
    if scores.anything_to_score():
        start_scoring()
    for job_id in jobs.jobs_to_send():
        _send(run_job.name, JOBS_QUEUE, job_id)
    wiping.wipe_copies()


def _send(task: str, queue: str, *arguments: int) -> None:
    try:
        current_app.send_task(task, arguments, queue=queue, retry=False, ignore_result=True)
    except (KombuError, RedisError, OSError) as error:
        logger.warning("Could not queue work; the sweep will try again: %s", error)
