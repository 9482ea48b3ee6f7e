"""The Report tab and its two downloads."""

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from ninthcell.assessments.dashboard.access import Role, StudyRequest, study_view
from ninthcell.assessments.dashboard.downloads import attachment, streamed
from ninthcell.assessments.dashboard.paging import page_of
from ninthcell.assessments.dashboard.results.kinds import file_name, whole_study
from ninthcell.assessments.dashboard.results.waiting import once_scored
from ninthcell.assessments.domain.report.report import changes_html, report_page, study_report
from ninthcell.assessments.models import Study
from ninthcell.scoring.writing import csv_chunks

_CHANGES_PER_PAGE = 12


@study_view(Role.VIEWER)
@require_safe
@once_scored
def page(request: StudyRequest, study: Study) -> HttpResponse:
    scope = whole_study(request, study)
    report = study_report(study, scope.kind)
    shown = page_of(request, range(len(report.changes)), _CHANGES_PER_PAGE, "changes")
    changes = changes_html(report.changes, shown.start_index() - 1, _CHANGES_PER_PAGE)
    context = {"study": study, "scope": scope, "report": report, "changes": changes, "page": shown}
    return render(request, "dashboard/results/report.html", context)


@study_view(Role.VIEWER)
@require_safe
def file(request: StudyRequest, study: Study) -> HttpResponse:
    scope = whole_study(request, study)
    return attachment(file_name(scope, "report.html"), report_page(study, scope.kind))


@study_view(Role.VIEWER)
@require_safe
def changes(request: StudyRequest, study: Study) -> StreamingHttpResponse:
    scope = whole_study(request, study)
    rows = study_report(study, scope.kind).changes.round(6)
    return streamed(file_name(scope, "changes.csv"), csv_chunks(rows))
