"""The outcome of a simulation, and what running the design would cost."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import pandas as pd
from msgspec import Meta, Struct

from ninthcell.scoring.adaptive.rules import AdaptiveRules
from ninthcell.scoring.reports.page import Section
from ninthcell.scoring.reports.simulation import comparison_sections

_BAND = 0.5
_WIDEST_BAND = 2.5


class Costs(Struct, frozen=True, forbid_unknown_fields=True):
    """Pay by the hour, in any currency, without bonuses."""

    study_size: Annotated[int, Meta(ge=0, le=100_000_000)] = 0
    """How many people are paid. 0 means as many as are simulated."""
    hourly_pay: Annotated[float, Meta(ge=0, le=1e9)] = 12.0
    fee: Annotated[float, Meta(ge=0, le=1)] = 0.0
    """The recruiter's share on top of pay, such as 0.33."""
    other_minutes: Annotated[float, Meta(ge=0, le=1440)] = 2.0
    """Consent, instructions and practice."""
    fixation_seconds: Annotated[float, Meta(ge=0, le=60)] = 1.2


@dataclass(frozen=True, eq=False)
class Simulation:
    name: str
    rules: AdaptiveRules | None
    """None for fixed forms."""
    people: pd.DataFrame
    """`true_theta, theta, se, items, accuracy, seconds`. Items and seconds include new items."""
    exposure: pd.DataFrame
    """`item_id, family, exposure`: the share of people who saw each item of the bank."""
    costs: Costs
    warnings: tuple[str, ...]

    @cached_property
    def by_ability(self) -> pd.DataFrame:
        """Means in bands of true θ, half an SD wide. The outer two take in the tails."""
        people = self.people
        error = people["theta"] - people["true_theta"]
        band = ((people["true_theta"] / _BAND).round() * _BAND).clip(-_WIDEST_BAND, _WIDEST_BAND)
        columns = people[["se", "items", "seconds"]].assign(rmse=error**2, bias=error)
        groups = columns.groupby((band + 0.0).rename("true_theta"))
        means = groups.mean()
        return means.assign(rmse=means["rmse"] ** 0.5, people=groups.size()).reset_index()

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Ready for JSON. Times and cost are None where items have no expected time."""
        people, costs = self.people, self.costs
        truth, theta = people["true_theta"].to_numpy(), people["theta"].to_numpy()
        exposure = self.exposure["exposure"].to_numpy()
        items, seconds = people["items"].mean(), people["seconds"].mean()
        minutes = (seconds + items * costs.fixation_seconds) / 60 + costs.other_minutes
        study_size = costs.study_size or len(people)
        figures = {
            "r2": np.corrcoef(truth, theta)[0, 1] ** 2 if np.ptp(theta) > 1e-12 else 0.0,
            "rmse": np.sqrt(np.mean((theta - truth) ** 2)),
            "bias": np.mean(theta - truth),
            "mean_se": people["se"].mean(),
            "mean_accuracy": people["accuracy"].mean(),
            "mean_items": items,
            "mean_seconds": seconds,
            "mean_minutes": minutes,
            "max_exposure": exposure.max(),
            # The expected share of one person's items that another person also gets.
            "overlap": exposure @ exposure / exposure.sum(),
            "cost": study_size * minutes / 60 * costs.hourly_pay * (1 + costs.fee),
        }
        return {
            "name": self.name,
            "participants": len(people),
            **{key: None if np.isnan(value) else float(value) for key, value in figures.items()},
            "study_size": study_size,
            "fewest_items": int(people["items"].min()),
            "most_items": int(people["items"].max()),
            "items_used": int(np.count_nonzero(exposure)),
            "warnings": list(self.warnings),
        }

    def sections(self) -> list[Section]:
        return comparison_sections([self])
