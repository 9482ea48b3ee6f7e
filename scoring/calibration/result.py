"""What `calibrate` returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ninthcell.scoring.progress import Progress, silent
from ninthcell.scoring.reports.page import Section


@dataclass(frozen=True, eq=False)
class Calibration:
    items: pd.DataFrame
    """item_id, alpha, beta, gamma, psi, each with _se, _lower and _upper; n, accuracy, anchored,
    note, converged; family where it is known."""
    persons: pd.DataFrame
    """participant, n_items, n_correct, theta, se, lower, upper, excluded, reasons."""
    fit: dict[str, Any]
    """converged, warnings, description, model, method, log_likelihood, n_people, n_items …"""
    converged: bool
    warnings: tuple[str, ...]
    """If the fit has not converged, the first says so."""

    def sections(self, progress: Progress = silent) -> list[Section]:
        """The report, for `render_sections(calibration.sections(), calibration.warnings)`."""
        raise NotImplementedError

    def save(self, folder: str | Path, progress: Progress = silent) -> None:
        """Write items.csv, persons.csv, fit.json, report.html and what `compare` reads."""
        raise NotImplementedError
