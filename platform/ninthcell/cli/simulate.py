"""`ninthcell simulate`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click
import msgspec
from click.core import ParameterSource

from ninthcell import scoring
from ninthcell.cli.design_options import bank_options
from ninthcell.cli.outputs import refuse_overwriting
from ninthcell.cli.progress import progress_bar
from ninthcell.scoring.adaptive import (
    AdaptiveRules,
    Costs,
    Simulation,
    comparison_sections,
    comparison_table,
    comparison_warnings,
)
from ninthcell.scoring.adaptive.rules import Criterion
from ninthcell.scoring.adaptive.simulation import PARTICIPANTS, Design
from ninthcell.scoring.reports.page import render_page, render_sections

_RULES, _COSTS = AdaptiveRules(), Costs()
_ADAPTIVE_ONLY = (
    "criterion",
    "min_items",
    "target_se",
    "max_seconds",
    "exposure_control",
    "max_exposure",
)


def _field(defaults: object, name: str, meaning: str) -> Callable[[Any], Any]:
    flag = f"--{name.replace('_', '-')}"
    return click.option(flag, default=getattr(defaults, name), metavar="N", help=meaning)


@click.command(context_settings={"show_default": True})
@bank_options
@click.option("--adaptive", is_flag=True, help="An adaptive test of each --length.")
@click.option("--fixed", is_flag=True, help="The best fixed form of each --length.")
@click.option(
    "--forms",
    type=click.Path(path_type=Path),
    multiple=True,
    help="Fixed forms, as `assemble` writes them. May be repeated.",
)
@click.option(
    "--length",
    "lengths",
    type=click.IntRange(1),
    multiple=True,
    default=[_RULES.max_items],
    metavar="N",
    help="Items, or the most items. May be repeated.",
)
@click.option("--participants", default=PARTICIPANTS, metavar="N", help="People to simulate.")
@click.option("--criterion", type=click.Choice(get_args(Criterion)), default=_RULES.criterion)
@_field(_RULES, "target_se", "Stop at this SE; 0 for never.")
@_field(_RULES, "max_seconds", "Stop after this much time on items; 0 for never.")
@_field(_RULES, "min_items", "Stop on neither of those before this many items.")
@click.option("--exposure-control/--no-exposure-control", default=_RULES.exposure_control)
@_field(_RULES, "max_exposure", "The share of people who may see any one item.")
@click.option("--parameter-error", is_flag=True, help="Let true parameters differ by their SEs.")
@_field(_COSTS, "study_size", "People to pay for; 0 for as many as are simulated.")
@_field(_COSTS, "hourly_pay", "In any currency.")
@_field(_COSTS, "fee", "The recruiter's share on top, such as 0.33.")
@_field(_COSTS, "other_minutes", "For consent, instructions and practice.")
@_field(_COSTS, "fixation_seconds", "Before each item.")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N")
@click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="An HTML file.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each design.")
def command(
    items: Path,
    item_features: Path | None,
    responses: Path | None,
    scaling: float,
    adaptive: bool,
    fixed: bool,
    forms: tuple[Path, ...],
    lengths: tuple[int, ...],
    report: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Compare designs by precision, length, time, exposure and cost.

    Give any of --adaptive, --fixed and --forms.
    """
    _refuse_unused(adaptive=adaptive, fixed=fixed, forms=bool(forms))
    refuse_overwriting([report] if report else [], [items, item_features, responses, *forms])
    rules = {name: options.pop(name) for name in _ADAPTIVE_ONLY}
    costs = Costs(**{name: options.pop(name) for name in Costs.__struct_fields__})
    designs: list[tuple[str, Design]] = []
    with progress_bar() as progress:
        common = {"item_features": item_features, "scaling": scaling, "progress": progress}
        for length in lengths:
            if adaptive:
                designs.append(("", AdaptiveRules(max_items=length, **rules)))
            if fixed:
                best = scoring.assemble(items, forms=1, length=length, **common)
                designs.append(("", best.forms))
        designs += [(str(path), path) for path in forms]
        options |= {"costs": costs, "responses": responses, **common}
        results = [
            scoring.simulate(items, design, name=name, **options) for name, design in designs
        ]
    _show(results, report, as_json=as_json)


def _refuse_unused(*, adaptive: bool, fixed: bool, forms: bool) -> None:
    """An option that changed nothing would let a result pass for that of another design."""
    if not (adaptive or fixed or forms):
        raise click.UsageError("Say what to simulate: --adaptive, --fixed or --forms FILE.")
    context = click.get_current_context()
    for option in context.command.params:
        if context.get_parameter_source(option.name or "") is not ParameterSource.COMMANDLINE:
            continue
        if option.name in _ADAPTIVE_ONLY and not adaptive:
            raise click.UsageError(f"{option.opts[0]} needs --adaptive.")
        if option.name == "max_exposure" and not context.params["exposure_control"]:
            raise click.UsageError("--max-exposure needs exposure control.")
        if option.name == "lengths" and not (adaptive or fixed):
            raise click.UsageError("--length needs --adaptive or --fixed.")


def _show(results: list[Simulation], report: Path | None, *, as_json: bool) -> None:
    warnings = comparison_warnings(results)
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)
    if as_json:
        for result in results:
            click.echo(msgspec.json.encode(result.summary))
    else:
        table = comparison_table(results).set_index("Measure")
        click.echo(table.to_string(index_names=False))
    if report:
        body = render_sections(comparison_sections(results), warnings)
        try:
            report.write_text(render_page("Simulated designs", body), "utf-8")
        except OSError as error:
            raise click.FileError(str(report), error.strerror) from error
