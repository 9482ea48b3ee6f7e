"""The switch between real and simulated people."""

from django.http import HttpRequest

from ninthcell.assessments.domain.monitoring.scope import REAL, SIMULATED


def chosen_kind(request: HttpRequest) -> str:
    return SIMULATED if request.GET.get("kind") == SIMULATED else REAL


def kind_context(kind: str) -> dict[str, object]:
    simulated = kind == SIMULATED
    return {"simulated": simulated, "kind_query": f"?kind={SIMULATED}" if simulated else ""}
