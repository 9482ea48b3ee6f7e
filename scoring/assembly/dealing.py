"""Dealing a pool of items into forms by tabu search (Glover, 1989).

Making several sums nearly equal is number partitioning, at which branch and bound is poor: with
four forms from a large bank, HiGHS can run for minutes without finding one solution.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ninthcell.scoring.assembly.clock import Clock
from ninthcell.scoring.assembly.constraints import Constraint, Scope
from ninthcell.scoring.irt import Bools, Floats, Ints

Singles = NDArray[np.float32]

_SUMS = (Scope.EACH, Scope.ALIKE)
_PATIENCE_PER_FORM = 1500
_TIME_KEPT = 0.5
"""For the whole program, which gets less if there is nothing yet to start it from."""
_SPELL = 200
_MOST_MOVES = 20_000
"""Weighed in one step. More would take longer than they gain."""


class _Priced:
    """Constraints on sums, which a move may break at a price. Each sum is in units of its SD."""

    def __init__(self, constraints: Sequence[Constraint], candidates: Ints) -> None:
        rows = [(row, c) for c in constraints for row in c.sums.among(candidates).dense()]
        weights = np.array([row for row, _ in rows])
        unit = np.maximum(weights.std(axis=1, keepdims=True), 1e-3)
        self.weights = weights / unit
        self._lower = np.array([[c.lower] for _, c in rows]) / unit
        self._upper = np.array([[c.upper] for _, c in rows]) / unit
        self._alike = np.array([[c.scope is Scope.ALIKE] for _, c in rows])

    def room(self, members: Ints) -> tuple[Floats, Floats]:
        """The least and the most that each sum (row) of each form (column) may change by."""
        sums = self.weights[:, members].sum(axis=2)
        middle = (sums.max(axis=1, keepdims=True) + sums.min(axis=1, keepdims=True)) / 2
        lower = np.where(self._alike, middle - self._upper / 2, self._lower)
        upper = np.where(self._alike, middle + self._upper / 2, self._upper)
        return lower - sums, upper - sums


class _Groups:
    """A limit on how many items of each group are used, which no move may break."""

    def __init__(self, constraint: Constraint, candidates: Ints) -> None:
        self._constraint = constraint
        self._none = constraint.sums.shape[0]
        self.group = constraint.sums.groups()[candidates]

    def allows(self, members: Ints, form: int, incoming: Ints, source: Ints) -> Bools:
        """Which of `form`'s items (rows) may change places with which `incoming` ones."""
        leaving, entering = self.group[members[form]][:, None], self.group[incoming]
        allowed: Bools = leaving == entering
        if self._constraint.scope is Scope.SAME:
            return allowed
        forms = len(members)
        counts = np.zeros((forms + 1, self._none + 1), np.intp)
        np.add.at(counts, (np.arange(forms)[:, None], self.group[members]), 1)
        if self._constraint.scope is Scope.DISTINCT:
            full = counts >= self._constraint.upper
            allowed |= ~(full[form, entering] | full[source, leaving])
            return allowed
        used = counts.sum(axis=0)
        full, scarce = used >= self._constraint.upper, used <= self._constraint.lower
        full[self._none] = scarce[self._none] = False
        allowed |= (source < forms) | ~(full[entering] | scarce[leaving])
        return allowed


def deal(
    pool: Ints,
    spares: Ints,
    worth: Floats,
    constraints: Sequence[Constraint],
    forms: int,
    *,
    enough: float,
    clock: Clock,
) -> Bools | None:
    """The best forms found from `pool`, exchanging items for `spares` where that helps."""
    candidates = np.concatenate([pool, spares])
    search = _Tabu(worth[candidates], constraints, candidates, len(pool), forms)
    best, best_worth, idle = None, -np.inf, 0
    reserve = clock.left * _TIME_KEPT
    patience = min(_PATIENCE_PER_FORM * forms, len(candidates) ** 2)
    while idle < patience and best_worth < enough:
        clock.tick()
        if search.feasible and search.worth > best_worth + 1e-9:
            best, best_worth, idle = candidates[search.members], search.worth, 0
        if clock.left <= (reserve / 3 if best is None else reserve):
            break
        search.step()
        idle += 1
    if best is None:
        return None
    chosen = np.zeros((forms, len(worth)), bool)
    np.put_along_axis(chosen, best, True, axis=1)
    return chosen


class _Tabu:
    """A move exchanges an item of one form for an item of another, or for a spare."""

    def __init__(
        self,
        worth: Floats,
        constraints: Sequence[Constraint],
        candidates: Ints,
        used: int,
        forms: int,
    ) -> None:
        self._priced = _Priced([c for c in constraints if c.scope in _SUMS], candidates)
        self._groups = [_Groups(c, candidates) for c in constraints if c.scope not in _SUMS]
        self._worth = worth
        self._worth_unit = max(float(worth.std()), 1e-3)
        # Dealt round in order of template, no form gets two clones of one.
        self.members = np.argsort(self._groups[0].group[:used], kind="stable").reshape(-1, forms).T
        self._form_of = np.full(len(worth), forms)
        self._form_of[self.members] = np.arange(forms)[:, None]
        self._rng = np.random.default_rng(0)
        self._steps = 0
        self._free_at = np.zeros(len(worth), np.intp)
        self._prices = np.ones(len(self._priced.weights))
        self._greed = 3.0
        self._measure()

    def _measure(self) -> None:
        self._least, self._most = self._priced.room(self.members)
        self._excess = np.maximum(np.maximum(self._least, -self._most), 0)
        self.feasible = bool(self._excess.max() < 1e-9)
        self.worth = float(self._worth[self.members].sum())

    def step(self) -> None:
        self._steps += 1
        forms, length = self.members.shape
        broken = self._prices @ self._excess
        form = int(np.argmax((broken + 1e-9) * self._rng.random(forms)))
        incoming = np.flatnonzero((self._form_of != form) & (self._free_at <= self._steps))
        if len(incoming) * length > _MOST_MOVES:
            incoming = self._rng.choice(incoming, _MOST_MOVES // length, replace=False)
        if len(incoming):
            costs = self._costs(form, incoming, broken)
            place, column = divmod(int(costs.argmin()), len(incoming))
            if np.isfinite(costs[place, column]):
                self._exchange(form, place, incoming[column])
        # Worth counts for more while the forms are feasible, so the search keeps to the boundary.
        self._greed = float(np.clip(self._greed * (1.3 if self.feasible else 0.99), 0.01, 10))
        self._prices *= np.where(self._excess.any(axis=1), 1.05, 1)
        self._prices = (self._prices / self._prices.mean()).clip(0.1)

    def _costs(self, form: int, incoming: Ints, broken: Floats) -> Singles:
        """How much worse each exchange makes things, but for a constant."""
        outgoing, source = self.members[form], self._form_of[incoming]
        spare = source == len(self.members)
        other = np.where(spare, 0, source)
        weights = self._priced.weights.astype(np.float32)
        least, most = self._least.astype(np.float32), self._most.astype(np.float32)
        change = weights[:, None, incoming] - weights[:, outgoing, None]
        here = self._price(change, least[:, form, None, None], most[:, form, None, None])
        there = self._price(change, -most[:, None, other], -least[:, None, other]) - broken[other]
        loss = (self._worth[outgoing, None] - self._worth[incoming]) / self._worth_unit
        costs: Singles = here + np.where(spare, self._greed * loss, there)
        costs[self._free_at[outgoing] > self._steps] = np.inf
        for groups in self._groups:
            costs[~groups.allows(self.members, form, incoming, source)] = np.inf
        return costs

    def _price(self, change: Singles, least: Singles, most: Singles) -> Singles:
        excess = np.minimum(np.maximum(change, least), most)
        excess -= change
        sizes = np.abs(excess, out=excess).reshape(len(excess), -1)
        priced: Singles = self._prices.astype(np.float32) @ sizes
        return priced.reshape(change.shape[1:])

    def _exchange(self, form: int, place: int, entering: int) -> None:
        leaving = self.members[form, place]
        self.members[self.members == entering] = leaving
        self.members[form, place] = entering
        self._form_of[[leaving, entering]] = self._form_of[entering], form
        # Short rests refine a solution and long ones escape it, so spells of each alternate.
        longest = 3 + self.members.size // 3 * (self._steps // _SPELL % 2)
        rest = 2 + self._rng.integers(longest, size=2)
        self._free_at[[leaving, entering]] = self._steps + rest
        self._measure()
