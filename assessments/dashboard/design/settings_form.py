"""A form over one table of a study's spec, such as a wave or a block."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from hashlib import sha256
from operator import getitem
from typing import Any, NamedTuple

import msgspec
from django import forms

from ninthcell.assessments.dashboard.design.fields import Setting, make_field, type_at
from ninthcell.scoring.errors import InputError

Data = dict[str, Any]


class Group(NamedTuple):
    title: str
    settings: Sequence[Setting]
    text: str = ""
    when: str = ""
    """Shown only for these values of a field, as in `kind=forms sets`."""


class SettingsForm(forms.Form):
    # What the form held when it was drawn, so that nobody overwrites a colleague unawares.
    seen = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(
        self,
        table: type,
        values: Data,
        groups: Sequence[Group],
        is_locked: Callable[[str], bool],
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self._values, self._groups = values, groups
        self._settings = [setting for group in groups for setting in group.settings]
        for setting in self._settings:
            field = make_field(
                setting, type_at(table, setting.path), value_at(values, setting.path)
            )
            field.disabled = is_locked(setting.path)
            self.fields[setting.name] = field
        drawn = [(self.fields[s.name].initial, is_locked(s.path)) for s in self._settings]
        self.fields["seen"].initial = sha256(repr(drawn).encode()).hexdigest()[:16]

    @property
    def is_editable(self) -> bool:
        return not all(self.fields[setting.name].disabled for setting in self._settings)

    def groups(self) -> Iterator[tuple[Group, list[forms.BoundField]]]:
        for group in self._groups:
            yield group, [self[setting.name] for setting in group.settings]

    def clean(self) -> None:
        current = self.fields["seen"].initial
        if self.is_editable and self.cleaned_data.get("seen") not in ("", current):
            self.data = {**{name: self.data[name] for name in self.data}, "seen": current}
            raise forms.ValidationError(
                "Someone changed these settings, or opened the study, after you loaded this page. "
                "Nothing was saved. Save again to replace their values with the ones below."
            )

    def write(self) -> None:
        """Put what was changed into the values. The rest stays exactly as it was stored."""
        for setting in self._settings:
            if setting.name in self.changed_data:
                parent = value_at(self._values, setting.path.rpartition(".")[0])
                parent[setting.name] = msgspec.to_builtins(self.cleaned_data[setting.name])

    def in_own_words(self, error: InputError) -> InputError:
        """The spec's messages name keys of a study file, and this form has labels."""
        text = re.sub(r"(?<!\d) - at `[^`]*`$", "", str(error))
        for setting in self._settings:
            text = text.replace(f"`{setting.name}`", f"“{setting.label}”")
        return InputError(text)


def value_at(values: Data, path: str) -> Any:
    return reduce(getitem, filter(None, path.split(".")), values)
