"""Progress bars on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from ninthcell.scoring.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A callback that draws a bar once the work has taken more than a second."""
    with tqdm(delay=1, leave=False, mininterval=0.5, dynamic_ncols=True) as bar:

        def report(stage: str, done: int, total: int) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.total = total
            bar.update(done - bar.n)

        yield report
