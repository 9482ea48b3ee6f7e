"""Constraints as a mixed-integer program, and one run of HiGHS on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import highspy
import numpy as np

from ninthcell.scoring.assembly.clock import Clock
from ninthcell.scoring.assembly.constraints import Constraint, Scope
from ninthcell.scoring.assembly.sums import Sums
from ninthcell.scoring.irt import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Outcome:
    chosen: Bools | None
    """A row for each form, or one row if pooled, and a column for each item of the bank."""
    bound: float
    """No solution is worth more. −∞ proves that there is none."""

    @property
    def impossible(self) -> bool:
        return self.bound == -np.inf


class Program:
    """Maximises the `worth` of the chosen items, among `candidates` if given.

    A pooled program chooses the items of all forms without saying which form each is in. It is a
    relaxation, and a far easier one, since the forms of a solution can be permuted.
    """

    def __init__(
        self,
        worth: Floats,
        constraints: Sequence[Constraint],
        forms: int,
        *,
        pooled: bool,
        candidates: Ints | None = None,
    ) -> None:
        self._bank_size = len(worth)
        self._candidates = np.arange(len(worth)) if candidates is None else candidates
        self._copies, self._scale = (1, forms) if pooled else (forms, 1)
        self._highs: Any = highspy.Highs()  # type: ignore[no-untyped-call]
        self._highs.silent()
        self._choices = self._copies * len(self._candidates)
        self._add_columns(self._choices, whole=True)
        cost = np.tile(worth[self._candidates], self._copies)
        self._highs.changeColsCost(self._choices, np.arange(self._choices), cost)
        self._highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
        if self._copies > 1:
            once = Sums.counting(np.arange(self._bank_size))
            self._add(Constraint("no item in two forms", Scope.TOGETHER, once, upper=1))
        for constraint in constraints:
            self._add(constraint)

    def solve(
        self,
        clock: Clock,
        *,
        gap: float = 0.0,
        share: float = 1.0,
        enough: float = np.inf,
        start: Bools | None = None,
    ) -> Outcome:
        """Run for a `share` of the time left, until the `gap` or a solution worth `enough`."""
        highs = self._highs
        if start is not None:
            values = start[:, self._candidates].ravel().astype(float)
            highs.setSolution(self._choices, np.arange(self._choices, dtype=np.int32), values)
        highs.setOptionValue("mip_rel_gap", gap)
        highs.setOptionValue("time_limit", clock.left * share)
        raised: list[BaseException] = []

        def interrupt(event: Any) -> None:
            # An exception must not unwind through the solver, so it is raised again afterwards.
            try:
                clock.tick()
            except BaseException as error:
                raised.append(error)
            if raised or event.data_out.mip_primal_bound >= enough:
                event.interrupt()

        highs.cbMipInterrupt += interrupt
        highs.run()
        highs.clearCallbacks()
        if raised:
            raise raised[0]
        if highs.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
            return Outcome(None, -np.inf)
        bound = highs.getInfo().mip_dual_bound
        return Outcome(self._chosen(), bound if np.isfinite(bound) else np.inf)

    def ceilings(self) -> Floats | None:
        """For each candidate, the most that a solution with it is worth, from reduced costs.

        None if even fractions of items cannot meet the constraints.
        """
        highs = self._highs
        highs.setOptionValue("solve_relaxation", True)
        highs.run()
        highs.setOptionValue("solve_relaxation", False)
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            return None
        reduced = np.array(highs.getSolution().col_dual[: self._choices])
        ceilings: Floats = highs.getInfo().objective_function_value + np.minimum(reduced, 0)
        highs.clearSolver()
        return ceilings

    def _chosen(self) -> Bools | None:
        if self._highs.getInfo().primal_solution_status != highspy.kSolutionStatusFeasible:
            return None
        values = np.array(self._highs.getSolution().col_value[: self._choices])
        chosen = np.zeros((self._copies, self._bank_size), bool)
        chosen[:, self._candidates] = values.reshape(self._copies, -1) > 0.5
        return chosen

    def _add(self, constraint: Constraint) -> None:
        sums = constraint.sums.among(self._candidates)
        if constraint.lower <= 0 <= constraint.upper:
            sums = sums.without_empty_rows()
        (count, items), copy = sums.shape, np.arange(self._copies)[:, None]
        column, weight = (sums.item + items * copy).ravel(), np.tile(sums.weight, self._copies)
        if constraint.scope is Scope.TOGETHER:
            row = np.tile(sums.row, self._copies)
            self._add_rows(count, row, column, weight, constraint.lower, constraint.upper)
            return
        rows, row = count * self._copies, (sums.row + count * copy).ravel()
        if constraint.scope in (Scope.ALIKE, Scope.SAME):
            # Each sum gets a floor, which every form exceeds by no more than the tolerance.
            floors = self._highs.getNumCol() + np.arange(count)
            self._add_columns(count, whole=constraint.scope is Scope.SAME)
            row = np.append(row, np.arange(rows))
            column = np.append(column, np.tile(floors, self._copies))
            weight = np.append(weight, np.full(rows, -self._scale))
        bounds = constraint.lower * self._scale, constraint.upper * self._scale
        self._add_rows(rows, row, column, weight, *bounds)

    def _add_columns(self, count: int, *, whole: bool) -> None:
        columns = self._highs.getNumCol() + np.arange(count)
        self._highs.addVars(count, np.zeros(count), np.full(count, 1 if whole else np.inf))
        self._highs.changeColsIntegrality(count, columns, np.full(count, whole, np.uint8))

    def _add_rows(
        self, count: int, row: Ints, column: Ints, weight: Floats, lower: float, upper: float
    ) -> None:
        order = np.argsort(row, kind="stable")
        starts = np.searchsorted(row[order], np.arange(count))
        bounds = np.full(count, lower, float), np.full(count, upper, float)
        self._highs.addRows(count, *bounds, len(row), starts, column[order], weight[order])
