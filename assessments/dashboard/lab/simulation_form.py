"""The designs to simulate and compare."""

from typing import Any

import msgspec
from django import forms
from django.http import HttpRequest

from ninthcell.assessments.dashboard.lab.forms import Group, ListField
from ninthcell.assessments.dashboard.lab.plan_forms import PlanForm, length_field, share_field
from ninthcell.assessments.domain.banks.contents import published_forms
from ninthcell.assessments.domain.jobs import visible_jobs
from ninthcell.assessments.domain.spec import Adaptive
from ninthcell.assessments.models import Bank, Job
from ninthcell.scoring.adaptive import AdaptiveRules, Costs

MOST_DESIGNS = 7
_ADAPTIVE_TESTS = range(1, 4)
_RULES, _COSTS = AdaptiveRules(), Costs()


def _adaptive_fields() -> dict[str, forms.Field]:
    return {
        "max_items": length_field("Most items", required=False),
        "min_items": length_field("Fewest items", initial=_RULES.min_items),
        "target_se": share_field("Stop at this SE", required=False),
        "max_seconds": forms.FloatField(
            label="Stop after seconds", min_value=0, max_value=86_400, required=False
        ),
        "criterion": forms.ChoiceField(
            label="Choose each item for",
            choices=[
                ("variance", "Least expected variance"),
                ("variance-per-second", "Precision per second"),
                ("information", "Most information"),
            ],
            initial=_RULES.criterion,
        ),
        "max_exposure": forms.FloatField(
            label="Share who may see one item",
            initial=_RULES.max_exposure,
            min_value=0.05,
            max_value=1,
        ),
        "new_items": length_field("New items mixed in", initial=0, min_value=0, max_value=100),
    }


class SimulationForm(PlanForm):
    kind = "simulate"
    layout = (
        Group("Fixed forms", ("version", "known", "best_lengths")),
        *(
            Group(
                f"Adaptive test {n}",
                (
                    f"max_items_{n} min_items_{n} target_se_{n} max_seconds_{n}",
                    f"criterion_{n} max_exposure_{n} new_items_{n}",
                ),
                "Give its most items to include it. A share of 1 turns exposure control off.",
                folded=n > 1,
            )
            for n in _ADAPTIVE_TESTS
        ),
        Group(
            "Cost", ("study_size hourly_pay fee other_minutes",), "In any currency, before bonuses."
        ),
        Group("Simulation", ("participants", "parameter_error"), folded=True),
    )
    best_lengths = ListField(
        length_field(""),
        most=MOST_DESIGNS,
        label="The best single form of each length",
        help_text="Such as 12, 24.",
        initial="12",
    )
    study_size = forms.IntegerField(
        label="People to pay", initial=600, min_value=1, max_value=10**8
    )
    hourly_pay = forms.FloatField(
        label="Pay an hour", initial=_COSTS.hourly_pay, min_value=0, max_value=1e9
    )
    fee = share_field("Recruiter's fee, such as 0.33", initial=_COSTS.fee)
    other_minutes = forms.FloatField(
        label="Minutes before the test", initial=_COSTS.other_minutes, min_value=0, max_value=1440
    )
    participants = forms.IntegerField(
        label="People to simulate", initial=10_000, min_value=100, max_value=200_000
    )
    parameter_error = forms.BooleanField(
        label="Let the true parameters differ from these by their standard errors",
        help_text="For a version that came from a calibration.",
        required=False,
    )

    def __init__(self, request: HttpRequest, bank: Bank, earlier: Job | None) -> None:
        super().__init__(request, bank, earlier)
        assemblies = visible_jobs(self.user).filter(
            kind="assemble", status=Job.Status.DONE, arguments__bank=bank.pk
        )
        self._known = {
            str(job.pk): job.result["designs"][0] | {"name": f"Plan {job.pk}: {job.title}"}
            for job in assemblies
        }
        for name, design in published_forms(bank).items():
            self._known[name] = {"name": name, "design": msgspec.to_builtins(design)}
        if self._known:
            self.fields["known"] = forms.MultipleChoiceField(
                label="Assembled and published forms",
                choices=[(key, design["name"]) for key, design in self._known.items()],
                initial=request.GET.getlist("known"),
                widget=forms.CheckboxSelectMultiple,
                required=False,
            )
        if "known" in request.GET:
            self.fields["best_lengths"].initial = ""
        for n in _ADAPTIVE_TESTS:
            self.fields |= {f"{name}_{n}": field for name, field in _adaptive_fields().items()}
        self.fields["max_items_1"].initial = _RULES.max_items

    def clean(self) -> None:
        if not self.errors and not 1 <= self._n_designs() <= MOST_DESIGNS:
            raise forms.ValidationError(f"Choose from 1 to {MOST_DESIGNS} designs.")

    def title(self) -> str:
        count = self._n_designs()
        return f"{count} design{'s' * (count > 1)} on {self.cleaned_data['version']}"

    def arguments(self) -> dict[str, Any]:
        given = self.cleaned_data
        return super().arguments() | {
            "designs": self._designs(),
            "costs": {name: given[name] for name in Costs.__struct_fields__ if name in given},
            **{name: given[name] for name in ("best_lengths", "participants", "parameter_error")},
        }

    def _n_designs(self) -> int:
        return len(self._designs()) + len(self.cleaned_data["best_lengths"])

    def _designs(self) -> list[dict[str, Any]]:
        given = self.cleaned_data
        designs = [self._known[key] for key in given.get("known", ())]
        for n in _ADAPTIVE_TESTS:
            rules: dict[str, Any] = {name: given[f"{name}_{n}"] or 0 for name in _adaptive_fields()}
            if rules["max_items"]:
                design = Adaptive(
                    AdaptiveRules(**rules, exposure_control=rules["max_exposure"] < 1)
                )
                designs.append({"name": "", "design": msgspec.to_builtins(design)})
        return designs
