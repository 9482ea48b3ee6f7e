"""Creating a study from a preset, a file or another study."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.html import format_html

from ninthcell.assessments.dashboard.access import current_user, not_for_guests, visible_studies
from ninthcell.assessments.dashboard.posting import form_for, refusals_on
from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.bank_access import usable_banks
from ninthcell.assessments.domain.names import check_name
from ninthcell.assessments.domain.presets import PRESETS, preset_spec
from ninthcell.assessments.domain.study_file import MAX_FILE_BYTES, from_toml
from ninthcell.assessments.models import Study
from ninthcell.scoring.errors import InputError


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
        self.banks = sorted(usable_banks(user).values_list("name", flat=True))
        self.fields["preset"].initial = "mars-short" if "mars-ib" in self.banks else "demo"
        self._offer("bank", "The preset’s own", self.banks)
        self._offer(
            "original", "Choose…", sorted(visible_studies(user).values_list("name", flat=True))
        )

    def _offer(self, name: str, blank: str, choices: list[str]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [("", blank), *((choice, choice) for choice in choices)]

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        with refusals_on(self, "name"):
            check_name(name, "study")
        return name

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


@not_for_guests
def new_study(request: HttpRequest) -> HttpResponse:
    user = current_user(request)
    form = form_for(request, NewStudyForm, user=user, initial=request.GET.dict())
    if form.is_valid():
        with refusals_on(form):
            return redirect("study-design", form.create().name)
    return render(request, "dashboard/design/new.html", {"form": form})
