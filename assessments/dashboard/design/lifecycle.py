"""The list of studies, and opening, pausing, closing and deleting one."""

from typing import Any

from django.contrib import messages
from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from ninthcell.assessments.dashboard.access import (
    Role,
    StudyRequest,
    current_user,
    study_view,
    visible_studies,
)
from ninthcell.assessments.dashboard.paging import page_of
from ninthcell.assessments.dashboard.posting import refusals_as_messages
from ninthcell.assessments.domain import recruiters, studies
from ninthcell.assessments.models import Places, Sitting, Study
from ninthcell.scoring.errors import InputError

_PAGE = 50
_ANNOUNCEMENTS = {
    "open": "The study is open.",
    "paused": "The study is paused. Those who have consented can still finish.",
    "closed": "The study is closed. Those who have consented can still finish.",
}


@require_safe
def list_studies(request: HttpRequest) -> HttpResponse:
    visible = visible_studies(current_user(request)).order_by("-created_at")
    page = page_of(request, visible, _PAGE)
    places = Places.objects.filter(wave__study__in=list(page), kind=Sitting.Kind.REAL)
    held = dict(places.values_list("wave__study").annotate(Sum("held")))
    context: dict[str, Any] = {"page": page, "rows": [(study, held[study.pk]) for study in page]}
    if [(study.name, study.status) for study in page] == [("demo", Study.Status.OPEN)]:
        link = recruiters.participant_link(page[0].waves.all()[0])
        may_rehearse = visible_studies(current_user(request), Role.EDITOR).exists()
        context |= {"demo": page[0], "demo_link": link, "may_rehearse": may_rehearse}
    return render(request, "dashboard/design/studies.html", context)


@study_view(Role.EDITOR)
@require_POST
def set_status(request: StudyRequest, study: Study) -> HttpResponse:
    status, was_draft = request.POST.get("status", ""), study.opened_at is None
    with refusals_as_messages(request):
        if status not in _ANNOUNCEMENTS:
            raise InputError("A study can be opened, paused or closed.")
        studies.set_status(study, status, current_user(request))
        messages.success(request, _ANNOUNCEMENTS[status])
    return redirect("study-recruit" if was_draft else "study", study.name)


@study_view(Role.OWNER)
@require_POST
def delete(request: StudyRequest, study: Study) -> HttpResponse:
    with refusals_as_messages(request):
        studies.delete_study(study)
        messages.success(request, f"Deleted the study {study.name}.")
    return redirect("studies")
