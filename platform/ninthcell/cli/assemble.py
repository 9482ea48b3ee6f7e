"""`ninthcell assemble`."""

from pathlib import Path
from typing import Any

import click
import msgspec

from ninthcell.cli.design_options import bank_options
from ninthcell.cli.outputs import refuse_overwriting
from ninthcell.cli.progress import progress_bar
from ninthcell.scoring.assembly import FeatureCount, Specification, assemble
from ninthcell.scoring.assembly.result import FILES

_DEFAULTS = Specification(forms=1, length=1)


def _lists(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [part.strip() for value in values for part in value.split(",") if part.strip()]


def _abilities(context: click.Context, option: click.Parameter, value: str) -> list[float]:
    return [click.FLOAT(part, option, context) for part in _lists(context, option, (value,))]


@click.command(context_settings={"show_default": True})
@bank_options
@click.option("--forms", type=click.IntRange(1), required=True, metavar="N")
@click.option("--length", type=click.IntRange(1), required=True, metavar="N", help="Items a form.")
@click.option(
    "--abilities",
    default=",".join(f"{theta:g}" for theta in _DEFAULTS.abilities),
    callback=_abilities,
    help="The θ at which information counts.",
)
@click.option(
    "--tolerance",
    default=_DEFAULTS.tolerance,
    help="The most that two forms may differ in information at each of those θ.",
)
@click.option("--min-accuracy", type=float, help="Least expected proportion correct.")
@click.option("--max-accuracy", type=float, help="Greatest expected proportion correct.")
@click.option("--max-seconds", type=float, help="Longest expected duration of a form.")
@click.option(
    "--templates",
    type=click.Choice(["any", "same", "disjoint"]),
    default=_DEFAULTS.templates,
    help="Across forms. Use disjoint for retests.",
)
@click.option(
    "--match",
    multiple=True,
    callback=_lists,
    metavar="COLUMNS",
    help="With the same templates, keep these the same too, such as distractor.",
)
@click.option(
    "--count",
    "counts",
    type=(str, str, int, int),
    multiple=True,
    metavar="COLUMN VALUE MIN MAX",
    help="How many such items each form has. May be repeated.",
)
@click.option("--require", "required", multiple=True, callback=_lists, metavar="ITEMS")
@click.option("--bar", "barred", multiple=True, callback=_lists, metavar="ITEMS")
@click.option("--bar-templates", "barred_templates", multiple=True, callback=_lists, metavar="IDS")
@click.option("--gap", default=_DEFAULTS.gap, help="Stop when this close to the best possible.")
@click.option("--time-limit", default=_DEFAULTS.time_limit, help="Seconds to search for.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True)
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
def command(
    items: Path,
    responses: Path | None,
    counts: tuple[tuple[str, str, int, int], ...],
    out: Path,
    as_json: bool,
    **request: Any,
) -> None:
    """Assemble the parallel forms that have the most information.

    Writes forms.csv, assembly.json and report.html. No form has two clones of one template, and no
    item is in two forms. Separate several ids or columns with commas.
    """
    refuse_overwriting([out / name for name in FILES], [items, responses, request["item_features"]])
    features = [FeatureCount(*count) for count in counts]
    with progress_bar() as progress:
        result = assemble(items, responses=responses, counts=features, progress=progress, **request)
    result.save(out)
    for warning in result.warnings:
        click.echo(f"Warning: {warning}", err=True)
    if as_json:
        click.echo(msgspec.json.encode(result.summary))
        return
    click.echo(result.statistics.to_string(index=False, float_format="%.3f", na_rep="-"))
    click.echo(f"Objective {result.objective:.3f}, gap {result.gap:.3%}. Written to {out}")
