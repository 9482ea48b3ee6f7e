"""One person: what they did, overriding their verdict, and erasing them."""

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from ninthcell.assessments.dashboard.access import Role, StudyRequest, current_user, study_view
from ninthcell.assessments.dashboard.posting import form_for, refusals_on
from ninthcell.assessments.dashboard.watch import charts
from ninthcell.assessments.domain import erasure, studies, wiping
from ninthcell.assessments.domain.monitoring.people import place_of
from ninthcell.assessments.domain.monitoring.scope import REAL, SIMULATED, Scope
from ninthcell.assessments.domain.monitoring.standing import Standing
from ninthcell.assessments.domain.monitoring.trial_log import block_logs, sheet_logs
from ninthcell.assessments.models import Sitting, Study
from ninthcell.scoring.eap import percentile

_OVERRIDES = {"rules": None, "retain": False, "exclude": True}


class VerdictForm(forms.Form):
    verdict = forms.ChoiceField(
        choices={"rules": "Follow the rules", "retain": "Retain", "exclude": "Exclude"},
        widget=forms.RadioSelect,
    )
    why = forms.CharField(
        label="Reason", max_length=1000, help_text="It is logged, with your name."
    )


class EraseForm(forms.Form):
    why = forms.CharField(
        label="Reason",
        max_length=1000,
        required=False,
        help_text="Optional, and logged. Leave out anything that identifies the person.",
    )
    sure = forms.BooleanField(label="I understand that this cannot be undone")


@study_view(Role.VIEWER)
@require_safe
def person(request: StudyRequest, study: Study, participant: str) -> HttpResponse:
    sittings = _sittings(study, participant)
    if not sittings:
        return _never_came(request, study, participant)
    sitting = _chosen(request, sittings)
    verdict = next(name for name, value in _OVERRIDES.items() if value is sitting.override)
    return _page(request, sittings, sitting, VerdictForm(initial={"verdict": verdict}))


@study_view(Role.EDITOR)
@require_POST
def override(request: StudyRequest, study: Study, participant: str) -> HttpResponse:
    sittings = _sittings(study, participant)
    sitting, form = _chosen(request, sittings), VerdictForm(request.POST)
    if sitting.consented_at is None:
        raise Http404
    if form.is_valid():
        excluded, why = _OVERRIDES[form.cleaned_data["verdict"]], form.cleaned_data["why"]
        if excluded is sitting.override:
            form.add_error("verdict", "That is the verdict already.")
        else:
            studies.override_verdict(sitting, excluded, current_user(request), why)
            messages.success(request, "The verdict is changed, and the change is logged.")
            page = reverse("study-person", args=[study.name, participant])
            return redirect(page + _scope(sitting).query())
    return _page(request, sittings, sitting, form)


@study_view(Role.OWNER)
def erase(request: StudyRequest, study: Study, participant: str) -> HttpResponse:
    sittings, form = _sittings(study, participant), form_for(request, EraseForm)
    if not (sittings or erasure.is_listed(study, participant)):
        raise Http404
    if form.is_valid():
        with refusals_on(form):
            erasure.erase(study, participant, current_user(request), form.cleaned_data["why"])
            later = " The last traces leave the disk once nobody is answering or downloading."
            messages.success(request, f"{participant} is erased.{later * wiping.copies_remain()}")
            return redirect("study-people", study.name)
    context = {"study": study, "participant": participant, "sittings": sittings, "form": form}
    return render(request, "dashboard/watch/erase.html", context)


def _sittings(study: Study, participant: str) -> list[Sitting]:
    own = study.sittings.filter(kind__in=[REAL, SIMULATED], participant=participant)
    return sorted(own.select_related("wave"), key=lambda sitting: sitting.wave.number)


def _chosen(request: StudyRequest, sittings: list[Sitting]) -> Sitting:
    if not sittings:
        raise Http404
    wanted = request.GET.get("wave")
    return next((s for s in sittings if str(s.wave.number) == wanted), sittings[0])


def _scope(sitting: Sitting) -> Scope:
    return Scope.chosen(sitting.study, {"kind": sitting.kind, "wave": sitting.wave.number})


def _page(
    request: StudyRequest, sittings: list[Sitting], sitting: Sitting, form: VerdictForm
) -> HttpResponse:
    scope, standing = _scope(sitting), Standing.of(sitting)
    blocks = [
        {
            **log._asdict(),
            "figure": charts.theta_path(log.trials, sitting.true_theta),
            "percentile": _percentile(log.score.theta if log.score else None),
            "query": scope.query(block=log.spec.name),
        }
        for log in block_logs(sitting, scope.spec)
    ]
    context = {
        "study": scope.study,
        "scope": scope,
        "sittings": sittings,
        "sitting": sitting,
        "standing": standing,
        "place": place_of(scope, standing),
        "blocks": blocks,
        "sheets": sheet_logs(sitting, scope.spec),
        "history": scope.study.log.filter(what__contains=sitting.participant),
        "form": form,
    }
    return render(request, "dashboard/watch/person.html", context)


def _percentile(theta: float | None) -> float | None:
    return None if theta is None else float(percentile(theta))


def _never_came(request: StudyRequest, study: Study, participant: str) -> HttpResponse:
    if not erasure.is_listed(study, participant):
        raise Http404
    context = {"study": study, "participant": participant}
    return render(request, "dashboard/watch/absent.html", context)
