"""Finding the best forms: first which items to use, then which form each goes in.

Solved whole, the program spends nearly all its time ruling out permutations of solutions that it
has already seen. The pooled program has none, so it gives a tight bound at once, and its items can
usually be dealt into forms that meet every constraint. The whole program runs only otherwise.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ninthcell.scoring.assembly.clock import Clock
from ninthcell.scoring.assembly.constraints import Constraint, Scope
from ninthcell.scoring.assembly.dealing import deal
from ninthcell.scoring.assembly.program import Outcome, Program
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Bools, Floats, Ints

_ROUNDING = 1e-7


@dataclass(frozen=True, eq=False)
class Search:
    worth: Floats
    constraints: Sequence[Constraint]
    forms: int
    length: int
    gap: float
    clock: Clock

    def run(self) -> tuple[Bools, float]:
        """The best forms found, a row each, and a bound on what any forms are worth."""
        self.clock.begin("Choosing items")
        ceilings = self._program(pooled=True).ceilings()
        pool = Outcome(None, -np.inf) if ceilings is None else self._pool(ceilings)
        if ceilings is None or pool.impossible:
            raise self._conflict(pooled=True)
        best, bound = pool.chosen, min(pool.bound, ceilings.max())
        if self.forms > 1:
            self.clock.begin("Dealing items into forms")
            enough = min(bound / (1 + self.gap), self._value(best)) - _ROUNDING
            best = None if best is None else self._deal(np.flatnonzero(best), ceilings, enough)
            if self._value(best) * (1 + self.gap) + 2 * _ROUNDING < bound:
                self.clock.begin("Searching for better forms")
                best, bound = self._improve(best, bound, ceilings)
        if bound == -np.inf:
            raise self._conflict(pooled=False)
        if best is None:
            raise InputError(
                f"No forms were found in {self.clock.limit:g} s, though some may exist. "
                "Allow more time, or a larger tolerance."
            )
        return best, max(bound, self._value(best))

    def _pool(self, ceilings: Floats) -> Outcome:
        """Tries a shortlist first, which in a large bank usually holds every item that matters."""
        # Dealing may cost a little information, so it is left most of the gap and of the time.
        gap, share = (self.gap, 1.0) if self.forms == 1 else (self.gap / 4, 0.3)
        shortlist = np.sort(np.argsort(-ceilings, kind="stable")[: 3 * self.forms * self.length])
        first = self._program(pooled=True, candidates=shortlist).solve(
            self.clock, gap=gap, share=share / 2
        )
        left_out = np.delete(ceilings, shortlist).max(initial=-np.inf)
        if left_out <= self._value(first.chosen) * (1 + gap):
            return Outcome(first.chosen, max(first.bound, left_out))
        candidates = self._able_to_beat(first.chosen, ceilings)
        second = self._program(pooled=True, candidates=candidates).solve(
            self.clock, gap=gap, share=share, start=first.chosen
        )
        return Outcome(max(first.chosen, second.chosen, key=self._value), second.bound)

    def _deal(self, pool: Ints, ceilings: Floats, enough: float) -> Bools | None:
        ranked = np.argsort(-ceilings, kind="stable")
        spares = ranked[~np.isin(ranked, pool)]
        for constraint in self.constraints:
            if constraint.scope is Scope.SAME:
                group = constraint.sums.groups()
                spares = spares[np.isin(group[spares], group[pool])]
        spares = spares[: max(len(pool), 60)]
        return deal(
            pool, spares, self.worth, self.constraints, self.forms, enough=enough, clock=self.clock
        )

    def _improve(
        self, best: Bools | None, bound: float, ceilings: Floats
    ) -> tuple[Bools | None, float]:
        whole = self._program(pooled=False, candidates=self._able_to_beat(best, ceilings))
        outcome = whole.solve(self.clock, gap=self.gap, enough=bound / (1 + self.gap), start=best)
        best = max(best, outcome.chosen, key=self._value)
        return best, max(min(bound, outcome.bound), self._value(best))

    def _able_to_beat(self, chosen: Bools | None, ceilings: Floats) -> Ints:
        return np.flatnonzero(ceilings >= self._value(chosen) - 1e-5)

    def _value(self, chosen: Bools | None) -> float:
        return -np.inf if chosen is None else float((chosen @ self.worth).sum())

    def _program(self, *, pooled: bool, candidates: Ints | None = None) -> Program:
        return Program(
            self.worth, self.constraints, self.forms, pooled=pooled, candidates=candidates
        )

    def _conflict(self, *, pooled: bool) -> InputError:
        """Drops each constraint in turn, for good if the rest are still impossible (Chinneck)."""
        self.clock.begin("Finding the constraints that conflict")
        length, *needed = self.constraints
        for constraint in needed[::-1]:
            others = [other for other in needed if other is not constraint]
            program = Program(self.worth, [length, *others], self.forms, pooled=pooled)
            if program.solve(self.clock, share=0.3, enough=0.0).impossible:
                needed = others
        names = "; ".join(constraint.name for constraint in [length, *needed])
        return InputError(f"These cannot all be met: {names}. Relax one of them.")
