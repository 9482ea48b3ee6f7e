"""Form fields made from the spec's own types, so that each limit is stated once."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from django import forms
from django.core.validators import RegexValidator
from msgspec import inspect

_MOST_RADIO_BUTTONS = 6


class Setting(NamedTuple):
    path: str
    """Within the edited table, as in `bonus.maximum`."""
    label: str
    help: str = ""
    choices: Mapping[str, str] | None = None
    rows: int = 0
    """Makes it a text area."""
    zero: str = "0"
    """What 0 means, for the summary."""

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]


class Text(forms.CharField):
    """A browser's line endings and padding are not a change."""

    def to_python(self, value: Any) -> Any:
        text = super().to_python(value)
        return text.replace("\r\n", "\n") if text else text

    def has_changed(self, initial: Any, data: Any) -> bool:
        return not self.disabled and self.to_python(initial) != self.to_python(data)


class Lines(Text):
    """A list of texts, one to a line. An empty line between two may be meant, so it stays."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        text = (self.prepare_value(value) or "").strip()
        return [line.strip() for line in text.split("\n")] if text else []


class Moment(forms.DateTimeField):
    widget = forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")

    def has_changed(self, initial: Any, data: Any) -> bool:
        """The widget shows no seconds."""
        return super().has_changed(initial and initial.replace(second=0), data)


def type_at(table: type, path: str) -> inspect.Type:
    found = inspect.type_info(table)
    for key in path.split("."):
        assert isinstance(found, inspect.StructType)
        found = next(field.type for field in found.fields if field.name == key)
    return found


def make_field(setting: Setting, kind: inspect.Type, value: Any) -> forms.Field:
    nullable = isinstance(kind, inspect.UnionType)
    if isinstance(kind, inspect.UnionType):
        kind = kind.types[0]
    common: dict[str, Any] = {"label": setting.label, "help_text": setting.help, "initial": value}
    if setting.choices is not None:
        is_short = (
            isinstance(kind, inspect.LiteralType) and len(setting.choices) <= _MOST_RADIO_BUTTONS
        )
        widget = forms.RadioSelect if is_short else forms.Select
        return forms.ChoiceField(choices=list(setting.choices.items()), widget=widget, **common)
    match kind:
        case inspect.BoolType():
            return forms.BooleanField(required=False, **common)
        case inspect.IntType():
            return forms.IntegerField(min_value=kind.ge, max_value=kind.le, **common)
        case inspect.FloatType():
            return forms.FloatField(
                min_value=kind.ge, max_value=kind.le, required=not nullable, **common
            )
        case inspect.DecimalType():
            common["initial"] = Decimal(value)
            return forms.DecimalField(decimal_places=2, **common)
        case inspect.DateTimeType():
            common["initial"] = value and datetime.fromisoformat(value).astimezone(UTC)
            return Moment(required=False, **common)
        case inspect.ListType():
            return Lines(required=False, widget=_text_widget(setting.rows), **common)
    assert isinstance(kind, inspect.StrType)
    pattern = kind.pattern and RegexValidator(
        kind.pattern, "This is not in the form described above."
    )
    return Text(
        required=bool(kind.min_length or not re.search(kind.pattern or "", "")),
        max_length=kind.max_length,
        empty_value=None if nullable else "",
        validators=[pattern] if pattern else [],
        # A one-line field would drop the line breaks that a study file put in.
        widget=_text_widget(setting.rows or 2 * ("\n" in (value or ""))),
        **common,
    )


def _text_widget(rows: int) -> forms.Widget:
    if rows:
        return forms.Textarea({"rows": rows, "dir": "auto"})
    return forms.TextInput({"dir": "auto"})
