"""Finding people, and what a list shows of each."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from django.db.models import F, FilteredRelation, Q, QuerySet

from ninthcell.assessments.domain.monitoring.progress import WaveProgress, place_name
from ninthcell.assessments.domain.monitoring.scope import REAL, SIMULATED, Scope
from ninthcell.assessments.domain.monitoring.standing import (
    ABANDONED,
    ACTIVE,
    EXCLUDED,
    FINISHED,
    SCORING,
    USABLE,
    Standing,
)
from ninthcell.assessments.domain.sittings.entry import pseudonym
from ninthcell.assessments.models import Invitation, Sitting, Study, Submission
from ninthcell.assessments.models.sitting import VERDICT

PAGE_SIZE = 50
RECENT = 20
_SCORE = ("n_items", "n_correct", "theta", "se")


class Person(NamedTuple):
    standing: Standing
    place: str
    """The screen of someone who has not finished."""
    id: int
    participant: str
    arrived_at: datetime
    true_theta: float | None
    n_items: int | None
    n_correct: int | None
    theta: float | None
    se: float | None


class Filters(NamedTuple):
    """A blank field lets everyone through."""

    group: str = ""
    reason: str = ""
    flag: str = ""
    form: str = ""


class Page(NamedTuple):
    people: list[Person]
    total: int
    older: int | None
    newer: int | None
    """The ids that the neighbouring pages start beyond."""


def recent_people(scope: Scope) -> list[Person]:
    """Those whose sittings changed last, newest arrival first so that rows keep their order."""
    latest = scope.latest_shares().values("sitting")[:RECENT]
    return _people(scope, Sitting.objects.filter(pk__in=latest).order_by("-id"), RECENT)


def page_of_people(
    progress: WaveProgress, filters: Filters, before: int | None = None, after: int | None = None
) -> Page:
    """Newest first. Pages are cut by id, so that arrivals do not shift them and none is slower."""
    scope = progress.scope
    condition, test = _conditions(progress, filters)
    total = progress.count(test)
    sittings = scope.sittings().alias(verdict=VERDICT).filter(condition)
    if not total:
        # The totals know that there is nobody, which the database would learn by reading everyone.
        sittings = sittings.filter(pk=0)
    if after is not None:
        found = _people(scope, sittings.filter(pk__gt=after).order_by("id"), PAGE_SIZE + 1)
        people, has_newer, has_older = found[:PAGE_SIZE][::-1], len(found) > PAGE_SIZE, True
    else:
        sittings = sittings if before is None else sittings.filter(pk__lt=before)
        found = _people(scope, sittings.order_by("-id"), min(PAGE_SIZE + 1, max(total, 1)))
        people, has_newer, has_older = found[:PAGE_SIZE], before is not None, len(found) > PAGE_SIZE
    if not people:
        return Page([], total, None, None)
    return Page(
        people, total, people[-1].id if has_older else None, people[0].id if has_newer else None
    )


def find_person(study: Study, text: str, *, by_recruiter_id: bool) -> str | None:
    """The pseudonym of whoever has this pseudonym or recruiter id, and has come or is listed."""
    spellings = list(dict.fromkeys([text, text.lower(), text.upper()])) if by_recruiter_id else []
    candidates = [*(pseudonym(study, REAL, spelling) for spelling in spellings), text.lower()]
    come = study.sittings.filter(kind__in=[REAL, SIMULATED], participant__in=candidates)
    known = set(come.values_list("participant", flat=True))
    invited = Invitation.objects.filter(wave__study=study, recruiter_id__in=spellings)
    known.update(pseudonym(study, REAL, i) for i in invited.values_list("recruiter_id", flat=True))
    if not known:
        exported = Submission.objects.filter(wave__study=study, participant__in=candidates)
        known = set(exported.values_list("participant", flat=True))
    return next((candidate for candidate in candidates if candidate in known), None)


def starting_with(scope: Scope, text: str) -> list[Person]:
    """People of this wave whose pseudonym starts so."""
    prefix = text.lower()
    if not re.fullmatch(r"p[0-9a-f]{0,15}", prefix):
        return []
    # A range can use the index on pseudonyms, and so can sorting by them.
    span = (prefix.ljust(16, "0"), prefix.ljust(16, "f"))
    sittings = scope.study.sittings.filter(kind=scope.kind, participant__range=span)
    in_wave = sittings.alias(own_wave=F("wave") + 0).filter(own_wave=scope.wave.pk)
    return _people(scope, in_wave.order_by("participant"), PAGE_SIZE)


def place_of(scope: Scope, standing: Standing) -> str:
    under_way = standing.status in (ACTIVE, ABANDONED)
    return place_name(scope.spec, standing.block, standing.stage) if under_way else ""


def _people(scope: Scope, sittings: QuerySet[Sitting], most: int) -> list[Person]:
    own = FilteredRelation("scores", condition=Q(scores__block=scope.block.name))
    columns = [f"own__{name}" if name in _SCORE else name for name in Person._fields[2:]]
    rows = sittings.annotate(own=own).values_list(*Standing._fields, *columns)[:most]
    split = len(Standing._fields)
    return [
        Person(standing := Standing._make(row[:split]), place_of(scope, standing), *row[split:])
        for row in rows
    ]


def _conditions(progress: WaveProgress, filters: Filters) -> tuple[Q, Callable[[Standing], bool]]:
    """A test of standings, and the query that finds the sittings whose standing passes it."""
    group, reason, flag, form = filters

    def test(standing: Standing) -> bool:
        return (
            group in ("", standing.group)
            and reason in ("", *standing.rules_broken)
            and flag in ("", *standing.flags_raised)
            and form in ("", progress.form_of(standing.form))
        )

    judged = Q(status=FINISHED, needs_scoring=False)
    condition = {
        "": Q(),
        USABLE: judged & Q(verdict=False),
        EXCLUDED: judged & Q(verdict=True),
        SCORING: Q(status=FINISHED, needs_scoring=True),
    }.get(group, Q(status=group))
    passing = [standing for standing in progress.standings if test(standing)]
    for column, wanted in (("reasons", reason), ("flags", flag), ("form", form)):
        if wanted and passing:
            condition &= Q(**{f"{column}__in": {getattr(standing, column) for standing in passing}})
    return condition, test
