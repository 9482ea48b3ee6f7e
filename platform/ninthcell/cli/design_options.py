"""What `assemble` and `simulate` have in common."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click


def bank_options(command: Callable[..., Any]) -> Callable[..., Any]:
    file = click.Path(path_type=Path)
    items = click.option(
        "--items", type=file, required=True, metavar="PARAMETERS", help="As `score` reads them."
    )
    responses = click.option("--responses", type=file, help="Responses to take items' times from.")
    features = click.option(
        "--item-features",
        type=file,
        help="item_id, with the family or features that --items lacks.",
    )
    scaling = click.option("-D", "--scaling", default=1.0, help="The D of catR's a and b.")
    return items(features(responses(scaling(command))))
