"""Each page of a study with 600 sittings and with 50,000: `python -m benchmarks.pages`.

A visit is a request through all of Django's middleware, on SQLite in a scratch folder. Before each
first visit another person finishes and is scored, so that no cache is warm.
"""

import argparse
import itertools
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import django

SMALL, LIMIT = 600, 5
RETESTED = 0.2
_ROUNDS, _SECONDS_PER_PAGE = 7, 2.0
# The simulated people and the one who declined come first, so that finding them is hardest.
_VARIANTS = {
    "study": ["?wave=2", "?kind=simulated"],
    "study-people": ["?group=excluded", "?group=declined", "?kind=simulated", "?q=p0"],
}


class Timing(NamedTuple):
    first: float
    repeated: float
    queries: int


class Bench:
    """A two-wave study on three 16-item forms."""

    def __init__(self, clock: Callable[[], float]) -> None:
        from django.contrib.auth.models import User
        from django.test import Client

        from ninthcell.assessments.domain.presets import preset_spec
        from ninthcell.assessments.models import Bank
        from tests.population import populate, three_forms
        from tests.visitors import Visitor, open_study

        preset_spec("demo")
        user = User.objects.create_user("researcher")
        self.study = open_study(
            user=user,
            block={"design": three_forms(Bank.objects.get())},
            waves=[{"target": 100_000}, {"audience": "finished"}],
            bonus={"maximum": "0.75"},
        )
        populate(self.study, 40, kind="simulated")
        Visitor(self.study).enter().send("consent", agree=False)
        self.client = Client(SERVER_NAME="localhost")
        self.client.force_login(user)
        self._clock, self._people, self._retested = clock, 0, 0
        self._newcomers = itertools.count(10**9)

    def grow_to(self, sittings: int) -> None:
        from tests.population import populate

        retested = round(sittings * RETESTED)
        populate(self.study, sittings - retested - self._people, first=self._people)
        populate(self.study, retested - self._retested, wave=2, first=self._retested)
        self._people, self._retested = sittings - retested, retested

    def visits(self, left_out: list[str]) -> Iterator[tuple[str, Callable[[], object]]]:
        from ninthcell.assessments.dashboard.watch.updates import Updates

        for name, address in self._addresses(left_out):
            reply = self.client.get(address)
            reply.close()
            if reply.status_code == 200 and reply["Content-Type"].startswith("text/html"):
                for query in ("", *_VARIANTS.get(name, ())):
                    yield name + query, lambda url=address + query: self._get(url)
            elif reply.status_code != 405:
                left_out.append(name)
        session = [self.client.session.session_key]
        yield "socket update", lambda: Updates(self.study.pk, {}).poll(session)

    def time(self, visit: Callable[[], object]) -> Timing:
        from django.db import connection

        from tests.population import populate

        first: list[float] = []
        repeated: list[float] = []
        queries: list[str] = []

        def counted(execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
            queries.append(sql)
            return execute(sql, *rest)

        visit()
        while len(first) < _ROUNDS and sum(first + repeated) < _SECONDS_PER_PAGE:
            populate(self.study, 1, first=next(self._newcomers), leavers=0)
            queries.clear()
            with connection.execute_wrapper(counted):
                first.append(self._seconds(visit))
            repeated.append(self._seconds(visit))
        return Timing(statistics.median(first), statistics.median(repeated), len(queries))

    def _seconds(self, visit: Callable[[], object]) -> float:
        started = self._clock()
        visit()
        return self._clock() - started

    def _get(self, address: str) -> None:
        reply = self.client.get(address)
        assert reply.status_code == 200, (address, reply.status_code)
        reply.getvalue()

    def _addresses(self, left_out: list[str]) -> Iterator[tuple[str, str]]:
        from django.urls import NoReverseMatch, get_resolver, reverse

        sitting = self.study.sittings.filter(kind="real", status="finished").earliest("id")
        values = dict.fromkeys(("wave", "number"), 1) | {
            "name": self.study.name,
            "block": "puzzles",
            "section": "exclusions",
            "participant": sitting.participant,
            "item_id": sitting.responses.earliest("step").item_id,
        }
        for name, routes in get_resolver().reverse_dict.lists():
            route, parameters = routes[0][0][0]
            if isinstance(name, str) and (route.startswith("studies/%(") or name == "studies"):
                try:
                    yield name, reverse(name, kwargs={key: values[key] for key in parameters})
                except (KeyError, NoReverseMatch):
                    left_out.append(name)


def measure(large: int, clock: Callable[[], float]) -> None:
    bench, left_out = Bench(clock), []
    bench.grow_to(SMALL)
    visits = dict(sorted(bench.visits(left_out), key=lambda visit: visit[0]))
    few = {name: bench.time(visit) for name, visit in visits.items()}
    print(f"Storing and scoring {large:,} sittings", file=sys.stderr)
    bench.grow_to(large)
    print(
        f"| Page | First visit, ms: {SMALL} | {large:,} | Ratio "
        f"| Repeat visit, ms: {SMALL} | {large:,} | Ratio | Queries | Within {LIMIT}× |"
    )
    print("|---|" + "--:|" * 7 + "---|")
    for name, visit in visits.items():
        many = bench.time(visit)
        pairs = list(zip(few[name][:2], many[:2], strict=True))
        times = " | ".join(f"{a * 1000:.1f} | {b * 1000:.1f} | {b / a:.1f}" for a, b in pairs)
        met = all(b <= LIMIT * a for a, b in pairs) and few[name].queries == many.queries
        queries = f"{few[name].queries} → {many.queries}"
        print(f"| {name} | {times} | {queries} | {'yes' if met else 'NO'} |", flush=True)
    print(
        f"\nNot timed (downloads, redirects, or needing other ids): {', '.join(sorted(left_out))}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sittings", type=int, default=50_000)
    parser.add_argument("--cpu", action="store_true", help="time the processor, on a busy machine")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in ("DATABASE_URL", "REDIS_URL", "NINTHCELL_URL"):
            os.environ.pop(name, None)
        os.environ.update(NINTHCELL_DATA=folder, DJANGO_SETTINGS_MODULE="ninthcell.settings")
        # Models cannot be imported before this, which is why other imports are inside functions.
        django.setup()
        from django.core.management import call_command

        call_command("migrate", verbosity=0)
        measure(options.sittings, time.process_time if options.cpu else time.perf_counter)


if __name__ == "__main__":
    main()
