"""ML and MAP against R's mirt, TAM and PyPI's mirt: `python -m benchmarks.calibration.modes`.

RSCRIPT names an Rscript that has mirt and TAM (default: from PATH), and MIRT_PYTHON a Python that
has `mirt` (default: this one). Arguments choose cases by a part of their name.

Everyone has one thread and starts from the responses in memory: a matrix for the peers, and Trials
for us. The last column is ours from a DataFrame, which is read and checked first. Everyone gives
standard errors; otherwise the peers run with their defaults. PyPI's mirt counts with or without
SQUAREM, whichever is faster. Every result is judged by one fine grid, as a log-likelihood for ML
and a log posterior for MAP. TAM has no MAP and no 4PL.
"""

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
from threadpoolctl import threadpool_limits

from benchmarks.calibration import data
from ninthcell.scoring.calibration import calibrate
from ninthcell.scoring.irt import Items, normal_grid
from ninthcell.scoring.responses import read_responses

HERE = Path(__file__).parent
LIMIT = 8
"""Seconds after which a peer is stopped, and reported as slower than that."""
THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")


class Case(NamedTuple):
    data: str
    model: str
    method: str
    guessing: float | None = None

    def __str__(self) -> str:
        fixed = "" if self.guessing is None else f", γ = {self.guessing}"
        return f"{self.data}, {self.model.upper()} {self.method.upper()}{fixed}"


def mars() -> pd.DataFrame:
    """R's mirt refuses the clone that everyone got right."""
    table = data.mars().pivot(index="subject", columns="item_id", values="accuracy")
    return table.loc[:, table.nunique() > 1].add_prefix("i").reset_index(drop=True)


DATA = {
    "SPM-LS": data.spm,
    "MaRs-IB": mars,
    "20,000 × 60": lambda: data.wide(data.simulated(20_000, 60)),
    "1,000 × 30": lambda: data.wide(data.simulated(1000, 30, guessing=0.15)),
    "800 × 10": lambda: data.wide(data.simulated(800, 10)),
    "600 × 25": lambda: data.wide(data.simulated(600, 25, guessing=0.2)),
    "5,000 × 25 of 150": lambda: data.wide(data.simulated(5000, 150, 25)),
}
CASES = [
    *(Case("SPM-LS", model, "ml") for model in ("1pl", "2pl", "3pl", "4pl")),
    Case("SPM-LS", "3pl", "map"),
    Case("MaRs-IB", "2pl", "ml"),
    Case("MaRs-IB", "3pl", "map", 0.25),
    Case("20,000 × 60", "2pl", "ml"),
    Case("1,000 × 30", "3pl", "ml"),
    Case("800 × 10", "2pl", "ml"),
    Case("600 × 25", "3pl", "ml"),
    Case("5,000 × 25 of 150", "2pl", "ml"),
]


def objective(case: Case, table: pd.DataFrame, parameters: np.ndarray) -> float:
    theta, weights = normal_grid(561, 7)
    right, wrong = Items.of(*parameters).log_probabilities(theta)
    joint = (table == 1).to_numpy(float) @ right + (table == 0).to_numpy(float) @ wrong
    value = float(np.logaddexp.reduce(joint + np.log(weights), axis=1).sum())
    if case.method == "map":
        alpha, beta, gamma, _ = np.clip(parameters.T, [1e-9, -1e9, 1e-9, 0], None).T
        value -= (np.log(alpha) + np.log(alpha) ** 2 / 8 + beta**2 / 50).sum()
        if case.guessing is None:
            value -= ((np.log(gamma / (1 - gamma)) + 2) ** 2 / 2).sum()
    return value


def best_time(work: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 2 or (len(times) < 20 and sum(times) < 1):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def run_peer(command: list[str], case: Case, path: Path) -> tuple[float, np.ndarray | None]:
    arguments = [str(path), case.model, case.method, str(case.guessing or "NA")]
    environment = os.environ | dict.fromkeys(THREADS, "1")
    try:
        output = subprocess.check_output(command + arguments, env=environment, timeout=LIMIT + 2)
    except subprocess.TimeoutExpired:
        return np.inf, None
    seconds, *values = map(float, output.split())
    return seconds, np.reshape(values, (4, -1))


def measure(case: Case, table: pd.DataFrame, path: Path) -> dict[str, object]:
    rscript = [os.environ.get("RSCRIPT", "Rscript"), str(HERE / "peers.R")]
    python = [os.environ.get("MIRT_PYTHON", sys.executable), str(HERE / "peer_mirt.py")]
    peers = {"R mirt": run_peer([*rscript, "mirt"], case, path)}
    if case.method == "ml" and case.model != "4pl":
        peers["TAM"] = run_peer([*rscript, "TAM"], case, path)
    variants = [run_peer([*python, variant], case, path) for variant in ("none", "squarem")]
    peers["PyPI mirt"] = min(variants, key=lambda result: result[0])

    options = {"model": case.model, "method": case.method, "guessing": case.guessing}
    trials = read_responses(table)
    with threadpool_limits(1):
        ours = best_time(lambda: calibrate(trials, **options))
        from_frame = best_time(lambda: calibrate(table, **options))
    items = calibrate(trials, **options).items
    value = objective(case, table, items[["alpha", "beta", "gamma", "psi"]].to_numpy().T)
    fastest = min(LIMIT, *(seconds for seconds, _ in peers.values()))
    row: dict[str, object] = {"Case": case, "Ours": f"{ours:.4f} s", "Objective": f"{value:.2f}"}
    for name in ("R mirt", "TAM", "PyPI mirt"):
        seconds, found = peers.get(name, (None, None))
        row[f"{name} (objective − ours)"] = (
            f"{seconds:.4f} s ({objective(case, table, found) - value:+.2f})"
            if found is not None
            else f"> {LIMIT} s" * bool(seconds)
        )
    return row | {
        "Ratio": f"{fastest / ours:.1f}×",
        "From a DataFrame": f"{fastest / from_frame:.1f}×",
    }


def main() -> None:
    chosen = [c for c in CASES if any(word in str(c) for word in sys.argv[1:] or [""])]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for case in chosen:
            table, path = DATA[case.data](), Path(folder) / "responses.csv"
            table.astype("Int64").to_csv(path, index=False)
            rows.append(measure(case, table, path))
    print(data.markdown(rows))


if __name__ == "__main__":
    main()
