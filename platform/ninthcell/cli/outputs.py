"""Guards on what a command writes."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path

import click


def refuse_overwriting(outputs: Iterable[Path], inputs: Sequence[Path | None]) -> None:
    for output, path in product(outputs, filter(None, inputs)):
        with suppress(OSError):  # One of the two does not exist.
            if output.samefile(path):
                raise click.UsageError(f"Writing {output} would overwrite an input file.")
