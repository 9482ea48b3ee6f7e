"""What a design would deliver, found by giving it to simulated people."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from statistics import NormalDist

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ninthcell.scoring import eap, tables
from ninthcell.scoring.adaptive.result import Costs, Simulation
from ninthcell.scoring.adaptive.rules import AdaptiveRules
from ninthcell.scoring.adaptive.sampling import Answers, Truth, adaptive_test, fixed_test
from ninthcell.scoring.adaptive.selector import Selector
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Bools, Floats, Ints, Items
from ninthcell.scoring.item_names import matched_ids
from ninthcell.scoring.item_times import NO_TIMES
from ninthcell.scoring.parameters import to_items
from ninthcell.scoring.planning import read_bank
from ninthcell.scoring.progress import Progress, silent
from ninthcell.scoring.settings import checked
from ninthcell.scoring.tables import Source
from ninthcell.scoring.trials import Trials

Design = AdaptiveRules | Mapping[str, Sequence[str]] | list[str] | tuple[str, ...] | Source
"""Rules; forms by name; the item ids of one form; or a table of `form, item_id`."""

PARTICIPANTS = 10_000
MAX_PARTICIPANTS = 1_000_000
_FEWEST_IN_BATCH = 1200
_MOST_BATCH_CELLS = 50_000_000
"""People × items. Each sitting keeps a byte for every template."""

_Test = Callable[[Ints, Floats, Truth, np.random.Generator], Iterator[Answers]]


def simulate(
    parameters: Source,
    design: Design,
    *,
    participants: int = PARTICIPANTS,
    name: str = "",
    costs: Costs | None = None,
    parameter_error: bool = False,
    item_features: Source | None = None,
    responses: Source | None = None,
    scaling: float = 1.0,
    seed: int = 0,
    progress: Progress = silent,
) -> Simulation:
    """Give `design` to people whose θ are the quantiles of N(0, 1), and score them as `score` does.

    With `parameter_error`, answers follow parameters that differ from the given ones by `alpha_se`
    and `beta_se`. `item_features` supplies templates, `responses` expected times, and `scaling`
    is catR's D.
    """
    if not 2 <= participants <= MAX_PARTICIPANTS:
        raise InputError(f"Simulate from 2 to {MAX_PARTICIPANTS:,} people, not {participants:,}.")
    costs = checked(Costs, costs or Costs())
    bank = read_bank(parameters, responses, scaling, item_features)
    table = pd.concat([bank.calibrated, bank.new], ignore_index=True)
    # A new item is taken to last as long as the average calibrated one.
    table.loc[len(bank.calibrated) :, "seconds"] = bank.calibrated["seconds"].mean()
    seconds = table["seconds"].to_numpy(float)
    items = to_items(bank.calibrated)
    truth = Truth.of(bank.calibrated, parameter_error=parameter_error)
    test, rounds, title = _test_of(design, table)

    rng = np.random.default_rng(seed)
    levels = (rng.permutation(participants) + 0.5) / participants
    theta = np.fromiter(map(NormalDist().inv_cdf, levels.tolist()), float)
    seen, results = np.zeros(len(table), np.intp), []
    with threadpool_limits(1, "blas"):
        for people in _batches(participants, len(table)):
            answers: list[Answers] = []
            for answered in test(people, theta, truth, rng):
                done = len(people) * min(len(answers), rounds) // rounds
                progress("Simulating", int(people[0]) + done, participants)
                answers.append(answered)
            person, rows, right = map(np.concatenate, zip(*answers, strict=True))
            seen += np.bincount(rows, minlength=len(table))
            results.append(_score(person - people[0], rows, right, items, seconds))
    progress("Simulating", participants, participants)

    scored = pd.concat(results, ignore_index=True)
    scored.insert(0, "true_theta", theta)
    return Simulation(
        name=name or title,
        rules=design if isinstance(design, AdaptiveRules) else None,
        people=scored,
        exposure=table[["item_id", "family"]].assign(exposure=seen / participants),
        costs=costs,
        warnings=(*bank.warnings, *_shortages(design, table)),
    )


def _test_of(design: Design, table: pd.DataFrame) -> tuple[_Test, int, str]:
    """The test, about how many rounds of answers it yields, and a name for it."""
    if not isinstance(design, AdaptiveRules):
        forms = _forms(design, table[table["alpha"].notna()])
        lengths = sorted({len(form) for form in forms})
        length = f"{lengths[0]}–{lengths[-1]}" if len(lengths) > 1 else lengths[0]
        kind = f"{len(forms)} fixed forms" if len(forms) > 1 else "Fixed form"
        return partial(fixed_test, forms), len(forms), f"{kind}, {length} items"
    seconds = table["seconds"].to_numpy(float)
    if design.max_seconds and np.isnan(seconds).any():
        raise InputError(f"Simulating a time limit {NO_TIMES}")
    test = partial(adaptive_test, Selector(table, design), seconds)
    title = f"Adaptive, {'' if design.fixed_length else 'up to '}{design.max_items} items"
    return test, design.max_items, title


def _forms(design: Design, calibrated: pd.DataFrame) -> list[Ints]:
    if isinstance(design, list | tuple):
        design = {"1": design}
    forms = design if isinstance(design, Mapping) else _read_forms(design)  # type: ignore[arg-type]
    if not forms or not all(map(len, forms.values())):
        raise InputError("A fixed design needs at least one form, and every form an item.")
    known, positions = pd.Index(calibrated["item_id"]), []
    for form, members in forms.items():
        ids = pd.Index([str(item) for item in members])
        if not ids.isin(known).all():
            ids = pd.Index(matched_ids(ids, calibrated))
        positions.append(known.get_indexer(ids))
        if (unknown := ids[positions[-1] < 0]).size:
            raise InputError(
                f"Form {form} has items without parameters: {tables.listing(unknown)}."
            )
        if ids.has_duplicates:
            raise InputError(f"Form {form} has item {ids[ids.duplicated()][0]} twice.")
    return positions


def _read_forms(source: Source) -> dict[str, list[str]]:
    table = tables.open_table(source, expect=("form", "item_id"), frame_name="the forms")
    ids = tables.texts(table, tables.require_column(table, "item_id"))
    form = tables.require_column(table, "form")
    tables.refuse_rows(table, tables.blanks(table, form), form, "but every item needs a form.")
    names = tables.texts(table, form)
    forms: dict[str, list[str]] = {}
    for name, item in zip(names, ids, strict=True):
        forms.setdefault(name, []).append(item)
    return forms


def _batches(participants: int, items: int) -> list[Ints]:
    """Small ones stay in the processor's cache. Large ones shorten a large bank's shortlists."""
    size = min(max(_FEWEST_IN_BATCH, 4 * items), _MOST_BATCH_CELLS // items + 1)
    return np.array_split(np.arange(participants), -(-participants // size))


def _score(person: Ints, rows: Ints, right: Bools, items: Items, seconds: Floats) -> pd.DataFrame:
    counts, scored = np.bincount(person), rows < len(items)
    never = np.zeros(scored.sum(), bool)
    trials = Trials(
        people=("",) * len(counts),
        item_ids=items.ids,
        person=person[scored],
        item=rows[scored],
        correct=right[scored],
        timed_out=never,
        fault=never,
        small_window=never,
        rt=seconds[rows[scored]],
    )
    estimate = eap.estimate(trials, items)
    return pd.DataFrame(
        {
            # Someone who got only new items has no score, so the population's mean stands in.
            "theta": np.nan_to_num(estimate.theta, nan=0.0),
            "se": np.nan_to_num(estimate.se, nan=1.0),
            "items": counts,
            "accuracy": trials.count(trials.correct) / trials.count(trials.scored).clip(1),
            "seconds": np.bincount(person, seconds[rows]),
        }
    )


def _shortages(design: Design, table: pd.DataFrame) -> Iterator[str]:
    if not isinstance(design, AdaptiveRules):
        return
    is_new = table["alpha"].isna()
    for rows, wanted, kind in (
        (~is_new, design.max_items, "calibrated"),
        (is_new, design.new_items, "new"),
    ):
        if (families := table["family"][rows].nunique()) < wanted:
            yield f"The bank has {kind} items of only {families} templates; {wanted} are wanted."
