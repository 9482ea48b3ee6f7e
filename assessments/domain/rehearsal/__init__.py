"""Rehearsing a study with simulated participants, whose data stays apart from real people's."""

import random
from collections.abc import Iterator
from typing import Any

import uvloop
from django.conf import settings

from ninthcell.assessments.domain.recruiters import issue_pass
from ninthcell.assessments.domain.rehearsal.crowd import Crowd, Pace
from ninthcell.assessments.domain.rehearsal.people import Knowledge, Person
from ninthcell.assessments.domain.sittings.places import release
from ninthcell.assessments.models import Job, Sitting, Study
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.progress import Progress, silent

GUESSERS, DROPOUTS = 0.05, 0.04


def simulated_people(
    study: Study, count: int, seed: int | None, guessers: float, dropouts: float
) -> Iterator[Person]:
    knowledge, rng = Knowledge(study), random.Random(seed)
    return (
        Person(
            knowledge,
            random.Random(rng.random()),
            guesses=rng.random() < guessers,
            leaves_after=rng.randrange(8) if rng.random() < dropouts else None,
        )
        for _ in range(count)
    )


def rehearse(
    study: Study,
    url: str,
    participants: int,
    *,
    wave: int = 1,
    pace: Pace | None = None,
    seed: int | None = None,
    guessers: float = GUESSERS,
    dropouts: float = DROPOUTS,
    progress: Progress = silent,
) -> dict[str, float]:
    """`url` is the server's origin."""
    key = study.waves.filter(number=wave).values_list("key", flat=True).first()
    if key is None:
        raise InputError(f"The study {study.name} has no wave {wave}.")
    rehearsal_pass = issue_pass(study.secret, Sitting.Kind.SIMULATED.value)
    crowd = Crowd(f"{url.rstrip('/')}/s/{key}/", rehearsal_pass, pace or Pace())
    people = simulated_people(study, participants, seed, guessers, dropouts)
    return uvloop.run(crowd.run(people, participants, progress)).summary()


def run_job(job: Job, progress: Progress) -> dict[str, Any]:
    """Arguments: `study` (its id), `participants` and `wave`. Paced, so that it can be watched."""
    study = Study.objects.get(pk=job.arguments["study"])
    summary = rehearse(
        study,
        settings.INTERNAL_URL,
        job.arguments["participants"],
        wave=job.arguments.get("wave", 1),
        pace=Pace(at_once=200, pause=(0.1, 0.7), arrive_within=4),
        progress=progress,
    )
    # The dropouts are known not to return, so their attrition need not wait to be shown.
    release(study.sittings.filter(kind=Sitting.Kind.SIMULATED, status=Sitting.Status.ACTIVE))
    return summary
