import click


@click.command()
def command() -> None:
    """Bring the database up to this version, and do nothing else.

    Every command that uses the database does this first.
    """
    click.echo("The database is up to date.")
