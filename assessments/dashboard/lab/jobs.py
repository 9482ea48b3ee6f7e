"""Starting, following, cancelling and deleting jobs, and downloading what they made."""

from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from ninthcell.assessments import tasks
from ninthcell.assessments.dashboard.downloads import attachment
from ninthcell.assessments.dashboard.lab.lookups import job_or_404
from ninthcell.assessments.domain import jobs
from ninthcell.assessments.models import Job, JobFile
from ninthcell.scoring.reports.page import render_page, render_sections

# The list that each kind of job belongs to, and its own page.
_PAGES = {
    "bank": ("banks", "bank-job"),
    "calibrate": ("calibrations", "calibration"),
    "compare": ("calibrations", "calibration"),
    "assemble": ("plans", "plan"),
    "simulate": ("plans", "plan"),
}
_REPORT_PAGE = "report.html"


def start(job: Job) -> HttpResponse:
    tasks.start_job(job)
    return redirect(_PAGES[job.kind][1], job.pk)


def follow(request: HttpRequest, job: Job, again: str = "") -> HttpResponse:
    """The page of a job that has no result. `again` is the address of the form that made it."""
    context = {"job": job, "state": _state(job), "again": again, "back": _list_of(job)}
    return render(request, "dashboard/lab/job.html", context)


def report_context(job: Job) -> dict[str, Any]:
    """For result.html, which shows the report of a job that is done and offers its files."""
    names = sorted([_REPORT_PAGE, *_results(job).values_list("name", flat=True)])
    return {"job": job, "report": jobs.read_file(job, jobs.REPORT).decode(), "files": names}


def show(request: HttpRequest, pk: int) -> HttpResponse:
    job = job_or_404(request, pk)
    return redirect(_PAGES[job.kind][1], pk) if job.kind in _PAGES else follow(request, job)


@never_cache
def state(request: HttpRequest, pk: int) -> JsonResponse:
    return JsonResponse(_state(job_or_404(request, pk)))


@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    jobs.cancel_job(job_or_404(request, pk))
    return redirect("job", pk)


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    """A worker that finds its job gone takes it as cancelled."""
    job = job_or_404(request, pk)
    job.delete()
    messages.success(request, f"Deleted “{job.title}” and its files.")
    return redirect(_list_of(job))


def download(request: HttpRequest, pk: int, file_name: str) -> HttpResponse:
    job = job_or_404(request, pk)
    if "\0" in file_name:
        raise Http404
    if file_name == _REPORT_PAGE:
        body = bytes(get_object_or_404(job.files, name=jobs.REPORT).data).decode()
        title = "NOT CONVERGED: " * (job.result.get("converged") is False) + job.title
        data = render_page(title, render_sections([], job.result["warnings"]) + body).encode()
    else:
        data = bytes(get_object_or_404(_results(job), name=file_name).data)
    return attachment(file_name, data)


def _results(job: Job) -> QuerySet[JobFile]:
    return job.files.exclude(name__contains="/").exclude(name=jobs.REPORT)


def _list_of(job: Job) -> str:
    return reverse(_PAGES[job.kind][0]) if job.kind in _PAGES else "/"


def _state(job: Job) -> dict[str, Any]:
    stage = job.stage or "Starting"
    if job.status == Job.Status.QUEUED:
        ahead = Job.objects.filter(status__in=jobs.UNFINISHED, pk__lt=job.pk).count()
        stage = "Waiting for a worker" + (f", behind {ahead} more" if ahead else "")
    ended = job.status not in jobs.UNFINISHED
    return {"ended": ended, "stage": stage, "done": job.done, "total": job.total}
