"""What the forms of plans share, and starting a study from a plan."""

from typing import Any

from django import forms
from django.http import HttpRequest

from ninthcell.assessments.dashboard.lab.forms import NAME_HELP, JobForm, LabForm
from ninthcell.assessments.dashboard.lab.version_fields import VersionField
from ninthcell.assessments.models import Bank, Job


def share_field(label: str, **options: Any) -> forms.FloatField:
    return forms.FloatField(label=label, min_value=0, max_value=1, **options)


def length_field(label: str, **options: Any) -> forms.IntegerField:
    return forms.IntegerField(label=label, **{"min_value": 1, "max_value": 500, **options})


class PlanForm(JobForm):
    def __init__(self, request: HttpRequest, bank: Bank, earlier: Job | None) -> None:
        super().__init__(request, earlier)
        self.bank = bank
        wanted = request.GET.get("version", "")
        self.fields["version"] = VersionField(bank, self.user, wanted, simulated=True)

    def arguments(self) -> dict[str, Any]:
        version = self.cleaned_data["version"]
        return super().arguments() | {"bank": self.bank.pk, "version": version.pk}


class StartForm(LabForm):
    name = forms.CharField(label="Name of the study", help_text=NAME_HELP, max_length=50)

    def __init__(self, request: HttpRequest, designs: list[dict[str, Any]]) -> None:
        super().__init__(request)
        if len(designs) > 1:
            self.fields["design"] = forms.TypedChoiceField(
                choices=[(n, _in_brief(design)) for n, design in enumerate(designs)],
                coerce=int,
                widget=forms.RadioSelect,
            )
        self.order_fields(["design"])


def _in_brief(design: dict[str, Any]) -> str:
    figures = design["summary"]
    timed = ", {mean_minutes:.1f} minutes, cost {cost:,.0f}" if figures["cost"] is not None else ""
    return str(design["name"]) + (" (r² {r2:.2f}" + timed + ")").format(**figures)
