"""Template tags for the frame around every page: `{% load shell %}`."""

from typing import Any, NamedTuple

from django import template
from django.http import HttpRequest
from django.urls import reverse

from ninthcell.assessments.dashboard.access import Role, StudyRequest, current_user
from ninthcell.assessments.domain import accounts
from ninthcell.assessments.domain.cautions import PROVISIONAL, cautions
from ninthcell.assessments.domain.monitoring.scope import Scope
from ninthcell.assessments.domain.studies import spec_of
from ninthcell.assessments.domain.texts import Texts
from ninthcell.assessments.models import Study

register = template.Library()

_SECTIONS = {
    "studies": "Studies",
    "banks": "Banks",
    "calibrations": "Calibrations",
    "plans": "Plans",
}
_TABS = {
    "study": "Live",
    "study-people": "People",
    "study-items": "Items",
    "study-design": "Design",
    "study-recruit": "Recruit",
    "study-pay": "Pay",
    "study-report": "Report",
    "study-data": "Data",
    "study-team": "Team",
    "study-log": "Log",
}
# These pages hold what lets a person take part or get paid.
_TABS_FOR_EDITORS = ("study-recruit", "study-pay")
_TABS_THAT_WATCH = ("study", "study-people", "study-items")


class Link(NamedTuple):
    label: str
    url: str
    is_current: bool


def _links(request: HttpRequest, labels: dict[str, str], *arguments: str) -> dict[str, Link]:
    """The current link is the longest one that the page's address starts with."""
    urls = {name: reverse(name, args=arguments) for name in labels}
    current = max(
        (url for url in urls.values() if request.path.startswith(url)), key=len, default=""
    )
    return {name: Link(labels[name], url, url == current) for name, url in urls.items()}


@register.simple_tag
def sections(request: HttpRequest) -> list[Link]:
    links = _links(request, _SECTIONS)
    return [links["studies"]] if is_guest(request) else list(links.values())


@register.simple_tag
def study_tabs(request: StudyRequest, study: Study, scope: object) -> list[Link]:
    """Live, People and Items keep showing the people, wave and block that were chosen."""
    hidden = () if can_edit(request) else _TABS_FOR_EDITORS
    query = scope.query() if isinstance(scope, Scope) else ""
    return [
        link._replace(url=link.url + query) if name in _TABS_THAT_WATCH else link
        for name, link in _links(request, _TABS, study.name).items()
        if name not in hidden
    ]


@register.simple_tag
def study_cautions(study: Study) -> dict[str, Any]:
    notes = cautions(study)
    return {
        "provisional": PROVISIONAL if PROVISIONAL in notes else "",
        "others": [note for note in notes if note != PROVISIONAL],
    }


@register.filter
def has_sample_consent(study: Study) -> bool:
    return spec_of(study).texts.consent == Texts().consent


@register.filter
def is_guest(request: HttpRequest) -> bool:
    return accounts.is_guest(current_user(request))


@register.filter
def can_edit(request: StudyRequest) -> bool:
    return request.role >= Role.EDITOR


@register.filter
def is_owner(request: StudyRequest) -> bool:
    return request.role >= Role.OWNER
