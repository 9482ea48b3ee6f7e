"""What `calibrate` returns.

Reports and checks load when they are asked for: they build on this module, and a fit needs neither.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ninthcell.scoring.calibration.posterior import Posterior
from ninthcell.scoring.calibration.sample import Sample
from ninthcell.scoring.progress import Progress, silent

if TYPE_CHECKING:
    from ninthcell.scoring.checks.predictive import PredictiveChecks
    from ninthcell.scoring.reports.page import Section


@dataclass(frozen=True, eq=False)
class Calibration:
    items: pd.DataFrame = field(repr=False)
    """item_id, alpha, beta, gamma, psi, each with _se, _lower and _upper; family where it is known;
    n, accuracy, anchored, note, converged."""
    fit: dict[str, Any] = field(repr=False)
    """converged, warnings, description, model, method, log_likelihood, n_people, effects …"""
    converged: bool
    warnings: tuple[str, ...]
    """If the fit has not converged, the first says so."""
    sample: Sample = field(repr=False)
    posterior: Posterior = field(repr=False)
    _computed: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def persons(self) -> pd.DataFrame:
        """participant, n_items, n_correct, theta, se, lower, upper, excluded, reasons.

        People who were left out keep their row, without a θ.
        """
        return self.score_people()

    def score_people(self, progress: Progress = silent) -> pd.DataFrame:
        """`persons`, with progress."""
        if "persons" not in self._computed:
            trials, reasons = self.sample.everything, self.sample.reasons
            abilities = np.full((len(trials.people), 4), np.nan)
            abilities[self.sample.kept] = self.posterior.abilities(progress)
            self._computed["persons"] = pd.DataFrame(
                {
                    "participant": trials.people,
                    "n_items": trials.count(trials.scored),
                    "n_correct": trials.count(trials.right),
                    **dict(zip(("theta", "se", "lower", "upper"), abilities.T, strict=True)),
                    "excluded": [int(bool(own)) for own in reasons],
                    "reasons": list(map(";".join, reasons)),
                }
            )
        persons: pd.DataFrame = self._computed["persons"]
        return persons

    def checks(self, progress: Progress = silent) -> "PredictiveChecks":
        """The posterior predictive checks."""
        from ninthcell.scoring.checks.predictive import check

        if "checks" not in self._computed:
            sample, seed = self.sample, self.fit["seed"]
            self._computed["checks"] = check(self.posterior, sample.families, seed, progress)
        checks: PredictiveChecks = self._computed["checks"]
        return checks

    def sections(self, progress: Progress = silent) -> list["Section"]:
        """The report, for `render_sections(calibration.sections(), calibration.warnings)`."""
        from ninthcell.scoring.reports.calibration import sections

        return sections(self, progress)

    def save(
        self, folder: str | Path, progress: Progress = silent, *, response_times: bool = False
    ) -> None:
        """Write items.csv, persons.csv, fit.json, report.html and, for `compare`, posterior.npz.

        `response_times` adds the mixed model of response times to the report and to fit.json.
        """
        from ninthcell.scoring.calibration.storage import save

        save(self, Path(folder), progress, response_times=response_times)
