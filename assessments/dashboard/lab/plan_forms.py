"""The constraints of an assembly, and the designs of a simulation."""

from typing import Any

import msgspec
from django import forms
from django.http import HttpRequest

from ninthcell.assessments.dashboard.lab.bank_forms import NAME_HELP
from ninthcell.assessments.dashboard.lab.forms import Group, LabForm, ListField, VersionField
from ninthcell.assessments.domain.banks.contents import feature_levels, published_forms
from ninthcell.assessments.domain.jobs import visible_jobs
from ninthcell.assessments.domain.spec import Adaptive
from ninthcell.assessments.models import Bank, Job
from ninthcell.scoring.adaptive import AdaptiveRules, Costs

MOST_DESIGNS = 7
_COUNTS = range(1, 7)
_ADAPTIVE_TESTS = range(1, 4)
_MOST_LEVELS = 12
_RULES, _COSTS = AdaptiveRules(), Costs()


def _share(label: str, **options: Any) -> forms.FloatField:
    return forms.FloatField(label=label, min_value=0, max_value=1, **options)


def _length(label: str, **options: Any) -> forms.IntegerField:
    return forms.IntegerField(label=label, **{"min_value": 1, "max_value": 500, **options})


class PlanForm(LabForm):
    kind: str

    def __init__(self, request: HttpRequest, bank: Bank, earlier: Job | None) -> None:
        super().__init__(request, earlier)
        self.bank = bank
        self.fields["version"] = VersionField(bank, self.user, request.GET.get("version", ""))

    def title(self) -> str:
        raise NotImplementedError

    def arguments(self) -> dict[str, Any]:
        version = self.cleaned_data["version"]
        return {"bank": self.bank.pk, "version": version.pk, "typed": self.typed}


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
    n_forms = _length("Number of forms", initial=2, max_value=50)
    length = _length("Items in each", initial=12)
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
    min_accuracy = _share("Least accuracy", required=False)
    max_accuracy = _share("Most accuracy", required=False)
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
    gap = _share("Stop within this share of the best possible", initial=0.0001)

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
                f"minimum_{n}": _length("At least", min_value=0, required=False),
                f"maximum_{n}": _length("At most", min_value=0, required=False),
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


def _adaptive_fields() -> dict[str, forms.Field]:
    return {
        "max_items": _length("Most items", required=False),
        "min_items": _length("Fewest items", initial=_RULES.min_items),
        "target_se": _share("Stop at this SE", required=False),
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
        "new_items": _length("New items mixed in", initial=0, min_value=0, max_value=100),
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
        _length(""),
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
    fee = _share("Recruiter's fee, such as 0.33", initial=_COSTS.fee)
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
