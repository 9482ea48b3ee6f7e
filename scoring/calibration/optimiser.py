"""Finds the mode within bounds.

Limited-memory BFGS steps start from ever better models of the curvature: EM's, which is cheap; for
dense data a rough one; and the exact one, which alone can declare convergence.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ninthcell.scoring.calibration.linear import Factor
from ninthcell.scoring.calibration.objective import State
from ninthcell.scoring.calibration.pulse import Pulse
from ninthcell.scoring.irt import Bools, Floats

Solver = Callable[[Floats], Floats]
History = deque[tuple[Floats, Floats]]
"""The last steps, each with the fall in the gradient that it made."""

_TOLERANCE = 5e-7
"""For each coefficient: the gain in log posterior that a further Newton step may still promise."""
_ROUNDS = 200
_STEPS = 30
_MOST_FOR_ROUGH = 600
_MEMORY = 12
_QUICK_FALL, _CRAWL = 0.4, 0.5
_SHORT, _BUMP = 0.3, 0.3
_LONGEST_STEP = 1.5
_LEAST_DAMPING = 1e-9
_CLOSE = 0.03
_SMALL_WORK = 4_000_000


class Mode(NamedTuple):
    state: State
    information: Floats
    factor: Factor | None
    """Of `information`, if it is positive definite and no coefficient is on a bound."""
    converged: bool


@dataclass
class Optimiser:
    pulse: Pulse
    damping: float = 0.0
    arrived: bool = False
    """Whether the last climb met its tolerance."""
    whole_steps: int = 0
    """How many of the last steps in a row needed no shortening."""
    last: tuple[State, Floats] | None = None

    def approach(self, state: State, slack: float = 1.0) -> State:
        """Climb without ever forming the exact curvature. `slack` multiplies the tolerance."""
        tolerance = slack * _TOLERANCE * len(state.coefficients) / 4
        if not state.point.patterns.dense or len(state.coefficients) > _MOST_FOR_ROUGH:
            return self._climb(state, None, 10 if _is_small(state) else 3 * _STEPS, tolerance)
        state, gain = self._climb(state, None, 2, tolerance), np.inf
        for _ in range(12):
            solve, _ = self._solver(state, state.information(self.pulse, rough=True))
            before, state = (
                state.value,
                self._climb(state, solve, _STEPS, tolerance, impatient=True),
            )
            earlier, gain = gain, state.value - before
            # Whole steps that gain little are too short: the rough curvature misses a flat ridge.
            crawling = self.whole_steps >= 3 and _CRAWL * earlier < gain < min(earlier, 1)
            if self.arrived or (crawling and _is_small(state)):
                break
        return state

    def finish(self, state: State, slack: float = 1.0, *, reuse: bool = False) -> Mode:
        """With `reuse`, the last curvature serves while the parameters stay close to it."""
        tolerance = slack * _TOLERANCE * len(state.coefficients)
        small = _is_small(state)
        for remaining in reversed(range(_ROUNDS if small else _ROUNDS // 3)):
            information = self._information(state, reuse and not small)
            solve, factor = self._solver(state, information)
            gradient = state.gradient * state.movable
            gain = float(gradient @ solve(gradient)) / 2
            if (gain < tolerance and self.damping < 0.01) or not remaining:
                break
            moved = self._climb(state, solve, _STEPS, min(tolerance, gain) / 10, impatient=small)
            if moved is state and self.damping > 1e3:
                break
            state = moved
        # Where the surface is too flat to climb further, a negligible gain counts as arrival.
        return Mode(state, information, factor, bool(gain < max(tolerance, 1e-3)))

    def _information(self, state: State, reuse: bool) -> Floats:
        if reuse and self.last:
            earlier, information = self.last
            if np.abs(earlier.point.items - state.point.items).max() < _CLOSE:
                information = information.copy()
                change = state.prior_curvature - earlier.prior_curvature
                information.flat[:: len(information) + 1] += change
                return information
        self.last = None  # Frees the memory first.
        self.last = (state, state.information(self.pulse))
        return self.last[1]

    def _solver(self, state: State, information: Floats) -> tuple[Solver, Factor | None]:
        """Levenberg and Marquardt's damping makes the curvature positive where it is not."""
        movable = state.movable
        free = information if movable.all() else information[np.ix_(movable, movable)]
        last, self.damping = self.damping, self.damping / 10 if self.damping > 1e-3 else 0.0
        while True:
            self.pulse()
            try:
                damped = free
                if self.damping:
                    damped = free.copy()
                    damped.flat[:: len(free) + 1] += self.damping * state.stiffness[movable]
                factor = Factor(damped)
                break
            except np.linalg.LinAlgError:
                if self.damping > 1e12:
                    raise
                self.damping = max(self.damping * 4, last / 4 if last else 1e-3, _LEAST_DAMPING)

        def solve(vector: Floats) -> Floats:
            if free is information:
                return factor.solve(vector)
            result = np.zeros(vector.shape)
            result[movable] = factor.solve(vector[movable])
            return result

        return solve, factor if damped is information else None

    def _climb(
        self,
        state: State,
        solve: Solver | None,
        steps: int,
        tolerance: float,
        *,
        impatient: bool = False,
    ) -> State:
        """An `impatient` climb ends once its gains fall slowly, so that `solve` can be renewed."""
        gain = np.inf
        history: History = deque(maxlen=_MEMORY)
        for _ in range(steps):
            self.pulse()
            direction = (
                _direction(state, state.movable, solve, history)
                if solve
                else _cheap_direction(state, history)
            )
            earlier, gain = gain, float(state.gradient @ direction) / 2
            self.arrived = gain < tolerance
            if self.arrived or (impatient and gain > _QUICK_FALL * earlier):
                break
            moved, length = _search(state, _boxed(state, direction, solve))
            self.whole_steps = self.whole_steps + 1 if length == 1 else 0
            if solve and length < _SHORT and not history:
                self.damping = max(self.damping * 30, _BUMP)
            if moved is None:
                if not history:
                    break
                history.clear()
                continue
            step, change = moved.coefficients - state.coefficients, state.gradient - moved.gradient
            # Where the slope hardly fell, the update would send the next step far astray.
            if step @ change > 0.1 * (step @ state.gradient):
                history.append((step, change))
            state = moved
        return state


def _is_small(state: State) -> bool:
    patterns = state.point.patterns
    return len(patterns.cells) * len(state.coefficients) < _SMALL_WORK


def _cheap_direction(state: State, history: History) -> Floats:
    """A coefficient that the step would push past its bound stays, and the rest allow for that."""
    movable = state.movable
    direction = _direction(state, movable, state.cheap_solver(movable), history)
    blocked = (direction != 0) & ~state.can_move(direction)
    if blocked.any():
        movable = movable & ~blocked
        return _direction(state, movable, state.cheap_solver(movable), history)
    return direction


def _direction(state: State, movable: Bools, solve: Solver, history: History) -> Floats:
    """The two-loop recursion, among the coefficients that can move."""
    vector = state.gradient * movable
    used, all_move = [], movable.all()
    for step, change in reversed(history):
        if not all_move:
            step, change = step * movable, change * movable
        curvature = step @ change
        if curvature > 1e-14:
            share = step @ vector / curvature
            vector -= share * change
            used.append((step, change, curvature, share))
    vector = solve(vector) * movable
    for step, change, curvature, share in reversed(used):
        vector += (share - change @ vector / curvature) * step
    return vector


def _boxed(state: State, direction: Floats, solve: Solver | None) -> Floats:
    """Stop each coefficient at its bound or its longest step, and let the others make up for it."""
    x, structure = state.coefficients, state.structure
    reach = np.minimum(_LONGEST_STEP + 0.4 * np.abs(x), (structure.upper - structure.lower) / 6)
    least, most = np.maximum(structure.lower - x, -reach), np.minimum(structure.upper - x, reach)
    bent, stopped = direction, np.zeros(len(x), bool)
    for _ in range(3):
        allowed = np.minimum(np.maximum(bent, least), most)
        crossing = (allowed != bent) & state.movable
        if not crossing.any():
            break
        if solve is None:
            # Without the cross terms, shorten each item's step as a whole.
            share = np.append(
                np.divide(allowed, bent, np.ones(len(x)), where=allowed * bent > 0), 1
            )
            share[structure.own] = share[structure.own].min(axis=1, keepdims=True)
            allowed = np.minimum(np.maximum(bent * share[:-1], least), most)
            break
        stopped |= crossing
        response = solve((np.arange(len(x))[:, None] == np.flatnonzero(stopped)).astype(float))
        own = response[stopped]
        own.flat[:: len(own) + 1] += own.diagonal() == 0  # It was on a bound when `solve` was made.
        bent = direction + response @ np.linalg.solve(own, (allowed - direction)[stopped])
        bent[stopped] = allowed[stopped]
    if state.gradient @ allowed > 0:
        return np.asarray(allowed)
    return np.asarray(direction / max(1.0, (np.abs(direction) / reach).max()))


def _search(state: State, direction: Floats) -> tuple[State | None, float]:
    """Backtrack along the direction, bent back inside the bounds, until the objective rises."""
    structure, x = state.structure, state.coefficients
    length = 1.0
    for _ in range(12):
        target = structure.within_bounds(x + length * direction)
        moved = state.objective.at(target)
        if moved.value > state.value + max(1e-4 * float(state.gradient @ (target - x)), 0):
            return moved, length
        length *= 0.35
    return None, 0.0
