"""Planning a test: assembling forms, comparing designs, and starting a study from the result."""

import msgspec
from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from ninthcell.assessments.dashboard.access import current_user
from ninthcell.assessments.dashboard.lab import jobs, lookups, plan_forms
from ninthcell.assessments.dashboard.lab.assembly_form import AssemblyForm
from ninthcell.assessments.dashboard.lab.simulation_form import SimulationForm
from ninthcell.assessments.dashboard.posting import refusals_on
from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.bank_access import usable_banks, usable_parameters
from ninthcell.assessments.domain.presets import spec_for_design
from ninthcell.assessments.domain.spec import Adaptive, Forms
from ninthcell.assessments.models import Job, ParameterSet

_KINDS = ("assemble", "simulate")


def index(request: HttpRequest) -> HttpResponse:
    user = current_user(request)
    versions = ParameterSet.objects.filter(Q(owner=None) | Q(owner=user))
    banks = usable_banks(user).filter(pk__in=versions.values("bank")).order_by("name")
    context = {"banks": banks, "page": lookups.page_of_jobs(request, *_KINDS)}
    return render(request, "dashboard/lab/plans.html", context)


def assemble(request: HttpRequest) -> HttpResponse:
    return _new(request, AssemblyForm)


def simulate(request: HttpRequest) -> HttpResponse:
    return _new(request, SimulationForm)


def _new(request: HttpRequest, kind: type[plan_forms.PlanForm]) -> HttpResponse:
    if not request.GET.get("bank"):
        return redirect("plans")
    bank = lookups.bank_or_404(request, request.GET["bank"])
    if not usable_parameters(bank, current_user(request)).exists():
        messages.warning(request, "Planning needs parameters. Calibrate this bank, or upload them.")
        return redirect("bank", bank.name)
    form = kind(request, bank, lookups.earlier_job(request, kind.kind))
    if form.is_valid():
        return jobs.start(form.create_job())
    return render(request, f"dashboard/lab/{form.kind}.html", {"bank": bank, "form": form})


def show(request: HttpRequest, pk: int) -> HttpResponse:
    job = lookups.job_or_404(request, pk, *_KINDS)
    bank = lookups.bank_of(request, job)
    again = f"{reverse('plan-' + job.kind)}?bank={bank.name}&like={pk}" if bank else ""
    if job.status != Job.Status.DONE:
        return jobs.follow(request, job, again)
    form = plan_forms.StartForm(request, job.result["designs"])
    versions = usable_parameters(bank, form.user) if bank else ParameterSet.objects.none()
    version = versions.filter(pk=job.arguments["version"]).first()
    if version and form.is_valid():
        chosen = job.result["designs"][form.cleaned_data.get("design", 0)]
        spec = spec_for_design(version.bank, msgspec.convert(chosen["design"], Forms | Adaptive))
        with refusals_on(form):
            study = studies.create_study(form.cleaned_data["name"], spec, form.user, version)
            studies.log(study, form.user, f"Took the design “{chosen['name']}” from plan {pk}")
            return redirect("study-design", study.name)
    context = {**jobs.report_context(job), "form": form, "version": version, "again": again}
    return render(request, "dashboard/lab/plan.html", context)
