"""Assembled forms, with what is known of them."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from ninthcell.scoring.assembly.specification import Specification
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.parameters import to_items
from ninthcell.scoring.reports.assembly import assembly_sections
from ninthcell.scoring.reports.page import Section, render_page, render_sections
from ninthcell.scoring.writing import write_csv

FILES = ("forms.csv", "assembly.json", "report.html")


@dataclass(frozen=True, eq=False)
class Assembly:
    specification: Specification
    items: pd.DataFrame
    """`form` and `position`, both from 1, then the item's row of `bank`."""
    bank: pd.DataFrame
    """The parameters, with `family`, expected `seconds` and expected `accuracy`."""
    objective: float
    bound: float
    """No forms that meet the constraints have a larger objective."""
    constraints: tuple[str, ...]
    """In words."""
    bank_warnings: tuple[str, ...]

    @property
    def forms(self) -> pd.DataFrame:
        """`form, item_id`, in order of presentation."""
        return self.items[["form", "item_id"]]

    @property
    def gap(self) -> float:
        """The share by which other forms might still be better."""
        return max(self.bound - self.objective, 0.0) / max(self.objective, 1e-9)

    @property
    def optimal(self) -> bool:
        """Whether the gap is as small as was asked."""
        return self.gap <= self.specification.gap + 1e-6

    @property
    def warnings(self) -> tuple[str, ...]:
        stopped = (
            f"The search stopped at its limit of {self.specification.time_limit:g} s. These forms "
            f"meet every constraint, and others may have up to {self.gap:.2%} more information."
        )
        return self.bank_warnings if self.optimal else (stopped, *self.bank_warnings)

    @cached_property
    def statistics(self) -> pd.DataFrame:
        """A row a form. `information` is its part of the objective."""
        rows = []
        for form, members in self.items.groupby("form"):
            items = to_items(members)
            rows.append(
                {
                    "form": form,
                    "information": items.information(self.specification.abilities).sum(),
                    "reliability": items.reliability(),
                    "accuracy": members["accuracy"].mean(),
                    "seconds": members["seconds"].sum(skipna=False),
                }
            )
        return pd.DataFrame(rows)

    @property
    def summary(self) -> dict[str, Any]:
        """Ready for JSON. `forms` has the statistics and the `items` of each form."""
        rows = self.statistics.astype(object).where(self.statistics.notna(), None)
        ids = self.items.groupby("form")["item_id"].agg(list)
        return {
            "objective": self.objective,
            "bound": self.bound,
            "gap": self.gap,
            "optimal": self.optimal,
            "forms": rows.assign(items=ids.to_numpy()).to_dict("records"),
            "specification": msgspec.to_builtins(self.specification),
            "warnings": list(self.warnings),
        }

    def sections(self) -> list[Section]:
        return assembly_sections(self)

    def save(self, directory: str | os.PathLike[str]) -> None:
        """Writes `FILES`."""
        forms, summary, report = (Path(directory, name) for name in FILES)
        page = render_page("Assembled forms", render_sections(self.sections(), self.warnings))
        try:
            Path(directory).mkdir(parents=True, exist_ok=True)
            write_csv(self.forms, forms)
            summary.write_bytes(msgspec.json.format(msgspec.json.encode(self.summary)) + b"\n")
            report.write_text(page, "utf-8")
        except OSError as error:
            raise InputError(f"{error.filename} cannot be written: {error.strerror}.") from error
