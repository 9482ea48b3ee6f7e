"""Showing progress in place of results while the worker scores a whole study again."""

from collections.abc import Callable
from functools import wraps

from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import render

from ninthcell.assessments.dashboard.access import StudyRequest
from ninthcell.assessments.models import Sitting, Study

View = Callable[[StudyRequest, Study], HttpResponse]

# A page scores what is waiting itself. This many take about a second.
_MOST_SCORED_BY_A_PAGE = 3000


def once_scored(view: View) -> View:
    @wraps(view)
    def waiting(request: StudyRequest, study: Study) -> HttpResponse:
        # "+ 0" keeps SQLite on the small index of unscored sittings.
        unscored = Sitting.objects.filter(needs_scoring=True).alias(own=F("study_id") + 0)
        left = unscored.filter(own=study.pk).count()
        if request.method == "POST" or left <= _MOST_SCORED_BY_A_PAGE:
            return view(request, study)
        reply = render(request, "dashboard/results/waiting.html", {"study": study, "left": left})
        reply["Refresh"] = "2"
        return reply

    return waiting
