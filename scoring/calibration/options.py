"""The choices that define a calibration, checked before any data is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isfinite
from typing import Self

from ninthcell.scoring.errors import InputError
from ninthcell.scoring.parameters import PARAMETERS

LOGISTIC_MODELS = ("1pl", "2pl", "3pl", "4pl")
EXPLANATORY_MODELS = ("amis1", "amis2", "amis3", "amis4", "amis5", "amis6")
MODELS = LOGISTIC_MODELS + EXPLANATORY_MODELS
METHODS = ("ml", "map", "laplace", "mcmc")
PRIORS = ("hierarchical", "plain")

METHOD_NAMES = {
    "ml": "marginal maximum likelihood",
    "map": "maximum a posteriori",
    "laplace": "the Laplace approximation",
    "mcmc": "MCMC",
}

_FOUR_OPTION_GUESSING = 0.25


@dataclass(frozen=True)
class Sampling:
    """Settings of the sampler. Without `draws`, a run that fails its checks is repeated longer."""

    draws: int | None = None
    """In each chain, after warm-up."""
    warmup: int = 300
    chains: int = 4
    cores: int | None = None
    target_accept: float | None = None
    """By default 0.8, or 0.9 where guessing is estimated."""

    def __post_init__(self) -> None:
        if self.draws is not None and not 20 <= self.draws <= 100_000:
            raise InputError("The number of draws must be from 20 to 100,000.")
        if not 20 <= self.warmup <= 100_000:
            raise InputError("The warm-up must be from 20 to 100,000 draws.")
        if not 2 <= self.chains <= 64:
            raise InputError("Use 2 to 64 chains: R-hat needs at least two.")
        if self.cores is not None and self.cores < 1:
            raise InputError("The number of cores must be at least 1.")
        if self.target_accept is not None and not 0.5 <= self.target_accept < 1:
            raise InputError("The target acceptance rate must be at least 0.5 and below 1.")


@dataclass(frozen=True)
class Specification:
    model: str
    method: str
    priors: str | None
    """None for ML."""
    guessing: float | None
    """The fixed γ, or None where it is estimated."""
    item_priors: Mapping[str, tuple[float, float]]

    @classmethod
    def of(
        cls,
        model: str | None,
        method: str | None,
        priors: str | None = None,
        guessing: float | None = None,
        item_priors: Mapping[str, tuple[float, float]] | None = None,
        *,
        has_features: bool = False,
    ) -> Self:
        """Fill in the defaults, and refuse choices that contradict each other."""
        default = "amis5" if has_features else "3pl" if guessing else "2pl"
        model = _choice("model", model or default, MODELS)
        method = _choice("method", method or ("map" if priors == "plain" else "laplace"), METHODS)
        if has_features != (model in EXPLANATORY_MODELS):
            raise InputError(
                f"The {model} model does not use item features; choose amis1 to amis6."
                if has_features
                else f"The {model} model needs a table of item features."
            )
        if has_features and (method in ("ml", "map") or priors == "plain" or item_priors):
            raise InputError(
                "The explanatory models have their own priors and are fitted by laplace or mcmc."
            )
        chosen = cls(
            model,
            method,
            _priors(method, priors),
            _guessing(model, guessing),
            _item_priors(method, item_priors or {}),
        )
        if idle := [kind for kind in chosen.item_priors if kind not in chosen.estimated]:
            raise InputError(
                f"This {model} model does not estimate each item's {idle[0]}, so that prior would "
                "do nothing. Remove it, or choose a model that does."
            )
        return chosen

    @property
    def estimated(self) -> tuple[str, ...]:
        """The parameters that each item of a logistic model has for itself."""
        own = {
            "beta": True,
            "alpha": self.model != "1pl",
            "gamma": self.guessing is None,
            "psi": self.model == "4pl",
        }
        return tuple(filter(own.get, own))

    @property
    def explanatory(self) -> bool:
        return self.model in EXPLANATORY_MODELS

    def __str__(self) -> str:
        name = f"Explanatory Model {self.model[-1]}" if self.explanatory else self.model.upper()
        guessing = f" with guessing fixed at {self.guessing:g}" if self.guessing else ""
        priors = f", with {self.priors} priors" if self.priors else ""
        return f"{name}{guessing} by {METHOD_NAMES[self.method]}{priors}"


def _choice(what: str, value: str, allowed: tuple[str, ...]) -> str:
    if value.lower() not in allowed:
        raise InputError(f"Unknown {what} {value!r}. Choose one of {', '.join(allowed)}.")
    return value.lower()


def _priors(method: str, priors: str | None) -> str | None:
    allowed = {"ml": (), "map": ("plain",), "laplace": ("hierarchical",), "mcmc": PRIORS}[method]
    if priors is None:
        return allowed[0] if allowed else None
    if _choice("priors", priors, PRIORS) not in allowed:
        raise InputError(
            f"The method {method} cannot use {priors} priors. Plain priors go with map or mcmc, "
            "and hierarchical priors with laplace or mcmc."
        )
    return priors.lower()


def _guessing(model: str, guessing: float | None) -> float | None:
    if guessing is not None:
        if not 0 <= guessing < 1:
            raise InputError(f"Guessing is a probability below 1, such as 0.25, not {guessing:g}.")
        return float(guessing)
    if model in EXPLANATORY_MODELS:
        return _FOUR_OPTION_GUESSING
    return 0.0 if model in ("1pl", "2pl") else None


def _item_priors(
    method: str, priors: Mapping[str, tuple[float, float]]
) -> dict[str, tuple[float, float]]:
    if priors and method == "ml":
        raise InputError("Maximum likelihood uses no priors. Choose map, laplace or mcmc.")
    for kind, (mean, sd) in priors.items():
        if not (isfinite(mean) and isfinite(sd) and sd > 0):
            raise InputError(f"The prior of {kind} needs a finite mean and an SD above 0.")
    return {_choice("parameter", kind, PARAMETERS): prior for kind, prior in priors.items()}
