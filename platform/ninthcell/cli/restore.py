"""`ninthcell restore`."""

from pathlib import Path

import click

from ninthcell.assessments.domain.backups.archive import contents
from ninthcell.assessments.domain.backups.restoring import restore_backup
from ninthcell.cli.progress import progress_bar


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Load the backup FILE into an empty data folder or database, all or nothing.

    Run it before the first `ninthcell serve`, which creates an account and the demo.
    """
    with progress_bar() as progress:
        manifest = restore_backup(file, progress)
    made = f"{manifest.made_at:%Y-%m-%d %H:%M} UTC"
    click.echo(f"Restored the backup of {made}: {contents(manifest)}.")
