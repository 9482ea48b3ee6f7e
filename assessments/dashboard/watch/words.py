"""How the pages about participants name things and write numbers: `{% load watch %}`."""

from datetime import datetime

from django import template

from ninthcell.assessments.domain.exports.methods import REASON_WORDS
from ninthcell.assessments.domain.monitoring import standing
from ninthcell.assessments.domain.monitoring.alerts import BROKEN_IMAGE, WRONG_KEY
from ninthcell.assessments.domain.monitoring.progress import BY_RESEARCHER
from ninthcell.assessments.domain.monitoring.scope import Scope
from ninthcell.assessments.domain.report import cells
from ninthcell.assessments.domain.report.cells import NONE
from ninthcell.assessments.domain.scores import FLAGS

register = template.Library()

_NAMES = {
    **standing.GROUPS,
    **{reason: words.capitalize() for reason, words in REASON_WORDS.items()},
    standing.UNFINISHED: "Did not finish",
    BY_RESEARCHER: "A researcher’s verdict",
    WRONG_KEY: "Likely wrong key",
    BROKEN_IMAGE: "Likely broken image",
}
_TONES = {standing.USABLE: "success", standing.EXCLUDED: "error", standing.ACTIVE: "info"}


@register.filter
def named(key: str) -> str:
    return _NAMES.get(key) or key.replace("_", " ").capitalize()


@register.filter
def tone(group: str) -> str:
    return _TONES.get(group, "")


@register.filter
def meaning(flag: str) -> str:
    return FLAGS.get(flag, "")


@register.filter
def number(value: float | None, decimals: int = 0) -> str:
    return NONE if value is None else cells.number(value, decimals)


@register.filter
def percent(share: float | None) -> str:
    return NONE if share is None else f"{share:.0%}"


@register.filter
def points(difference: float | None) -> str:
    if difference is None:
        return NONE
    whole = round(100 * difference)
    return f"+{whole}" if whole > 0 else number(whole)


@register.filter
def seconds(milliseconds: float | None) -> str:
    return NONE if milliseconds is None else f"{milliseconds / 1000:.1f} s"


@register.filter
def moment(when: datetime) -> str:
    return f"{when.day} {when:%b, %H:%M}"


@register.filter
def from_one(position: int | None) -> str:
    return NONE if position is None else str(position + 1)


@register.simple_tag
def query_with(scope: Scope, **changes: object) -> str:
    return scope.query(**changes)
