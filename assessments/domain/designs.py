"""Which items a person gets: balanced fixed plans, or adaptive selection."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
import pandas as pd

from ninthcell.assessments.domain.spec import Adaptive, Forms, Sets, TimedTest
from ninthcell.scoring.adaptive import Selector
from ninthcell.scoring.errors import InputError

Tally = Mapping[str, int]
"""Places held, by form name or item id."""


class Assignment(NamedTuple):
    form: str
    items: list[str]

    @property
    def holds(self) -> list[str]:
        """What this adds to the tally."""
        return [self.form] if self.form else self.items


class FormsDesign:
    def __init__(self, design: Forms, table: pd.DataFrame) -> None:
        self._shuffle = design.shuffle
        self._forms = {name: [str(i) for i in items] for name, items in design.forms.items()}
        self._family = dict(zip(table["item_id"], table["family"], strict=True))
        for name, items in self._forms.items():
            if unknown := [item for item in items if item not in self._family]:
                raise InputError(f"form {name} lists {unknown[0]!r}, which is not in the bank")
            _refuse_repeats([self._family[item] for item in items], f"in form {name}")
        self._families = {n: {self._family[i] for i in items} for n, items in self._forms.items()}
        self.families = set().union(*self._families.values())
        self.length = max(map(len, self._forms.values()))

    def lasts(self, sittings: int) -> bool:
        """Whether, whichever forms a person has had, one with new templates is left."""
        forms = self._families.values()
        most_ruled_out = max(sum(bool(one & other) for other in forms) for one in forms)
        return (sittings - 1) * most_ruled_out < len(forms)

    def assign(self, tally: Tally, barred: Collection[str]) -> Assignment:
        def cost(name: str) -> tuple[int, int, float]:
            repeats = len(self._families[name].intersection(barred))
            return repeats, tally.get(name, 0), random.random()

        form = min(self._forms, key=cost)
        items = [item for item in self._forms[form] if self._family[item] not in barred]
        if self._shuffle:
            random.shuffle(items)
        return Assignment(form, items)


class SetsDesign:
    def __init__(self, design: Sets, table: pd.DataFrame) -> None:
        self._swap_pairs = design.swap_pairs
        clones: dict[str, list[str]] = defaultdict(list)
        for item, family in zip(table["item_id"], table["family"], strict=True):
            clones[family].append(item)
        listed = [str(family) for families in design.sets for family in families]
        if unknown := [family for family in listed if family not in clones]:
            raise InputError(f"the family {unknown[0]!r} is not in the bank")
        _refuse_repeats(listed, "among the sets")
        self.families = set(listed)
        self.length = len(design.sets)
        self._listed, self._clones = listed, [clones[family] for family in listed]
        self._labels = list(chain.from_iterable(self._clones))
        self._first_clone = np.cumsum([0, *map(len, self._clones[:-1])])
        self._set_sizes = np.array([len(families) for families in design.sets])
        self._set = np.repeat(np.arange(self.length), self._set_sizes)
        self._first_family = np.cumsum(self._set_sizes) - self._set_sizes

    def lasts(self, sittings: int) -> bool:
        return bool(sittings <= self._set_sizes.min())

    def assign(self, tally: Tally, barred: Collection[str]) -> Assignment:
        items = []
        for family, least in self._least_held(tally, barred):
            clones = [clone for clone in self._clones[family] if tally.get(clone, 0) == least]
            items.append(random.choice(clones))
        if self._swap_pairs:
            for first in range(0, len(items) - 1, 2):
                if random.getrandbits(1):
                    items[first], items[first + 1] = items[first + 1], items[first]
        return Assignment("", items)

    def _least_held(self, tally: Tally, barred: Collection[str]) -> Iterator[tuple[int, int]]:
        """From each set, the family with the least held clone, and that clone's places.

        Ties go to the least held family, then to chance, which pairs the sets at random.
        """
        held = np.fromiter(map(tally.get, self._labels, repeat(0)), int, len(self._labels))
        least = np.minimum.reduceat(held, self._first_clone)
        in_all = np.add.reduceat(held, self._first_clone)
        is_barred = np.fromiter(map(barred.__contains__, self._listed), bool, len(least))
        chance = np.frombuffer(random.randbytes(4 * len(least)), np.uint32)
        order = np.lexsort((chance, in_all, least, is_barred, self._set))
        best = order[self._first_family]
        best = best[~is_barred[best]]
        return zip(best.tolist(), least[best].tolist(), strict=True)


class AdaptiveDesign:
    def __init__(self, design: Adaptive, table: pd.DataFrame) -> None:
        self._selector = Selector(table, design.rules)
        self._rules = design.rules
        self._labels: list[str] = list(table["item_id"])
        self._row = {label: row for row, label in enumerate(self._labels)}
        self._rng = np.random.default_rng()
        self._scored_families = table["family"][table["alpha"].notna()].nunique()
        self.unscored = set(table["item_id"][table["alpha"].isna()])
        self.length = design.rules.max_items + design.rules.new_items
        if not self.lasts(1):
            raise InputError(
                f"{design.rules.max_items} items need as many families with parameters, "
                f"and the bank has {self._scored_families}"
            )

    def lasts(self, sittings: int) -> bool:
        return bool(sittings * self._rules.max_items <= self._scored_families)

    def next_item(
        self,
        seen: Sequence[str],
        correct: Sequence[bool | None],
        barred: Collection[str],
        seconds: float,
    ) -> str | None:
        given = [self._row[label] for label in seen]
        row = self._selector.next_item(
            given, correct, barred=barred, seconds=seconds, rng=self._rng
        )
        return None if row is None else self._labels[row]


Design = FormsDesign | SetsDesign | AdaptiveDesign


def build_designs(
    blocks: Sequence[TimedTest], tables: Mapping[str, pd.DataFrame]
) -> dict[str, Design]:
    """By block name, from each block's `item_table`. Raises InputError if one does not fit it."""
    designs: dict[str, Design] = {}
    reserved: dict[str, set[str]] = defaultdict(set)
    # Adaptive tests come last, and keep off the families that any form or set may need.
    for block in sorted(blocks, key=lambda block: isinstance(block.design, Adaptive)):
        try:
            designs[block.name] = _build(block, tables[block.name], reserved[block.bank])
        except InputError as error:
            raise InputError(f"Block {block.name}: {str(error).rstrip('.')}.") from error
    return designs


def _build(block: TimedTest, table: pd.DataFrame, reserved: set[str]) -> Design:
    design: FormsDesign | SetsDesign
    match block.design:
        case Adaptive():
            return AdaptiveDesign(
                block.design, table[~table["family"].isin(reserved)].reset_index()
            )
        case Forms():
            design = FormsDesign(block.design, table)
        case Sets():
            design = SetsDesign(block.design, table)
    if shared := reserved & design.families:
        raise InputError(
            f"another block uses the family {min(shared)!r}, which nobody should meet twice"
        )
    reserved |= design.families
    return design


def form_reader(tests: Sequence[TimedTest], block: str) -> Callable[[str], str]:
    """Finds one block's part of a `Sitting.form`, or "". A form's own name may hold a + too."""
    pattern = re.compile(
        r"\+".join(
            f"(?P<{test.name}>{'|'.join(map(re.escape, test.design.forms))})"
            for test in tests
            if isinstance(test.design, Forms)
        )
    )

    def read(joined: str) -> str:
        match = pattern.fullmatch(joined)
        return match.groupdict().get(block, "") if match else ""

    return read


def _refuse_repeats(families: list[str], where: str) -> None:
    family, count = Counter(families).most_common(1)[0]
    if count > 1:
        raise InputError(f"the family {family!r} appears twice {where}")
