"""The page that every settings form is shown on, and saving what it changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from ninthcell.assessments.dashboard.access import Role, StudyRequest, current_user, require
from ninthcell.assessments.dashboard.design.fields import Setting
from ninthcell.assessments.dashboard.design.settings_form import Data, Group, SettingsForm
from ninthcell.assessments.dashboard.posting import form_for, refusals_as_messages, refusals_on
from ninthcell.assessments.domain import spec_changes, studies
from ninthcell.assessments.domain.spec import from_data, to_data
from ninthcell.assessments.models import Study
from ninthcell.scoring.errors import InputError

NAME_FORMAT = "A letter, then up to 39 letters, digits and underscores."
BLOCK_NAME = Setting("name", "Name in the data", f"Participants never see it. {NAME_FORMAT}")
_FROZEN = "This was frozen when the study opened. Copy the study instead."


@dataclass(frozen=True)
class Editor:
    title: str
    groups: Sequence[Group]
    table: type
    values: Data
    """The part of the spec's data that the form changes in place."""
    path: str = ""
    """Where `values` is in the spec, as in `blocks.1.`, which decides what is frozen."""
    finish: Callable[[], object] = lambda: None
    """Completes the spec's data once `values` has been changed."""
    back: str = ""
    """Where to go afterwards, if not to the design."""
    asks_why: bool = False


def spec_data(study: Study) -> Data:
    """A copy to change, with every default filled in."""
    return to_data(studies.spec_of(study))


def position_of(name: str, among: list[Data], kind: str = "") -> int:
    for position, entry in enumerate(among):
        if entry["name"] == name and kind in ("", entry["type"]):
            return position
    raise Http404


def unused_name(stem: str, among: list[Data]) -> str:
    taken = {entry["name"].casefold() for entry in among}
    return next(name for number in count(1) if (name := f"{stem}{number}") not in taken)


def edit(
    request: StudyRequest,
    study: Study,
    data: Data,
    editor: Editor,
    template: str = "dashboard/design/edit.html",
    **context: Any,
) -> HttpResponse:
    def is_locked(path: str) -> bool:
        is_frozen = study.opened_at is not None and spec_changes.is_frozen(editor.path + path)
        return is_frozen or request.role < Role.EDITOR

    if request.method == "POST":
        require(request, Role.EDITOR)
    back = editor.back or reverse("study-design", args=[study.name])
    form = form_for(
        request,
        SettingsForm,
        table=editor.table,
        values=editor.values,
        groups=editor.groups,
        is_locked=is_locked,
    )
    if editor.asks_why and study.opened_at and form.is_editable:
        form.fields["why"] = forms.CharField(
            label="Why are you changing this?",
            help_text="The study has opened, so your name and reason go in its log. Everyone is "
            "screened again.",
            max_length=2000,
            widget=forms.Textarea({"rows": 2}),
        )
    if form.is_valid():
        with refusals_on(form):
            try:
                if not form.is_editable:
                    raise InputError(_FROZEN)
                form.write()
                editor.finish()
                save(request, study, data, form.cleaned_data.get("why", ""))
            except InputError as error:
                raise form.in_own_words(error) from error
            messages.success(request, "Saved.")
            return redirect(back)
    context |= {
        "study": study,
        "title": editor.title,
        "form": form,
        "back": back,
        "has_frozen": study.opened_at and any(field.disabled for field in form.fields.values()),
    }
    return render(request, template, context)


@transaction.atomic
def save(request: StudyRequest, study: Study, data: Data, why: str = "") -> None:
    read_at = study.revision
    studies.lock(study)
    if study.revision != read_at:
        raise InputError("Someone changed the study at the same moment. Please try again.")
    studies.change_spec(study, from_data(data), current_user(request), why)


def rearrange(
    request: StudyRequest, study: Study, data: Data, among: list[Data], name: str, last: str
) -> None:
    """Move or remove a block or question. `last` explains why the only one must stay."""
    position, action = position_of(name, among), request.POST.get("action")
    with refusals_as_messages(request):
        if study.opened_at:
            raise InputError(_FROZEN)
        if action in ("up", "down"):
            among.insert(max(0, position + (1 if action == "down" else -1)), among.pop(position))
        elif action == "remove":
            del among[position]
            if not among:
                raise InputError(last)
        save(request, study, data)
