"""The Pay tab: lists to paste, the record of what was paid, and Prolific's export."""

from http import HTTPStatus
from typing import Any

import pandas as pd
from django import forms
from django.contrib import messages
from django.db.models import Sum
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from ninthcell.assessments.dashboard.access import Role, StudyRequest, current_user, study_view
from ninthcell.assessments.dashboard.paging import page_of
from ninthcell.assessments.dashboard.posting import (
    as_id,
    form_for,
    refusals_as_messages,
    refusals_on,
)
from ninthcell.assessments.dashboard.results.waiting import once_scored
from ninthcell.assessments.domain.monitoring.scope import Scope
from ninthcell.assessments.domain.payments import lists, payouts, submissions
from ninthcell.assessments.domain.payments.ledger import Ledger, ledger
from ninthcell.assessments.domain.payments.lists import APPROVAL, BONUS, money
from ninthcell.assessments.domain.payments.mismatches import ADVICE
from ninthcell.assessments.models import Sitting, Study, Wave
from ninthcell.scoring.errors import InputError

_ROWS_PER_PAGE = 20


class ExportForm(forms.Form):
    file = forms.FileField(
        label="Prolific’s export",
        help_text="The study’s demographic data, as CSV or .xlsx. Only ids and statuses are kept.",
    )


# Going Back must not show a list that has since been paid.
@study_view(Role.EDITOR)
@never_cache
@once_scored
def page(request: StudyRequest, study: Study) -> HttpResponse:
    scope = Scope.chosen(study, request.GET)
    wave, form = scope.wave, form_for(request, ExportForm)
    if form.is_valid():
        with refusals_on(form, "file"):
            file = form.cleaned_data["file"]
            rows, changed = submissions.import_submissions(wave, file, current_user(request))
            news = f"{changed:,} new or changed" if changed else "nothing has changed"
            messages.success(request, f"Read {rows:,} submissions: {news}.")
            return _back(wave)
    owed = ledger(study, wave.number)
    paid = wave.payouts.filter(purpose=BONUS).aggregate(total=Sum("total"), people=Sum("people"))
    mismatches = _rows(request, "mismatches", owed.mismatches)
    for row in mismatches.object_list:
        row["bonus"] = money(row["cents"])
        row["here"] = Sitting.Status(row["status"]).label if row["status"] else ""
    context = {
        "study": study,
        "scope": scope,
        "spec": scope.spec,
        "wave": wave,
        "is_prolific": scope.spec.recruitment.source == "prolific",
        "ledger": owed,
        "paid": paid,
        "approvals": _list(request, wave, owed, APPROVAL),
        "bonuses": _list(request, wave, owed, BONUS),
        "to_review": _rows(request, "review", owed.to_review),
        "problems": [(name, n, ADVICE[name]) for name, n in owed.problems.items()],
        "mismatches": mismatches,
        "payouts": page_of(request, wave.payouts.all(), _ROWS_PER_PAGE, "payouts"),
        "form": form,
    }
    return render(request, "dashboard/results/pay.html", context)


@study_view(Role.EDITOR)
@require_POST
def copied(request: StudyRequest, study: Study) -> HttpResponse:
    """The page's script calls this, and shows any text that comes back as a warning."""
    wave = Scope.chosen(study, request.GET).wave
    try:
        lists.note_copy(wave, request.POST.get("list", ""), current_user(request))
    except InputError as error:
        return HttpResponse(str(error), "text/plain; charset=utf-8", HTTPStatus.CONFLICT)
    return HttpResponse(status=HTTPStatus.NO_CONTENT)


@study_view(Role.EDITOR)
@require_POST
def discard(request: StudyRequest, study: Study) -> HttpResponse:
    wave = Scope.chosen(study, request.GET).wave
    lists.discard_copy(wave, request.POST.get("list", "").replace("\0", ""))
    return _back(wave)


@study_view(Role.EDITOR)
@require_POST
def mark(request: StudyRequest, study: Study) -> HttpResponse:
    wave = Scope.chosen(study, request.GET).wave
    with refusals_as_messages(request):
        sealed = request.POST.get("list", "")
        payout, repeated = payouts.record_payout(wave, sealed, current_user(request))
        if payout is None:
            messages.info(request, "That list is already marked. It is recorded once.")
        else:
            messages.success(request, f"Marked {payouts.describe(payout)}.")
        if payout and repeated:
            messages.warning(
                request,
                f"{repeated:,} on that list had been marked before, perhaps in another tab. "
                "If you pasted both lists, they were paid twice.",
            )
    return _back(wave)


@study_view(Role.EDITOR)
@require_POST
def undo(request: StudyRequest, study: Study) -> HttpResponse:
    wave, pk = Scope.chosen(study, request.GET).wave, as_id(request.POST.get("payout"))
    if pk and (payout := wave.payouts.filter(pk=pk).first()):
        payouts.undo_payout(payout, current_user(request))
        messages.success(request, "The mark is taken back, and those people are due again.")
    return _back(wave)


@study_view(Role.EDITOR)
@require_POST
def forget(request: StudyRequest, study: Study) -> HttpResponse:
    wave = Scope.chosen(study, request.GET).wave
    submissions.forget_submissions(wave, current_user(request))
    messages.success(request, "Prolific’s statuses are removed.")
    return _back(wave)


def _back(wave: Wave) -> HttpResponse:
    query = {"wave": wave.number} if wave.number > 1 else None
    return redirect(reverse("study-pay", args=[wave.study.name], query=query))


def _rows(request: StudyRequest, name: str, frame: pd.DataFrame) -> Any:
    shown = page_of(request, range(len(frame)), _ROWS_PER_PAGE, name)
    shown.object_list = frame.iloc[list(shown)].to_dict("records")
    return shown


def _list(request: StudyRequest, wave: Wave, owed: Ledger, purpose: str) -> dict[str, Any] | None:
    name, due = ("bonuses", owed.bonuses) if purpose == BONUS else ("approvals", owed.approvals)
    if taken := wave.copied_lists.filter(purpose=purpose).first():
        shown = lists.as_sealed(wave, taken.sealed, owed.people)
        return {"name": name, "copied": taken, "lines": shown, "sealed": taken.sealed}
    if not due.lists:
        return None
    turned = page_of(request, due.lists, 1, name)
    return {"name": name, "page": turned, "lines": turned[0], "sealed": lists.seal(wave, turned[0])}
