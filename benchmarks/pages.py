"""Each page of a study with 600 sittings and with 50,000: `python -m benchmarks.pages`.

A visit is a request through all of Django's middleware, on SQLite in a scratch folder. Before each
first visit another person finishes and is scored, so that no page is as it was last time.
"""

import argparse
import itertools
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from django.db import connection

from ninthcell.startup import load_django

if TYPE_CHECKING:
    from benchmarks.big_study import BigStudy
    from benchmarks.visits import Visit

LIMIT = 5
_ROUNDS, _SECONDS_PER_PAGE = 7, 2.0

Clock = Callable[[], float]


class Timing(NamedTuple):
    first: float
    repeated: float
    queries: int


@contextmanager
def scratch_installation() -> Iterator[Path]:
    """A folder with the data in `data`. Models can be imported only inside this."""
    with tempfile.TemporaryDirectory() as folder:
        for name in ("DATABASE_URL", "REDIS_URL", "NINTHCELL_URL"):
            os.environ.pop(name, None)
        os.environ["NINTHCELL_DATA"] = str(Path(folder, "data"))
        load_django()
        yield Path(folder)


def timed(big: "BigStudy", visit: "Visit", clock: Clock) -> Timing:
    def once() -> tuple[float, int]:
        queries = itertools.count()

        def counted(execute: Callable[..., Any], *arguments: Any) -> Any:
            next(queries)
            return execute(*arguments)

        visit.prepare()
        with connection.execute_wrapper(counted):
            started = clock()
            visit.run()
            return clock() - started, next(queries)

    once()
    rounds: list[Timing] = []
    while len(rounds) < _ROUNDS and sum(r.first + r.repeated for r in rounds) < _SECONDS_PER_PAGE:
        big.add_one()
        first, queries = once()
        rounds.append(Timing(first, once()[0], queries))
    firsts, repeats, counts = zip(*rounds, strict=True)
    return Timing(statistics.median(firsts), statistics.median(repeats), counts[-1])


def measure(large: int, clock: Clock) -> None:
    from benchmarks.big_study import SMALL, BigStudy
    from benchmarks.visits import Paying, pages

    big, left_out = BigStudy(), []
    big.grow_to(SMALL)
    plain = list(pages(big, left_out))

    def timings() -> Iterator[tuple["Visit", Timing]]:
        for visit in itertools.chain(plain, Paying(big).visits()):
            yield visit, timed(big, visit, clock)

    small = [timing for _, timing in timings()]
    print(f"Storing and scoring {large:,} sittings", file=sys.stderr)
    big.grow_to(large)
    print(
        f"| Page | First visit, ms: {SMALL} | {large:,} | Ratio "
        f"| Repeat visit, ms: {SMALL} | {large:,} | Ratio | Queries | Within {LIMIT}× |"
    )
    print("|---|" + "--:|" * 7 + "---|")
    for few, (visit, many) in zip(small, timings(), strict=True):
        pairs = list(zip(few[:2], many[:2], strict=True))
        times = " | ".join(f"{a * 1000:.1f} | {b * 1000:.1f} | {b / a:.1f}" for a, b in pairs)
        met = all(b <= LIMIT * a for a, b in pairs) and few.queries == many.queries
        verdict = "yes" if met else "no: reads everyone" if visit.reads_everyone else "NO"
        print(
            f"| {visit.name} | {times} | {few.queries} → {many.queries} | {verdict} |", flush=True
        )
    print(
        f"\nNot timed (downloads, redirects, or needing other ids): {', '.join(sorted(left_out))}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sittings", type=int, default=50_000)
    parser.add_argument("--cpu", action="store_true", help="time the processor, on a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    with scratch_installation():
        measure(options.sittings, clock)


if __name__ == "__main__":
    main()
