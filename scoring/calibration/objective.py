"""The log posterior of a model's coefficients, given the SDs of its random terms."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ninthcell.scoring.calibration.information import observed_information
from ninthcell.scoring.calibration.likelihood import Likelihood
from ninthcell.scoring.calibration.pulse import Pulse
from ninthcell.scoring.calibration.structure import Structure
from ninthcell.scoring.irt import Bools, Floats

_RIDGE = 0.02


@dataclass(frozen=True, eq=False)
class Objective:
    structure: Structure
    likelihood: Likelihood
    precision: Floats
    """Of each coefficient's normal prior."""

    def at(self, coefficients: Floats) -> "State":
        return State(self, coefficients)


class State:
    """The objective at one value of the coefficients."""

    def __init__(self, objective: Objective, coefficients: Floats) -> None:
        self.objective, self.coefficients = objective, coefficients
        self.structure = structure = objective.structure
        self.predictors = structure.design @ coefficients
        items, self._slope, self._bend = structure.apply(self.predictors)
        self.point = objective.likelihood.at(items, self.predictors[structure.n_item_predictors :])

        distance = coefficients - structure.prior_mean
        self._prior_gradient = -objective.precision * distance
        self.prior_curvature = objective.precision
        self.value = self.point.value + 0.5 * float(self._prior_gradient @ distance)
        if structure.scale:
            index, scale = structure.scale
            square = np.exp(2 * coefficients[index]) / scale**2
            self.value += coefficients[index] - square / 2
            self._prior_gradient[index] += 1 - square
            self.prior_curvature = objective.precision.copy()
            self.prior_curvature[index] = 2 * square

    @cached_property
    def _parameter_gradient(self) -> Floats:
        return self.point.gradient(self.structure.kinds)

    @cached_property
    def gradient(self) -> Floats:
        by_predictor = self._parameter_gradient * self._slope
        gradient: Floats = self.structure.transposed @ by_predictor + self._prior_gradient
        return gradient

    @cached_property
    def movable(self) -> Bools:
        """Every coefficient but those that the gradient presses against a bound."""
        return self.can_move(self.gradient)

    def can_move(self, direction: Floats) -> Bools:
        x, structure = self.coefficients, self.structure
        return np.where(direction > 0, x < structure.upper, x > structure.lower)

    def information(self, pulse: Pulse, *, rough: bool = False) -> Floats:
        """Minus the Hessian."""
        inner = observed_information(self.point, self.structure.kinds, pulse, rough=rough)
        inner *= self._slope
        inner *= self._slope[:, None]
        if not rough:
            inner.flat[:: len(inner) + 1] -= self._parameter_gradient * self._bend
        transposed = self.structure.transposed
        information: Floats = transposed @ np.ascontiguousarray((transposed @ inner).T)
        information.flat[:: len(information) + 1] += self.prior_curvature
        return information

    @cached_property
    def _complete(self) -> tuple[Floats, Floats]:
        """What would be known with θ: the items' blocks in predictors, the diagonal in x."""
        structure = self.structure
        blocks, population = self.point.complete_information(structure.kinds)
        slope = self._slope[: structure.n_item_predictors].reshape(-1, structure.kinds)
        blocks = blocks * slope[:, :, None] * slope[:, None]
        by_predictor = np.append(np.einsum("ikk->ik", blocks), population)
        diagonal = np.bincount(
            structure.columns, by_predictor[structure.rows] * structure.values**2
        )
        return blocks, diagonal + self.prior_curvature + _RIDGE

    @property
    def stiffness(self) -> Floats:
        """A positive curvature for each coefficient, to scale steps by."""
        return self._complete[1]

    def cheap_solver(self, movable: Bools) -> Callable[[Floats], Floats]:
        """Solves with the curvature that EM would use, at a cost linear in the items."""
        blocks, diagonal = self._complete
        own = self.structure.own
        solved = (own >= 0) & movable[own]
        blocks = blocks * (solved[:, :, None] & solved[:, None])
        np.einsum("ikk->ik", blocks)[:] = diagonal[own]
        inverse, targets = np.linalg.inv(blocks), own[solved]

        def solve(vector: Floats) -> Floats:
            result = vector / diagonal
            result[targets] = (inverse @ vector[own][:, :, None])[:, :, 0][solved]
            return result

        return solve
