"""The list of a wave's people."""

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from ninthcell.assessments.dashboard.access import Role, StudyRequest, study_view
from ninthcell.assessments.dashboard.posting import as_id
from ninthcell.assessments.domain.monitoring.people import (
    Filters,
    Page,
    find_person,
    page_of_people,
    starting_with,
)
from ninthcell.assessments.domain.monitoring.progress import WaveProgress
from ninthcell.assessments.domain.monitoring.scope import Scope
from ninthcell.assessments.domain.monitoring.standing import GROUPS, UNFINISHED
from ninthcell.assessments.domain.scores import FLAGS
from ninthcell.assessments.domain.spec import Forms
from ninthcell.assessments.models import Study
from ninthcell.scoring.screening import REASONS

_LONGEST_ID = 200


@study_view(Role.VIEWER)
@require_safe
def people(request: StudyRequest, study: Study) -> HttpResponse:
    scope = Scope.chosen(study, request.GET)
    search = "".join(filter(str.isprintable, request.GET.get("q", "")[:_LONGEST_ID])).strip()
    # Looking up an email address would tell a viewer whose results they are reading.
    by_id = request.role >= Role.EDITOR
    if search and (participant := find_person(study, search, by_recruiter_id=by_id)):
        return redirect(reverse("study-person", args=[study.name, participant]) + scope.query())
    design = scope.block.design
    choices = {
        "group": list(GROUPS),
        "reason": [reason for reason in REASONS if reason != UNFINISHED],
        "flag": list(FLAGS),
        "form": list(design.forms) if isinstance(design, Forms) else [],
    }
    given = {name: request.GET.get(name, "") for name in choices}
    filters = Filters(**{name: value for name, value in given.items() if value in choices[name]})
    progress = WaveProgress.of(scope)
    if search:
        found = starting_with(scope, search)
        page = Page(found, len(found), None, None)
    else:
        before, after = (as_id(request.GET.get(name)) for name in ("before", "after"))
        page = page_of_people(progress, filters, before, after)
    context = {
        "study": study,
        "scope": scope,
        "query": scope.query(),
        "people_url": request.path,
        "searched": bool(search),
        "choices": choices,
        "filters": filters,
        "filtered": any(filters),
        "everyone": progress.standings.total(),
        "page": page,
    }
    return render(request, "dashboard/watch/people.html", context)
