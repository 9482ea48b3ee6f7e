"""`ninthcell compare`."""

import sys
from pathlib import Path

import click

from ninthcell.cli.outputs import refuse_overwriting
from ninthcell.cli.progress import progress_bar
from ninthcell.scoring.checks.comparison import compare_fitted, load
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.reports.calibration import comparison_sections
from ninthcell.scoring.reports.page import render_page, render_sections
from ninthcell.scoring.writing import write_csv


@click.command()
@click.argument("folders", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.html",
    help="Also write a report, with each fit's item intervals side by side.",
)
def command(folders: tuple[Path, ...], report: Path | None) -> None:
    """Compare the FOLDERS that calibrate wrote for the same responses.

    Gives AIC and BIC for ML fits and PSIS-LOO for MCMC fits: as a table on a terminal, and
    otherwise as CSV.
    """
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter("its name must end in .html.", param_hint="--report")
    refuse_overwriting([report] if report else [], [folder / "report.html" for folder in folders])
    with progress_bar() as progress:
        fits = load(folders)
        table = compare_fitted(fits, progress)
    warnings = table.attrs["warnings"]
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)
    if sys.stdout.isatty():
        click.echo(table.round(2).astype(object).fillna("").set_index("name").T.to_string())
    else:
        write_csv(table.round(4), sys.stdout.buffer)
    if report:
        sections = comparison_sections(table, {name: fit.items for name, fit in fits.items()})
        try:
            report.write_text(
                render_page("Comparison", render_sections(sections, warnings)), "utf-8"
            )
        except OSError as error:
            raise InputError(f"{report} cannot be written: {error.strerror}.") from error
