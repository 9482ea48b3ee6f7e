"""Item calibration: 1PL to 4PL and explanatory models, by ML, MAP, Laplace and MCMC."""

from ninthcell.scoring.calibration.fitting import calibrate
from ninthcell.scoring.calibration.options import METHODS, MODELS, PRIORS, Sampling
from ninthcell.scoring.calibration.result import Calibration

__all__ = ["METHODS", "MODELS", "PRIORS", "Calibration", "Sampling", "calibrate"]
