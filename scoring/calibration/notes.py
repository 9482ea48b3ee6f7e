"""What is wrong with single items, as notes for `items.csv` and as warnings."""

from collections.abc import Iterator

import numpy as np

from ninthcell.scoring.calibration.estimate import Estimate
from ninthcell.scoring.calibration.likelihood import Point
from ninthcell.scoring.calibration.patterns import Patterns
from ninthcell.scoring.calibration.sample import Sample
from ninthcell.scoring.errors import listing
from ninthcell.scoring.irt import Bools, Floats

FEW_RESPONSES = 30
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


def item_notes(sample: Sample, estimate: Estimate, items: Floats) -> Notes:
    """`items` holds the estimates of α, β, γ and ψ."""
    wrong, right = sample.patterns.counts.T
    alpha, _, gamma, psi = items
    estimated = ~sample.anchored
    notes = _unrelated_or_reversed(sample.patterns, _rest_correlations(sample.patterns))
    if any(marked.any() for marked in notes.values()):
        # An adaptive test gives everyone about the same share right, which only θ allows for.
        notes = _unrelated_or_reversed(
            sample.patterns, _theta_correlations(estimate.posterior.mean())
        )
    return notes | {
        "all right": estimated & (wrong == 0),
        "all wrong": estimated & (right == 0),
        "few responses": estimated & (wrong + right < FEW_RESPONSES),
        "negative slope": (alpha * (1 - gamma - psi) < 0) & ~notes["reversed"],
        "boundary": estimate.items_marked(estimate.on_bound),
        "singular": estimate.items_marked(estimate.singular),
    }


def _unrelated_or_reversed(patterns: Patterns, correlations: Floats) -> Notes:
    wrong, right = patterns.counts.T
    varies = wrong * right > 0
    low = np.count_nonzero(varies & (correlations < _LEAST_CORRELATION))
    return {
        "unrelated": varies & (2 * low > np.count_nonzero(varies)),
        "reversed": correlations * np.sqrt(wrong + right) < _REVERSED_Z,
    }


def _rest_correlations(patterns: Patterns) -> Floats:
    """Of each item with its people's other responses, each taken relative to its item's mean."""
    counts = patterns.counts
    residual = (np.array([0, 1]) - counts[:, 1:] / counts.sum(axis=1, keepdims=True)).ravel()
    total = patterns.by_pattern(residual[:, None])[:, 0]
    share = 1 / np.maximum(patterns.lengths - 1, 1)
    # A response's rest score is (total − residual) · share; sum it and its square for each cell.
    parts = np.array([total * share, share, (total * share) ** 2, total * share**2, share**2])
    sums = patterns.by_cell(parts.T).T
    rest = sums[0] - residual * sums[1]
    squares = sums[2] - 2 * residual * sums[3] + residual**2 * sums[4]
    return _correlations(counts, rest, squares)


def _theta_correlations(point: Point) -> Floats:
    """Of each item with the θ that its people's other responses give."""
    patterns = point.patterns
    theta = point.without_each_response(point.grid) / point.without_each_response(1.0)
    weight = patterns.weight[patterns.owner]
    sums = [
        np.bincount(patterns.cells, weight * x, 2 * patterns.n_items) for x in (theta, theta**2)
    ]
    return _correlations(patterns.counts, *np.array(sums, float))


def _correlations(counts: Floats, sums: Floats, squares: Floats) -> Floats:
    """Of being right with a variable, from its sum and its sum of squares in each cell."""
    n = counts.sum(axis=1)
    accuracy, mean = counts[:, 1] / n, (sums[::2] + sums[1::2]) / n
    variances = ((squares[::2] + squares[1::2]) / n - mean**2) * accuracy * (1 - accuracy)
    return np.asarray((sums[1::2] / n - accuracy * mean) / np.sqrt(np.maximum(variances, 1e-12)))
