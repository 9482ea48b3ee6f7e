"""Storing banks and versions of their parameters."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple

import numpy as np
import pandas as pd
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max

from ninthcell.assessments.domain.names import check_name
from ninthcell.assessments.models import Bank, Item, ParameterSet, Stimulus
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.item_times import expected_seconds
from ninthcell.scoring.parameters import ERRORS, PARAMETERS
from ninthcell.scoring.progress import Progress, silent
from ninthcell.scoring.tables import listing

PARAMETER_COLUMNS = (*PARAMETERS, *ERRORS)
_IMAGES_PER_COMMIT = 200
_LARGEST_ERROR = 1e4

Feature = str | int | float
Features = dict[str, Feature]


class Image(NamedTuple):
    media_type: str
    data: bytes

    @property
    def digest(self) -> str:
        return sha256(self.data).hexdigest()


@dataclass(frozen=True)
class ItemDraft:
    item_id: str
    family: str
    matrix: Image
    options: tuple[Image, ...]
    key: int
    features: Features = field(default_factory=dict)
    practice: bool = False


@dataclass(frozen=True)
class BankDraft:
    kind: str
    licence: str
    items: list[ItemDraft]
    credit: str = ""
    colour_set: str = ""
    caveat: str = ""
    parameters: pd.DataFrame | None = None
    parameter_source: str = ""


def check_bank_name(name: str) -> None:
    check_name(name, "bank")
    if Bank.objects.filter(name__iexact=name).exists():
        raise InputError(f"A bank named {name!r} already exists. Choose another name.")


def save_bank(
    name: str, draft: BankDraft, owner: User | None = None, progress: Progress = silent
) -> Bank:
    """The bank appears whole or not at all."""
    check_bank_name(name)
    # Images go first, in short commits: on SQLite a long one would hold up participants' answers.
    distinct = {image for item in draft.items for image in (item.matrix, *item.options)}
    images = {image.digest: image for image in distinct}
    for n, digests in enumerate(in_batches(images)):
        progress("Saving images", n * _IMAGES_PER_COMMIT, len(images))
        _store_images(images, digests)
    with transaction.atomic():
        # A bank that was deleted meanwhile may have taken some of them along.
        for digests in in_batches(images):
            _store_images(images, set(digests).difference(lock_images(digests)))
        bank = Bank.objects.create(
            name=name,
            kind=draft.kind,
            licence=draft.licence,
            credit=draft.credit,
            colour_set=draft.colour_set,
            caveat=draft.caveat,
            owner=owner,
        )
        Item.objects.bulk_create(
            Item(
                bank=bank,
                label=item.item_id,
                family=item.family,
                practice=item.practice,
                matrix=item.matrix.digest,
                options=[option.digest for option in item.options],
                key=item.key,
                features=item.features,
            )
            for item in draft.items
        )
        if draft.parameters is not None:
            add_parameters(bank, draft.parameters, draft.parameter_source)
    return bank


def in_batches(digests: Iterable[str]) -> list[list[str]]:
    """Sorted, so that everyone locks images in one order."""
    ordered = sorted(digests)
    return [ordered[n : n + _IMAGES_PER_COMMIT] for n in range(0, len(ordered), _IMAGES_PER_COMMIT)]


def lock_images(digests: list[str]) -> list[str]:
    """Those that are stored. Nobody else can delete them until the transaction ends."""
    stored = Stimulus.objects.select_for_update().filter(pk__in=digests).order_by("pk")
    return list(stored.values_list("pk", flat=True))


def _store_images(images: dict[str, Image], digests: Iterable[str]) -> None:
    rows = [Stimulus(digest, images[digest].media_type, images[digest].data) for digest in digests]
    Stimulus.objects.bulk_create(rows, ignore_conflicts=True)


@transaction.atomic
def add_parameters(
    bank: Bank,
    parameters: pd.DataFrame,
    source: str,
    owner: User | None = None,
    *,
    simulated: bool = False,
) -> ParameterSet:
    """Store a new version, with standard errors and expected `seconds` where it has them."""
    labels = list(bank.items.order_by("practice", "id").values_list("label", flat=True))
    if unknown := sorted(set(parameters["item_id"]) - set(labels)):
        raise InputError(
            f"The bank {bank.name} has no item {listing(unknown)}. "
            f"Its ids are {listing(labels, 4)}."
        )
    columns: dict[str, list[object]] = {"item_id": list(parameters["item_id"])}
    for name in PARAMETER_COLUMNS:
        values = parameters[name] if name in parameters else pd.Series(0.0, parameters.index)
        columns[name] = list(values.fillna(0.0) if name.endswith("_sd") else values)
    if "seconds" in parameters:
        seconds, predicted = expected_seconds(parameters)
        if (given := ~predicted & np.isfinite(seconds)).any():
            columns["seconds"] = [
                s if known else None for s, known in zip(seconds, given, strict=True)
            ]
    for name in parameters.columns.intersection(["alpha_se", "beta_se"]):
        errors = pd.to_numeric(parameters[name], errors="coerce")
        columns[name] = list(errors.where(errors.between(0, _LARGEST_ERROR), 0.0))
    versions = Bank.objects.select_for_update().get(pk=bank.pk).parameter_sets
    return ParameterSet.objects.create(
        bank=bank,
        owner=owner,
        version=versions.aggregate(last=Max("version", default=0))["last"] + 1,
        source=source,
        provisional=any(columns["beta_sd"]) or any(columns["alpha_sd"]),
        simulated=simulated,
        columns=columns,
    )


def item_table(bank: Bank, parameter_set: ParameterSet | None) -> pd.DataFrame:
    """A row for each test item: item_id, family, features, and parameters or NaN."""
    rows = bank.items.filter(practice=False).order_by("id")
    items = pd.DataFrame(
        {**features, "item_id": label, "family": family}
        for label, family, features in rows.values_list("label", "family", "features")
    )
    if parameter_set is None:
        return items.assign(**dict.fromkeys(PARAMETER_COLUMNS, float("nan")))
    parameters = pd.DataFrame(parameter_set.columns).set_index("item_id")
    return items.drop(columns=parameters.columns, errors="ignore").join(parameters, on="item_id")


def data_uris(items: Iterable[Item]) -> dict[str, str]:
    """The images of these items, by digest."""
    digests = {digest for item in items for digest in (item.matrix, *item.options)}
    return {digest: image.data_uri for digest, image in Stimulus.objects.in_bulk(digests).items()}
