"""The responses to calibrate on: those of studies, or files."""

from collections import Counter
from typing import Any

from django import forms
from django.db.models import Count
from django.http import HttpRequest

from ninthcell.assessments.dashboard.access import visible_studies
from ninthcell.assessments.dashboard.lab.forms import MAX_UPLOAD_MB, JobForm, UploadField
from ninthcell.assessments.domain.calibration.responses import usable_sittings
from ninthcell.assessments.domain.jobs import INPUTS, read_file
from ninthcell.assessments.models import Bank, Job, Sitting

_REAL, _SIMULATED = Sitting.Kind.REAL.value, Sitting.Kind.SIMULATED.value
# In the name of each table of an export of simulated people.
_SIMULATED_EXPORT = f"kind-{_SIMULATED}"


class ResponsesForm(JobForm):
    """A file's field is its role. One left empty takes the earlier job's file of that role."""

    source = forms.ChoiceField(
        label="Take them from",
        choices=[("studies", "Studies on this bank"), ("file", "A file")],
        initial="studies",
        widget=forms.RadioSelect,
    )
    people = forms.ChoiceField(
        label="They come from",
        help_text="Parameters from simulated people stay private and provisional.",
        choices=[(_REAL, "Real people"), (_SIMULATED, "Simulated people")],
        initial=_REAL,
        widget=forms.RadioSelect,
    )
    later_waves = forms.BooleanField(
        label="Include later waves",
        help_text="Each sitting then counts as a person, and practice makes items look easier.",
        required=False,
    )
    by_study = forms.BooleanField(
        label="Treat each study as a group",
        help_text="Gives each its own mean and SD, and tests the items for DIF. Use this if the "
        "studies recruited from different populations.",
        required=False,
    )
    responses = UploadField(
        help_text="Long (participant, item_id, correct, rt) or wide, as CSV or a workbook, up to "
        f"{MAX_UPLOAD_MB} MB.",
        required=False,
    )
    key = forms.CharField(
        help_text="Only if the file holds the options chosen: 7,6,8 or item1=7,item2=6.",
        max_length=100_000,
        required=False,
    )
    screen = forms.BooleanField(
        label="Apply the published exclusion rules", initial=True, required=False
    )
    person_covariates = UploadField(
        help_text="participant, and a column for each predictor of θ.", required=False
    )
    groups = UploadField(
        help_text="participant and group. Gives each group's mean and SD, and tests for DIF.",
        required=False,
    )

    def __init__(self, request: HttpRequest, bank: Bank | None, earlier: Job | None) -> None:
        super().__init__(request, earlier)
        self.bank = bank
        self._study_of_block: dict[int, str] = {}
        if bank:
            self._offer_blocks(bank)
        if "blocks" not in self.fields:
            for name in ("source", "later_waves", "by_study"):
                del self.fields[name]
        names = earlier.files.values_list("name", flat=True) if earlier else ()
        self._kept = {name.split("/")[1]: name for name in names if name.startswith(INPUTS)}
        for role in self._kept.keys() & self.fields.keys():
            file_name = self._kept[role].rpartition("/")[2]
            self.fields[role].help_text = f"Leave this empty to use {file_name} again."

    def _offer_blocks(self, bank: Bank) -> None:
        blocks = bank.block_banks.filter(study__in=visible_studies(self.user))
        rows = blocks.order_by("study__name", "block").values_list("pk", "study__name", "block")
        self._study_of_block = {pk: study for pk, study, _ in rows}
        if not rows:
            return
        first_wave = usable_sittings().filter(study__in=blocks.values("study"), wave__number=1)
        counted = first_wave.values_list("study__name", "kind").annotate(n=Count("pk"))
        counts = Counter({(study, kind): n for study, kind, n in counted})
        labels = {
            pk: f"{study}, block {block}: {counts[study, _REAL]:,} real and "
            f"{counts[study, _SIMULATED]:,} simulated people"
            for pk, study, block in rows
        }
        self.fields["blocks"] = forms.TypedMultipleChoiceField(
            label="Blocks",
            help_text="Only usable sittings count: those that the study's rules, or a "
            "researcher, retained.",
            choices=labels,
            initial=list(labels) if len(labels) == 1 else [],
            coerce=int,
            widget=forms.CheckboxSelectMultiple,
            required=False,
        )
        if {kind for _, kind in counts} & {_REAL, _SIMULATED} == {_SIMULATED}:
            self.fields["people"].initial = _SIMULATED

    def clean(self) -> None:
        if self.errors:
            return
        if self._from_studies:
            if not self._studies:
                self.add_error("blocks", "Choose at least one.")
            elif self.cleaned_data["by_study"] and len(self._studies) < 2:
                self.add_error("by_study", "This needs two studies or more.")
        elif not self.has_file("responses"):
            self.add_error("responses", "Choose a file.")
        elif self.cleaned_data["people"] == _REAL and _SIMULATED_EXPORT in self.data_name():
            self.add_error("people", "That file is an export of simulated people.")

    def data_name(self) -> str:
        if self._from_studies:
            return ", ".join(self._studies)
        return self._path("responses").rpartition("/")[2]

    def arguments(self) -> dict[str, Any]:
        given = self.cleaned_data
        return super().arguments() | {
            "bank": self.bank and self.bank.pk,
            "blocks": given["blocks"] if self._from_studies else [],
            "simulated": given["people"] == _SIMULATED,
            **{name: given.get(name) for name in ("later_waves", "by_study", "key", "screen")},
        }

    def job_files(self) -> dict[str, bytes]:
        return {} if self._from_studies else self.inputs("responses", "person_covariates", "groups")

    def has_file(self, role: str) -> bool:
        return bool(self.cleaned_data.get(role)) or role in self._kept

    def inputs(self, *roles: str) -> dict[str, bytes]:
        return {self._path(role): self._content(role) for role in roles if self.has_file(role)}

    @property
    def _from_studies(self) -> bool:
        return self.cleaned_data.get("source") == "studies"

    @property
    def _studies(self) -> list[str]:
        return sorted({self._study_of_block[pk] for pk in self.cleaned_data["blocks"]})

    def _path(self, role: str) -> str:
        files = self.cleaned_data.get(role)
        return f"{INPUTS}{role}/{files[0].name}" if files else self._kept[role]

    def _content(self, role: str) -> bytes:
        if files := self.cleaned_data.get(role):
            return bytes(files[0].read())
        assert self.earlier
        return read_file(self.earlier, self._kept[role])
