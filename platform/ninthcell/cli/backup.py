"""`ninthcell backup`."""

from pathlib import Path

import click

from ninthcell.assessments.domain.backups.archive import contents
from ninthcell.assessments.domain.backups.saving import save_backup
from ninthcell.cli.progress import progress_bar


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Replace FILE, once the new backup is complete.")
def command(file: Path, replace: bool) -> None:
    """Write everything to FILE: studies, responses, banks with their images, and accounts.

    It is safe while a study runs. FILE holds recruiter ids and secrets, so keep it private.
    """
    with progress_bar() as progress:
        manifest = save_backup(file, progress, replace=replace)
    click.echo(f"Wrote {file}: {contents(manifest)}.")
