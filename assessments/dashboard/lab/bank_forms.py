"""The three ways of adding a bank, and starting a study on one."""

from typing import Any

from django import forms
from django.http import HttpRequest

from ninthcell.assessments.dashboard.lab.forms import (
    MAX_UPLOAD_FILES,
    MAX_UPLOAD_MB,
    NAME_HELP,
    Group,
    JobForm,
    LabForm,
    UploadField,
)
from ninthcell.assessments.dashboard.lab.version_fields import VersionField, scaling_field
from ninthcell.assessments.dashboard.posting import refusals_on
from ninthcell.assessments.domain.bank_store import check_bank_name
from ninthcell.assessments.domain.banks import MAX_TEMPLATES, USUAL_TEMPLATES, archives
from ninthcell.assessments.domain.banks.management import MARS_BANK, check_new_name
from ninthcell.assessments.domain.jobs import UPLOADS
from ninthcell.assessments.domain.presets import PRESETS, preset_spec, spec_for_design
from ninthcell.assessments.domain.spec import StudySpec
from ninthcell.assessments.models import Bank, Job


class BankForm(JobForm):
    kind = "bank"
    source: str
    verb: str

    def title(self) -> str:
        return f"{self.verb} the bank {self.cleaned_data['name']}"

    def arguments(self) -> dict[str, Any]:
        given = {name: value for name, value in self.cleaned_data.items() if name != "uploaded"}
        return super().arguments() | {"source": self.source, **given}

    def job_files(self) -> dict[str, bytes]:
        return {UPLOADS + file.name: file.read() for file in self.cleaned_data.get("uploaded", ())}


class FetchForm(BankForm):
    """Its files are pinned by checksum, so whoever fetches it gives every lab the same bank."""

    source, verb = "fetch", "Fetch"
    accept = forms.BooleanField(
        label="I accept these terms",
        error_messages={"required": "The MaRs-IB can be fetched only under these terms."},
    )

    def clean(self) -> None:
        with refusals_on(self):
            check_bank_name(MARS_BANK)
        self.cleaned_data |= {"name": MARS_BANK, "shared": True}


class NamedBankForm(BankForm):
    name = forms.CharField(help_text=NAME_HELP, max_length=50)
    shared = forms.BooleanField(
        label="Share with every researcher on this server",
        help_text="Otherwise it is open to you, and to people who work on a study that uses it.",
        required=False,
    )

    def __init__(self, request: HttpRequest, earlier: Job | None = None) -> None:
        super().__init__(request, earlier)
        if not self.user.is_superuser:
            del self.fields["shared"]

    def clean(self) -> None:
        if name := self.cleaned_data.get("name"):
            with refusals_on(self, "name"):
                check_new_name(name, shared=self.cleaned_data.get("shared", False))


class GenerateForm(NamedBankForm):
    source, verb = "generate", "Generate"
    layout = (
        Group("", ("name", "templates", "seed", "shared")),
        Group("For research on distractors", ("minimal_difference",), folded=True),
    )
    templates = forms.IntegerField(
        help_text="Each gives three clones, and a person meets one of them at most.",
        initial=USUAL_TEMPLATES,
        min_value=1,
        max_value=MAX_TEMPLATES,
    )
    seed = forms.IntegerField(
        help_text="The same seed gives the same bank. Leave it empty for puzzles that no other "
        "lab has.",
        min_value=0,
        max_value=2**53,
        required=False,
    )
    minimal_difference = forms.BooleanField(
        label="Add minimal-difference clones",
        help_text="Their answer is always the option most like the others, so they can be solved "
        "without the matrix. Leave them out of any test whose scores matter.",
        required=False,
    )


class UploadForm(NamedBankForm):
    source, verb = "upload", "Import"
    layout = (
        Group("", ("name", "uploaded", "shared")),
        Group("Terms", ("licence", "credit"), "For your own items. The MaRs-IB has its own."),
        Group("Parameters from catR", ("scaling",), folded=True),
    )
    uploaded = UploadField(
        label="Files",
        many=True,
        accept="",
        help_text=f"Up to {MAX_UPLOAD_FILES} files and {MAX_UPLOAD_MB} MB in all. Put more, or "
        f"folders, in a .zip or .tar.gz, which may hold {archives.MAX_FILES:,} files and expand to "
        f"{archives.MAX_UNPACKED_MB} MB.",
    )
    licence = forms.CharField(max_length=2000, required=False)
    credit = forms.CharField(max_length=2000, required=False)
    scaling = scaling_field()


class StudyForm(LabForm):
    name = forms.CharField(label="Name of the study", help_text=NAME_HELP, max_length=50)

    def __init__(self, request: HttpRequest, bank: Bank) -> None:
        super().__init__(request)
        self.bank = bank
        version = VersionField(bank, self.user)
        offered = [
            (name, preset.description)
            for name, preset in PRESETS.items()
            if (bank.kind == Bank.Kind.MARS or preset.bank != MARS_BANK)
            and (version.initial or not name.endswith("adaptive"))
        ]
        usual = "mars-short" if bank.kind == Bank.Kind.MARS else "demo"
        self.fields["preset"] = forms.ChoiceField(label="Design", choices=offered, initial=usual)
        if version.initial:
            self.fields["version"] = version

    def spec(self) -> StudySpec:
        preset = self.cleaned_data["preset"]
        if preset == "demo":
            # Only its design: the demo also lets anyone in, and shows people their scores.
            return spec_for_design(self.bank, PRESETS[preset].design(self.bank))
        return preset_spec(preset, self.bank.name, self.user)
