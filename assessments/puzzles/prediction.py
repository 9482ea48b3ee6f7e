"""Item parameters predicted from features, for puzzles that nobody has answered yet.

The coefficients are those of Model 5 of Zorowitz, Chierchia, Blakemore and Daw (2023), which was
fitted to the MaRs-IB. The errors are the spread of its clones about the prediction.
"""

from typing import NamedTuple


class Prediction(NamedTuple):
    alpha: float
    beta: float
    gamma: float
    psi: float
    alpha_sd: float
    beta_sd: float


def predict(n_elements: int, n_rules: int, distractor: str) -> Prediction:
    strategy = {"md": 0.5525, "pd": -0.5525}[distractor]
    beta = 0.22 + 0.579 * (n_elements - 2.36) + 0.514 * (n_rules - 3.59) + strategy
    return Prediction(1.30, round(beta, 5), gamma=0.25, psi=0.0, alpha_sd=0.22, beta_sd=1.03)
