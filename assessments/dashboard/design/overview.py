"""The Design tab, which sums a study up."""

from typing import Any, NamedTuple

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST, require_safe

from ninthcell.assessments.dashboard.access import Role, StudyRequest, study_view
from ninthcell.assessments.dashboard.design.editing import rearrange, spec_data
from ninthcell.assessments.dashboard.design.fields import Setting
from ninthcell.assessments.dashboard.design.sections import SECTIONS, Section
from ninthcell.assessments.dashboard.design.settings_form import Data, value_at
from ninthcell.assessments.dashboard.design.text_sections import DEFAULT_TEXTS, TEXT_SECTIONS
from ninthcell.assessments.dashboard.downloads import attachment
from ninthcell.assessments.domain import recruiters, spec_changes, studies
from ninthcell.assessments.domain.spec import (
    Forms,
    Questionnaire,
    Sets,
    TimedTest,
    to_data,
)
from ninthcell.assessments.domain.study_file import to_toml
from ninthcell.assessments.models import Sitting, Study


class Card(NamedTuple):
    key: str
    title: str
    facts: list[tuple[str, str]]
    is_editable: bool


@study_view(Role.VIEWER)
@require_safe
def show_design(request: StudyRequest, study: Study) -> HttpResponse:
    spec = studies.spec_of(study)
    data = to_data(spec)
    can_edit = request.role >= Role.EDITOR
    cards = [
        Card(
            key,
            section.title,
            _text_facts(key, section, data["texts"]),
            can_edit and not study.opened_at,
        )
        for key, section in TEXT_SECTIONS.items()
    ]
    for key, section in SECTIONS.items():
        settings = _settings(section)
        facts = [(s.label, shown) for s in settings if (shown := _shown(s, value_at(data, s.path)))]
        is_frozen = study.opened_at and all(spec_changes.is_frozen(s.path) for s in settings)
        cards.append(Card(key, section.title, facts, can_edit and not is_frozen))
    versions = dict(study.block_banks.values_list("block", "parameter_set__version"))
    context = {
        "study": study,
        "spec": spec,
        "blocks": [
            (block, isinstance(block, TimedTest), _describe(block, versions))
            for block in spec.blocks
        ],
        "cards": cards,
        "can_build": can_edit and not study.opened_at,
        "has_people": study.sittings.filter(kind=Sitting.Kind.REAL).exists(),
        "is_previewed": study.sittings.filter(kind=Sitting.Kind.PREVIEW).exists(),
    }
    return render(request, "dashboard/design/overview.html", context)


@study_view(Role.EDITOR)
@require_POST
def move_block(request: StudyRequest, study: Study, block: str) -> HttpResponse:
    data = spec_data(study)
    rearrange(request, study, data, data["blocks"], block, "A study needs a timed test.")
    return redirect("study-design", study.name)


@study_view(Role.VIEWER)
@require_safe
def download(request: StudyRequest, study: Study) -> HttpResponse:
    return attachment(f"{study.name}.toml", to_toml(studies.spec_of(study)))


@study_view(Role.VIEWER)
@require_safe
def preview(request: StudyRequest, study: Study, number: int) -> HttpResponse:
    return redirect(recruiters.preview_link(get_object_or_404(study.waves, number=number)))


def _settings(section: Section) -> list[Setting]:
    return [setting for group in section.groups for setting in group.settings]


def _shown(setting: Setting, value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if value == 0:
        return setting.zero
    if setting.choices:
        return setting.choices[value]
    return f"{value:g}" if isinstance(value, float) else str(value)


def _text_facts(key: str, section: Section, texts: Data) -> list[tuple[str, str]]:
    if key == "consent":
        is_own = texts["consent"] != DEFAULT_TEXTS["consent"]
        return [("Consent page", "Your own text" if is_own else "Ninthcell’s sample text")]
    names = [setting.name for setting in _settings(section)]
    replaced = sum(texts[name] != DEFAULT_TEXTS[name] for name in names)
    return [("Instructions, buttons and messages", f"{replaced} of {len(names)} replaced")]


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{pluralize(count)}"


def _describe(block: TimedTest | Questionnaire, versions: dict[str, int]) -> str:
    if isinstance(block, Questionnaire):
        checks = sum(question.expected is not None for question in block.questions)
        among = f", with {_counted(checks, 'attention check')}" if checks else ""
        return _counted(len(block.questions), "question") + among
    design = block.design
    if isinstance(design, Forms):
        longest = max(map(len, design.forms.values()))
        puzzles = f"{_counted(len(design.forms), 'form')} of {_counted(longest, 'puzzle')}"
    elif isinstance(design, Sets):
        puzzles = f"{_counted(len(design.sets), 'puzzle')}, one from each set"
    else:
        puzzles = f"Up to {_counted(design.rules.max_items, 'puzzle')}, chosen adaptively"
    parameters = f"parameters v{version}" if (version := versions[block.name]) else "no parameters"
    return f"{puzzles} · {block.limit_ms / 1000:g} s each · bank {block.bank}, {parameters}"
