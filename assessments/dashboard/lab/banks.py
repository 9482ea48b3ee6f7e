"""The list of banks, adding one, and a bank's overview."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Count, OuterRef, Q, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from ninthcell.assessments.dashboard.access import current_user, visible_studies
from ninthcell.assessments.dashboard.lab import bank_forms, jobs
from ninthcell.assessments.dashboard.lab.lookups import bank_or_404, earlier_job, job_or_404
from ninthcell.assessments.dashboard.posting import refusals_as_messages, refusals_on
from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.bank_access import usable_banks, usable_parameters
from ninthcell.assessments.domain.banks import TERMS
from ninthcell.assessments.domain.banks.management import MARS_BANK, delete_bank, may_manage
from ninthcell.assessments.domain.banks.summary import summarise
from ninthcell.assessments.domain.jobs import visible_jobs
from ninthcell.assessments.models import Bank, Job, ParameterSet

_JOBS_SHOWN = 10


def index(request: HttpRequest) -> HttpResponse:
    user = current_user(request)
    latest = ParameterSet.objects.filter(bank=OuterRef("pk"), owner=None).order_by("-version")
    tested = Q(items__practice=False)
    banks = usable_banks(user).select_related("owner").order_by("name")
    banks = banks.annotate(
        n_items=Count("items", filter=tested),
        n_families=Count("items__family", filter=tested, distinct=True),
        version=Subquery(latest.values("version")[:1]),
        provisional=Subquery(latest.values("provisional")[:1]),
    )
    adding = visible_jobs(user).filter(kind="bank").exclude(status=Job.Status.DONE)
    context = {
        "banks": banks,
        "jobs": adding.select_related("owner")[:_JOBS_SHOWN],
        "has_mars": Bank.objects.filter(name=MARS_BANK).exists(),
    }
    return render(request, "dashboard/lab/banks.html", context)


def fetch(request: HttpRequest) -> HttpResponse:
    return _add(request, bank_forms.FetchForm)


def upload(request: HttpRequest) -> HttpResponse:
    return _add(request, bank_forms.UploadForm)


def generate(request: HttpRequest) -> HttpResponse:
    return _add(request, bank_forms.GenerateForm)


def _add(request: HttpRequest, kind: type[bank_forms.BankForm]) -> HttpResponse:
    form = kind(request, earlier_job(request, "bank"))
    if form.is_valid():
        return jobs.start(form.create_job())
    return render(request, f"dashboard/lab/bank_{form.source}.html", {"form": form, "terms": TERMS})


def adding(request: HttpRequest, pk: int) -> HttpResponse:
    job = job_or_404(request, pk, "bank")
    if bank := Bank.objects.filter(pk=job.result.get("bank")).first():
        return redirect("bank", bank.name)
    return jobs.follow(request, job, f"{reverse('bank-' + job.arguments['source'])}?like={pk}")


def overview(request: HttpRequest, bank_name: str) -> HttpResponse:
    user, bank = current_user(request), bank_or_404(request, bank_name)
    form = bank_forms.StudyForm(request, bank)
    if form.is_valid():
        given = form.cleaned_data
        with refusals_on(form):
            study = studies.create_study(given["name"], form.spec(), user, given.get("version"))
            return redirect("study-design", study.name)
    versions = list(usable_parameters(bank, user).defer("columns"))
    blocks = bank.block_banks.filter(study__in=visible_studies(user))
    context = {
        "bank": bank,
        "facts": summarise(bank),
        "versions": versions,
        "default": next((version for version in versions if version.owner_id is None), None),
        "blocks": blocks.order_by("study__name", "block").values(
            "study__name", "block", "parameter_set__version"
        ),
        "may_delete": may_manage(bank, user) and not bank.block_banks.exists(),
        "form": form,
    }
    return render(request, "dashboard/lab/bank.html", context)


@require_POST
def delete(request: HttpRequest, bank_name: str) -> HttpResponse:
    bank = bank_or_404(request, bank_name)
    if not may_manage(bank, current_user(request)):
        raise PermissionDenied("Only a bank's owner or an administrator can delete it.")
    with refusals_as_messages(request):
        delete_bank(bank)
        messages.success(request, f"Deleted the bank {bank_name}.")
        return redirect("banks")
    return redirect("bank", bank_name)
