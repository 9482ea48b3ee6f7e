"""Progress bars on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from ninthcell.scoring.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A callback that draws a bar once the work has taken more than a second."""
    seconds = 0.2 if sys.stderr.isatty() else 2
    with tqdm(delay=1, leave=False, mininterval=seconds, miniters=0, dynamic_ncols=True) as bar:

        def report(stage: str, done: int, total: int) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.total = total
            bar.update(done - bar.n)

        yield report
