"""Constraints as a mixed-integer program, and one run of HiGHS on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Any

import highspy
import numpy as np
from scipy import sparse

from ninthcell.scoring.assembly.constraints import Constraint, Scope
from ninthcell.scoring.irt import Bools, Floats, Ints
from ninthcell.scoring.progress import Progress

_REPORT_SECONDS = 0.2


class Clock:
    """One time limit for all the runs of a search. Progress is seconds used of that limit."""

    def __init__(self, limit: float, progress: Progress) -> None:
        self.limit = limit
        self.stage = ""
        self._progress = progress
        self._started = self._reported = monotonic()

    @property
    def elapsed(self) -> float:
        return monotonic() - self._started

    @property
    def left(self) -> float:
        return max(self.limit - self.elapsed, 0.0)

    def begin(self, stage: str) -> None:
        self.stage = stage
        self._report()

    def tick(self) -> None:
        if monotonic() - self._reported > _REPORT_SECONDS:
            self._report()

    def _report(self) -> None:
        self._reported = monotonic()
        total = int(np.ceil(self.limit))
        self._progress(self.stage, min(int(self.elapsed), total), total)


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
            once = sparse.eye_array(len(self._candidates))
            self._add_rows(sparse.hstack([once] * forms), -np.inf, 1)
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
        weights = constraint.weights[:, self._candidates].tocsr()
        if constraint.lower <= 0 <= constraint.upper:
            weights = weights[np.diff(weights.indptr) > 0]
        if constraint.scope is Scope.TOGETHER:
            together = sparse.hstack([weights] * self._copies)
            self._add_rows(together, constraint.lower, constraint.upper)
            return
        rows: Any = sparse.block_diag([weights] * self._copies)
        if constraint.scope in (Scope.ALIKE, Scope.SAME):
            # Each sum gets a floor, which every form exceeds by no more than the tolerance.
            sums = weights.shape[0]
            between = sparse.coo_array((rows.shape[0], self._highs.getNumCol() - self._choices))
            floors = sparse.vstack([sparse.eye_array(sums) * -self._scale] * self._copies)
            rows = sparse.hstack([rows, between, floors])
            self._add_columns(sums, whole=constraint.scope is Scope.SAME)
        self._add_rows(rows, constraint.lower * self._scale, constraint.upper * self._scale)

    def _add_columns(self, count: int, *, whole: bool) -> None:
        columns = self._highs.getNumCol() + np.arange(count)
        self._highs.addVars(count, np.zeros(count), np.full(count, 1 if whole else np.inf))
        self._highs.changeColsIntegrality(count, columns, np.full(count, whole, np.uint8))

    def _add_rows(self, matrix: Any, lower: float, upper: float) -> None:
        rows = sparse.csr_array(matrix)
        count = rows.shape[0]
        bounds = np.full(count, lower, float), np.full(count, upper, float)
        self._highs.addRows(count, *bounds, rows.nnz, rows.indptr[:-1], rows.indices, rows.data)
