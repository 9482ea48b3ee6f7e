"""Endpoints for a load balancer or a monitor. They give no participant's data."""

from datetime import timedelta

from django.contrib.auth.decorators import login_not_required
from django.db import Error as DatabaseError
from django.http import HttpRequest, JsonResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache

from ninthcell.assessments.models import Sitting

_SCORING_LATE_AFTER = timedelta(seconds=30)


@login_not_required
@never_cache
def alive(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"alive": True})


@login_not_required
@never_cache
def ready(request: HttpRequest) -> JsonResponse:
    """Participants need only the database, so late scores are reported without failing."""
    waiting = Sitting.objects.filter(needs_scoring=True)
    try:
        late = waiting.filter(active_at__lt=timezone.now() - _SCORING_LATE_AFTER).exists()
    except DatabaseError:
        return JsonResponse({"database": False}, status=503)
    # What arrives here shows `ninthcell doctor` whether a proxy passes on host and scheme.
    asked_as = f"{request.scheme}://{request.get_host()}"
    return JsonResponse({"database": True, "scores_current": not late, "asked_as": asked_as})
