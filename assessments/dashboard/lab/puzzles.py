"""Browsing a bank's puzzles, with their answers, features and parameters."""

from typing import Any

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from ninthcell.assessments.dashboard.access import current_user
from ninthcell.assessments.dashboard.lab.lookups import bank_or_404
from ninthcell.assessments.dashboard.lab.version_fields import VersionField
from ninthcell.assessments.dashboard.paging import page_of
from ninthcell.assessments.domain.bank_store import data_uris
from ninthcell.assessments.models import Item, ParameterSet

_PUZZLES_A_PAGE = 12
_SYMBOLS = {"alpha": "α", "beta": "β", "gamma": "γ", "psi": "ψ"}

Parameters = dict[str, dict[str, float]]


class FilterForm(forms.Form):
    use_required_attribute = False
    find = forms.CharField(label="Item or template", max_length=100, required=False)
    order = forms.ChoiceField(
        choices=[
            ("", "As in the bank"),
            ("easy", "Easiest first"),
            ("hard", "Hardest first"),
            ("sharp", "Most discriminating first"),
        ],
        required=False,
    )


def browse(request: HttpRequest, bank_name: str) -> HttpResponse:
    bank = bank_or_404(request, bank_name)
    versions = VersionField(bank, current_user(request), simulated=True)
    form = FilterForm({"version": versions.initial, **request.GET.dict()})
    if versions.initial:
        form.fields["version"] = versions
    else:
        del form.fields["order"]
    form.is_valid()
    version = form.cleaned_data.get("version")
    parameters = _by_item(version)
    items = bank.items.order_by("practice", "id")
    if find := form.cleaned_data.get("find"):
        items = items.filter(Q(label__iexact=find) | Q(family__iexact=find))
    labels = list(items.values_list("label", flat=True))
    if order := form.cleaned_data.get("order"):
        labels.sort(key=lambda label: _rank(parameters.get(label), order))
    page = page_of(request, labels, _PUZZLES_A_PAGE)
    shown = {item.label: item for item in items.filter(label__in=list(page))}
    images = data_uris(shown.values())
    cards = [_card(shown[label], images, parameters.get(label)) for label in page]
    context = {"bank": bank, "form": form, "page": page, "puzzles": cards}
    return render(request, "dashboard/lab/puzzles.html", context)


def _by_item(version: ParameterSet | None) -> Parameters:
    columns = dict(version.columns) if version else {"item_id": []}
    rows = zip(columns.pop("item_id"), *columns.values(), strict=True)
    return {label: dict(zip(columns, values, strict=True)) for label, *values in rows}


def _rank(parameters: dict[str, float] | None, order: str) -> float:
    """Difficulty is the θ at which the curve is halfway up. Items without one come last."""
    if not parameters or parameters["alpha"] <= 0:
        return float("inf")
    difficulty = parameters["beta"] / parameters["alpha"]
    return {"easy": difficulty, "hard": -difficulty, "sharp": -parameters["alpha"]}[order]


def _card(item: Item, images: dict[str, str], known: dict[str, float] | None) -> dict[str, Any]:
    shown = [name for name in _SYMBOLS if known and (known[name] or name != "psi")]
    return {
        "item": item,
        "matrix": images[item.matrix],
        "options": [images[digest] for digest in item.options],
        # As pairs, since a template would take a feature named `items` for the dictionary's own.
        "features": list(item.features.items()),
        "parameters": [(_SYMBOLS[name], known[name]) for name in shown] if known else [],
        "provisional": bool(known and (known["alpha_sd"] or known["beta_sd"])),
    }
