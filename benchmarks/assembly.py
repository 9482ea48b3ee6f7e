"""Assembly against python-mip with CBC, the paper's solver: `python -m benchmarks.assembly`.

MIP_PYTHON names a Python that has `mip` (default: this one). Both solve the same problems to a gap
of 0.01%, on one core. CBC's time is building the model and solving it, from ready coefficients.
`assemble` starts from the parameters, and the command also starts Python and writes the report.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ninthcell.scoring.assembly import Assembly, assemble
from ninthcell.scoring.parameters import read_parameters, to_items

STATS = Path(__file__).resolve().parents[2] / "shared/data/mars-ib/stats.csv"

PEER = """
import json, sys, time
import mip

p = json.load(sys.stdin)
mip.Model(solver_name=mip.CBC)  # Loads the library.
started = time.perf_counter()
model = mip.Model(sense=mip.MAXIMIZE, solver_name=mip.CBC)
model.verbose, model.max_mip_gap = 0, 1e-4
forms = [[model.add_var(var_type=mip.BINARY) for _ in p["accuracy"]] for _ in range(p["forms"])]
dot = lambda weights, form: mip.xsum(w * x for w, x in zip(weights, form))
count = lambda rows, form: mip.xsum(form[row] for row in rows)
model.objective = mip.xsum(dot(map(sum, zip(*p["information"])), form) for form in forms)
for uses in zip(*forms):
    model += mip.xsum(uses) <= 1
for number, form in enumerate(forms):
    model += mip.xsum(form) == p["length"]
    if p["max_accuracy"]:
        model += dot(p["accuracy"], form) <= p["max_accuracy"] * p["length"]
    for rows in p["families"]:
        model += count(rows, form) <= 1
    for rows in p["same"] if number else []:
        model += count(rows, form) == count(rows, forms[0])
    for other in forms[:number]:
        for weights in p["information"]:
            difference = dot(weights, form) - dot(weights, other)
            model += difference <= p["tolerance"]
            model += difference >= -p["tolerance"]
done = model.optimize(max_seconds=p["limit"]) == mip.OptimizationStatus.OPTIMAL
print(json.dumps([time.perf_counter() - started, done, model.objective_value]))
"""


def large_bank(size: int = 5000, clones: int = 5) -> pd.DataFrame:
    """Parameters spread as in the MaRs-IB."""
    rng = np.random.default_rng(2)
    family = np.arange(size) // clones
    columns = {
        "alpha": rng.normal(1.3, 0.2, size)[family] + rng.normal(0, 0.08, size),
        "beta": rng.normal(0.2, 1.2, size)[family] + rng.normal(0, 0.7, size),
    }
    return pd.DataFrame({"item_id": np.arange(size), "family": family, **columns, "gamma": 0.25})


def run_cbc(ours: Assembly, limit: float) -> tuple[float, bool, float | None]:
    asked, bank = ours.specification, ours.bank

    def groups(*columns: str) -> list[list[int]]:
        return [rows.tolist() for rows in bank.groupby(list(columns)).indices.values()]

    problem = ours.summary["specification"] | {
        "information": to_items(bank).information(asked.abilities).T.tolist(),
        "accuracy": bank["accuracy"].tolist(),
        "families": groups("family"),
        "same": groups("family", *asked.match) if asked.templates == "same" else [],
        "limit": limit,
    }
    command = [os.environ.get("MIP_PYTHON", sys.executable), "-c", PEER]
    output = subprocess.check_output(command, input=json.dumps(problem), text=True)
    seconds, done, objective = json.loads(output.splitlines()[-1])
    return seconds, done, objective


def time_command(bank: pd.DataFrame, request: dict[str, Any]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        bank.to_csv(items := Path(folder, "items.csv"), index=False)
        command = [sys.executable, "-m", "ninthcell", "assemble", "--items", items, "--out", folder]
        for name, value in request.items():
            command += [f"--{name.replace('_', '-')}", value[0] if name == "match" else str(value)]
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - started


def main() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    mars = read_parameters(STATS)
    same = {"templates": "same", "match": ["distractor"]}
    cases: list[tuple[str, pd.DataFrame, dict[str, Any], float]] = [
        ("Published 2 × 24", mars, {"forms": 2, "length": 24, "max_accuracy": 0.6}, 45),
        ("Published 3 × 12", mars, {"forms": 3, "length": 12, "tolerance": 0.05, **same}, 15),
        ("6 × 12 of the MaRs-IB", mars, {"forms": 6, "length": 12}, 15),
        ("4 × 20 of 5,000", large_bank(), {"forms": 4, "length": 20}, 15),
    ]
    print("| Problem | Objective | Gap | CBC's objective | CBC | `assemble` | Command |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, bank, request, limit in cases:
        started = time.perf_counter()
        ours = assemble(bank, **request)
        seconds = [time.perf_counter() - started, time_command(bank, request)]
        peer, done, objective = run_cbc(ours, limit)
        over = "" if done else "over "
        cells = [
            name,
            f"{ours.objective:.3f}",
            f"{ours.gap:.3%}",
            "none" if objective is None else f"{objective:.3f}",
            f"{over}{peer:.2f} s",
            *(f"{own:.2f} s ({over}{peer / own:.1f}×)" for own in seconds),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
