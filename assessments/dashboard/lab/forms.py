"""What the forms of banks, calibrations and plans have in common."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest

from ninthcell.assessments.dashboard.access import current_user
from ninthcell.assessments.domain.jobs import create_job
from ninthcell.assessments.models import Job
from ninthcell.scoring.tables import MEGABYTE

MAX_UPLOAD_MB = 100
MAX_UPLOAD_FILES = 100
NAME_HELP = "Up to 50 letters, digits, hyphens and underscores."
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

    def cards(self) -> Iterator[dict[str, Any]]:
        for group in self.layout or [Group("", list(self.fields))]:
            rows = [[self[n] for n in row.split() if n in self.fields] for row in group.rows]
            if fields := [field for row in rows for field in row]:
                is_open = any(field.errors or self._is_changed(field) for field in fields)
                yield {"group": group, "rows": list(filter(None, rows)), "open": is_open}

    def _is_changed(self, field: forms.BoundField) -> bool:
        return field.field.has_changed(field.field.initial, field.value())


class JobForm(LabForm):
    """Starts a job of this `kind`."""

    kind: str

    def title(self) -> str:
        raise NotImplementedError

    def arguments(self) -> dict[str, Any]:
        return {"typed": {f.name: f.data for f in self if not isinstance(f.field, forms.FileField)}}

    def job_files(self) -> dict[str, bytes]:
        return {}

    def create_job(self) -> Job:
        return create_job(self.kind, self.title(), self.user, self.arguments(), self.job_files())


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
