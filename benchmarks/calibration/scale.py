"""Time and peak memory of the whole command: `python -m benchmarks.calibration.scale`.

Each run starts Python, reads a long CSV file, fits, checks the fit, and writes the report.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.calibration import data

# People, items, items each, options.
CASES = (
    (500, 12, 12, "--method ml"),
    (5000, 400, 20, "--method map"),
    (50_000, 400, 20, "--method map"),
    (50_000, 2000, 20, "--method map"),
    (50_000, 400, 20, "--method laplace"),
    (20_000, 50, 50, "--method ml"),
    (50_000, 400, 20, "--method mcmc --draws 100 --warmup 50 --chains 2"),
)


def measure(people: int, n_items: int, length: int, options: str, folder: Path) -> dict:
    trials = data.simulated(people, n_items, length)
    columns = {"id": trials.person, "item": trials.item, "resp": trials.correct.astype(int)}
    pd.DataFrame(columns).to_csv(folder / "responses.csv", index=False)
    command = ["-m", "ninthcell", "calibrate", folder / "responses.csv", "--out", folder]
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *command, *options.split()],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 3):  # So short a run of the sampler does not converge.
        raise RuntimeError(f"calibrate {options} failed")
    return {
        "Responses": f"{people * length:,}",
        "People × items": f"{people:,} × {length} of {n_items:,}",
        "Options": f"`{options}`",
        "Seconds": f"{time.perf_counter() - started:.1f}",
        "CPU seconds": f"{usage.ru_utime + usage.ru_stime:.1f}",
        "Peak MB": f"{usage.ru_maxrss / 1024:,.0f}",
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print(data.markdown([measure(*case, Path(folder)) for case in CASES]))


if __name__ == "__main__":
    main()
