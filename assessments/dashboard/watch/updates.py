"""The database's side of a live page: what has changed, and who may still see it."""

import math
import time
from collections.abc import Collection, Mapping
from typing import NamedTuple

from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest

from ninthcell.assessments.dashboard.access import role_of
from ninthcell.assessments.dashboard.watch.overview import Alerts, alerts_of, live_part
from ninthcell.assessments.domain.monitoring.scope import Scope
from ninthcell.assessments.models import Study

# Arrivals and rehearsals move on even while no worker raises the study's revision.
REFRESH_SECONDS = 3.0
_ALERT_SECONDS = 5.0


class Update(NamedTuple):
    html: str
    allowed: set[str]
    """The session keys that may be sent it."""


def may_watch(session_key: str | None, study: Study) -> bool:
    """Read afresh, as a socket outlives a sign-out, a new password or a lost role."""
    request = HttpRequest()
    request.session = SessionStore(session_key)
    return role_of(get_user(request), study) is not None


class Updates:
    """Of one scope of one study."""

    def __init__(self, study_id: int, query: Mapping[str, str]) -> None:
        self._study, self._query = Study.objects.filter(pk=study_id), query
        self._revisions: tuple[int, int] | None = None
        self._built_at = self._alerts_at = -math.inf
        self._alerts: Alerts = []

    def poll(self, sessions: Collection[str], always: bool = False) -> Update | None:
        """None if nothing is due."""
        now, revisions = time.monotonic(), self._study.values_list("revision", "data_revision")
        current = next(iter(revisions.all()), None)
        if current == self._revisions and now < self._built_at + REFRESH_SECONDS and not always:
            return None
        self._revisions, self._built_at = current, now
        if (study := self._study.first()) is None:
            return Update("", set())
        scope = Scope.chosen(study, self._query)
        if now >= self._alerts_at + _ALERT_SECONDS:
            self._alerts, self._alerts_at = alerts_of(scope), now
        html = live_part(scope, self._alerts)
        return Update(html, {key for key in sessions if may_watch(key, study)})
