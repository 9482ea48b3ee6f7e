"""The Recruit tab, and adding, editing and removing waves."""

from typing import Any

from django.conf import settings
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe
from msgspec import to_builtins

from ninthcell.assessments.dashboard.access import Role, StudyRequest, study_view
from ninthcell.assessments.dashboard.design.editing import Editor, edit, save, spec_data
from ninthcell.assessments.dashboard.design.fields import Setting
from ninthcell.assessments.dashboard.design.sections import CODE_FORMAT, SOURCES
from ninthcell.assessments.dashboard.design.settings_form import Group
from ninthcell.assessments.dashboard.posting import refusals_as_messages
from ninthcell.assessments.domain import allowlists, recruiters, studies
from ninthcell.assessments.domain.spec import StudySpec, WaveSpec
from ninthcell.assessments.models import Places, Sitting, Study, Wave
from ninthcell.scoring.errors import InputError

_AUDIENCES = {
    "anyone": "Anyone whom the recruiter sends",
    "list": "Only people on this wave’s allowlist",
    "finished": "Those who finished the wave before",
    "usable": "Those who finished the wave before and were not excluded",
}


@study_view(Role.EDITOR)
@require_safe
def show_recruiting(request: StudyRequest, study: Study) -> HttpResponse:
    spec = studies.spec_of(study)
    places = Places.objects.filter(wave__study=study, kind=Sitting.Kind.REAL)
    held = dict(places.values_list("wave", "held"))
    waves = study.waves.annotate(listed=Count("invitations")).order_by("number")
    context = {
        "study": study,
        "recruitment": spec.recruitment,
        "source": SOURCES[spec.recruitment.source],
        "id_parameter": recruiters.link_parameters(spec.recruitment).person,
        "waves": [_about(spec, wave) | {"held": held[wave.pk]} for wave in waves],
        "is_public": settings.IS_PUBLIC,
    }
    return render(request, "dashboard/recruit/recruit.html", context)


@study_view(Role.EDITOR)
def add_wave(request: StudyRequest, study: Study) -> HttpResponse:
    data = spec_data(study)
    data["waves"].append(to_builtins(WaveSpec(audience="finished")))
    number = len(data["waves"])
    return edit(request, study, data, _editor(f"Add wave {number}", study, data, number))


@study_view(Role.EDITOR)
def edit_wave(request: StudyRequest, study: Study, number: int) -> HttpResponse:
    get_object_or_404(study.waves, number=number)
    data = spec_data(study)
    return edit(request, study, data, _editor(f"Wave {number}", study, data, number))


@study_view(Role.EDITOR)
@require_POST
def remove_wave(request: StudyRequest, study: Study, number: int) -> HttpResponse:
    data = spec_data(study)
    with refusals_as_messages(request):
        if number != len(data["waves"]) or number == 1:
            raise InputError("Only the last of several waves can be removed.")
        data["waves"].pop()
        save(request, study, data)
    return redirect("study-recruit", study.name)


def _about(spec: StudySpec, wave: Wave) -> dict[str, Any]:
    rules, now = spec.waves[wave.number - 1], timezone.now()
    code, way_back = recruiters.way_back(spec.recruitment, rules, "completion", "ID")
    uses_allowlist = allowlists.uses_allowlist(spec, wave)
    # Personal links exist only for those on the list.
    audience = "list" if uses_allowlist and rules.audience == "anyone" else rules.audience
    return {
        "wave": wave,
        "rules": rules,
        "audience": _AUDIENCES[audience],
        "is_early": rules.opens and now < rules.opens,
        "is_over": rules.closes and now >= rules.closes,
        "address": recruiters.address_to_paste(wave, spec.recruitment),
        "code": code,
        "way_back": way_back,
        "uses_allowlist": uses_allowlist,
    }


def _editor(title: str, study: Study, data: dict[str, Any], number: int) -> Editor:
    audiences = _AUDIENCES if number > 1 else {key: _AUDIENCES[key] for key in ("anyone", "list")}
    groups = [
        Group(
            "How many",
            [
                Setting(
                    "target",
                    "Usable participants wanted",
                    "The Live tab counts down to it. It turns nobody away.",
                ),
                Setting(
                    "places",
                    "Places",
                    "Newcomers are turned away once this many have consented and not dropped out. "
                    "0 is no limit, which suits a recruiter that counts places itself.",
                ),
            ],
        ),
        Group(
            "When",
            [
                Setting("opens", "Opens (UTC)"),
                Setting(
                    "closes", "Closes (UTC)", "Those who have consented by then can still finish."
                ),
            ],
            "Leave these empty to admit people whenever the study is open.",
        ),
        Group(
            "Who",
            [
                Setting(
                    "audience",
                    "Admit",
                    "People on the wave’s allowlist are admitted in every case.",
                    audiences,
                ),
                Setting(
                    "allow_repeats",
                    "Let people meet templates from their other waves",
                    "Scores then rise through memory, so leave this off unless that is your "
                    "question.",
                ),
            ],
        ),
        Group(
            "This wave’s own completion",
            [
                Setting("completion_code", "Completion code", CODE_FORMAT),
                Setting("completion_url", "Completion address", "{id} and {code} are filled in."),
            ],
            "Each wave is a study of its own at the recruiter. An empty code is the study’s in "
            "wave 1, and a new random one later. An empty address is the study’s, but with SONA "
            "or Connect each later wave needs its own.",
        ),
    ]
    back = reverse("study-recruit", args=[study.name])
    return Editor(title, groups, WaveSpec, data["waves"][number - 1], f"waves.{number}.", back=back)
