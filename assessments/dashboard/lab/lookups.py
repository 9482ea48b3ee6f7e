"""Finding banks and jobs for a request. To anyone who may not see one, it does not exist."""

from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from ninthcell.assessments.dashboard.access import current_user
from ninthcell.assessments.dashboard.paging import page_of
from ninthcell.assessments.dashboard.posting import as_id
from ninthcell.assessments.domain.bank_access import usable_banks, usable_parameters
from ninthcell.assessments.domain.jobs import visible_jobs
from ninthcell.assessments.models import Bank, Job, ParameterSet

_JOBS_A_PAGE = 25


def bank_or_404(request: HttpRequest, name: str) -> Bank:
    name = name.replace("\0", "")
    return get_object_or_404(usable_banks(current_user(request)), name=name)


def version_or_404(request: HttpRequest, bank: Bank, number: int) -> ParameterSet:
    return get_object_or_404(usable_parameters(bank, current_user(request)), version=number)


def job_or_404(request: HttpRequest, pk: int, *kinds: str) -> Job:
    jobs = visible_jobs(current_user(request))
    return get_object_or_404(jobs.filter(kind__in=kinds) if kinds else jobs, pk=pk)


def bank_of(request: HttpRequest, job: Job) -> Bank | None:
    """None if the job had no bank, or it has been deleted or is no longer the user's to use."""
    return usable_banks(current_user(request)).filter(pk=job.arguments.get("bank")).first()


def earlier_job(request: HttpRequest, kind: str) -> Job | None:
    """The job named by `?like=`, whose settings a new form starts from."""
    pk = as_id(request.GET.get("like"))
    return None if pk is None else job_or_404(request, pk, kind)


def page_of_jobs(request: HttpRequest, *kinds: str) -> Any:
    jobs = visible_jobs(current_user(request)).filter(kind__in=kinds)
    return page_of(request, jobs.select_related("owner"), _JOBS_A_PAGE)
