"""Person fit, and flags that ask a researcher to look at someone. A flag never excludes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ninthcell.scoring.eap import estimate, match_items
from ninthcell.scoring.irt import Bools, Floats, Items
from ninthcell.scoring.screening import names_marked
from ninthcell.scoring.trials import Trials

FEWEST_TRIALS = 8
"""Below this, fit and chance cannot be judged."""
MISFIT_BELOW = -2.326
FAST_SECONDS = 5.0
FAST_SUCCESSES = 3
FOCUS_LOSSES = 2
CHANCE = 0.25
"""Of a right guess, where there are no parameters to give it."""

FLAGS = {
    "misfit": "Missed easy items and solved hard ones more than the model expects.",
    "fast_success": f"Solved {FAST_SUCCESSES} or more hard items in under {FAST_SECONDS:g} s each.",
    "focus_loss": f"Left the test's window {FOCUS_LOSSES} or more times.",
    "below_chance": "Had fewer right than guessing would give on average.",
}


@dataclass(frozen=True, eq=False)
class Review:
    person_fit: Floats
    """lz*, near N(0, 1) under the model and low for misfit. NaN where it cannot be judged."""
    flags: list[tuple[str, ...]]
    """Each person's keys of FLAGS."""


def review(
    trials: Trials,
    items: Items | None,
    *,
    focus_losses: ArrayLike | None = None,
    theta: Floats | None = None,
) -> Review:
    """Fit and flags for each person. `theta` saves estimating it again.

    Without parameters only `focus_loss` and `below_chance` can be raised.
    """
    people = len(trials.people)
    lengths = trials.count(trials.scored)
    fit, hard, chance = np.full(people, np.nan), np.zeros_like(trials.correct), CHANCE * lengths
    if items is not None and trials.scored.any():
        theta = estimate(trials, items).theta if theta is None else theta
        fit = np.where(lengths >= FEWEST_TRIALS, _lz_star(trials, items, theta), np.nan)
        used, rows = match_items(trials, items)
        hard = (used.beta > 0)[rows][trials.item]
        guesses = used.gamma[rows][trials.item] * trials.scored
        chance = np.bincount(trials.person, guesses, people).astype(np.float64)
    losses = np.zeros(people) if focus_losses is None else np.asarray(focus_losses)
    fast_successes = trials.count(trials.right & hard & (trials.rt < FAST_SECONDS))
    marks: dict[str, Bools] = {
        "misfit": fit < MISFIT_BELOW,
        "fast_success": fast_successes >= FAST_SUCCESSES,
        "focus_loss": losses >= FOCUS_LOSSES,
        "below_chance": (lengths >= FEWEST_TRIALS) & (trials.count(trials.right) < chance - 1e-9),
    }
    return Review(fit, names_marked(marks))


def _lz_star(trials: Trials, items: Items, theta: Floats) -> Floats:
    """The standardised log-likelihood, corrected for θ being estimated (Snijders, 2001)."""
    used, rows = match_items(trials, items)
    scored = trials.scored
    person = trials.person[scored]
    right, wrong, slope = used.curves_at(rows[trials.item[scored]], theta[person])
    right, wrong = np.maximum(right, 1e-12), np.maximum(wrong, 1e-12)

    def total(terms: Floats) -> Floats:
        return np.bincount(person, terms, len(trials.people)).astype(np.float64)

    def ratio(top: Floats, bottom: Floats) -> Floats:
        return top / np.where(bottom > 1e-9, bottom, np.nan)

    weight, score_weight = np.log(right / wrong), slope / (right * wrong)
    weight -= ratio(total(slope * weight), total(slope * score_weight))[person] * score_weight
    residual = trials.right[scored] - right
    return ratio(total(residual * weight), np.sqrt(total(weight**2 * right * wrong)))
