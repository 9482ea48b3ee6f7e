"""Assembling forms and simulating designs in a worker.

Both results list `designs`, each a `name` and a `design` that a study's block can take as it is.
"""

from typing import Any

import msgspec
import pandas as pd

from ninthcell.assessments.domain import jobs
from ninthcell.assessments.domain.bank_store import item_table
from ninthcell.assessments.domain.spec import Adaptive, Forms
from ninthcell.assessments.models import Job, ParameterSet
from ninthcell.scoring import adaptive
from ninthcell.scoring.assembly import Assembly, assemble
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.progress import Progress
from ninthcell.scoring.reports.page import render_sections
from ninthcell.scoring.writing import csv_chunks


def run_assembly(job: Job, progress: Progress) -> jobs.Outcome:
    """Arguments: `version` (a parameter set's id) and `specification`, as `assemble` takes it."""
    assembly = assemble(_items(job), progress=progress, **job.arguments["specification"])
    files = {
        "forms.csv": b"".join(csv_chunks(assembly.forms)),
        "assembly.json": msgspec.json.format(msgspec.json.encode(assembly.summary)),
        jobs.REPORT: render_sections(assembly.sections()).encode(),
    }
    designs = [{"name": job.title, "design": _forms(assembly)}]
    return jobs.Outcome({"designs": designs, "warnings": assembly.warnings}, files)


def run_simulation(job: Job, progress: Progress) -> jobs.Outcome:
    """Arguments: `version`, `designs`, `best_lengths` (of single forms to assemble first), `costs`,
    `participants` and `parameter_error`.
    """
    given, items = job.arguments, _items(job)
    designs: list[tuple[str, Forms | Adaptive]] = [
        (
            f"Best fixed form, {n} items",
            _forms(assemble(items, forms=1, length=n, progress=progress)),
        )
        for n in given["best_lengths"]
    ]
    designs += [
        (d["name"], msgspec.convert(d["design"], Forms | Adaptive)) for d in given["designs"]
    ]
    results = [
        adaptive.simulate(
            items,
            design.rules if isinstance(design, Adaptive) else _as_text(design),
            name=name,
            participants=given["participants"],
            costs=adaptive.Costs(**given["costs"]),
            parameter_error=given["parameter_error"],
            progress=_part_of(progress, n, len(designs)),
        )
        for n, (name, design) in enumerate(designs)
    ]
    table = adaptive.comparison_table(results)
    files = {
        "designs.csv": b"".join(
            csv_chunks(pd.DataFrame([r.summary for r in results]).drop(columns="warnings"))
        ),
        jobs.REPORT: render_sections(adaptive.comparison_sections(results)).encode(),
    }
    listed: list[dict[str, Any]] = [
        {"name": name, "design": design, "summary": result.summary}
        for name, (_, design), result in zip(table.columns[1:], designs, results, strict=True)
    ]
    return jobs.Outcome(
        {"designs": listed, "warnings": adaptive.comparison_warnings(results)}, files
    )


def _items(job: Job) -> pd.DataFrame:
    version = ParameterSet.objects.filter(pk=job.arguments["version"]).first()
    if version is None:
        raise InputError("The bank has been deleted.")
    return item_table(version.bank, version)


def _forms(assembly: Assembly) -> Forms:
    grouped = assembly.forms.groupby("form")["item_id"]
    return Forms({str(form): list(items) for form, items in grouped})


def _as_text(design: Forms) -> dict[str, list[str]]:
    return {name: list(map(str, items)) for name, items in design.forms.items()}


def _part_of(progress: Progress, part: int, parts: int) -> Progress:
    """One bar for all the designs."""

    def report(stage: str, done: int, total: int) -> None:
        progress(f"{stage} design {part + 1} of {parts}", part * total + done, parts * total)

    return report
