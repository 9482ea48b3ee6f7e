"""`calibrate`: from responses and options to a calibration."""

from collections.abc import Mapping

import pandas as pd

from ninthcell.scoring.calibration import models, modes, quadrature, summary, vetting
from ninthcell.scoring.calibration.estimate import Estimate
from ninthcell.scoring.calibration.likelihood import Likelihood
from ninthcell.scoring.calibration.linear import threads_for
from ninthcell.scoring.calibration.options import Sampling, Specification
from ninthcell.scoring.calibration.pulse import pulse_of
from ninthcell.scoring.calibration.result import Calibration
from ninthcell.scoring.calibration.sample import Sample, prepare
from ninthcell.scoring.errors import InputError, listing
from ninthcell.scoring.keys import Key
from ninthcell.scoring.parameters import read_parameters
from ninthcell.scoring.progress import Progress, silent
from ninthcell.scoring.responses import Responses, load_responses
from ninthcell.scoring.rules import ExclusionRules
from ninthcell.scoring.scores import PUBLISHED_RULES
from ninthcell.scoring.tables import Source
from ninthcell.scoring.trials import Trials

MOST_PARAMETERS = 6000
"""Their information matrix is dense, so memory grows with the square of this."""

_DEFAULT_SAMPLING = Sampling()


def calibrate(
    responses: Source | Responses | Trials,
    *,
    model: str | None = None,
    method: str | None = None,
    priors: str | None = None,
    guessing: float | None = None,
    item_priors: Mapping[str, tuple[float, float]] | None = None,
    key: Key | None = None,
    block: str | None = None,
    exclusions: ExclusionRules | None = PUBLISHED_RULES,
    anchors: Source | None = None,
    item_features: Source | None = None,
    person_covariates: Source | None = None,
    rt_covariates: bool = False,
    groups: Source | None = None,
    sampling: Sampling = _DEFAULT_SAMPLING,
    seed: int = 1,
    progress: Progress = silent,
) -> Calibration:
    """Estimate item parameters, with θ integrated out.

    model: one of MODELS. The default is 2pl; 3pl with `guessing`; amis5 with `item_features`.
    method: one of METHODS. The default, laplace, pools items and is stable on small samples.
    priors: for mcmc, hierarchical (the default) or plain.
    guessing: fixes γ for every item. Without `model`, the default is the γ that all anchors share.
    item_priors: (mean, SD) of the normal prior of log alpha, beta, logit gamma or logit psi.
    key: the right options, if `responses` holds the options chosen.
    block: the test to calibrate, of an export that holds several.
    exclusions: who is left out. The default is the published rules; None keeps everyone.
    anchors: a parameter table. Its calibrated items are held fixed; provisional ones are estimated.
    item_features: item_id, optionally template (or family), and a column for each feature.
    person_covariates: participant, and a column for each predictor of θ.
    rt_covariates: adds the predictors that Zorowitz et al. derive from response times.
    groups: participant and group. Gives each group's mean and SD, and tests items for DIF.
    """
    if not 0 <= seed < 2**32:
        raise InputError("The seed must be from 0 to 4,294,967,295.")
    parameters = None if anchors is None else read_parameters(anchors)
    if parameters is not None and model is None and guessing is None:
        guessing = _shared_guessing(parameters)
    specification = Specification.of(
        model, method, priors, guessing, item_priors, has_features=item_features is not None
    )
    read = _one_test(responses, key, block, progress)
    sample = prepare(
        read.trials,
        exclusions,
        parameters,
        item_features,
        person_covariates,
        rt_covariates,
        groups,
        read.families,
    )
    warnings = list(vetting.sample_warnings(sample))
    estimate = _estimate(sample, specification, sampling, seed, progress)
    chosen = method is None
    return summary.summarise(sample, specification, estimate, warnings, chosen, seed, progress)


def _one_test(
    given: Source | Responses | Trials, key: Key | None, block: str | None, progress: Progress
) -> Responses:
    if not isinstance(given, Trials | Responses):
        given = load_responses(given, key, block=block, progress=progress)
    elif key is not None or block is not None:
        raise InputError("These trials are already read. Leave out the key and the block.")
    read = given if isinstance(given, Responses) else Responses(given, "the trials")
    if len(blocks := dict.fromkeys(read.labels.get("block", ()))) > 1:
        raise InputError(
            f"{read.source} holds several tests ({listing(blocks)}), whose banks may use one id "
            "for different items. Choose one (--block), or delete the block column to join them."
        )
    return read


def _shared_guessing(anchors: pd.DataFrame) -> float | None:
    """New items without the anchors' guessing would come out too easy and too flat."""
    values = anchors["gamma"].unique()
    return float(values[0]) if len(values) == 1 and values[0] else None


def _estimate(
    sample: Sample, specification: Specification, sampling: Sampling, seed: int, progress: Progress
) -> Estimate:
    structure = models.build(sample, specification)
    if structure.n_item_predictors > MOST_PARAMETERS:
        raise InputError(
            f"{len(sample.item_ids):,} items are too many: this model takes at most "
            f"{MOST_PARAMETERS // structure.kinds:,}. Calibrate the bank in parts, with anchors."
        )
    likelihood = Likelihood(
        sample.patterns, sample.population, quadrature.first_grid(sample.patterns)
    )
    starts = [structure, *models.other_starts(structure, specification)]
    pulse = pulse_of(progress, "Fitting")
    found = (modes.approximate(start, likelihood, pulse) for start in starts)
    with threads_for(len(structure.start), len(sample.patterns.cells)):
        mode = max(found, key=lambda mode: mode.state.value)
    if specification.method != "mcmc":
        return Estimate.at_mode(mode, seed)
    progress("Loading the sampler", 0, 1)
    from ninthcell.scoring.calibration.mcmc import sample_posterior  # Takes seconds to import.

    return sample_posterior(mode, sampling, seed, progress)
