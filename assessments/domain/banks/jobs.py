"""Fetching, importing or generating a bank in a worker."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ninthcell.assessments.domain import banks, jobs
from ninthcell.assessments.domain.bank_store import BankDraft, check_bank_name, save_bank
from ninthcell.assessments.domain.banks.management import delete_bank
from ninthcell.assessments.models import Job
from ninthcell.scoring.progress import Progress


def run_job(job: Job, progress: Progress) -> jobs.Outcome:
    """Arguments: `source` (fetch, upload or generate), `name`, `shared`, and the source's own."""
    name = job.arguments["name"]
    check_bank_name(name)
    draft = _draft(job, progress)
    bank = save_bank(name, draft, None if job.arguments.get("shared") else job.owner, progress)
    return jobs.Outcome({"bank": bank.pk}, undo=lambda: delete_bank(bank))


def _draft(job: Job, progress: Progress) -> BankDraft:
    given = job.arguments
    if given["source"] == "fetch":
        return banks.fetch_mars(progress)
    if given["source"] == "generate":
        return banks.generate_bank(
            given["seed"],
            given["templates"],
            minimal_difference=given["minimal_difference"],
            progress=progress,
        )
    with TemporaryDirectory() as folder:
        return banks.read_bank(
            jobs.write_files(job.files.all(), Path(folder, "upload")),
            licence=given["licence"],
            credit=given["credit"],
            scaling=given["scaling"],
            progress=progress,
        )
