"""The constraints on the forms to assemble."""

from typing import Any

from django import forms
from django.http import HttpRequest

from ninthcell.assessments.dashboard.lab.forms import Group, ListField
from ninthcell.assessments.dashboard.lab.plan_forms import PlanForm, length_field, share_field
from ninthcell.assessments.domain.banks.contents import feature_levels
from ninthcell.assessments.models import Bank, Job

_COUNTS = range(1, 7)
_MOST_LEVELS = 12


class AssemblyForm(PlanForm):
    kind = "assemble"
    layout = (
        Group("Forms", ("version", "n_forms length", "templates", "match")),
        Group("Information", ("abilities", "tolerance")),
        Group(
            "Accuracy and time",
            ("min_accuracy max_accuracy max_seconds",),
            "Of each form. Accuracy is the expected proportion correct when θ ~ N(0, 1).",
        ),
        Group(
            "Feature counts",
            [f"feature_{n} minimum_{n} maximum_{n}" for n in _COUNTS],
            "How many items of a kind each form has.",
            folded=True,
        ),
        Group(
            "Required and barred items",
            ("required", "barred", "barred_templates"),
            "Separate ids with commas.",
            folded=True,
        ),
        Group("Search", ("time_limit", "gap"), folded=True),
    )
    n_forms = length_field("Number of forms", initial=2, max_value=50)
    length = length_field("Items in each", initial=12)
    templates = forms.ChoiceField(
        label="Templates across forms",
        choices=[
            ("any", "Whichever give the most information"),
            ("disjoint", "None in common, for a retest"),
            ("same", "The same in every form, as different clones"),
        ],
        initial="any",
        widget=forms.RadioSelect,
    )
    abilities = ListField(
        forms.FloatField(min_value=-6, max_value=6),
        most=25,
        label="Abilities that matter",
        help_text="Information is summed over these θ.",
        initial="-1, -0.5, 0, 0.5, 1",
        required=True,
    )
    tolerance = forms.FloatField(
        label="Largest difference between forms",
        help_text="In information, at each of those θ. Leave it empty for no limit.",
        initial=0.1,
        min_value=0,
        required=False,
    )
    min_accuracy = share_field("Least accuracy", required=False)
    max_accuracy = share_field("Most accuracy", required=False)
    max_seconds = forms.FloatField(label="Most seconds", min_value=1, required=False)
    required = ListField(label="Items that must be in a form")
    barred = ListField(label="Items to leave out")
    barred_templates = ListField(label="Templates to leave out")
    time_limit = forms.FloatField(
        label="Seconds to search for",
        help_text="You get the best forms found by then, and how much better others could be.",
        initial=30,
        min_value=1,
        max_value=600,
    )
    gap = share_field("Stop within this share of the best possible", initial=0.0001)

    def __init__(self, request: HttpRequest, bank: Bank, earlier: Job | None) -> None:
        super().__init__(request, bank, earlier)
        features = {n: v for n, v in feature_levels(bank).items() if len(v) <= _MOST_LEVELS}
        self._kinds = {f"{n} = {v}": (n, v) for n, values in features.items() for v in values}
        if not features:
            return
        self.fields["match"] = forms.MultipleChoiceField(
            label="With the same templates, clones must also agree in",
            choices=[(name, name) for name in features],
            widget=forms.CheckboxSelectMultiple,
            required=False,
        )
        kinds = [("", "–"), *((kind, kind) for kind in self._kinds)]
        for n in _COUNTS:
            self.fields |= {
                f"feature_{n}": forms.ChoiceField(
                    label="Items with", choices=kinds, required=False
                ),
                f"minimum_{n}": length_field("At least", min_value=0, required=False),
                f"maximum_{n}": length_field("At most", min_value=0, required=False),
            }

    def clean(self) -> None:
        given = self.cleaned_data
        if given.get("match") and given.get("templates") != "same":
            self.add_error("match", "This needs the same templates in every form.")
        for n in _COUNTS if self._kinds and not self.errors else ():
            if bool(given[f"feature_{n}"]) != bool(self._bounds(n)):
                self.add_error(f"feature_{n}", "Give both a kind of item and a number.")

    def title(self) -> str:
        given = self.cleaned_data
        forms = "1 form" if given["n_forms"] == 1 else f"{given['n_forms']} forms"
        return f"{forms} of {given['length']} items from {given['version']}"

    def arguments(self) -> dict[str, Any]:
        given = self.cleaned_data
        specification = {name: given[name] for name in self.declared_fields if name != "n_forms"}
        counts = [
            dict(zip(("column", "value"), self._kinds[kind], strict=True)) | self._bounds(n)
            for n in _COUNTS
            if (kind := given.get(f"feature_{n}"))
        ]
        specification |= {
            "forms": given["n_forms"],
            "match": given.get("match", []),
            "counts": counts,
        }
        return super().arguments() | {"specification": specification}

    def _bounds(self, n: int) -> dict[str, Any]:
        bounds = {side: self.cleaned_data[f"{side}_{n}"] for side in ("minimum", "maximum")}
        return {side: count for side, count in bounds.items() if count is not None}
