"""The items that each test block can show, with the parameters that score them."""

import json
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ninthcell.assessments.domain.bank_store import PARAMETER_COLUMNS
from ninthcell.assessments.domain.designs import form_reader
from ninthcell.assessments.domain.spec import Adaptive, Forms, Sets, StudySpec, TimedTest
from ninthcell.assessments.models import BlockBank, Study
from ninthcell.scoring.irt import Items
from ninthcell.scoring.parameters import to_items


@dataclass(frozen=True, eq=False)
class BlockItems:
    spec: TimedTest
    pinned: BlockBank
    table: pd.DataFrame
    """Indexed by the items' primary keys. Parameters are NaN where there are none."""

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def has_sum_score(self) -> bool:
        """An adaptive test holds everyone near the same one, so it measures nothing."""
        return not isinstance(self.spec.design, Adaptive)

    @cached_property
    def parameters(self) -> pd.DataFrame:
        return self.table[self.table["alpha"].notna()]

    @cached_property
    def items(self) -> Items:
        return to_items(self.parameters)


def block_items(study: Study, spec: StudySpec) -> list[BlockItems]:
    pins = {pin.block: pin for pin in study.block_banks.select_related("bank", "parameter_set")}
    blocks = [BlockItems(b, pins[b.name], _table(b, pins[b.name])) for b in spec.tests]
    meanings = {
        (item_id, block.pinned.bank_id, block.pinned.parameter_set_id)
        for block in blocks
        for item_id in block.table.loc[~block.table["practice"], "item_id"]
    }
    # One id must mean one set of parameters, or scoring the files would mix two items up.
    if max(Counter(item_id for item_id, _, _ in meanings).values()) > 1:
        for block in blocks:
            block.table["item_id"] = f"{block.name}:" + block.table["item_id"]
    return blocks


def forms_taken(blocks: list[BlockItems], block: BlockItems, joined: pd.Series) -> pd.Series:
    """One block's part of each `Sitting.form`."""
    codes, values = pd.factorize(joined)
    names = list(map(form_reader([each.spec for each in blocks], block.name), values))
    return pd.Series(pd.array(names, "string").take(codes), joined.index)


def _table(block: TimedTest, pinned: BlockBank) -> pd.DataFrame:
    names = ("pk", "label", "family", "practice", "options", "key", "features")
    stored = pinned.bank.items.order_by("id").values_list(*names)
    table = pd.DataFrame(list(stored), columns=names).set_index("pk")
    if isinstance(block.design, Forms):
        labels = {str(label) for form in block.design.forms.values() for label in form}
        table = table[table["practice"] | table["label"].isin(labels)]
    elif isinstance(block.design, Sets):
        families = {str(family) for group in block.design.sets for family in group}
        table = table[table["practice"] | table["family"].isin(families)]
    version = pinned.parameter_set
    given = pd.DataFrame(version.columns if version else {"item_id": []}).set_index("item_id")
    parameters = given.reindex(table["label"], columns=PARAMETER_COLUMNS).astype(float)
    table = table.join(parameters, on="label")
    return table.assign(
        block=block.name,
        item_id=table["label"],
        bank=pinned.bank.name,
        parameter_version=version.version if version else None,
        provisional=(table["alpha_sd"] > 0) | (table["beta_sd"] > 0),
        n_options=table["options"].map(len),
        key=table["key"] + 1,
        features=[json.dumps(own, ensure_ascii=False, sort_keys=True) for own in table["features"]],
    )
