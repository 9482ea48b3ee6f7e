"""Template tags for the frame around every page: `{% load shell %}`."""

from typing import Any, NamedTuple

from django import template
from django.http import HttpRequest
from django.urls import reverse

from ninthcell.assessments.dashboard.access import Role, StudyRequest
from ninthcell.assessments.domain.cautions import PROVISIONAL, cautions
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


class Link(NamedTuple):
    label: str
    url: str
    is_current: bool


def _links(request: HttpRequest, labels: dict[str, str], *arguments: str) -> list[Link]:
    """The current link is the longest one that the page's address starts with."""
    urls = {label: reverse(name, args=arguments) for name, label in labels.items()}
    current = max(
        (url for url in urls.values() if request.path.startswith(url)), key=len, default=""
    )
    return [Link(label, url, url == current) for label, url in urls.items()]


@register.simple_tag
def sections(request: HttpRequest) -> list[Link]:
    return _links(request, _SECTIONS)


@register.simple_tag
def study_tabs(request: StudyRequest, study: Study) -> list[Link]:
    hidden = () if request.role >= Role.EDITOR else _TABS_FOR_EDITORS
    return _links(request, {n: label for n, label in _TABS.items() if n not in hidden}, study.name)


@register.simple_tag
def study_cautions(study: Study) -> dict[str, Any]:
    notes = cautions(study)
    return {
        "provisional": PROVISIONAL if PROVISIONAL in notes else "",
        "others": [note for note in notes if note != PROVISIONAL],
    }


@register.filter
def can_edit(request: StudyRequest) -> bool:
    return request.role >= Role.EDITOR


@register.filter
def is_owner(request: StudyRequest) -> bool:
    return request.role >= Role.OWNER
