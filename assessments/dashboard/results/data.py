"""The Data tab: the export, and the separate file of recruiters' ids."""

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST, require_safe

from ninthcell.assessments.dashboard.access import Role, StudyRequest, current_user, study_view
from ninthcell.assessments.dashboard.downloads import streamed
from ninthcell.assessments.dashboard.results.export_process import export_stream
from ninthcell.assessments.dashboard.results.kinds import file_name, whole_study
from ninthcell.assessments.dashboard.results.waiting import once_scored
from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.exports.ids import ids_csv
from ninthcell.assessments.domain.report.flow import wave_progress
from ninthcell.assessments.domain.scores import score_pending
from ninthcell.assessments.models import Study


@study_view(Role.VIEWER)
@require_safe
@once_scored
def page(request: StudyRequest, study: Study) -> HttpResponse:
    scope = whole_study(request, study)
    score_pending(study)
    funnels = [wave.funnel() for wave in wave_progress(study, scope.spec, scope.kind)]
    counts = {stage: sum(funnel[stage] for funnel in funnels) for stage in funnels[0]}
    context = {"study": study, "counts": counts, "waves": len(funnels), "scope": scope}
    return render(request, "dashboard/results/data.html", context)


@study_view(Role.VIEWER)
@require_GET
def export(request: StudyRequest, study: Study) -> StreamingHttpResponse:
    scope = whole_study(request, study)
    studies.log(study, current_user(request), f"Downloaded the {scope.kind} data")
    return streamed(file_name(scope, "data.zip"), export_stream(study.name, scope.kind))


@study_view(Role.EDITOR)
@require_POST
def ids(request: StudyRequest, study: Study) -> StreamingHttpResponse:
    why = request.POST.get("why", "").replace("\0", "").strip()[:500]
    studies.log(study, current_user(request), "Downloaded the recruiter ids", why)
    return streamed(f"{study.name}-ids.csv", ids_csv(study))
