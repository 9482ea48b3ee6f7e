"""Export, download, backup and restore at two sizes: `python -m benchmarks.exports`.

Each command runs as a user would run it, start-up included, on SQLite in a scratch folder. The
download is fetched from `ninthcell serve`, and its figures are those of the web process alone.
"""

import argparse
import os
import shutil
import subprocess
import time
import urllib.request
from pathlib import Path
from typing import NamedTuple

from benchmarks.pages import scratch_installation
from tests.servers import COMMAND, Server, fresh_environment

# A child's peak memory starts at its parent's size, so a small process starts each command.
_MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    written_mb: float


def command(data: Path, output: Path, *arguments: object) -> Cost:
    started = time.perf_counter()
    done = subprocess.run(
        [COMMAND[0], "-c", _MEASURED, *COMMAND, *map(str, arguments)],
        env=fresh_environment(data),
        capture_output=True,
        text=True,
    )
    seconds = time.perf_counter() - started
    assert done.returncode == 0, done.stderr
    cpu_seconds, peak_kb = map(float, done.stdout.split())
    size = sum(path.stat().st_size for path in (output, *output.rglob("*")) if path.is_file())
    return Cost(seconds, cpu_seconds, peak_kb / 1024, size / 2**20)


def download(server: Server, cookie: str) -> Cost:
    process = Path(f"/proc/{server.process.pid}")

    def cpu_seconds() -> float:
        ticks = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    def fetch(page: str) -> int:
        address = f"{server.url}/studies/study/{page}"
        with urllib.request.urlopen(urllib.request.Request(address, None, {"Cookie": cookie})) as r:
            return sum(map(len, iter(lambda: r.read(2**20), b"")))

    fetch("data/")
    before, started = cpu_seconds(), time.perf_counter()
    size = fetch("data/export.zip")
    seconds = time.perf_counter() - started
    peak_kb = (process / "status").read_text().partition("VmHWM:")[2].split()[0]
    return Cost(seconds, cpu_seconds() - before, int(peak_kb) / 1024, size / 2**20)


def measure(folder: Path, large: int) -> None:
    from benchmarks.big_study import SMALL, BigStudy

    data, out = folder / "data", folder / "out"
    big = BigStudy()
    cookie = "; ".join(f"{name}={c.value}" for name, c in big.client.cookies.items())
    print("| Work | Sittings | Seconds | CPU seconds | Peak memory, MB | Written, MB |")
    print("|---|--:|--:|--:|--:|--:|")
    for sittings in (SMALL, large):
        big.grow_to(sittings)
        out.mkdir()
        export, backup, restored = out / "export", out / "backup.zip", out / "restored"
        costs = {
            "export": command(data, export, "export", "study", "--out", export),
            "backup": command(data, backup, "backup", backup),
            "restore": command(restored, restored, "restore", backup),
        }
        with Server(fresh_environment(data)) as server:
            costs["download (web process)"] = download(server, cookie)
        for name, (seconds, cpu, peak, size) in costs.items():
            figures = f"{seconds:.1f} | {cpu:.2f} | {peak:.0f} | {size:.1f}"
            print(f"| {name} | {sittings:,} | {figures} |", flush=True)
        shutil.rmtree(out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sittings", type=int, default=50_000)
    options = parser.parse_args()
    with scratch_installation() as folder:
        measure(folder, options.sittings)


if __name__ == "__main__":
    main()
