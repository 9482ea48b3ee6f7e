"""Keeping what is slow to compute from a study until the study changes."""

import threading
from collections.abc import Callable, Hashable
from functools import wraps
from typing import TypeVar

from ninthcell.assessments.domain.scores import score_pending
from ninthcell.assessments.domain.snapshot import snapshot
from ninthcell.assessments.models import Study

Part = TypeVar("Part", bound=Hashable)
Result = TypeVar("Result")
Computation = Callable[[Study, Part], Result]

_MOST_KEPT = 8


def once_per_revision(compute: Computation[Part, Result]) -> Computation[Part, Result]:
    """The result is shared, so never change it. It covers every answer stored so far."""
    kept: dict[Hashable, tuple[Hashable, Result]] = {}
    # Requests that arrive together wait for one computation, as each would slow participants down.
    one_at_a_time = threading.Lock()

    @wraps(compute)
    def current(study: Study, part: Part) -> Result:
        score_pending(study)
        with one_at_a_time, snapshot():
            study = Study.objects.get(pk=study.pk)
            # A deleted study's id can be used again, but not its secret.
            key, revision = (study.secret, part), (study.revision, study.data_revision)
            entry = kept.pop(key, None)
            if entry is None or entry[0] != revision:
                entry = revision, compute(study, part)
            kept[key] = entry
            if len(kept) > _MOST_KEPT:
                del kept[next(iter(kept))]
            return entry[1]

    return current
