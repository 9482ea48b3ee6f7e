"""The log of what a study's team did."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from ninthcell.assessments.dashboard.access import Role, StudyRequest, study_view
from ninthcell.assessments.dashboard.paging import page_of
from ninthcell.assessments.models import Study

_PAGE = 50


@study_view(Role.VIEWER)
@require_safe
def show_log(request: StudyRequest, study: Study) -> HttpResponse:
    page = page_of(request, study.log.all(), _PAGE)
    return render(request, "dashboard/accounts/log.html", {"study": study, "page": page})
