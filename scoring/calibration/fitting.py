"""`calibrate`: from responses and options to a calibration."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from ninthcell.scoring.calibration.options import Sampling
from ninthcell.scoring.calibration.result import Calibration
from ninthcell.scoring.progress import Progress, silent
from ninthcell.scoring.rules import ExclusionRules
from ninthcell.scoring.trials import Trials

Table = pd.DataFrame | Path | str
_PUBLISHED_RULES = ExclusionRules()
_DEFAULT_SAMPLING = Sampling()


def calibrate(
    responses: Table | Trials,
    *,
    model: str | None = None,
    method: str | None = None,
    priors: str | None = None,
    guessing: float | None = None,
    item_priors: Mapping[str, tuple[float, float]] | None = None,
    key: str | Sequence[str] | None = None,
    exclusions: ExclusionRules | None = _PUBLISHED_RULES,
    anchors: Table | None = None,
    item_features: Table | None = None,
    person_covariates: Table | None = None,
    rt_covariates: bool = False,
    groups: Table | None = None,
    sampling: Sampling = _DEFAULT_SAMPLING,
    seed: int = 1,
    progress: Progress = silent,
) -> Calibration:
    """Estimate item parameters, with θ integrated out.

    model: one of MODELS. The default is 3pl, or amis5 with `item_features`.
    method: one of METHODS. The default, laplace, pools items and is stable on small samples.
    priors: for mcmc, hierarchical (the default) or plain.
    guessing: fixes γ for every item.
    item_priors: (mean, SD) of the normal prior of log alpha, beta, logit gamma or logit psi.
    key: the right options, if `responses` holds the options chosen.
    exclusions: who is left out. The default is the published rules; None keeps everyone.
    anchors: a parameter table. Its calibrated items are held fixed; provisional ones are estimated.
    item_features: item_id, optionally template (or family), and a column for each feature.
    person_covariates: participant, and a column for each predictor of θ.
    rt_covariates: adds the predictors that Zorowitz et al. derive from response times.
    groups: participant and group. Gives each group's mean and SD, and tests items for DIF.
    """
    raise NotImplementedError
