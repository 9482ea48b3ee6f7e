"""
OTREE=path/to/otree python -m benchmarks.load [throughput] [latency] [arrivals] [crowd] [soak]

Server, workers, an open dashboard and the simulated people all share this machine's cores.
"""

import asyncio
import json
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import aiohttp
import numpy as np
import psutil

from benchmarks.load.otree_peer import OTree, puzzles_of
from tests.installations import Embedded, Scaled
from tests.ordeal import Watcher, children_of
from tests.servers import COMMAND, Process, eventually, prolific_query
from tests.shared import shared

STUDIES = {"fixed": ("mars-short", 12), "adaptive": ("mars-adaptive", 18)}


@contextmanager
def installed(kind=Embedded):
    with tempfile.TemporaryDirectory() as folder:
        # PostgreSQL may run as another user.
        Path(folder).chmod(0o755)
        with kind(folder) as installation:
            installation.import_mars()
            installation.paths = {
                name: installation.open_study(name, preset, folder)
                for name, (preset, _) in STUDIES.items()
            }
            for name in STUDIES:
                rehearse(installation, name, 20)
            yield installation


def rehearse(installation, study, participants, *options):
    arguments = ["--url", installation.webs[0].url, "--participants", participants, "--json"]
    arguments += ["--dropouts", 0, "--guessers", 0, *options]
    result = json.loads(installation.run("rehearse", study, *arguments))
    assert (result["completed"], result["retries"]) == (participants, 0), result
    return result


def wait_for_scores(installation):
    eventually(
        lambda: not installation.query("SELECT 1 FROM assessments_sitting WHERE needs_scoring")
    )


def watching(installation, study):
    return Watcher(installation, study, "?kind=simulated")


def table(*columns):
    print("\n|", " | ".join(columns), "|\n|" + "---|" * len(columns))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def throughput():
    """100 people at once, without pauses. Practice answers are stored too, but not counted."""
    table("Database", "Test", "Ninthcell, answers/s", "oTree, answers/s", "Ratio")
    for database, kind in (("SQLite", Embedded), ("PostgreSQL", Scaled)):
        with installed(kind) as installation:
            url = installation.postgres.new_database() if kind is Scaled else None
            with OTree(installation.folder, puzzles_of(installation), url) as otree:
                for study, (_, length) in STUDIES.items():
                    with watching(installation, study):
                        ours = rehearse(installation, study, 3000, "--concurrency", 100)[
                            "answers_per_second"
                        ]
                        wait_for_scores(installation)
                    theirs = otree.rehearse(100, length, at_once=100)["answers_per_second"]
                    row(database, study, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}×")


@contextmanager
def calibrating_and_exporting(installation, watcher):
    """An MCMC fit at normal priority, and one download of the whole study after another."""
    responses = shared("mars-calibration/responses.csv")
    options = ["--model", "3pl", "--guessing", "0.25", "--method", "mcmc", "--draws", "20000"]
    fit = [*COMMAND, "calibrate", responses, *options, "--out", installation.folder / "fit"]
    cookie = {"Cookie": f"sessionid={watcher.cookies['sessionid']}"}
    address = f"{installation.webs[0].url}/studies/fixed/data/export.zip?kind=simulated"
    enough, sizes = threading.Event(), []

    def download():
        while not enough.is_set():
            with urllib.request.urlopen(urllib.request.Request(address, headers=cookie)) as reply:
                sizes.append(len(reply.read()))

    downloader = threading.Thread(target=download)
    with Process(fit) as calibration:
        downloader.start()
        try:
            yield
        finally:
            enough.set()
        assert calibration.process.poll() is None, calibration.output
    downloader.join()
    assert len(sizes) > 1


def latency():
    """500 people who answer every 2 to 6 seconds."""
    table("Server", "Median, ms", "p99, ms", "oTree's p99 over this")
    paced = ("--concurrency", 500, "--pause", 2, 6)
    with installed() as installation:
        with OTree(installation.folder, puzzles_of(installation)) as otree:
            results = {"oTree": otree.rehearse(500, 12, at_once=500, pause=(2, 6))}
        with watching(installation, "fixed") as watcher:
            results["Ninthcell"] = rehearse(installation, "fixed", 500, *paced)
            with calibrating_and_exporting(installation, watcher):
                results["Ninthcell, calibrating and exporting"] = rehearse(
                    installation, "fixed", 500, *paced
                )
    for name, result in results.items():
        ratio = results["oTree"]["p99_ms"] / result["p99_ms"]
        row(name, f"{result['median_ms']:.1f}", f"{result['p99_ms']:.1f}", f"{ratio:.1f}×")


def arrivals():
    """1,000 people with Prolific's parameters, all at the same instant."""

    async def enrol(session, link, person):
        async with session.get(link) as page:
            assert page.status == 200
        message = {"type": "enter", "query": prolific_query(f"p{person}"), "browser_key": "0" * 32}
        async with session.post(link, json=message) as reply:
            sitting = (await reply.json())["sitting"]
        message = {"type": "consent", "agree": True, "step": 0, "nonce": "0" * 32, **sitting}
        async with session.post(link, json=message) as reply:
            return (await reply.json()).get("screen") == "instructions"

    async def everyone(links):
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            return await asyncio.gather(
                *(enrol(session, links[n % len(links)], n) for n in range(1000))
            )

    table("Database", "Enrolled", "Seconds", "By form")
    for database, kind in (("SQLite", Embedded), ("PostgreSQL", Scaled)):
        with installed(kind) as installation:
            started = time.perf_counter()
            enrolled = asyncio.run(
                everyone([w.url + installation.paths["fixed"] for w in installation.webs])
            )
            seconds = time.perf_counter() - started
            forms = installation.query(
                "SELECT count(*) FROM assessments_sitting WHERE kind = 'real' GROUP BY form"
            )
            row(database, sum(enrolled), f"{seconds:.1f}", ", ".join(str(n) for (n,) in forms))


def crowd():
    """5,000 people at once, and the time from each one's last answer to the dashboard's count."""
    table("People", "Seconds an answer", "p99, ms", "Lag of scores: median, s", "p99, s")
    with installed() as installation, watching(installation, "fixed") as watcher:
        seen = []
        watcher.on_update = lambda: seen.append((watcher.count("usable"), time.time()))
        result = rehearse(installation, "fixed", 5000, "--concurrency", 5000, "--pause", 3, 12)
        eventually(lambda: watcher.count("finished") == 5020)
        finished = installation.query(
            "SELECT finished_at FROM assessments_sitting WHERE form != '' ORDER BY 1"
        )
    ended = np.array(
        [datetime.fromisoformat(at).replace(tzinfo=UTC).timestamp() for (at,) in finished]
    )
    counts, times = np.array(seen).T
    lags = (times[np.searchsorted(counts, np.arange(1, len(ended) + 1))] - ended)[20:]
    row("5,000", "3–12", result["p99_ms"], *(f"{lag:.2f}" for lag in np.percentile(lags, [50, 99])))


def soak():
    """Resident memory, as sittings pile up at full speed."""

    def megabytes(process):
        return psutil.Process(process.pid).memory_info().rss // 2**20

    table("Sittings", "Web server, MB", "Both workers, MB")
    with installed() as installation, watching(installation, "fixed"):
        web = installation.webs[0].process
        for rounds in range(1, 6):
            rehearse(installation, "fixed", 5000)
            wait_for_scores(installation)
            row(f"{rounds * 5000:,}", megabytes(web), sum(map(megabytes, children_of(web))))


SCENARIOS = {
    scenario.__name__: scenario for scenario in (throughput, latency, arrivals, crowd, soak)
}

for chosen in sys.argv[1:] or SCENARIOS:
    SCENARIOS[chosen]()
