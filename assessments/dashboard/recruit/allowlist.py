"""A wave's allowlist. Recruiters' ids leave the server only by a logged request."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from ninthcell.assessments.dashboard.access import Role, StudyRequest, current_user, study_view
from ninthcell.assessments.dashboard.downloads import attachment
from ninthcell.assessments.dashboard.posting import form_for, refusals_as_messages, refusals_on
from ninthcell.assessments.domain import allowlists, recruiters, studies
from ninthcell.assessments.models import Study
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.writing import csv_stream


class IdsForm(forms.Form):
    pasted = forms.CharField(
        label="Paste ids",
        help_text="One to a line, or with commas between.",
        required=False,
        widget=forms.Textarea({"rows": 6, "spellcheck": "false"}),
    )
    file = forms.FileField(
        label="Or upload a table",
        help_text="CSV or Excel, with a column such as id, Participant id or email. Every row is "
        "taken, whatever its status.",
        required=False,
    )

    def ids(self) -> list[str]:
        pasted, file = self.cleaned_data["pasted"], self.cleaned_data["file"]
        if not (pasted or file):
            raise InputError("Paste some ids, or choose a file.")
        ids = allowlists.read_pasted_ids(pasted) if pasted else []
        return list(dict.fromkeys(ids + (allowlists.read_ids(file, file.name) if file else [])))


@study_view(Role.EDITOR)
def edit_allowlist(request: StudyRequest, study: Study, number: int) -> HttpResponse:
    wave, user = get_object_or_404(study.waves, number=number), current_user(request)
    form = form_for(request, IdsForm)
    if form.is_valid():
        with refusals_on(form):
            ids = form.ids()
            if "remove" in request.POST:
                count = allowlists.disallow(wave, ids, user)
                done, rest = f"Removed {count:,}.", "Not listed, or already entered"
            else:
                count = allowlists.allow(wave, ids, user)
                done, rest = f"Added {count:,}.", "Already listed"
            messages.success(
                request, done + (f" {rest}: {len(ids) - count:,}." if count < len(ids) else "")
            )
            return redirect("recruit-allowlist", study.name, number)
    spec = studies.spec_of(study)
    context = {
        "study": study,
        "wave": wave,
        "form": form,
        "listed": wave.invitations.count(),
        "is_personal": spec.recruitment.source == "personal",
        "uses_allowlist": allowlists.uses_allowlist(spec, wave),
    }
    return render(request, "dashboard/recruit/allowlist.html", context)


@study_view(Role.EDITOR)
@require_POST
def clear_allowlist(request: StudyRequest, study: Study, number: int) -> HttpResponse:
    wave = get_object_or_404(study.waves, number=number)
    listed = wave.invitations.values_list("recruiter_id", flat=True)
    messages.success(
        request, f"Removed {allowlists.disallow(wave, listed, current_user(request)):,}."
    )
    return redirect("recruit-allowlist", study.name, number)


@never_cache
@study_view(Role.EDITOR)
@require_POST
def show_admitted(request: StudyRequest, study: Study, number: int) -> HttpResponse:
    wave = get_object_or_404(study.waves, number=number)
    with refusals_as_messages(request):
        ids = allowlists.admitted_ids(studies.spec_of(study), wave)
        if ids:
            what = f"Listed the {len(ids):,} ids admitted to wave {number}"
            studies.log(study, current_user(request), what)
        context = {"study": study, "wave": wave, "count": len(ids), "ids": ",".join(ids)}
        return render(request, "dashboard/recruit/admitted.html", context)
    return redirect("study-recruit", study.name)


@never_cache
@study_view(Role.EDITOR)
@require_POST
def download_links(request: StudyRequest, study: Study, number: int) -> HttpResponse:
    """Those who qualified in the wave before get their links here, without being listed first."""
    wave, user = get_object_or_404(study.waves, number=number), current_user(request)
    spec = studies.spec_of(study)
    with refusals_as_messages(request):
        if spec.recruitment.source != "personal":
            raise InputError("This study does not use personal links.")
        allowlists.allow(wave, allowlists.admitted_ids(spec, wave), user)
        invitations = wave.invitations.order_by("id")
        rows = [
            (i.recruiter_id, recruiters.personal_link(i, spec.recruitment)) for i in invitations
        ]
        if not rows:
            raise InputError(f"Nobody is admitted to wave {number} yet, so it has no links.")
        studies.log(study, user, f"Downloaded the {len(rows):,} personal links of wave {number}")
        content = b"".join(csv_stream(["id", "link"], rows))
        return attachment(f"{study.name}-wave-{number}-links.csv", content)
    return redirect("study-recruit", study.name)
