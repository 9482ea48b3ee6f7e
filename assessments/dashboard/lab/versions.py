"""Versions of a bank's parameters: downloading, uploading, and rescoring studies with one."""

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from ninthcell.assessments import tasks
from ninthcell.assessments.dashboard.access import Role, current_user, visible_studies
from ninthcell.assessments.dashboard.downloads import attachment
from ninthcell.assessments.dashboard.lab.forms import Group, LabForm, UploadField
from ninthcell.assessments.dashboard.lab.lookups import bank_or_404, version_or_404
from ninthcell.assessments.dashboard.lab.version_fields import (
    VersionField,
    off_scale_field,
    public_field,
    scaling_field,
)
from ninthcell.assessments.dashboard.posting import refusals_on
from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.bank_store import item_table
from ninthcell.assessments.domain.banks.management import may_manage
from ninthcell.assessments.domain.calibration import adoption
from ninthcell.assessments.models import Bank, BlockBank, ParameterSet
from ninthcell.scoring.writing import csv_chunks


class UploadForm(LabForm):
    layout = (
        Group("", ("file", "public")),
        Group("Items that the file leaves out", ("base", "off_scale")),
        Group("Parameters from catR", ("scaling",), folded=True),
    )
    file = UploadField(
        help_text="A row for each item: item_id, then alpha, beta, gamma; or mirt's a1, d, g, u; "
        "or catR's a, b, c, d. Values in alpha_sd or beta_sd mark an item as provisional."
    )
    scaling = scaling_field()

    def __init__(self, request: HttpRequest, bank: Bank) -> None:
        super().__init__(request)
        base = VersionField(
            bank, self.user, label="Take them from", help_text="Provisional items are always kept."
        )
        if base.initial:
            self.fields["base"] = base
            self.fields["off_scale"] = off_scale_field("If any of them are calibrated")
        if may_manage(bank, self.user):
            self.fields["public"] = public_field(bank)


class BlocksField(forms.ModelMultipleChoiceField):  # type: ignore[type-arg]
    """The blocks that a user can edit, on the version's bank, that it does not score yet."""

    widget = forms.CheckboxSelectMultiple

    def __init__(self, version: ParameterSet, user: User) -> None:
        self._items = set(version.columns["item_id"])
        editable = version.bank.block_banks.filter(study__in=visible_studies(user, Role.EDITOR))
        blocks = editable.exclude(parameter_set=version).select_related("study", "parameter_set")
        super().__init__(blocks.order_by("study__name", "block"), label="Studies")

    def label_from_instance(self, obj: BlockBank) -> str:
        label, now = f"{obj.study.name}, block {obj.block}", obj.parameter_set
        if now is None:
            return f"{label} (now without parameters)"
        lost = len(set(now.columns["item_id"]) - self._items)
        loss = f", with {lost:,} items that would no longer count in θ" if lost else ""
        return f"{label} (now version {now.version}{loss})"


class RescoreForm(LabForm):
    why = forms.CharField(label="Reason", help_text="It goes in each study's log.", max_length=500)

    def __init__(self, request: HttpRequest, version: ParameterSet) -> None:
        super().__init__(request)
        self.fields = {"blocks": BlocksField(version, self.user), **self.fields}


def show(request: HttpRequest, bank_name: str, number: int) -> HttpResponse:
    bank = bank_or_404(request, bank_name)
    version = version_or_404(request, bank, number)
    form = RescoreForm(request, version)
    if form.is_valid():
        with refusals_on(form), transaction.atomic():
            blocks = list(form.cleaned_data["blocks"])
            for block in blocks:
                studies.rescore(
                    block.study, block.block, version, form.user, form.cleaned_data["why"]
                )
            transaction.on_commit(tasks.start_scoring)
            names = ", ".join(dict.fromkeys(block.study.name for block in blocks))
            messages.success(request, f"Rescoring {names} with version {number}.")
            return redirect("version", bank.name, number)
    table = item_table(bank, version)
    provisional = int((table[["alpha_sd", "beta_sd"]] > 0).any(axis=1).sum())
    missing = int(table["alpha"].isna().sum())
    in_use = bank.block_banks.filter(parameter_set=version, study__in=visible_studies(form.user))
    context = {
        "bank": bank,
        "version": version,
        "is_default": version == bank.latest_parameters(),
        "counts": {
            "Calibrated": len(table) - provisional - missing,
            "Provisional": provisional,
            "Without parameters": missing,
        },
        "in_use": in_use.values_list("study__name", flat=True).order_by("study__name").distinct(),
        "form": form,
    }
    return render(request, "dashboard/lab/version.html", context)


def download(request: HttpRequest, bank_name: str, number: int) -> HttpResponse:
    """In the form that `score` and the upload page read."""
    bank = bank_or_404(request, bank_name)
    version = version_or_404(request, bank, number)
    table = item_table(bank, version).dropna(subset="alpha")
    table = table.filter(list(dict.fromkeys(["item_id", *adoption.IDENTIFYING, *version.columns])))
    return attachment(f"{bank.name}-v{number}.csv", b"".join(csv_chunks(table)))


def upload(request: HttpRequest, bank_name: str) -> HttpResponse:
    bank = bank_or_404(request, bank_name)
    form = UploadForm(request, bank)
    if form.is_valid():
        given = form.cleaned_data
        with refusals_on(form):
            proposal = adoption.from_file(
                bank, given.get("base"), given["file"][0], given["scaling"]
            )
            version = adoption.adopt(
                proposal,
                current_user(request),
                public=given.get("public", False),
                off_scale=given.get("off_scale", ""),
            )
            return announce(request, version)
    return render(request, "dashboard/lab/version_upload.html", {"bank": bank, "form": form})


def announce(request: HttpRequest, version: ParameterSet) -> HttpResponse:
    messages.success(request, f"Saved as version {version.version}. No score has changed.")
    return redirect("version", version.bank.name, version.version)
