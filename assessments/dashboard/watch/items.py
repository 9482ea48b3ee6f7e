"""How a block's items are doing: all of them, and one."""

from collections.abc import Callable

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from ninthcell.assessments.dashboard.access import Role, StudyRequest, study_view
from ninthcell.assessments.dashboard.paging import page_of
from ninthcell.assessments.dashboard.watch import charts
from ninthcell.assessments.domain.bank_store import data_uris
from ninthcell.assessments.domain.monitoring.alerts import alerts_among
from ninthcell.assessments.domain.monitoring.items import ItemReport, item_reports
from ninthcell.assessments.domain.monitoring.scope import Scope
from ninthcell.assessments.models import Item, Study

_PAGE_SIZE = 50
_COLUMNS: dict[str, tuple[str, Callable[[ItemReport], float | None]]] = {
    "n": ("People", lambda report: report.n),
    "observed": ("Correct", lambda report: report.observed),
    "expected": ("Expected", lambda report: report.expected),
    "difference": ("Difference", lambda report: report.difference),
    "rt": ("Mean RT", lambda report: report.mean_rt),
    "timeouts": ("Timeouts", lambda report: report.timeouts),
    "faults": ("Faults", lambda report: report.faults),
}


@study_view(Role.VIEWER)
@require_safe
def items(request: StudyRequest, study: Study) -> HttpResponse:
    scope, order = Scope.chosen(study, request.GET), request.GET.get("sort", "")
    reports = item_reports(scope)
    alerts = alerts_among(reports)
    rows = [(report, alerts.get(report)) for report in reports]
    if column := _COLUMNS.get(order.removeprefix("-")):
        value, sign = column[1], -1 if order.startswith("-") else 1
        rows.sort(key=lambda row: (value(row[0]) is None, sign * (value(row[0]) or 0)))
    else:
        rows.sort(key=lambda row: row[1] is None)
    headings = [
        {
            "label": label,
            "sorted": {name: "ascending", f"-{name}": "descending"}.get(order),
            "query": scope.query(sort=f"-{name}" if order == name else name),
        }
        for name, (label, _) in _COLUMNS.items()
    ]
    context = {
        "study": study,
        "scope": scope,
        "query": scope.query(),
        "headings": headings,
        "alerts": len(alerts),
        "page": page_of(request, rows, _PAGE_SIZE),
    }
    return render(request, "dashboard/watch/items.html", context)


@study_view(Role.VIEWER)
@require_safe
def item(request: StudyRequest, study: Study, item_id: int) -> HttpResponse:
    scope = Scope.chosen(study, request.GET)
    puzzle = get_object_or_404(Item, pk=item_id, bank__in=study.block_banks.values("bank"))
    unseen = ItemReport(puzzle.pk, puzzle.label, puzzle.key, len(puzzle.options), {})
    reports = item_reports(scope)
    report = next((report for report in reports if report.id == puzzle.pk), unseen)
    images, known = data_uris([puzzle]), scope.items
    parameters = []
    if known and puzzle.bank_id == scope.pinned.bank_id and puzzle.label in known.ids:
        row = known.ids.index(puzzle.label)
        parameters = [("α", known.alpha[row]), ("β", known.beta[row]), ("γ", known.gamma[row])]
    context = {
        "study": study,
        "scope": scope,
        "item": puzzle,
        "report": report,
        "alert": alerts_among(reports).get(report),
        "parameters": parameters,
        "matrix": images[puzzle.matrix],
        "options": list(zip(report.options(), map(images.get, puzzle.options), strict=True)),
        "accuracy_figure": report.n
        and charts.accuracy_by_ability(report.bands(), report.has_parameters),
        "times_figure": charts.item_times(report.cells, scope.block.limit_ms),
    }
    return render(request, "dashboard/watch/item.html", context)
