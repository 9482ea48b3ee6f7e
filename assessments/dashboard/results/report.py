"""The Report tab and its two downloads."""

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from ninthcell.assessments.dashboard.access import Role, StudyRequest, study_view
from ninthcell.assessments.dashboard.results.downloads import csv_download, file_headers
from ninthcell.assessments.dashboard.results.kinds import chosen_kind, kind_context
from ninthcell.assessments.dashboard.results.paging import page_of
from ninthcell.assessments.domain.report.report import changes_html, report_page, study_report
from ninthcell.assessments.models import Study
from ninthcell.scoring.writing import csv_chunks

_CHANGES_PER_PAGE = 12


@study_view(Role.VIEWER)
@require_safe
def page(request: StudyRequest, study: Study) -> HttpResponse:
    kind = chosen_kind(request)
    report = study_report(study, kind)
    shown = page_of(request, "changes", range(len(report.changes)), _CHANGES_PER_PAGE)
    changes = changes_html(report.changes, shown.start_index() - 1, _CHANGES_PER_PAGE)
    context = {"study": study, "report": report, "changes": changes, "page": shown}
    return render(request, "dashboard/results/report.html", context | kind_context(kind))


@study_view(Role.VIEWER)
@require_safe
def file(request: StudyRequest, study: Study) -> HttpResponse:
    kind = chosen_kind(request)
    return HttpResponse(report_page(study, kind), headers=file_headers(study, kind, "report.html"))


@study_view(Role.VIEWER)
@require_safe
def changes(request: StudyRequest, study: Study) -> StreamingHttpResponse:
    kind = chosen_kind(request)
    rows = study_report(study, kind).changes.round(6)
    return csv_download(csv_chunks(rows), file_headers(study, kind, "changes.csv"))
