"""What the data cannot support, found before any model is fitted."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ninthcell.scoring.calibration.sample import Sample
from ninthcell.scoring.errors import InputError, listing
from ninthcell.scoring.irt import Ints

FEW_PEOPLE, FEW_ANCHORS = 100, 5


def sample_warnings(sample: Sample) -> Iterator[str]:
    everything, n_kept = sample.everything, len(sample.trials.people)
    if n_kept < len(everything.people):
        yield from _people_left_out(sample)
    if len(sample.item_ids) < len(everything.item_ids):
        used = set(sample.item_ids)
        unused = [item_id for item_id in everything.item_ids if item_id not in used]
        yield f"These items have no responses that count, and no parameters: {listing(unused)}."
    if n_kept < FEW_PEOPLE:
        yield f"Only {n_kept} people: too little data for precise estimates. Read the intervals."
    if 0 < sample.anchored.sum() < FEW_ANCHORS:
        yield f"Only {sample.anchored.sum()} anchors set the scale; one that drifts would move it."
    yield from _linking(sample)


def _people_left_out(sample: Sample) -> Iterator[str]:
    people = sample.everything.people
    reasons = Counter(reason for reasons in sample.reasons for reason in reasons)
    if reasons:
        causes = ", ".join(f"{reason.replace('_', ' ')} {n:,}" for reason, n in reasons.items())
        excluded = sum(map(bool, sample.reasons))
        yield f"The exclusion rules left out {excluded:,} of {len(people):,} people ({causes})."
    if silent := [people[n] for n in np.flatnonzero(~sample.kept) if not sample.reasons[n]]:
        yield f"These people have no responses, and so no θ: {listing(silent)}."


def _linking(sample: Sample) -> Iterator[str]:
    """Sets of items that share no people. Anchors tie a set to the scale."""
    if sample.patterns.complete:
        linked = np.zeros(len(sample.item_ids), np.intp)
    else:
        linked = _linked_sets(sample)
    if sample.group_names:
        _refuse_unlinked_groups(sample)
    tied = np.isin(linked, linked[sample.anchored])
    sets = np.unique(linked[~tied])
    if len(sets) + tied.any() > 1:
        examples = "; ".join(
            listing([sample.item_ids[n] for n in np.flatnonzero(linked == label)], 3)
            for label in sets[:4]
        )
        yield (
            f"The items are unlinked: they fall into {len(sets) + tied.any():,} sets that no "
            f"person or anchor connects ({examples}). They share a scale only if people were "
            "assigned to the sets at random. Otherwise add common items or anchors."
        )


def _linked_sets(sample: Sample) -> Ints:
    """A label for each item: the least item that a chain of people connects it to."""
    patterns = sample.patterns
    item = patterns.cells >> 1
    label = np.arange(patterns.n_items)
    while True:
        least = np.minimum.reduceat(label[item], patterns.starts[:-1])
        merged = label.copy()
        np.minimum.at(merged, label[item], least[patterns.owner])
        if (merged == label).all():
            return label
        while (merged[merged] != merged).any():
            merged = merged[merged]
        label = merged


def _refuse_unlinked_groups(sample: Sample) -> None:
    """A group's mean can be told from its items' difficulty only through items that it shares."""
    trials, n_groups = sample.trials, len(sample.group_names)
    seen = np.zeros((n_groups, len(sample.item_ids)), bool)
    seen[sample.group[trials.person], trials.item] = True
    on_scale = sample.anchored if sample.anchored.any() else seen[0]
    for _ in range(n_groups):
        reached = (seen & on_scale).any(axis=1)
        on_scale = on_scale | seen[reached].any(axis=0)
    if not reached.all():
        names = [sample.group_names[n] for n in np.flatnonzero(~reached)]
        raise InputError(
            f"These groups are unlinked: {listing(names)}. They share no item with the others or "
            "the anchors, so their ability cannot be told from their items' difficulty."
        )
