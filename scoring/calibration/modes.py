"""ML, MAP and Laplace estimates: a mode, and the normal approximation around it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ninthcell.scoring.calibration import quadrature
from ninthcell.scoring.calibration.likelihood import Likelihood
from ninthcell.scoring.calibration.linear import Factor
from ninthcell.scoring.calibration.objective import Objective, State
from ninthcell.scoring.calibration.optimiser import Mode, Optimiser
from ninthcell.scoring.calibration.pulse import Pulse
from ninthcell.scoring.calibration.skew import mode_to_mean
from ninthcell.scoring.calibration.structure import Spread, Structure
from ninthcell.scoring.irt import Bools, Floats

_SPREAD_ROUNDS = 40
_SPREAD_TOLERANCE = 0.1
"""In posterior SDs of a log SD."""
_SAME_GRID = 0.5
_HELD_ERROR = 0.5
"""Of the log of a held SD, as the sampler's first guess."""
_NEAR = 0.5
_LONGEST_STEP = 0.7
_CORRECTIONS = 2
_LEAST_INFORMATION = 1e-4
"""Less would be a standard error above 100."""
_MOST_INFLATION = 3000
"""Of a variance, over what it would be if θ and the other parameters were known."""


@dataclass(frozen=True, eq=False)
class Approximation:
    state: State
    converged: bool
    root: Floats
    """R·Rᵀ is the coefficients' covariance, given the spreads."""
    on_bound: Bools
    singular: Bools
    log_spreads: Floats
    spread_root: Floats
    """Likewise for the log SDs of the random terms."""
    sensitivity: Floats
    """Coefficients × spreads: how the mode moves with each log SD."""

    @property
    def full_root(self) -> Floats:
        """Of the covariance with the uncertainty of the spreads included."""
        if not len(self.log_spreads):
            return self.root
        return np.hstack([self.root, self.sensitivity @ self.spread_root])


def approximate(structure: Structure, likelihood: Likelihood, pulse: Pulse) -> Approximation:
    optimiser = Optimiser(pulse)
    state = Objective(structure, likelihood, structure.prior_sd**-2).at(structure.start)
    if structure.spreads:
        return _with_spreads(optimiser, optimiser.approach(state, 1000))
    state = optimiser.approach(state)
    mode = None
    for _ in range(6):
        checked = _on_adequate_grid(state)
        if mode and checked is state:
            break
        mode = optimiser.finish(checked if checked is state else optimiser.approach(checked))
        state = mode.state
        if _shift(state, checked) < _SAME_GRID:
            break
    assert mode
    root, on_bound, singular = _covariance_root(mode)
    nothing = np.empty((len(root), 0))
    return Approximation(
        state, mode.converged, root, on_bound, singular, np.empty(0), nothing[:0], nothing
    )


def _shift(state: State, earlier: State) -> float:
    """The largest change in a parameter. The population's count more: they move everyone."""
    items = np.abs(state.point.items - earlier.point.items).max()
    population = np.abs(state.point.population_values - earlier.point.population_values)
    return float(max(items, 50 * population.max(initial=0)))


def _on_adequate_grid(state: State) -> State:
    likelihood, point = state.objective.likelihood, state.point
    allowed = quadrature.tolerance(point.patterns)
    adapted = quadrature.adapt([point], allowed)
    if adapted is likelihood:
        return state
    return replace(state.objective, likelihood=adapted).at(state.coefficients)


def _covariance_root(mode: Mode) -> tuple[Floats, Bools, Bools]:
    """Coefficients on a bound are held there. Directions without information are left out."""
    x, structure = mode.state.coefficients, mode.state.structure
    on_bound = (x <= structure.lower) | (x >= structure.upper)
    inside, root = np.flatnonzero(~on_bound), np.zeros((len(x), np.count_nonzero(~on_bound)))
    with suppress(np.linalg.LinAlgError):
        if mode.factor and not on_bound.any():
            root = mode.factor.root()
        else:
            information = mode.information[np.ix_(inside, inside)]
            information.flat[:: len(inside) + 1] += _LEAST_INFORMATION**2
            root[inside] = Factor(information).root()
        return root, on_bound, _undetermined(mode.state, root)
    values, vectors = np.linalg.eigh(mode.information[np.ix_(inside, inside)])
    flat = values < _LEAST_INFORMATION
    root, singular = np.zeros((len(x), (~flat).sum())), np.zeros(len(x), bool)
    root[inside] = vectors[:, ~flat] / np.sqrt(values[~flat])
    singular[inside] = (vectors[:, flat] ** 2).sum(axis=1) > 1e-4
    return root, on_bound, singular | _undetermined(mode.state, root)


def _undetermined(state: State, root: Floats) -> Bools:
    """An optimiser stops beside a ridge, not on it, so singular information is never exactly so."""
    variance = np.einsum("ij,ij->i", root, root)
    inflated = (variance * state.stiffness > _MOST_INFLATION) & (state.prior_curvature == 0)
    return np.asarray((variance > 1 / _LEAST_INFORMATION) | inflated)


def _with_spreads(optimiser: Optimiser, state: State) -> Approximation:
    """Newton's method on the log SDs, with the coefficients integrated out by Laplace's method."""
    structure = state.structure
    spreads = structure.spreads
    log_spreads = np.log([structure.prior_sd[spread.term.at.start] for spread in spreads])
    limit, last = np.full(len(spreads), _LONGEST_STEP), np.zeros(len(spreads))
    corrections, shift = _CORRECTIONS, np.zeros(len(state.coefficients))
    state = _on_adequate_grid(state)
    for remaining in reversed(range(_SPREAD_ROUNDS)):
        mode = optimiser.finish(optimiser.approach(state), 4, reuse=True)
        state = mode.state
        optimiser.pulse()
        root, on_bound, singular = _covariance_root(mode)
        optimiser.pulse()
        covariance = root @ root.T
        optimiser.pulse()
        newton = _spread_step(spreads, log_spreads, state.coefficients + shift, covariance)
        if corrections and newton.distance < _NEAR:
            corrections, shift = corrections - 1, mode_to_mean(state, covariance, optimiser.pulse)
            newton = _spread_step(spreads, log_spreads, state.coefficients + shift, covariance)
            limit, last = np.full(len(spreads), _LONGEST_STEP), 0 * last
            state = _on_adequate_grid(state)
        settled = newton.distance < _SPREAD_TOLERANCE and corrections < _CORRECTIONS
        if settled or not remaining:
            break
        # The curvature leaves out how the information moves, so steps can overshoot.
        overshot = newton.step * last < 0
        limit = np.where(overshot, np.abs(last) / 2, np.minimum(limit * 1.5, _LONGEST_STEP))
        last = np.clip(newton.step, -limit, limit)
        log_spreads = log_spreads + last
        precision = state.objective.precision.copy()
        for spread, log_sd in zip(spreads, log_spreads, strict=True):
            precision[spread.term.at] = np.exp(-2 * log_sd)
        guess = state.coefficients + newton.sensitivity @ last
        state = replace(state.objective, precision=precision).at(structure.within_bounds(guess))
    return Approximation(
        state.objective.at(structure.within_bounds(state.coefficients + shift)),
        mode.converged and settled,
        root,
        on_bound,
        singular,
        log_spreads,
        newton.root,
        newton.sensitivity,
    )


class _SpreadStep(NamedTuple):
    step: Floats
    distance: float
    """From the maximum, in posterior SDs."""
    root: Floats
    sensitivity: Floats


def _spread_step(
    spreads: tuple[Spread, ...], log_spreads: Floats, x: Floats, covariance: Floats
) -> _SpreadStep:
    """Newton's step for the log SDs. Exact if the likelihood is normal in the coefficients."""
    gradient, information = np.empty(len(spreads)), np.zeros((len(spreads), len(spreads)))
    precisions = np.exp(-2 * log_spreads)
    runs = [spread.term.at for spread in spreads]
    sensitivity = 2 * precisions * np.column_stack([covariance[:, at] @ x[at] for at in runs])
    for k, (spread, at) in enumerate(zip(spreads, runs, strict=True)):
        squares = precisions[k] * (x[at] @ x[at] + covariance[at, at].trace())
        slope, bend = _spread_prior(spread, log_spreads[k])
        gradient[k] = squares - (at.stop - at.start) + slope
        shared = np.array([np.square(covariance[at, other]).sum() for other in runs])
        information[k] = -2 * precisions[k] * (precisions * shared + x[at] @ sensitivity[at])
        information[k, k] += 2 * squares - bend
    for k in np.flatnonzero([spread.held for spread in spreads]).tolist():
        gradient[k] = information[k] = information[:, k] = sensitivity[:, k] = 0
        information[k, k] = _HELD_ERROR**-2
    values, vectors = np.linalg.eigh(information)
    root = vectors / np.sqrt(np.maximum(np.abs(values), 0.5))
    whitened = gradient @ root
    return _SpreadStep(root @ whitened, float(np.abs(whitened).max()), root, sensitivity)


def _spread_prior(spread: Spread, log_sd: float) -> tuple[float, float]:
    """Two derivatives of the log density of a half-t variable's log."""
    square = np.exp(2 * log_sd) / spread.scale**2
    tail = 1 + square / spread.degrees
    pull = (1 + 1 / spread.degrees) * square / tail
    return 1 - pull, -2 * pull / tail
