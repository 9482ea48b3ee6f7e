"""What `assemble` and `simulate` have in common."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import click


def bank_options(command: Callable[..., Any]) -> Callable[..., Any]:
    file = click.Path(path_type=Path)
    items = click.option(
        "--items", type=file, required=True, metavar="PARAMETERS", help="As `score` reads them."
    )
    responses = click.option("--responses", type=file, help="Responses to take items' times from.")
    scaling = click.option("-D", "--scaling", default=1.0, help="The D of catR's a and b.")
    return items(responses(scaling(command)))


def refuse_overwriting(outputs: Iterable[Path], inputs: Sequence[Path | None]) -> None:
    for output in filter(Path.exists, outputs):
        if any(path and path.exists() and output.samefile(path) for path in inputs):
            raise click.UsageError(f"Writing {output} would overwrite an input file.")
