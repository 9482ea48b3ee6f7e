"""Fields for choosing a version of a bank's parameters, and for making a new one."""

from typing import Any

from django import forms
from django.contrib.auth.models import User

from ninthcell.assessments.domain.bank_access import usable_parameters
from ninthcell.assessments.domain.calibration.adoption import DROP, KEEP
from ninthcell.assessments.models import Bank


class VersionField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def __init__(
        self, bank: Bank, user: User, wanted: str = "", *, simulated: bool = False, **options: Any
    ) -> None:
        """`wanted` is the number of the version to offer first, if not the bank's own.

        Versions from simulated people are offered only with `simulated`.
        """
        versions = usable_parameters(bank, user).defer("columns")
        versions = versions if simulated else versions.filter(simulated=False)
        first = min(
            versions,
            key=lambda one: (str(one.version) != wanted, bool(one.owner_id), one.simulated),
            default=None,
        )
        options = {"label": "Parameters", "initial": first and first.pk, **options}
        super().__init__(versions, empty_label=None, **options)

    def label_from_instance(self, obj: Any) -> str:
        status = ", simulated" if obj.simulated else ", provisional" * obj.provisional
        return f"Version {obj.version}{status}{', private' * bool(obj.owner_id)}: {obj.source[:70]}"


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
