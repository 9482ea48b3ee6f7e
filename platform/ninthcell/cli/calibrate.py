"""`ninthcell calibrate`."""

from pathlib import Path
from typing import Any

import click

from ninthcell.cli.outputs import refuse_overwriting
from ninthcell.cli.progress import progress_bar
from ninthcell.scoring.calibration import METHODS, MODELS, PRIORS, Sampling, calibrate
from ninthcell.scoring.calibration.storage import FILES
from ninthcell.scoring.calibration.times import with_times
from ninthcell.scoring.responses import load_responses
from ninthcell.scoring.scores import PUBLISHED_RULES

NOT_CONVERGED = 3
_FILE = click.Path(path_type=Path)


@click.command()
@click.argument("responses", type=_FILE)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder for items.csv, persons.csv, fit.json and report.html.",
)
@click.option(
    "--model",
    type=click.Choice(MODELS, case_sensitive=False),
    help="By default 2pl; 3pl with --guessing; amis5 with --item-features.",
)
@click.option(
    "--method",
    type=click.Choice(METHODS, case_sensitive=False),
    help="By default laplace, which pools items and is stable on small samples.",
)
@click.option(
    "--priors",
    type=click.Choice(PRIORS, case_sensitive=False),
    help="For mcmc; by default hierarchical.",
)
@click.option(
    "--item-prior",
    "item_priors",
    type=(str, float, float),
    multiple=True,
    metavar="PARAMETER MEAN SD",
    help="The normal prior of log alpha, beta, logit gamma or logit psi, such as: gamma -1.1 0.3.",
)
@click.option("--guessing", type=float, help="Fix γ, for instance at 0.25 for four options.")
@click.option("--key", help="For a file of options chosen, as in `score`: 7,6,8 or a file.")
@click.option("--block", help="Calibrate this test of an export that holds several.")
@click.option("--keep-all", is_flag=True, help="Do not apply the published exclusion rules.")
@click.option("--anchors", type=_FILE, help="Item parameters to hold fixed. They set the scale.")
@click.option("--item-features", type=_FILE, help="item_id, template, and a column a feature.")
@click.option("--person-covariates", type=_FILE, help="participant, and a column a predictor of θ.")
@click.option("--rt-covariates", is_flag=True, help="Add predictors derived from response times.")
@click.option("--groups", type=_FILE, help="participant and group, for group means and DIF.")
@click.option("--response-times", is_flag=True, help="Also fit the mixed model of response times.")
@click.option("--draws", type=int, help="In each chain. By default 1,000, and more if needed.")
@click.option("--warmup", default=Sampling.warmup, show_default=True, help="Draws in each chain.")
@click.option("--chains", default=Sampling.chains, show_default=True)
@click.option("--cores", type=int, help="Chains to run at once. By default, all that fit.")
@click.option("--target-accept", type=float, help="Raise it, towards 1, against divergences.")
@click.option("--seed", default=1, show_default=True)
def command(
    responses: Path,
    out: Path,
    item_priors: tuple[tuple[str, float, float], ...],
    key: str | None,
    block: str | None,
    keep_all: bool,
    response_times: bool,
    **options: Any,
) -> None:
    """Estimate item parameters from RESPONSES, a long or wide CSV or .xlsx file.

    Ends with status 3 if the fit has not converged.
    """
    settings = ("draws", "warmup", "chains", "cores", "target_accept")
    sampling = Sampling(**{name: options.pop(name) for name in settings})
    inputs = [responses, *(value for value in options.values() if isinstance(value, Path))]
    refuse_overwriting([out / name for name in FILES], [*inputs, Path(key) if key else None])
    with progress_bar() as progress:
        read = load_responses(responses, key, block=block, progress=progress)
        if response_times:
            with_times(read.trials)  # Refuses a file without times before the fit, not after it.
        calibration = calibrate(
            read,
            item_priors={kind: (mean, sd) for kind, mean, sd in item_priors},
            exclusions=None if keep_all else PUBLISHED_RULES,
            sampling=sampling,
            progress=progress,
            **options,
        )
        calibration.save(out, progress, response_times=response_times)
    for warning in calibration.warnings:
        click.echo(f"Warning: {warning}", err=True)
    fit = calibration.fit
    click.echo(f"{'Converged' if calibration.converged else 'NOT CONVERGED'}. {fit['description']}")
    click.echo(
        f"{fit['n_people']:,} people, {fit['n_items']:,} items, "
        f"log-likelihood {fit['log_likelihood']:.2f}. The report is {out / 'report.html'}"
    )
    if not calibration.converged:
        raise click.exceptions.Exit(NOT_CONVERGED)
