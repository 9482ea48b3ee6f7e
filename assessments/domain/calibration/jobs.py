"""Calibrating items, and comparing calibrations, in a worker."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from ninthcell.assessments.domain import jobs, scores
from ninthcell.assessments.domain.bank_store import item_table
from ninthcell.assessments.domain.calibration.adoption import with_errors
from ninthcell.assessments.domain.calibration.responses import study_trials
from ninthcell.assessments.models import Bank, BlockBank, Job, ParameterSet, Sitting
from ninthcell.scoring.calibration import Calibration, Sampling, calibrate
from ninthcell.scoring.checks.comparison import compare_fitted, load
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.item_times import with_observed_seconds
from ninthcell.scoring.parameters import ERRORS, PARAMETERS
from ninthcell.scoring.progress import Progress
from ninthcell.scoring.reports.calibration import comparison_sections, response_time_section
from ninthcell.scoring.reports.page import render_sections
from ninthcell.scoring.responses import Responses, load_responses
from ninthcell.scoring.responses.names import PERSON
from ninthcell.scoring.rules import ExclusionRules
from ninthcell.scoring.tables import UPLOAD_LIMITS, listing, read_table
from ninthcell.scoring.trials import Trials
from ninthcell.scoring.writing import csv_chunks

SIMULATED = (
    "These responses are simulated. The fit rehearses the method, and says nothing of how real "
    "people answer these items."
)
_LISTED = ("converged", "description", "n_people", "n_items", "n_anchors", "n_responses")
_TABLES = {"item_features": ("item_id", "item"), "person_covariates": PERSON, "groups": PERSON}
_COMPARED = ("items.csv", "fit.json", "posterior.npz")

Options = dict[str, Any]


def run_job(job: Job, progress: Progress) -> jobs.Outcome:
    """`dashboard.lab.calibration_form` makes the arguments and the input files."""
    given = job.arguments
    version = ParameterSet.objects.filter(pk=given["version"]).first()
    with TemporaryDirectory() as name:
        folder = Path(name)
        read, options = (
            _from_studies(given, progress) if given["blocks"] else _from_file(job, folder, progress)
        )
        for role, ids in _TABLES.items():
            for path in _inputs(job, role, folder):
                options[role] = read_table(path, expect=ids, name=path.name, limits=UPLOAD_LIMITS)
        if given["bank"]:
            options |= _from_bank(given, version, read.trials)
        sampling = Sampling(**given["sampling"])
        fit = calibrate(read, sampling=sampling, progress=progress, **options, **given["options"])
        fit.save(folder / "fit", progress, response_times=given["response_times"])
        # The report's page is made on download: each copy holds megabytes of Plotly.
        made = [path for path in (folder / "fit").iterdir() if path.suffix != ".html"]
        files = {path.name: path.read_bytes() for path in made}
        if given["simulated"]:
            items = read_table(folder / "fit" / "items.csv", expect=["item_id"])
            files["items.csv"] = b"".join(csv_chunks(with_errors(items, version, simulated=True)))
    sections = fit.sections(progress)
    if times := json.loads(files["fit.json"]).get("response_times"):
        sections.append(response_time_section(pd.DataFrame(times)))
    files[jobs.REPORT] = render_sections(sections).encode()
    warnings = list(fit.warnings)
    if given["simulated"]:
        warnings.insert(int(not fit.converged), SIMULATED)
    result = {name: fit.fit[name] for name in _LISTED}
    result["reference_group"] = fit.fit.get("reference_group")
    seconds = {} if given["simulated"] else _seconds(fit)
    return jobs.Outcome({**result, "warnings": warnings, "seconds": seconds}, files)


def run_comparison(job: Job, progress: Progress) -> jobs.Outcome:
    """Argument: `fits`, the ids of calibrations that are done."""
    compared = Job.objects.filter(pk__in=job.arguments["fits"]).order_by("pk")
    if len(compared) < len(job.arguments["fits"]):
        raise InputError("One of these calibrations has been deleted.")
    with TemporaryDirectory() as root:
        folders = {f"Calibration {fit.pk}": Path(root, str(fit.pk)) for fit in compared}
        for fit, folder in zip(compared, folders.values(), strict=True):
            jobs.write_files(fit.files.filter(name__in=_COMPARED), folder)
        fits = load(folders)
    table = compare_fitted(fits, progress)
    sections = comparison_sections(table, {name: fitted.items for name, fitted in fits.items()})
    files = {
        "comparison.csv": b"".join(csv_chunks(table)),
        jobs.REPORT: render_sections(sections).encode(),
    }
    simulated = [SIMULATED] * any(fit.arguments["simulated"] for fit in compared)
    return jobs.Outcome({"warnings": table.attrs["warnings"] + simulated}, files)


def _from_studies(given: Options, progress: Progress) -> tuple[Responses, Options]:
    """Each study's own rules and overrides have chosen the people, so no rule is applied again."""
    progress("Bringing verdicts up to date", 0, 0)
    scores.score_pending()
    blocks = BlockBank.objects.filter(pk__in=given["blocks"], bank=given["bank"]).order_by("pk")
    if len(blocks) < len(given["blocks"]):
        raise InputError("One of the blocks chosen has been deleted, or has another bank now.")
    kind = Sitting.Kind.SIMULATED if given["simulated"] else Sitting.Kind.REAL
    trials, studies = study_trials(
        list(blocks), kind.value, later_waves=given["later_waves"], progress=progress
    )
    groups = pd.DataFrame({"participant": trials.people, "study": studies})
    options = {"exclusions": None, "groups": groups if given["by_study"] else None}
    return Responses(trials, "the studies"), options


def _from_file(job: Job, folder: Path, progress: Progress) -> tuple[Responses, Options]:
    # With the comma, a key that ends like a file's name is never looked for on this server.
    key = f"{job.arguments['key']}," if job.arguments["key"] else None
    with _inputs(job, "responses", folder)[0].open("rb") as file:
        read = load_responses(file, key, progress=progress)
    return read, {"exclusions": ExclusionRules() if job.arguments["screen"] else None}


def _inputs(job: Job, role: str, folder: Path) -> list[Path]:
    files = job.files.filter(name__startswith=f"{jobs.INPUTS}{role}/")
    return jobs.write_files(files, folder / role)


def _from_bank(given: Options, version: ParameterSet | None, trials: Trials) -> Options:
    bank = Bank.objects.filter(pk=given["bank"]).first()
    if bank is None:
        raise InputError("The bank has been deleted.")
    items = item_table(bank, version)
    for ids, where in ((trials.item_ids, "responses"), (given["released"], "items to estimate")):
        if unknown := sorted(set(ids) - set(items["item_id"])):
            raise InputError(
                f"The {where} name items that the bank {bank.name} does not have: "
                f"{listing(unknown)}. Its ids are {listing(items['item_id'], 4)}."
            )
    options: Options = {}
    if given["features"]:
        features = items[["item_id", "family", *given["features"]]]
        options["item_features"] = features.rename(columns={"family": "template"})
    calibrated = items["alpha"].notna() & (items[list(ERRORS)] == 0).all(axis=1)
    if given["anchored"] and calibrated.any():
        held = calibrated & ~items["item_id"].isin(given["released"])
        if not held.any():
            raise InputError(
                "No anchor is left. Estimate fewer items afresh, or choose no anchors."
            )
        options["anchors"] = items.loc[held, ["item_id", "family", *PARAMETERS]]
    return options


def _seconds(fit: Calibration) -> dict[str, float]:
    """Each item's mean time, for planning."""
    trials = fit.sample.trials
    if not (trials.answered & (trials.rt > 0)).any():
        return {}
    timed = with_observed_seconds(fit.items[["item_id"]], trials)
    return dict(zip(timed["item_id"], timed["seconds"].round(2).tolist(), strict=True))
