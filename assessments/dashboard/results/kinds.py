"""Whose results a page shows: real or simulated people's, in every wave and block."""

from django.http import HttpRequest

from ninthcell.assessments.domain.monitoring.scope import Scope
from ninthcell.assessments.models import Study


def whole_study(request: HttpRequest, study: Study) -> Scope:
    return Scope.chosen(study, {"kind": request.GET.get("kind")})


def file_name(scope: Scope, ending: str) -> str:
    return f"{scope.study.name}-{'simulated-' * scope.is_simulated}{ending}"
