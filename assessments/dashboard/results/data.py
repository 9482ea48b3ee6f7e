"""The Data tab: the export, and the separate file of recruiters' ids."""

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST, require_safe

from ninthcell.assessments.dashboard.access import Role, StudyRequest, current_user, study_view
from ninthcell.assessments.dashboard.results import downloads
from ninthcell.assessments.dashboard.results.kinds import chosen_kind, kind_context
from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.exports.ids import ids_csv
from ninthcell.assessments.domain.monitoring.scope import REAL
from ninthcell.assessments.domain.report.flow import wave_progress
from ninthcell.assessments.domain.scores import score_pending
from ninthcell.assessments.models import Study


@study_view(Role.VIEWER)
@require_safe
def page(request: StudyRequest, study: Study) -> HttpResponse:
    kind = chosen_kind(request)
    score_pending()
    funnels = [wave.funnel() for wave in wave_progress(study, studies.spec_of(study), kind)]
    counts = {stage: sum(funnel[stage] for funnel in funnels) for stage in funnels[0]}
    context = {"study": study, "counts": counts, "waves": len(funnels), **kind_context(kind)}
    return render(request, "dashboard/results/data.html", context)


@study_view(Role.VIEWER)
@require_GET
def export(request: StudyRequest, study: Study) -> StreamingHttpResponse:
    kind = chosen_kind(request)
    studies.log(study, current_user(request), f"Downloaded the {kind} data")
    return StreamingHttpResponse(
        downloads.export_stream(study.name, kind),
        "application/zip",
        headers=downloads.file_headers(study, kind, "data.zip"),
    )


@study_view(Role.EDITOR)
@require_POST
def ids(request: StudyRequest, study: Study) -> StreamingHttpResponse:
    why = request.POST.get("why", "").replace("\0", "").strip()[:500]
    studies.log(study, current_user(request), "Downloaded the recruiter ids", why)
    return downloads.csv_download(ids_csv(study), downloads.file_headers(study, REAL, "ids.csv"))
