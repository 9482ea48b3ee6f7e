"""The list of studies, and creating, opening, pausing, closing and deleting one."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.html import format_html
from django.views.decorators.http import require_POST, require_safe

from ninthcell.assessments.dashboard.access import (
    Role,
    StudyRequest,
    current_user,
    study_view,
    visible_studies,
)
from ninthcell.assessments.dashboard.posting import form_for, refusals_as_messages, refusals_on
from ninthcell.assessments.domain import recruiters, studies
from ninthcell.assessments.domain.presets import PRESETS, preset_spec
from ninthcell.assessments.domain.spec import MAX_FILE_BYTES, from_toml
from ninthcell.assessments.models import Places, Sitting, Study
from ninthcell.scoring.errors import InputError

_PAGE = 50
_ANNOUNCEMENTS = {
    "open": "The study is open.",
    "paused": "The study is paused. Those who have consented can still finish.",
    "closed": "The study is closed. Those who have consented can still finish.",
}


class NewStudyForm(forms.Form):
    name = forms.CharField(
        label="Name",
        help_text="For you, in addresses and file names: up to 50 letters, digits, hyphens and "
        "underscores.",
        max_length=50,
    )
    start = forms.ChoiceField(
        label="Start from",
        choices={
            "preset": "A preset",
            "file": "A study file (TOML)",
            "copy": "A copy of another study",
        },
        initial="preset",
        widget=forms.RadioSelect,
    )
    preset = forms.ChoiceField(
        label="Preset",
        choices={
            name: format_html("<code>{}</code> {}", name, preset.description)
            for name, preset in PRESETS.items()
        },
        widget=forms.RadioSelect,
    )
    bank = forms.ChoiceField(label="Bank", help_text="Where the puzzles come from.", required=False)
    file = forms.FileField(
        label="Study file",
        help_text="As the Design tab downloads it. Its banks must be on this server.",
        required=False,
    )
    original = forms.ChoiceField(
        label="Study to copy",
        help_text="The copy has its design and texts, and new codes. It has none of its people, "
        "dates, allowlists or team.",
        required=False,
    )

    def __init__(self, user: User, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._user = user
        self.banks = sorted(studies.usable_banks(user).values_list("name", flat=True))
        self.fields["preset"].initial = "mars-short" if "mars-ib" in self.banks else "demo"
        self._offer("bank", "The preset’s own", self.banks)
        self._offer(
            "original", "Choose…", sorted(visible_studies(user).values_list("name", flat=True))
        )

    def _offer(self, name: str, blank: str, choices: list[str]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [("", blank), *((choice, choice) for choice in choices)]

    def create(self) -> Study:
        given, user = self.cleaned_data, self._user
        if given["start"] == "preset":
            spec = preset_spec(given["preset"], given["bank"], user)
            return studies.create_study(given["name"], spec, user)
        if given["start"] == "file" and given["file"]:
            spec = from_toml(given["file"].read(MAX_FILE_BYTES + 1), given["file"].name)
            return studies.create_study(given["name"], spec, user)
        if given["start"] == "copy" and given["original"]:
            return studies.copy_study(studies.find_study(given["original"]), given["name"], user)
        raise InputError(
            f"Choose the {'file' if given['start'] == 'file' else 'study'} to start from."
        )


@require_safe
def list_studies(request: HttpRequest) -> HttpResponse:
    visible = visible_studies(current_user(request)).order_by("-created_at")
    page = Paginator(visible, _PAGE).get_page(request.GET.get("page"))
    places = Places.objects.filter(wave__study__in=list(page), kind=Sitting.Kind.REAL)
    held = dict(places.values_list("wave__study").annotate(Sum("held")))
    context: dict[str, Any] = {"page": page, "rows": [(study, held[study.pk]) for study in page]}
    if [(study.name, study.status) for study in page] == [("demo", Study.Status.OPEN)]:
        link = recruiters.participant_link(page[0].waves.all()[0])
        may_rehearse = visible_studies(current_user(request), Role.EDITOR).exists()
        context |= {"demo": page[0], "demo_link": link, "may_rehearse": may_rehearse}
    return render(request, "dashboard/design/studies.html", context)


def new_study(request: HttpRequest) -> HttpResponse:
    user = current_user(request)
    form = form_for(request, NewStudyForm, user=user, initial=request.GET.dict())
    if form.is_valid():
        with refusals_on(form):
            return redirect("study-design", form.create().name)
    return render(request, "dashboard/design/new.html", {"form": form})


@study_view(Role.EDITOR)
@require_POST
def set_status(request: StudyRequest, study: Study) -> HttpResponse:
    status, was_draft = request.POST.get("status", ""), study.opened_at is None
    with refusals_as_messages(request):
        if status not in _ANNOUNCEMENTS:
            raise InputError("A study can be opened, paused or closed.")
        studies.set_status(study, status, current_user(request))
        messages.success(request, _ANNOUNCEMENTS[status])
    return redirect("study-recruit" if was_draft else "study", study.name)


@study_view(Role.OWNER)
@require_POST
def delete(request: StudyRequest, study: Study) -> HttpResponse:
    with refusals_as_messages(request):
        studies.delete_study(study)
        messages.success(request, f"Deleted the study {study.name}.")
    return redirect("studies")
