"""The live page. Its changing part is the same for every role, so sockets can share it."""

from django.http import HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.http import require_safe

from ninthcell.assessments.dashboard.access import Role, StudyRequest, study_view
from ninthcell.assessments.dashboard.watch import charts
from ninthcell.assessments.dashboard.watch.rehearsals import RehearsalForm, rehearsals_of
from ninthcell.assessments.domain.monitoring import distributions
from ninthcell.assessments.domain.monitoring.alerts import Alert, alerts_among
from ninthcell.assessments.domain.monitoring.items import ItemReport, item_reports
from ninthcell.assessments.domain.monitoring.people import recent_people
from ninthcell.assessments.domain.monitoring.progress import WaveProgress, attrition, widest_gap
from ninthcell.assessments.domain.monitoring.scope import Scope
from ninthcell.assessments.domain.monitoring.standing import ABANDONED, EXCLUDED, USABLE
from ninthcell.assessments.models import Study

Alerts = list[tuple[ItemReport, Alert]]


@study_view(Role.VIEWER)
@require_safe
def overview(request: StudyRequest, study: Study) -> HttpResponse:
    scope = Scope.chosen(study, request.GET)
    context = {
        "study": study,
        "scope": scope,
        "live": live_part(scope, alerts_of(scope)),
        "rehearsal_form": RehearsalForm(),
    }
    return render(request, "dashboard/watch/overview.html", context)


def alerts_of(scope: Scope) -> Alerts:
    return list(alerts_among(item_reports(scope)).items())


def live_part(scope: Scope, alerts: Alerts) -> str:
    progress, totals = WaveProgress.of(scope), scope.totals("block").get(0, {})
    pairs = distributions.latest_estimates(scope) if scope.is_simulated else []
    whereabouts = progress.whereabouts()
    context = {
        "scope": scope,
        "query": scope.query(),
        "people_url": reverse("study-people", args=[scope.study.name]),
        "alerts": alerts,
        "rehearsal": rehearsals_of(scope.study).first() if scope.is_simulated else None,
        "overdue": progress.overdue,
        "funnel": progress.funnel(),
        "groups": progress.groups(),
        "retained_unfinished": progress.count(
            lambda s: s.status == ABANDONED and not (s.excluded or s.needs_scoring)
        ),
        "recruiting": progress.recruiting(),
        "whereabouts": list(whereabouts.items()),
        "under_way": sum(whereabouts.values()),
        "reasons": progress.reasons(),
        "flags": progress.flags().most_common(),
        "forms": progress.forms(totals),
        "attrition": attrition(progress.groups()),
        "widest_gap": widest_gap(scope),
        "people": recent_people(scope),
        "abilities": distributions.abilities(totals),
        "recovery": distributions.recovery(totals),
        "points": len(pairs),
        "timeouts": sum(totals.get(f"{group} timeouts", 0) for group in (USABLE, EXCLUDED)),
        "scores_figure": charts.thetas(totals) if scope.has_theta else charts.sum_scores(totals),
        "times_figure": charts.response_times(totals, scope.block.limit_ms),
        "truth_figure": charts.estimates_against_truth(pairs) if pairs else "",
    }
    return render_to_string("dashboard/watch/live.html", context)
