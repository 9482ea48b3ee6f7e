"""Starting a calibration, reading it, comparing several, and adopting one."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from ninthcell.assessments.dashboard.access import current_user
from ninthcell.assessments.dashboard.lab import forms, jobs, lookups, version_fields, versions
from ninthcell.assessments.dashboard.lab.calibration_form import CalibrationForm
from ninthcell.assessments.dashboard.posting import as_id, refusals_on
from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.bank_access import usable_banks, usable_parameters
from ninthcell.assessments.domain.calibration import adoption
from ninthcell.assessments.domain.jobs import create_job, visible_jobs
from ninthcell.assessments.models import Bank, Job, Study
from ninthcell.scoring.errors import InputError

_KINDS = ("calibrate", "compare")
_MOST_COMPARED = 7


class AdoptionForm(forms.LabForm):
    def __init__(self, request: HttpRequest, proposal: adoption.Proposal) -> None:
        super().__init__(request)
        if unlinked := proposal.off_scale:
            self.fields["off_scale"] = version_fields.off_scale_field(
                f"This fit has its own scale, and leaves out {len(unlinked):,} calibrated items"
            )
        if adoption.may_publish(proposal, self.user):
            self.fields["public"] = version_fields.public_field(proposal.bank)


def index(request: HttpRequest) -> HttpResponse:
    banks = usable_banks(current_user(request)).order_by("name")
    context = {"banks": banks, "page": lookups.page_of_jobs(request, *_KINDS)}
    return render(request, "dashboard/lab/calibrations.html", context)


def new(request: HttpRequest) -> HttpResponse:
    name = request.GET.get("bank")
    bank = lookups.bank_or_404(request, name) if name else None
    form = CalibrationForm(request, bank, lookups.earlier_job(request, "calibrate"))
    if not form.is_valid():
        return render(request, "dashboard/lab/calibrate.html", {"bank": bank, "form": form})
    arguments = form.arguments()
    if not arguments["simulated"]:
        # A fit's files hold each person's θ, so the study's owners should know who has them.
        for study in Study.objects.filter(block_banks__in=arguments["blocks"]).distinct():
            studies.log(study, form.user, "Calibrated items on the study's responses")
    return jobs.start(form.create_job())


@require_POST
def compare(request: HttpRequest) -> HttpResponse:
    chosen = list(filter(None, map(as_id, request.POST.getlist("fits"))))
    done = visible_jobs(current_user(request)).filter(kind="calibrate", status=Job.Status.DONE)
    fits = sorted(done.filter(pk__in=chosen).values_list("pk", flat=True))
    if not 2 <= len(fits) <= _MOST_COMPARED:
        messages.error(request, f"Tick from 2 to {_MOST_COMPARED} calibrations to compare.")
        return redirect("calibrations")
    title = f"Comparison of calibrations {', '.join(map(str, fits))}"
    return jobs.start(create_job("compare", title, current_user(request), {"fits": fits}))


def show(request: HttpRequest, pk: int) -> HttpResponse:
    job = lookups.job_or_404(request, pk, *_KINDS)
    bank = lookups.bank_of(request, job)
    again = f"{reverse('calibration-new')}?bank={bank or ''}&like={pk}"
    again = again if job.kind == "calibrate" else ""
    if job.status != Job.Status.DONE:
        return jobs.follow(request, job, again)
    context = _adoption(request, job, bank) if bank else {}
    if "saved" in context:
        return versions.announce(request, context["saved"])
    context |= {**jobs.report_context(job), "bank": bank, "again": again}
    return render(request, "dashboard/lab/calibration.html", context)


def _adoption(request: HttpRequest, job: Job, bank: Bank) -> dict[str, Any]:
    """The state of the page's card on adopting, after acting on a POST."""
    usable = usable_parameters(bank, current_user(request)).defer("columns")
    if "adopted" in job.result:
        return {"adopted": usable.filter(pk=job.result["adopted"]).first()}
    try:
        proposal = adoption.from_fit(job, bank)
    except InputError as error:
        return {"refusal": str(error)}
    form = AdoptionForm(request, proposal)
    if form.is_valid():
        given = {"public": False, **form.cleaned_data}
        with refusals_on(form):
            return {"saved": adoption.adopt_fit(job, proposal, form.user, **given)}
    base = usable.filter(pk=job.arguments["version"]).first()
    newer = usable.filter(owner=None, created_at__gt=job.created_at).first()
    return {"form": form, "proposal": proposal, "base": base, "newer": newer}
