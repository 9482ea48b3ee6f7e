"""The mixed model of response times in Zorowitz et al. (2023), Table 1."""

import warnings

import numpy as np
import pandas as pd

from ninthcell.scoring.calibration.sample import prepare
from ninthcell.scoring.calibration.times import means, with_times
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.responses import read_responses
from ninthcell.scoring.rules import ExclusionRules
from ninthcell.scoring.scores import PUBLISHED_RULES
from ninthcell.scoring.tables import Source
from ninthcell.scoring.trials import Trials

_TERMS = (
    (),
    ("accuracy",),
    ("score",),
    ("difficulty",),
    ("accuracy", "score"),
    ("accuracy", "difficulty"),
    ("score", "difficulty"),
    ("accuracy", "score", "difficulty"),
)


def response_time_model(
    responses: Source | Trials, *, exclusions: ExclusionRules | None = PUBLISHED_RULES
) -> pd.DataFrame:
    """log RT ~ accuracy × score × difficulty + (1 | person), by REML.

    Accuracy is 0 or 1. Score is the number right on the person's other items, and difficulty is
    1 − the item's accuracy; both are standardised. A timeout is wrong there, but has no time.
    """
    from statsmodels.regression.mixed_linear_model import MixedLM  # Slow to import.

    if not isinstance(responses, Trials):
        responses = read_responses(responses)
    trials = prepare(responses, exclusions).trials
    right = trials.right.astype(float)
    score = trials.count(trials.right)[trials.person] - right
    difficulty = 1 - means(right, trials.item, len(trials.item_ids))[trials.item]
    predictors = {"accuracy": right}
    for name, values in (("score", score), ("difficulty", difficulty)):
        predictors[name] = (values - values.mean()) / (values.std() or 1.0)
    design = np.column_stack(
        [np.prod([np.ones(len(right)), *(predictors[name] for name in term)], 0) for term in _TERMS]
    )
    timed = with_times(trials)
    design, log_rt = design[trials.answered & (trials.rt > 0)], np.log(timed.rt)
    if np.linalg.matrix_rank(design) < len(_TERMS) or np.ptp(log_rt) == 0:
        raise InputError("Times, accuracy, score and difficulty vary too little to be modelled.")
    with warnings.catch_warnings():
        # It warns of each optimiser that it gives up on, and of a small variance between people.
        warnings.simplefilter("ignore")
        fit = MixedLM(log_rt, design, timed.person).fit()
    if not (fit.converged and np.isfinite(fit.bse_fe).all()):
        raise InputError("The model of response times has not converged.")
    n = len(_TERMS)
    return pd.DataFrame(
        {
            "predictor": [" × ".join(term) or "intercept" for term in _TERMS],
            "estimate": fit.fe_params,
            "se": fit.bse_fe,
            "z": fit.tvalues[:n],
            "p": fit.pvalues[:n],
            "lower": fit.conf_int()[:n, 0],
            "upper": fit.conf_int()[:n, 1],
        }
    )
