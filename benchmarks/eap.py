"""EAP scoring against the Python package `mirt` and R's mirt: `python -m benchmarks.eap`.

MIRT_PYTHON names a Python that has `mirt` (default: this one), and RSCRIPT an Rscript that has
mirt (default: the one on PATH). Everyone gets the same simulated responses, already in memory in
their own format, and their default quadrature. Only Ninthcell also computes intervals.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ninthcell.scoring.eap import estimate
from ninthcell.scoring.irt import Floats, Items
from ninthcell.scoring.trials import Trials
from ninthcell.scoring.writing import write_csv


class Case(NamedTuple):
    people: int
    length: int
    bank: int

    def __str__(self) -> str:
        return f"{self.people:,} × {self.length} of {self.bank}"


class Timing(NamedTuple):
    seconds: float
    theta: Floats


CASES = (Case(100_000, 16, 384), Case(500, 16, 384), Case(100_000, 12, 12), Case(20_000, 60, 60))
MILLION = Case(1_000_000, 16, 384)
REPEATS = 5

PYTHON_PEER = """
import sys, time, mirt, numpy as np
folder, repeats = sys.argv[1], int(sys.argv[2])
a, b, g = np.fromfile(f"{folder}/items.bin").reshape(3, -1)
responses = np.fromfile(f"{folder}/responses.bin", np.int8).reshape(-1, len(a)).astype(int)
model = mirt.ThreeParameterLogistic(len(a))
model.set_parameters(discrimination=a, difficulty=b / a, guessing=g)
model._is_fitted = True
times = []
for _ in range(repeats):
    start = time.perf_counter()
    scores = mirt.fscores(model, responses, method="EAP")
    times.append(time.perf_counter() - start)
np.append(min(times), scores.theta).tofile(f"{folder}/result.bin")
"""

R_PEER = """
suppressMessages(library(mirt))
folder <- commandArgs(TRUE)[1]
read <- function(name, ...) {
  path <- file.path(folder, name)
  readBin(path, n = file.size(path), ...)
}
p <- matrix(read("items.bin", "double"), ncol = 3)
responses <- matrix(read("responses.bin", "integer", size = 1), ncol = nrow(p), byrow = TRUE)
responses[responses < 0] <- NA
colnames(responses) <- paste0("i", seq_len(nrow(p)))
both <- matrix(0:1, 2, nrow(p), dimnames = list(NULL, colnames(responses)))
values <- mirt(both, 1, "3PL", pars = "values")
values$value[values$name == "a1"] <- p[, 1]
values$value[values$name == "d"] <- -p[, 2]
values$value[values$name == "g"] <- p[, 3]
values$est <- FALSE
model <- mirt(both, 1, "3PL", pars = values, TOL = NaN, verbose = FALSE)
time <- system.time(scores <- fscores(model, response.pattern = responses))[["elapsed"]]
writeBin(c(time, scores[, "F1"]), file.path(folder, "result.bin"))
"""

# A process of its own, so that its peak memory is that of the one job.
MEASURED = """
import json, re, sys, time
from pathlib import Path
{setup}
start = time.perf_counter()
{job}
seconds = time.perf_counter() - start
peak = re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())
print(json.dumps([seconds, int(peak[1]) * 1024]))
"""


def simulate(case: Case) -> tuple[Trials, Items]:
    """Items like the MaRs-IB's. Each person gets one at random from each of `length` sets."""
    rng = np.random.default_rng(case)
    items = Items.of(rng.normal(1.3, 0.22, case.bank), rng.normal(0.2, 1.5, case.bank), 0.25)
    per_set, shape = case.bank // case.length, (case.people, case.length)
    item = rng.integers(0, per_set, shape)
    item += per_set * np.arange(case.length)
    theta = rng.normal(size=case.people)
    correct = np.column_stack(
        [rng.random(case.people) < items.curves_at(slot, theta)[0] for slot in item.T]
    )
    never = np.zeros(item.size, dtype=bool)
    trials = Trials(
        people=tuple(f"p{n}" for n in range(case.people)),
        item_ids=items.ids,
        person=np.repeat(np.arange(case.people), case.length),
        item=item.ravel(),
        correct=correct.ravel(),
        timed_out=never,
        fault=never,
        small_window=never,
        rt=rng.integers(2_500, 30_000, item.size, dtype=np.int16) / 1000,
    )
    return trials, items


def best_time(job: Callable[[], Floats]) -> Timing:
    timings = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        theta = job()
        timings.append(time.perf_counter() - start)
    return Timing(min(timings), theta)


def run_peer(command: list[str], folder: Path) -> Timing:
    try:
        subprocess.run([*command, str(folder), str(REPEATS)], check=True)
    except (OSError, subprocess.CalledProcessError):
        sys.exit(f"{command[0]} could not run its mirt. Set MIRT_PYTHON and RSCRIPT.")
    result = np.fromfile(folder / "result.bin")
    return Timing(result[0], result[1:])


def compare(case: Case, folder: Path) -> str:
    trials, items = simulate(case)
    matrix = np.full((case.people, case.bank), -1, dtype=np.int8)
    matrix[trials.person, trials.item] = trials.correct
    matrix.tofile(folder / "responses.bin")
    np.array([items.alpha, items.beta, items.gamma]).tofile(folder / "items.bin")
    (folder / "peer.R").write_text(R_PEER)
    ours = best_time(lambda: estimate(trials, items).theta)
    cells = [str(case), f"{ours.seconds:.3g}"]
    for command in (
        [os.environ.get("MIRT_PYTHON", sys.executable), "-c", PYTHON_PEER],
        [os.environ.get("RSCRIPT", "Rscript"), str(folder / "peer.R")],
    ):
        peer = run_peer(command, folder)
        gap = np.abs(peer.theta - ours.theta).max()
        cells += [f"{peer.seconds:.3g}", f"{peer.seconds / ours.seconds:.1f}×", f"{gap:.0e}"]
    return f"| {' | '.join(cells)} |"


def measure(label: str, job: str, setup: str = "") -> str:
    code = MEASURED.format(setup=setup, job=job)
    output = subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.PIPE).stdout
    seconds, peak = json.loads(output)
    return f"| {label} | {seconds:.2f} | {peak / 1e6:,.0f} |"


def measure_command(case: Case, folder: Path) -> str:
    trials, items = simulate(case)
    responses = {
        "participant": pd.array(trials.people).take(trials.person),
        "item_id": trials.item + 1,
        "correct": trials.correct,
        "rt": trials.rt,
    }
    parameters = {"item_id": items.ids, "alpha": items.alpha, "beta": items.beta, "gamma": 0.25}
    paths = [str(folder / name) for name in ("responses.csv", "items.csv", "scores.csv")]
    write_csv(pd.DataFrame(responses), paths[0])
    write_csv(pd.DataFrame(parameters), paths[1])
    arguments = ["score", paths[0], "--items", paths[1], "--out", paths[2]]
    job = f"from ninthcell.cli import main; main({arguments!r}, standalone_mode=False)"
    return measure(f"`ninthcell score`, {case}, with imports and files", job)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        print(
            "| People × items | Ninthcell, s | Python mirt, s | Ratio | Largest θ gap "
            "| R mirt, s | Ratio | Largest θ gap |\n|---|--:|--:|--:|--:|--:|--:|--:|"
        )
        for case in CASES:
            print(compare(case, Path(name)), flush=True)
        print("\n| Job | Seconds | Peak memory of the process, MB |\n|---|--:|--:|")
        setup = f"from benchmarks.eap import *; given = simulate({MILLION!r})"
        print(measure(f"`estimate`, {MILLION}", "estimate(*given)", setup), flush=True)
        for case in (CASES[1], CASES[0], MILLION):
            print(measure_command(case, Path(name)), flush=True)


if __name__ == "__main__":
    main()
