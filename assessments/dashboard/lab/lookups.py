"""Finding banks and jobs for a request. To anyone who may not see one, it does not exist."""

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from ninthcell.assessments.dashboard.access import current_user
from ninthcell.assessments.domain.jobs import visible_jobs
from ninthcell.assessments.domain.studies import usable_banks, usable_parameters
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
    pk = request.GET.get("like", "")
    return job_or_404(request, int(pk), kind) if is_id(pk) else None


def is_id(text: str) -> bool:
    return text.isdecimal() and len(text) < 19


def page_of_jobs(request: HttpRequest, *kinds: str) -> Page[Job]:
    jobs: QuerySet[Job] = visible_jobs(current_user(request)).filter(kind__in=kinds)
    return Paginator(jobs.select_related("owner"), _JOBS_A_PAGE).get_page(request.GET.get("page"))
