"""`ninthcell score`."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
import numpy as np

from ninthcell.cli.outputs import refuse_overwriting
from ninthcell.cli.progress import progress_bar
from ninthcell.scoring.irt import Columns
from ninthcell.scoring.lazy import without_pandas
from ninthcell.scoring.rules import ExclusionRules
from ninthcell.scoring.scores import MOST_PLAUSIBLE_VALUES, PUBLISHED_RULES, score_columns
from ninthcell.scoring.writing import write_csv

_DECIMALS = 6


def _threshold(name: str, meaning: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    default = getattr(PUBLISHED_RULES, name)
    kind = click.FloatRange(0, 3600) if isinstance(default, float) else click.IntRange(0, 10_000)
    flag = f"--{name.replace('_', '-')}"
    return click.option(flag, type=kind, default=default, metavar="N", help=meaning)


@click.command(context_settings={"show_default": True})
@click.argument("responses", type=click.Path(path_type=Path))
@click.option(
    "--items",
    type=click.Path(path_type=Path),
    metavar="PARAMETERS",
    help="Item parameters: alpha, beta, gamma; mirt's a1, d, g, u; or catR's a, b, c, d. "
    "Without them there are sum scores only.",
)
@click.option(
    "--key",
    help="For a file of options chosen: 7,6,8 in column order, a=7,b=6 by item, "
    "or a file with the columns item_id and key.",
)
@click.option("--block", metavar="NAME", help="Score only this block of an export.")
@click.option(
    "-D",
    "--scaling",
    default=1.0,
    help="The D that catR's a and b were estimated with, often 1.702.",
)
@click.option(
    "--plausible-values",
    type=click.IntRange(0, MOST_PLAUSIBLE_VALUES),
    default=0,
    metavar="N",
    help="Add N draws from each posterior.",
)
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="For those draws.")
@click.option("--review", is_flag=True, help="Add person fit and review flags.")
@_threshold("rapid_seconds", "An answer faster than this is rapid.")
@_threshold("rapid_trials", "Exclude for this many rapid answers.")
@_threshold("timeouts", "Exclude for this many timeouts.")
@_threshold("small_window_trials", "Exclude for this many trials in too small a window.")
@_threshold("technical_faults", "Exclude for this many technical faults.")
@_threshold("counts_per_trials", "Raise the rapid and timeout counts on tests longer than this.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write to this file, not to standard output.",
)
def command(
    responses: Path,
    items: Path | None,
    key: str | None,
    block: str | None,
    scaling: float,
    plausible_values: int,
    seed: int,
    review: bool,
    out: Path | None,
    **thresholds: Any,
) -> None:
    """Score RESPONSES: a long or wide CSV or .xlsx file, or a folder of jsPsych files.

    Writes CSV with a row for each person. Excluded people keep their row and their score.
    A count of 0 turns its exclusion rule off.
    """
    refuse_overwriting([out] if out else [], [responses, items, Path(key) if key else None])
    extras = {"plausible_values": plausible_values, "seed": seed, "review": review}
    rules = ExclusionRules(**thresholds)
    with without_pandas(), ExitStack() as showing:
        progress = showing.enter_context(progress_bar())
        scores = score_columns(responses, items, key, block, scaling, progress, rules, **extras)
        if out is None and sys.stdout.isatty():
            showing.close()  # The bar would be drawn among the rows.
        write_csv(_rounded(scores), out or sys.stdout.buffer, progress)


def _rounded(scores: Columns) -> Columns:
    # Adding 0 turns −0 into 0.
    return {
        name: column.round(_DECIMALS) + 0 if isinstance(column, np.ndarray) else column
        for name, column in scores.items()
    }
