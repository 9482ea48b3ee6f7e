"""What the forms of banks, calibrations and plans have in common."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest

from ninthcell.assessments.dashboard.access import current_user
from ninthcell.assessments.domain.calibration.adoption import DROP, KEEP
from ninthcell.assessments.domain.studies import usable_parameters
from ninthcell.assessments.models import Bank, Job, ParameterSet
from ninthcell.scoring.table_files import MEGABYTE

MAX_UPLOAD_MB = 100
MAX_UPLOAD_FILES = 100
TABLES = ".csv,.tsv,.txt,.xlsx,.xls,.ods"


@dataclass(frozen=True)
class Group:
    """A card of fields. Names in one string, parted by spaces, share a row."""

    title: str
    rows: Sequence[str]
    text: str = ""
    folded: bool = False
    when: str = ""
    """`field=value`: the card applies only then, and common.js hides it otherwise."""


class LabForm(forms.Form):
    """Bound on POST. With an `earlier` job, it starts from what was typed for that one."""

    use_required_attribute = False
    layout: Sequence[Group] = ()

    def __init__(self, request: HttpRequest, earlier: Job | None = None) -> None:
        posted = request.method == "POST"
        super().__init__(
            request.POST if posted else None,
            request.FILES if posted else None,
            initial=earlier.arguments.get("typed") if earlier else None,
        )
        self.user, self.earlier = current_user(request), earlier

    @property
    def typed(self) -> dict[str, Any]:
        return {f.name: f.data for f in self if not isinstance(f.field, forms.FileField)}

    def cards(self) -> Iterator[dict[str, Any]]:
        for group in self.layout or [Group("", list(self.fields))]:
            rows = [[self[n] for n in row.split() if n in self.fields] for row in group.rows]
            if fields := [field for row in rows for field in row]:
                is_open = any(field.errors or self._is_changed(field) for field in fields)
                yield {"group": group, "rows": list(filter(None, rows)), "open": is_open}

    def _is_changed(self, field: forms.BoundField) -> bool:
        return field.field.has_changed(field.field.initial, field.value())


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class UploadField(forms.FileField):
    """A list of files within the limits. jobs.js applies them too, before anything is sent."""

    def __init__(self, *, many: bool = False, accept: str = TABLES, **options: Any) -> None:
        limits = {"data-max-bytes": MAX_UPLOAD_MB * MEGABYTE, "data-max-files": MAX_UPLOAD_FILES}
        attributes = limits | ({"accept": accept} if accept else {})
        widget = (FilesInput if many else forms.FileInput)(attributes)
        super().__init__(widget=widget, max_length=200, **options)

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        clean_one = super().clean
        given = data if isinstance(data, list) and data else [data or None]
        files: list[UploadedFile] = [file for one in given if (file := clean_one(one))]
        if sum(file.size or 0 for file in files) > MAX_UPLOAD_MB * MEGABYTE:
            raise forms.ValidationError(f"That is more than the limit of {MAX_UPLOAD_MB} MB.")
        if len({str(file.name).casefold() for file in files}) < len(files):
            raise forms.ValidationError("Two of these files have the same name.")
        return files


class ListField(forms.CharField):
    """Values parted by commas, semicolons or new lines; numbers also by spaces."""

    def __init__(self, each: forms.Field | None = None, most: int = 5000, **options: Any) -> None:
        super().__init__(**{"required": False, **options})
        self._each, self._most = each, most

    def clean(self, value: Any) -> list[Any]:
        text = super().clean(value)
        if isinstance(self._each, forms.FloatField) and re.search(r"\d,\d", text):
            raise forms.ValidationError("Use a point for decimals, and a space after each comma.")
        parts = re.split(r"[,;\s]" if self._each else r"[,;\n\t]", text)
        parts = [part.strip() for part in parts if part.strip()]
        if len(parts) > self._most:
            raise forms.ValidationError(f"Give at most {self._most:,}.")
        each: Callable[[str], Any] = self._each.clean if self._each else str
        return list(dict.fromkeys(each(p.replace("−", "-") if self._each else p) for p in parts))


class VersionField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def __init__(self, bank: Bank, user: User, wanted: str = "", **options: Any) -> None:
        """`wanted` is the number of the version to offer first, if not the bank's own."""
        versions = usable_parameters(bank, user).defer("columns")
        by_number = {str(version.version): version for version in versions}
        public = [version for version in by_number.values() if version.owner_id is None]
        first = by_number.get(wanted) or next(iter(public or by_number.values()), None)
        options = {"label": "Parameters", "initial": first and first.pk, **options}
        super().__init__(versions, empty_label=None, **options)

    def label_from_instance(self, obj: Any) -> str:
        return version_label(obj)


def version_label(version: ParameterSet) -> str:
    marks = ", provisional" * version.provisional + ", private" * bool(version.owner_id)
    return f"Version {version.version}{marks}: {version.source[:70]}"


def scaling_field() -> forms.TypedChoiceField:
    return forms.TypedChoiceField(
        label="Metric of the columns a and b",
        help_text="Only for parameters in catR's convention.",
        choices=[("1", "Logistic, D = 1"), ("1.702", "Normal, D = 1.702")],
        initial="1",
        coerce=float,
    )


def off_scale_field(label: str) -> forms.ChoiceField:
    return forms.ChoiceField(
        label=label,
        help_text="Parameters from different samples share a scale only if they were anchored, "
        "or the samples come from one population. Mixing two scales gives wrong θ.",
        choices=[
            (DROP, "Leave them without parameters, so that they count in no θ"),
            (KEEP, "Keep their parameters: I know that both sets are on one scale"),
        ],
        widget=forms.RadioSelect,
        required=False,
    )


def public_field(bank: Bank) -> forms.BooleanField:
    whose = "your" if bank.owner_id else "every researcher's"
    return forms.BooleanField(
        label="Use this version for new studies",
        help_text=f"It becomes the default of {whose} new studies on this bank. Otherwise it is "
        "private to you. Existing studies keep their version until you rescore them.",
        initial=bool(bank.owner_id),
        required=False,
    )
