"""The `ninthcell` command. A subcommand's module loads only when that subcommand runs."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple

import click

from ninthcell import __version__
from ninthcell.scoring.errors import InputError


class Subcommand(NamedTuple):
    summary: str
    uses_database: bool


# Each is the attribute `command` of the module with its name.
SUBCOMMANDS = {
    "serve": Subcommand("Run the web server and its workers.", True),
    "bank": Subcommand("Fetch, import, generate and list item banks.", True),
    "study": Subcommand("Create, list and show studies.", True),
    "rehearse": Subcommand("Send simulated participants through a study.", True),
    "export": Subcommand("Write a study's data to a folder.", True),
    "account": Subcommand("Print a sign-in link for a researcher.", True),
    "backup": Subcommand("Write everything to one file.", True),
    "restore": Subcommand("Load a backup into an empty data folder or database.", True),
    "worker": Subcommand("Run a Celery worker (scaled set-up).", True),
    "sweep": Subcommand("Release abandoned places and requeue lost work (scaled set-up).", True),
    "upgrade": Subcommand("Bring the database up to this version.", True),
    "doctor": Subcommand("Check a deployment, through its public address.", True),
    "score": Subcommand("Score a file of responses.", False),
    "calibrate": Subcommand("Estimate item parameters from a file of responses.", False),
    "compare": Subcommand("Set calibrations side by side.", False),
    "assemble": Subcommand("Assemble optimal parallel forms.", False),
    "simulate": Subcommand("Simulate fixed or adaptive designs.", False),
}


@contextmanager
def _collector_paused() -> Iterator[None]:
    """What imports create lives on. Searching it for garbage, now and at exit, only costs time."""
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            gc.freeze()
        gc.enable()


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUBCOMMANDS:
            return None
        with _collector_paused():
            if SUBCOMMANDS[cmd_name].uses_database:
                import_module("ninthcell.startup").load_django()
            command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, entry.summary) for name, entry in SUBCOMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Measure matrix reasoning online. Data lives in $NINTHCELL_DATA."""
