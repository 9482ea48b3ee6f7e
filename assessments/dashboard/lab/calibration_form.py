"""The model, method and scale of a calibration.

The choices are listed here because `scoring.calibration` loads Numba, which the server must not.
"""

from typing import Any

from django import forms
from django.http import HttpRequest

from ninthcell.assessments.dashboard.lab.forms import Group, ListField, UploadField
from ninthcell.assessments.dashboard.lab.responses_form import ResponsesForm
from ninthcell.assessments.dashboard.lab.version_fields import VersionField
from ninthcell.assessments.domain.banks.contents import feature_levels
from ninthcell.assessments.models import Bank, Job

MODELS = {
    "1pl": "1PL: difficulty",
    "2pl": "2PL: difficulty and discrimination",
    "3pl": "3PL: also guessing",
    "4pl": "4PL: also lapses",
    **{f"amis{n}": f"Explanatory Model {n} of Zorowitz et al." for n in range(1, 7)},
}
METHODS = {
    "laplace": "Laplace: quick, and stable on small samples",
    "mcmc": "MCMC with hierarchical priors: for publication",
    "mcmc plain": "MCMC with plain priors",
    "map": "Maximum a posteriori, with plain priors",
    "ml": "Marginal maximum likelihood: needs a large sample",
}
_PRIORS = {"alpha": "log α", "beta": "β", "gamma": "logit γ", "psi": "logit ψ"}
# These name a clone, and explain nothing about it.
_NOT_FEATURES = ("template", "family", "item", "item_id")


class CalibrationForm(ResponsesForm):
    kind = "calibrate"
    layout = (
        Group("Responses", ("source", "people")),
        Group("Studies", ("blocks", "later_waves", "by_study"), when="source=studies"),
        Group("File", ("responses", "key", "screen"), when="source=file"),
        Group("Model", ("model", "method", "guessing")),
        Group("Scale", ("version", "scale", "released")),
        Group(
            "Explanatory features and response times",
            ("features", "item_features", "rt_covariates", "response_times"),
            folded=True,
        ),
        Group("People", ("person_covariates", "groups"), folded=True, when="source=file"),
        Group(
            "Priors",
            [f"{kind}_mean {kind}_sd" for kind in _PRIORS],
            "Normal priors to use in place of the defaults. Give both numbers or neither.",
            folded=True,
        ),
        Group("MCMC", ("draws", "target_accept", "seed"), folded=True),
    )
    model = forms.ChoiceField(choices=MODELS, initial="2pl")
    method = forms.ChoiceField(choices=METHODS, initial="laplace")
    guessing = forms.FloatField(
        label="Fix guessing at",
        help_text="If empty, 1PL and 2PL have none, 3PL and 4PL estimate it, and explanatory "
        "models use 0.25.",
        min_value=0,
        max_value=0.9,
        required=False,
    )
    item_features = UploadField(
        help_text="For explanatory models: item_id, template, and a column for each feature.",
        required=False,
    )
    rt_covariates = forms.BooleanField(
        label="Add the paper's covariates from response times", required=False
    )
    response_times = forms.BooleanField(
        label="Report the mixed model of response times", required=False
    )
    draws = forms.IntegerField(
        label="Draws in each chain",
        help_text="If empty, a run that fails its checks is repeated for longer.",
        min_value=20,
        max_value=10_000,
        required=False,
    )
    target_accept = forms.FloatField(
        label="Target acceptance rate",
        help_text="Raise it to 0.95 or more if there are divergences.",
        min_value=0.5,
        max_value=0.999,
        required=False,
    )
    seed = forms.IntegerField(initial=1, min_value=0, max_value=2**32 - 1)

    def __init__(self, request: HttpRequest, bank: Bank | None, earlier: Job | None) -> None:
        super().__init__(request, bank, earlier)
        for kind, name in _PRIORS.items():
            self.fields[f"{kind}_mean"] = forms.FloatField(
                label=f"Mean of {name}", min_value=-20, max_value=20, required=False
            )
            self.fields[f"{kind}_sd"] = forms.FloatField(
                label=f"SD of {name}", min_value=0.001, max_value=100, required=False
            )
        if bank:
            self._describe(bank)

    def _describe(self, bank: Bank) -> None:
        if features := [name for name in feature_levels(bank) if name not in _NOT_FEATURES]:
            del self.fields["item_features"]
            self.fields["features"] = forms.MultipleChoiceField(
                label="Features that explanatory models use",
                choices=[(name, name) for name in features],
                initial=[name for name in features if name != "shape_set"],
                widget=forms.CheckboxSelectMultiple,
                required=False,
            )
        options = bank.items.filter(practice=False).values_list("options", flat=True)
        if len(counts := set(map(len, options))) == 1:
            self.fields["guessing"].initial = round(1 / counts.pop(), 4)
            self.fields["model"].initial = "3pl"
        version = VersionField(bank, self.user, label="Start from")
        if version.initial:
            self.fields["version"] = version
            self.fields["scale"] = forms.ChoiceField(
                label="Anchors",
                choices=[
                    (
                        "anchored",
                        "Hold its calibrated items fixed, if it has any, to keep its scale",
                    ),
                    ("free", "None: estimate every item, with this sample as mean 0 and SD 1"),
                ],
                initial="anchored",
                widget=forms.RadioSelect,
            )
            self.fields["released"] = ListField(
                label="Calibrated items to estimate afresh",
                help_text="Such as anchors that have drifted. Separate ids with commas.",
            )

    @property
    def _explanatory(self) -> bool:
        return bool(self.cleaned_data["model"].startswith("amis"))

    def clean(self) -> None:
        if self.errors:
            return
        given, priors = self.cleaned_data, self._priors()
        features = "features" if "features" in self.fields else "item_features"
        faults = [
            (
                features,
                self._explanatory and not (given[features] or self.has_file(features)),
                "This model needs features.",
            ),
            (
                "method",
                self._explanatory and (given["method"] not in ("laplace", "mcmc") or priors),
                "Explanatory models have their own priors, and need one of the first two methods.",
            ),
            ("method", given["method"] == "ml" and priors, "Maximum likelihood uses no priors."),
            *((f"{k}_sd", None in p, "Give both a mean and an SD.") for k, p in priors.items()),
        ]
        super().clean()
        for field, is_fault, message in faults:
            if is_fault:
                self.add_error(field, message)

    def _priors(self) -> dict[str, tuple[Any, Any]]:
        given = self.cleaned_data
        pairs = {kind: (given[f"{kind}_mean"], given[f"{kind}_sd"]) for kind in _PRIORS}
        return {kind: pair for kind, pair in pairs.items() if pair != (None, None)}

    def title(self) -> str:
        given = self.cleaned_data
        model = f"Model {given['model'][-1]}" if self._explanatory else given["model"].upper()
        method = given["method"].split()[0]
        method = "Laplace" if method == "laplace" else method.upper()
        guessing = f", guessing fixed at {given['guessing']:g}" if given["guessing"] else ""
        return f"{model} by {method} on {self.data_name()}{guessing}"

    def arguments(self) -> dict[str, Any]:
        given = self.cleaned_data
        method, _, priors = given["method"].partition(" ")
        return super().arguments() | {
            "version": given["version"].pk if "version" in given else None,
            "anchored": given.get("scale") == "anchored",
            "released": given.get("released", []),
            "features": given.get("features", []) if self._explanatory else [],
            "response_times": given["response_times"],
            "sampling": {name: given[name] for name in ("draws", "target_accept")},
            "options": {
                **{name: given[name] for name in ("model", "guessing", "rt_covariates", "seed")},
                "method": method,
                "priors": priors or None,
                "item_priors": self._priors(),
            },
        }

    def job_files(self) -> dict[str, bytes]:
        return super().job_files() | (self.inputs("item_features") if self._explanatory else {})
