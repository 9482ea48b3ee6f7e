"""Sending simulated people through a study, and discarding them."""

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from ninthcell.assessments import tasks
from ninthcell.assessments.dashboard.access import Role, StudyRequest, current_user, study_view
from ninthcell.assessments.domain import jobs, studies
from ninthcell.assessments.domain.monitoring.scope import SIMULATED, Scope
from ninthcell.assessments.models import Job, Sitting, Study

USUAL_PEOPLE, MOST_PEOPLE = 100, 5000


class RehearsalForm(forms.Form):
    participants = forms.IntegerField(
        min_value=1, max_value=MOST_PEOPLE, initial=USUAL_PEOPLE, required=False
    )


def rehearsals_of(study: Study) -> QuerySet[Job]:
    """Newest first."""
    return Job.objects.filter(kind="rehearse", arguments__study=study.pk)


@study_view(Role.EDITOR)
@require_POST
@transaction.atomic
def start(request: StudyRequest, study: Study) -> HttpResponse:
    # The lock makes a double click start one rehearsal.
    studies.lock(study)
    scope, form = Scope.chosen(study, request.GET), RehearsalForm(request.POST)
    if not form.is_valid():
        messages.error(request, f"A rehearsal takes from 1 to {MOST_PEOPLE:,} people.")
    elif rehearsals_of(study).filter(status__in=jobs.UNFINISHED).exists():
        messages.info(request, "A rehearsal of this study is already under way.")
    else:
        people = form.cleaned_data["participants"] or USUAL_PEOPLE
        arguments = {"study": study.pk, "participants": people, "wave": scope.wave.number}
        title = f"Rehearsal of {study.name}"
        tasks.start_job(jobs.create_job("rehearse", title, current_user(request), arguments))
    return _simulated_view(scope)


@study_view(Role.EDITOR)
@require_POST
def discard(request: StudyRequest, study: Study) -> HttpResponse:
    # A running job stops when it finds its row gone.
    rehearsals_of(study).delete()
    studies.discard_sittings(study, Sitting.Kind.SIMULATED)
    messages.success(request, "The simulated data is discarded.")
    return _simulated_view(Scope.chosen(study, request.GET))


def _simulated_view(scope: Scope) -> HttpResponse:
    return redirect(reverse("study", args=[scope.study.name]) + scope.query(kind=SIMULATED))
