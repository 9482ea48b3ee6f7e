"""`ninthcell export`."""

import sys
from pathlib import Path

import click

from ninthcell.assessments.domain.cautions import cautions
from ninthcell.assessments.domain.exports.delivery import export_folder, export_zip
from ninthcell.assessments.domain.studies import find_study
from ninthcell.assessments.models import Sitting
from ninthcell.cli.progress import progress_bar


@click.command()
@click.argument("name")
@click.option(
    "--out",
    required=True,
    metavar="DIR",
    type=click.Path(file_okay=False, allow_dash=True, path_type=Path),
    help="The folder to write to, or - for a zip file on standard output.",
)
@click.option("--simulated", is_flag=True, help="Export the rehearsals, not the real sittings.")
def command(name: str, out: Path, simulated: bool) -> None:
    """Write a study's data as a Psych-DS dataset, without recruiter ids.

    It is safe while the study runs. An earlier export in DIR is replaced.
    """
    study = find_study(name)
    kind = Sitting.Kind.SIMULATED if simulated else Sitting.Kind.REAL
    to_pipe = out == Path("-")
    with progress_bar() as progress:
        if to_pipe:
            tally = export_zip(study, kind.value, sys.stdout.buffer, progress)
        else:
            tally = export_folder(study, kind.value, out, progress)
    for caution in cautions(study):
        click.echo(f"Note: {caution}", err=True)
    if not tally.total("arrived") and study.sittings.filter(kind=Sitting.Kind.SIMULATED).exists():
        click.echo("Note: there are only simulated sittings. Add --simulated for those.", err=True)
    stages = ("arrived", "consented", "finished", "usable")
    click.echo(", ".join(f"{tally.total(stage)} {stage}" for stage in stages), err=to_pipe)
