"""Making a calibration, or a file of parameters, a new version of a bank's parameters."""

from dataclasses import dataclass
from io import BytesIO
from typing import IO

import numpy as np
import pandas as pd
from django.contrib.auth.models import User
from django.db import transaction

from ninthcell.assessments.domain import jobs
from ninthcell.assessments.domain.bank_store import add_parameters, item_table
from ninthcell.assessments.domain.banks.management import may_manage
from ninthcell.assessments.models import Bank, Job, ParameterSet
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.parameters import ERRORS, read_parameters
from ninthcell.scoring.tables import listing

KEEP, DROP = "keep", "drop"
"""What becomes of calibrated items that the new parameters, on a scale of their own, leave out."""

IDENTIFYING = ("family", "distractor", "shape_set", "n_elements", "n_rules")
"""Columns that tell whose items a file holds: every generated bank has the same ids."""

# Notes in a fit's items.csv that mean an estimate cannot be taken as known.
_DOUBTS = "few responses|all wrong|reversed|negative slope|singular"
# Notes that, without a standard error, mean the estimate is only where the optimiser stopped.
_NO_LIMIT = "boundary|all right|all wrong|singular"
# The error of an estimate that has none: about that of a prediction from features.
_UNKNOWN_ERROR = {"alpha_sd": 0.3, "beta_sd": 1.0}
_ERROR_RANGE = (0.01, 10.0)


@dataclass(frozen=True, eq=False)
class Proposal:
    """New parameters, beside the version that they would follow."""

    bank: Bank
    new: pd.DataFrame
    others: pd.DataFrame
    """That version's rows for every other item."""
    same_scale: bool
    source: str
    undetermined: list[str]
    """Items whose estimates were left out, because the data put no limit on them."""
    simulated: bool = False

    @property
    def n_provisional(self) -> int:
        return int(_provisional(self.new).sum())

    @property
    def off_scale(self) -> list[str]:
        """The other items whose calibration may be on another scale.

        A prediction is on no sample's scale, and its scores are labelled, so it is always kept.
        """
        return [] if self.same_scale else list(self.others["item_id"][~_provisional(self.others)])


def from_file(bank: Bank, base: ParameterSet | None, file: IO[bytes], scaling: float) -> Proposal:
    new = read_parameters(file, scaling=scaling)
    _refuse_other_items(new, bank, file.name)
    undetermined: list[str] = []
    if {"note", "alpha_se", "beta_se"} <= set(new.columns):
        new, undetermined = _vetted(new, base)
    source = f"Uploaded from {file.name}"
    return Proposal(bank, new, _others(base, new), False, source, undetermined)


def from_fit(job: Job, bank: Bank) -> Proposal:
    """Anchored items, and those that the fit did not see, stay as in the version it began from."""
    fit, simulated = job.result, job.arguments["simulated"]
    if not fit["converged"]:
        raise InputError("This fit did not converge, so it cannot be adopted.")
    base = bank.parameter_sets.filter(pk=job.arguments["version"]).first()
    items = read_parameters(BytesIO(jobs.read_file(job, "items.csv")))
    if items["anchored"].all():
        raise InputError("Every item was held fixed as an anchor, so there is nothing to adopt.")
    new, undetermined = _vetted(items[items["anchored"] == 0], base)
    new = new.assign(seconds=new["item_id"].map(fit["seconds"]))
    people = f"{fit['n_people']:,} {'simulated ' * simulated}people"
    scale = f"anchored on {fit['n_anchors']:,} items" if fit["n_anchors"] else "on their own scale"
    source = f"Calibration {job.pk}, on {people}, {scale}: {fit['description']}"
    same_scale = bool(fit["n_anchors"])
    return Proposal(bank, new, _others(base, new), same_scale, source, undetermined, simulated)


def with_errors(items: pd.DataFrame, base: ParameterSet | None, *, simulated: bool) -> pd.DataFrame:
    """A fit's items with `alpha_sd` and `beta_sd`, which keep the doubtful ones provisional.

    Simulated people answer as they were told to, so they leave every earlier doubt standing.
    """
    doubtful = items["note"].astype(str).str.contains(_DOUBTS) | simulated
    earlier = _rows(base).set_index("item_id").reindex(items["item_id"])
    errors = {}
    for name, unknown in _UNKNOWN_ERROR.items():
        error = _standard_errors(items)[name.replace("_sd", "_se")].fillna(unknown)
        doubt = earlier[name].astype(float).fillna(unknown).to_numpy() if simulated else 0.0
        errors[name] = np.where(doubtful, np.hypot(error, doubt).clip(*_ERROR_RANGE), 0.0)
    return items.assign(**errors)


def may_publish(proposal: Proposal, user: User) -> bool:
    """Whether the version may become the one that everybody's new studies take."""
    return may_manage(proposal.bank, user) and not proposal.simulated


def adopt(proposal: Proposal, user: User, *, public: bool, off_scale: str = "") -> ParameterSet:
    """No study changes: each keeps its version until it is rescored."""
    if public and not may_publish(proposal, user):
        raise InputError("These parameters can only become a private version.")
    others, source = proposal.others, proposal.source.rstrip(".")
    if proposal.undetermined:
        source += f". The data did not determine {listing(proposal.undetermined)}"
    if unlinked := proposal.off_scale:
        if off_scale not in (KEEP, DROP):
            raise InputError(
                f"The new parameters leave out {len(unlinked):,} calibrated items "
                f"({listing(unlinked, 4)}), which may be on another scale. Keep or drop them."
            )
        if off_scale == DROP:
            others = others[~others["item_id"].isin(unlinked)]
        else:
            source += f". {len(unlinked):,} other items were taken to be on the same scale"
    merged = pd.concat([proposal.new, others] if len(others) else [proposal.new], ignore_index=True)
    owner = None if public else user
    return add_parameters(proposal.bank, merged, source, owner, simulated=proposal.simulated)


@transaction.atomic
def adopt_fit(
    job: Job, proposal: Proposal, user: User, *, public: bool, off_scale: str = ""
) -> ParameterSet:
    """Once, however often the button is pressed."""
    job.refresh_from_db(from_queryset=Job.objects.select_for_update())
    if "adopted" not in job.result:
        job.result["adopted"] = adopt(proposal, user, public=public, off_scale=off_scale).pk
        job.save(update_fields=["result"])
    return proposal.bank.parameter_sets.get(pk=job.result["adopted"])


def _vetted(items: pd.DataFrame, base: ParameterSet | None) -> tuple[pd.DataFrame, list[str]]:
    """A fit's usable items, and the ids of the rest. An endless slope would decide a θ alone."""
    lacking = _standard_errors(items).isna()
    # Some models fix every slope, and then none has an error.
    no_error = lacking["beta_se"] | (lacking["alpha_se"] & (not lacking["alpha_se"].all()))
    undetermined = no_error & items["note"].astype(str).str.contains(_NO_LIMIT)
    if undetermined.all():
        raise InputError("The data determine none of these items, so there is nothing to adopt.")
    usable = items[~undetermined]
    # A fit to simulated people has its errors in the file, so that a download stays provisional.
    if usable.filter(ERRORS).empty:
        usable = with_errors(usable, base, simulated=False)
    return usable, list(items["item_id"][undetermined])


def _standard_errors(items: pd.DataFrame) -> pd.DataFrame:
    names = ("alpha_se", "beta_se")
    return pd.DataFrame({name: pd.to_numeric(items[name], errors="coerce") for name in names})


def _refuse_other_items(new: pd.DataFrame, bank: Bank, name: str) -> None:
    def texts(table: pd.DataFrame, column: str) -> "pd.Series[str]":
        cells = table.set_index("item_id")[column].dropna().astype(str)
        # An item whose family is left blank is read as its own.
        cells = cells[(cells != "") & ((cells != cells.index) | (column != "family"))]
        return cells.str.casefold().str.removesuffix(".0")

    items = item_table(bank, None)
    for column in (c for c in IDENTIFYING if c in new and c in items):
        given, stored = texts(new, column).align(texts(items, column), join="inner")
        if differing := list(given.index[given != stored]):
            first = differing[0]
            raise InputError(
                f"{name} seems to be for another bank: its {column} for item {first} is "
                f"{given[first][:60]!r}, but in {bank.name} it is {stored[first]!r}. "
                "If the items are the same, remove that column."
            )


def _rows(version: ParameterSet | None) -> pd.DataFrame:
    return pd.DataFrame(version.columns if version else {name: [] for name in ("item_id", *ERRORS)})


def _others(base: ParameterSet | None, new: pd.DataFrame) -> pd.DataFrame:
    before = _rows(base)
    return before[~before["item_id"].isin(new["item_id"])]


def _provisional(parameters: pd.DataFrame) -> "pd.Series[bool]":
    return (parameters.filter(ERRORS) > 0).any(axis=1)
