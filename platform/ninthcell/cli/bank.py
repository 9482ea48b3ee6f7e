"""`ninthcell bank`: fetch, import, generate and list item banks."""

from pathlib import Path

import click

from ninthcell.assessments.domain import banks
from ninthcell.assessments.domain.bank_store import check_bank_name, save_bank
from ninthcell.assessments.domain.banks.summary import summarise
from ninthcell.assessments.models import Bank
from ninthcell.cli.progress import progress_bar


@click.group("bank")
def command() -> None:
    """Fetch, import, generate and list item banks."""


@command.command()
@click.argument("source", type=click.Choice(["mars-ib"]))
@click.option("--name", help="The bank's name. The mars- presets use the default, mars-ib.")
@click.option("--yes", "-y", is_flag=True, help="Accept the terms without being asked.")
def fetch(source: str, name: str | None, yes: bool) -> None:
    """Download the MaRs-IB, verify it and import it."""
    check_bank_name(name or source)
    click.echo(f"{banks.TERMS}\n", err=True)
    if not yes:
        click.confirm("Will you keep to these terms?", abort=True, err=True)
    with progress_bar() as progress:
        bank = save_bank(name or source, banks.fetch_mars(progress), progress=progress)
    _show(bank)


@command.command("import")
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--name", required=True, help="The bank's name. The mars- presets use mars-ib.")
@click.option("--licence", "--license", default="", help="The terms of use of your own items.")
@click.option("--credit", default="", help="Whom to credit for your own items.")
@click.option(
    "-D", "--scaling", default=1.0, help="D for parameters in catR's convention: 1 or 1.702."
)
def import_(paths: tuple[Path, ...], name: str, licence: str, credit: str, scaling: float) -> None:
    """Import the MaRs-IB, or a table of your own items, from files, folders or archives.

    A table has the columns item_id, matrix, option_1, option_2 … and key, which counts from 1.
    It may also have family, practice, parameters (alpha, beta, gamma) and features.
    """
    check_bank_name(name)
    with progress_bar() as progress:
        draft = banks.read_bank(
            paths, licence=licence, credit=credit, scaling=scaling, progress=progress
        )
        bank = save_bank(name, draft, progress=progress)
    _show(bank)


@command.command()
@click.option("--name", default="generated", show_default=True, help="The bank's name.")
@click.option("--seed", type=int, help="The same seed gives the same bank. Random by default.")
@click.option(
    "--templates", default=banks.USUAL_TEMPLATES, show_default=True, help="Each has three clones."
)
@click.option(
    "--minimal-difference",
    is_flag=True,
    help="Add md clones, for research on distractors. Their options give the answer away.",
)
def generate(name: str, seed: int | None, templates: int, minimal_difference: bool) -> None:
    """Draw a bank of new puzzles. Their scores are provisional until they are calibrated."""
    check_bank_name(name)
    with progress_bar() as progress:
        draft = banks.generate_bank(
            seed, templates, minimal_difference=minimal_difference, progress=progress
        )
        bank = save_bank(name, draft, progress=progress)
    _show(bank)


@command.command("list")
def list_() -> None:
    """Show every bank with its parameters, colours and licence."""
    stored = Bank.objects.order_by("name")
    for bank in stored:
        _show(bank)
    if not stored:
        click.echo("There are no banks yet. `ninthcell bank generate` makes one.", err=True)


def _show(bank: Bank) -> None:
    click.echo(f"{bank.name} ({bank.get_kind_display()})")
    for label, text in summarise(bank).items():
        click.echo(f"  {label:<12}{text}")
    if bank.caveat:
        click.echo(f"Warning: {bank.name}: {bank.caveat}", err=True)
