"""What the data cannot support, found before any model is fitted."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ninthcell.scoring.calibration.covariates import means
from ninthcell.scoring.calibration.sample import Sample
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Bools, Floats, Ints
from ninthcell.scoring.tables import listing

FEW_RESPONSES, FEW_PEOPLE, FEW_ANCHORS = 30, 100, 5
_REVERSED_Z, _LEAST_CORRELATION = -2.5, 0.05

Notes = dict[str, Bools]
"""A note for `items.csv`, and the items that it marks."""

_MESSAGES = {
    "unrelated": "The responses hardly correlate, so they measure no common ability ({items}). "
    "Check the key, and that each row has the right person and item.",
    "all right": "Everyone was right on {items}. The data put no limit on how easy that is: ML "
    "gives such an item no weight, and the other methods rest on the prior.",
    "all wrong": "Everyone was wrong on {items}. Check the key. The data put no limit on how hard "
    "that is: ML gives such an item no weight, and the other methods rest on the prior.",
    "reversed": "The key may be wrong or reversed for {items}: people who did better on the rest "
    "did worse there. Correct the key or remove the item, and calibrate again.",
    "few responses": f"There are fewer than {FEW_RESPONSES} responses to {{items}}: too little "
    "data for a precise estimate.",
    "boundary": "A parameter is on its boundary for {items}. It has no standard error or interval, "
    "and the item's other intervals take it as known. Priors (map, laplace, mcmc) avoid this.",
    "singular": "The information matrix is singular: the data do not determine {items}. Those "
    "parameters have no standard errors or intervals. Use fewer parameters, or priors.",
    "negative slope": "The estimated slope is negative for {items}, so a right answer lowers θ.",
}


def note_warnings(notes: Notes, item_ids: tuple[str, ...]) -> Iterator[str]:
    for note, marked in notes.items():
        if marked.any():
            names = [item_ids[n] for n in np.flatnonzero(marked)]
            noun = "item" if len(names) == 1 else f"{len(names):,} items:"
            yield _MESSAGES[note].format(items=f"{noun} {listing(names)}")


def item_notes(sample: Sample) -> Notes:
    wrong, right = sample.patterns.counts.T
    estimated = ~sample.anchored
    correlations, varies = rest_correlations(sample), wrong * right > 0
    return {
        "unrelated": varies
        & (2 * (correlations[varies] < _LEAST_CORRELATION).sum() > varies.sum()),
        "reversed": correlations * np.sqrt(wrong + right) < _REVERSED_Z,
        "all right": estimated & (wrong == 0),
        "all wrong": estimated & (right == 0),
        "few responses": estimated & (wrong + right < FEW_RESPONSES),
    }


def rest_correlations(sample: Sample) -> Floats:
    """Of each item with its people's other responses, each taken relative to its item's mean."""
    patterns = sample.patterns
    counts = patterns.counts
    accuracy = counts[:, 1] / counts.sum(axis=1)
    residual = (np.array([0, 1]) - accuracy[:, None]).ravel()
    total = patterns.by_pattern(residual[:, None])[:, 0]
    share = 1 / np.maximum(patterns.lengths - 1, 1)
    # A response's rest score is (total − residual) · share; sum it and its square for each cell.
    parts = np.array([total * share, share, (total * share) ** 2, total * share**2, share**2])
    sums = patterns.by_cell(parts.T).T
    rest = sums[0] - residual * sums[1]
    squares = sums[2] - 2 * residual * sums[3] + residual**2 * sums[4]

    def mean(by_cell: Floats) -> Floats:
        return np.asarray((by_cell[::2] + by_cell[1::2]) / counts.sum(axis=1))

    variances = (mean(squares) - mean(rest) ** 2) * accuracy * (1 - accuracy)
    correlations: Floats = mean(rest * residual) / np.sqrt(np.maximum(variances, 1e-12))
    return correlations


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
    if sample.patterns.lengths[-1] == len(sample.item_ids):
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
    cell = sample.group[trials.person] * len(sample.item_ids) + trials.item
    seen = (
        means(np.ones(len(cell)), cell, n_groups * len(sample.item_ids)).reshape(n_groups, -1) > 0
    )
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
