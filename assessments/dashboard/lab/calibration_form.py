"""What to calibrate on, and how.

The choices are listed here because `scoring.calibration` loads Numba, which the server must not.
"""

from typing import Any

from django import forms
from django.db.models import Count
from django.http import HttpRequest

from ninthcell.assessments.dashboard.access import visible_studies
from ninthcell.assessments.dashboard.lab.forms import (
    MAX_UPLOAD_MB,
    Group,
    LabForm,
    ListField,
    UploadField,
    VersionField,
)
from ninthcell.assessments.domain.banks.contents import feature_levels
from ninthcell.assessments.domain.calibration.responses import usable_sittings
from ninthcell.assessments.domain.jobs import INPUTS, read_file
from ninthcell.assessments.models import Bank, Job, Sitting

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
_FILES = ("responses", "item_features", "person_covariates", "groups")
# These name a clone, and explain nothing about it.
_NOT_FEATURES = ("template", "family", "item", "item_id")


class CalibrationForm(LabForm):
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
    source = forms.ChoiceField(
        label="Take them from",
        choices=[("studies", "Studies on this bank"), ("file", "A file")],
        initial="studies",
        widget=forms.RadioSelect,
    )
    people = forms.ChoiceField(
        label="They come from",
        help_text="Parameters from simulated people stay private and provisional.",
        choices=[("real", "Real people"), ("simulated", "Simulated people")],
        initial="real",
        widget=forms.RadioSelect,
    )
    later_waves = forms.BooleanField(
        label="Include later waves",
        help_text="Each sitting then counts as a person, and practice makes items look easier.",
        required=False,
    )
    by_study = forms.BooleanField(
        label="Treat each study as a group",
        help_text="Gives each its own mean and SD, and tests the items for DIF. Use this if the "
        "studies recruited from different populations.",
        required=False,
    )
    responses = UploadField(
        help_text="Long (participant, item_id, correct, rt) or wide, as CSV or a workbook, up to "
        f"{MAX_UPLOAD_MB} MB.",
        required=False,
    )
    key = forms.CharField(
        help_text="Only if the file holds the options chosen: 7,6,8 or item1=7,item2=6.",
        max_length=100_000,
        required=False,
    )
    screen = forms.BooleanField(
        label="Apply the published exclusion rules", initial=True, required=False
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
    person_covariates = UploadField(
        help_text="participant, and a column for each predictor of θ.", required=False
    )
    groups = UploadField(
        help_text="participant and group. Gives each group's mean and SD, and tests for DIF.",
        required=False,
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
        super().__init__(request, earlier)
        self.bank = bank
        for kind, name in _PRIORS.items():
            self.fields[f"{kind}_mean"] = forms.FloatField(
                label=f"Mean of {name}", min_value=-20, max_value=20, required=False
            )
            self.fields[f"{kind}_sd"] = forms.FloatField(
                label=f"SD of {name}", min_value=0.001, max_value=100, required=False
            )
        if bank:
            self._describe(bank)
        if "blocks" not in self.fields:
            for name in ("source", "later_waves", "by_study"):
                del self.fields[name]
        inputs = earlier.files.filter(name__startswith=INPUTS) if earlier else None
        names = inputs.values_list("name", flat=True) if inputs is not None else ()
        self._kept = {name.split("/")[1]: name for name in names}
        for role in self._kept.keys() & self.fields.keys():
            file_name = self._kept[role].split("/")[2]
            self.fields[role].help_text = f"Leave this empty to use {file_name} again."

    def _describe(self, bank: Bank) -> None:
        if blocks := self._blocks(bank):
            self.fields["blocks"] = forms.TypedMultipleChoiceField(
                label="Blocks",
                help_text="Only usable sittings count: those that the study's rules, or a "
                "researcher, retained.",
                choices=blocks,
                initial=[pk for pk, _ in blocks] if len(blocks) == 1 else [],
                coerce=int,
                widget=forms.CheckboxSelectMultiple,
                required=False,
            )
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

    def _blocks(self, bank: Bank) -> list[tuple[int, str]]:
        blocks = bank.block_banks.filter(study__in=visible_studies(self.user))
        first_wave = usable_sittings().filter(study__in=blocks.values("study"), wave__number=1)
        counted = first_wave.values_list("study", "kind").annotate(n=Count("pk"))
        counts = {(study, kind): n for study, kind, n in counted}
        rows = blocks.order_by("study__name", "block")
        return [
            (
                pk,
                f"{name}, block {block}: {counts.get((study, Sitting.Kind.REAL), 0):,} real and "
                f"{counts.get((study, Sitting.Kind.SIMULATED), 0):,} simulated people",
            )
            for pk, study, name, block in rows.values_list("pk", "study", "study__name", "block")
        ]

    @property
    def _from_studies(self) -> bool:
        return self.cleaned_data.get("source") == "studies"

    @property
    def _explanatory(self) -> bool:
        return bool(self.cleaned_data["model"].startswith("amis"))

    def _has(self, role: str) -> bool:
        return bool(self.cleaned_data.get(role)) or role in self._kept

    def clean(self) -> None:
        if self.errors:
            return
        given, features = self.cleaned_data, "features" if "features" in self.fields else _FILES[1]
        priors = self._priors()
        faults = [
            ("blocks", self._from_studies and not given["blocks"], "Choose at least one."),
            ("responses", not (self._from_studies or self._has("responses")), "Choose a file."),
            (
                "by_study",
                self._from_studies and given["by_study"] and len(given["blocks"]) < 2,
                "This needs two studies or more.",
            ),
            (features, self._explanatory and not self._has(features), "This model needs features."),
            (
                "method",
                self._explanatory and (given["method"] not in ("laplace", "mcmc") or priors),
                "Explanatory models have their own priors, and need one of the first two methods.",
            ),
            ("method", given["method"] == "ml" and priors, "Maximum likelihood uses no priors."),
            *((f"{k}_sd", None in p, "Give both a mean and an SD.") for k, p in priors.items()),
        ]
        for field, is_fault, message in faults:
            if is_fault:
                self.add_error(field, message)

    def _priors(self) -> dict[str, tuple[Any, Any]]:
        given = self.cleaned_data
        pairs = {kind: (given[f"{kind}_mean"], given[f"{kind}_sd"]) for kind in _PRIORS}
        return {kind: pair for kind, pair in pairs.items() if pair != (None, None)}

    def title(self) -> str:
        given = self.cleaned_data
        if self._from_studies and self.bank:
            blocks = self.bank.block_banks.filter(pk__in=given["blocks"])
            data = ", ".join(sorted(set(blocks.values_list("study__name", flat=True))))
        else:
            data = self._file_name("responses").rpartition("/")[2]
        model = f"Model {given['model'][-1]}" if self._explanatory else given["model"].upper()
        method = given["method"].split()[0]
        return f"{model} by {'Laplace' if method == 'laplace' else method.upper()} on {data}"

    def arguments(self) -> dict[str, Any]:
        given = self.cleaned_data
        method, _, priors = given["method"].partition(" ")
        return {
            "typed": self.typed,
            "bank": self.bank and self.bank.pk,
            "version": given["version"].pk if "version" in given else None,
            "anchored": given.get("scale") == "anchored",
            "released": given.get("released", []),
            "features": given.get("features", []) if self._explanatory else [],
            "blocks": given["blocks"] if self._from_studies else [],
            "simulated": given["people"] == "simulated",
            **{
                n: given.get(n)
                for n in ("later_waves", "by_study", "key", "screen", "response_times")
            },
            "sampling": {name: given[name] for name in ("draws", "target_accept")},
            "options": {
                **{name: given[name] for name in ("model", "guessing", "rt_covariates", "seed")},
                "method": method,
                "priors": priors or None,
                "item_priors": self._priors(),
            },
        }

    def inputs(self) -> dict[str, bytes]:
        """The files that this fit needs, each uploaded now or for the earlier job."""
        roles = ["item_features"] * self._explanatory
        roles += [] if self._from_studies else [role for role in _FILES if role != "item_features"]
        return {self._file_name(role): self._content(role) for role in roles if self._has(role)}

    def _file_name(self, role: str) -> str:
        files = self.cleaned_data.get(role)
        return f"{INPUTS}{role}/{files[0].name}" if files else self._kept[role]

    def _content(self, role: str) -> bytes:
        if files := self.cleaned_data.get(role):
            return bytes(files[0].read())
        assert self.earlier
        return read_file(self.earlier, self._kept[role])
