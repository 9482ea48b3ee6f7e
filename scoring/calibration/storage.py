"""A calibration's folder: writing it, and reading back what `compare` needs."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from ninthcell import __version__
from ninthcell.scoring import tables
from ninthcell.scoring.calibration.item_frame import ESTIMATES
from ninthcell.scoring.calibration.posterior import Posterior
from ninthcell.scoring.calibration.result import Calibration
from ninthcell.scoring.checks.response_times import response_time_model
from ninthcell.scoring.errors import InputError, listing
from ninthcell.scoring.progress import Progress
from ninthcell.scoring.reports.calibration import response_time_section
from ninthcell.scoring.reports.page import render_page, render_sections
from ninthcell.scoring.writing import write_csv

FILES = ("items.csv", "persons.csv", "fit.json", "report.html", "posterior.npz")
FORMAT = 1
_DECIMALS = 6


@dataclass(frozen=True, eq=False)
class Fitted:
    """A calibration, whether from memory or from a folder."""

    items: pd.DataFrame
    fit: dict[str, Any]
    posterior: Posterior
    people: tuple[str, ...]

    @classmethod
    def of(cls, source: Calibration | str | Path) -> Self:
        if isinstance(source, Calibration):
            return cls(source.items, source.fit, source.posterior, source.sample.trials.people)
        folder = Path(source)
        try:
            fit = json.loads((folder / "fit.json").read_bytes())
            if fit["format"] > FORMAT:
                raise InputError("a later release of Ninthcell wrote it")
            with np.load(folder / "posterior.npz") as arrays:
                posterior, names = (
                    Posterior.from_arrays(arrays),
                    json.loads(arrays["names"].tobytes()),
                )
            items = _read_items(folder / "items.csv", names["items"])
            return cls(items, fit, posterior, tuple(names["people"]))
        except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
            raise InputError(
                f"{folder} is not a complete folder written by calibrate ({error})."
            ) from error


def save(
    calibration: Calibration, folder: Path, progress: Progress, *, response_times: bool
) -> None:
    """Everything is worked out first, so that a failure or cancellation leaves the folder alone."""
    sections = calibration.sections(progress)
    fit = {**calibration.fit, "format": FORMAT, "version": __version__}
    persons = calibration.score_people(progress)
    fit["predictive_checks"] = calibration.checks().summary
    persons = persons.join(
        calibration.checks().persons.set_axis(np.flatnonzero(calibration.sample.kept))
    )
    items = calibration.items.join(calibration.checks().items[["fit_ppp"]])
    if response_times:
        progress("Modelling response times", 0, 1)
        times = response_time_model(calibration.sample.trials, exclusions=None)
        fit["response_times"] = times.to_dict("records")
        sections.append(response_time_section(times))
    title = "Calibration" if calibration.converged else "NOT CONVERGED: calibration"
    report = render_page(title, render_sections(sections, calibration.warnings))
    names = {"people": calibration.sample.trials.people, "items": calibration.sample.item_ids}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # fit.json goes first and comes back last: a folder without it is unfinished.
        (folder / "fit.json").unlink(missing_ok=True)
        write_csv(items.round(_DECIMALS), folder / "items.csv")
        write_csv(persons.round(_DECIMALS), folder / "persons.csv")
        (folder / "report.html").write_text(report, "utf-8")
        np.savez(
            folder / "posterior.npz",
            names=np.frombuffer(json.dumps(names).encode(), np.uint8),
            **calibration.posterior.to_arrays(),
        )
        (folder / "fit.json").write_text(json.dumps(fit, indent=2, allow_nan=False) + "\n", "utf-8")
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}.") from error


def _read_items(path: Path, item_ids: list[str]) -> pd.DataFrame:
    table = tables.open_table(path, expect=["item_id"])
    columns = {
        name: tables.numbers(table, tables.require_column(table, name), blank=True)
        for name in ESTIMATES
    }
    ids = tables.identifiers(table, tables.require_column(table, "item_id"))
    if lacking := sorted(set(item_ids) - set(ids)):
        raise InputError(f"items.csv has no row for {listing(lacking)}")
    return pd.DataFrame(columns, pd.Index(ids, name="item_id")).loc[item_ids].reset_index()
