"""Whether an item works differently: in another group (DIF), or than its anchor says (drift).

Each is a likelihood-ratio test of the item's α and β, with two degrees of freedom. A person's θ
comes from their other responses, and all other parameters stay at their estimates.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ninthcell.scoring.calibration.likelihood import Curves, Point
from ninthcell.scoring.calibration.sample import Sample
from ninthcell.scoring.irt import Bools, Floats
from ninthcell.scoring.progress import Progress

FEWEST_RESPONSES = 20
LEVEL, LEAST_GAP = 0.05, 0.05
"""An item is flagged if Holm's p is below the level and its accuracy differs by this much."""

_RIDGE = np.diag([0.25, 0.0625])
"""Priors with SDs of 2 and 4 on the changes in α and β, which keep them finite."""

Row = dict[str, Any]


class _Answers(NamedTuple):
    """Responses to one item."""

    others: Floats
    """Responses × nodes: the posterior of θ without this response."""
    right: Bools
    weight: Floats
    grid: Floats

    def take(self, rows: Bools) -> "_Answers":
        return _Answers(self.others[rows], self.right[rows], self.weight[rows], self.grid)

    def probabilities(self, item: Floats) -> Floats:
        probability: Floats = self.others @ Curves(item[:, None], self.grid).cells[1]
        return np.clip(probability, 1e-12, 1 - 1e-12)

    def log_likelihood(self, item: Floats) -> float:
        p = self.probabilities(item)
        return float(self.weight @ np.log(np.where(self.right, p, 1 - p)))

    def refit(self, start: Floats) -> Floats:
        """α and β by Fisher scoring."""
        item = start.copy()
        for step_number in range(50):
            p = self.probabilities(item)
            slopes = self.others @ Curves(item[:, None], self.grid).slopes(2)[0].T
            weighted = slopes.T * (self.weight / (p * (1 - p)))
            gradient = weighted @ (self.right - p) - _RIDGE @ (item - start)[:2]
            step = np.linalg.solve(weighted @ slopes + _RIDGE, gradient)
            item[:2] += step / max(1, np.abs(step).max(), step_number / 10)
            if step @ gradient < 1e-4:
                break
        return item


def drift(sample: Sample, point: Point, progress: Progress) -> list[Row]:
    rows = []
    for item, answers, _ in _by_item(sample, point, sample.anchored, progress):
        if answers.weight.sum() >= FEWEST_RESPONSES:
            anchor = point.items[:, item]
            found = answers.refit(anchor)
            gain = answers.log_likelihood(found) - answers.log_likelihood(anchor)
            rows.append({"item_id": sample.item_ids[item]} | _test(answers, anchor, found, gain))
    return _flagged(rows)


def differential(sample: Sample, point: Point, progress: Progress) -> list[Row]:
    """Each group against the first."""
    rows = []
    everything = np.full(len(sample.item_ids), bool(sample.group_names))
    for item, answers, group in _by_item(sample, point, everything, progress):
        sizes = np.bincount(group, answers.weight, len(sample.group_names))
        estimate = point.items[:, item]
        for other in np.flatnonzero((sizes >= FEWEST_RESPONSES) & (sizes[0] >= FEWEST_RESPONSES))[
            1:
        ]:
            reference, focal = answers.take(group == 0), answers.take(group == other)
            both = answers.take((group == 0) | (group == other))
            base, found = reference.refit(estimate), focal.refit(estimate)
            apart = reference.log_likelihood(base) + focal.log_likelihood(found)
            gain = apart - both.log_likelihood(both.refit(estimate))
            names = {"item_id": sample.item_ids[item], "group": sample.group_names[other]}
            rows.append(names | _test(focal, base, found, gain))
    return _flagged(rows)


def _by_item(
    sample: Sample, point: Point, wanted: Bools, progress: Progress
) -> Iterator[tuple[int, _Answers, np.ndarray]]:
    patterns = point.patterns
    group = np.empty(len(patterns), np.intp)
    group[patterns.of_person] = sample.group
    order = np.argsort(patterns.cells, kind="stable")
    edges = np.searchsorted(patterns.cells[order], 2 * np.arange(patterns.n_items + 1))
    for item in np.flatnonzero(wanted).tolist():
        progress("Comparing items", item, patterns.n_items)
        entries = order[edges[item] : edges[item + 1]]
        owners, cells = patterns.owner[entries], patterns.cells[entries]
        others = point.posterior[owners] / point.curves.cells[cells]
        others /= others.sum(axis=1, keepdims=True)
        answers = _Answers(others, cells % 2 == 1, patterns.weight[owners], point.grid)
        yield item, answers, group[owners]


def _test(answers: _Answers, base: Floats, found: Floats, gain: float) -> Row:
    gaps = answers.probabilities(found) - answers.probabilities(base)
    return {
        "n": int(answers.weight.sum()),
        "alpha_shift": float(found[0] - base[0]),
        "beta_shift": float(found[1] - base[1]),
        "accuracy_gap": float(np.average(np.abs(gaps), weights=answers.weight)),
        "chi_square": max(2 * gain, 0.0),
        "p": float(np.exp(-max(gain, 0.0))),
    }


def _flagged(rows: list[Row]) -> list[Row]:
    adjusted = 0.0
    for rank, row in enumerate(sorted(rows, key=lambda row: row["p"])):
        adjusted = row["p_holm"] = min(1.0, max(adjusted, row["p"] * (len(rows) - rank)))
        row["flagged"] = adjusted < LEVEL and row["accuracy_gap"] >= LEAST_GAP
    return rows
