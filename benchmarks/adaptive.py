"""Adaptive tests' precision, and simulation against catsim: `python -m benchmarks.adaptive`.

CATSIM_PYTHON names a Python that has `catsim` (default: this one). The shared design is one that
catsim can run: 16 items by maximum information, with no templates and no exposure control. catsim
has no EAP, so it estimates by maximum likelihood. Its time is that of `Simulator.simulate` alone.
"""

import json
import os
import subprocess
import sys
import time
import timeit

import numpy as np
import pandas as pd

from benchmarks.assembly import STATS, large_bank
from ninthcell.scoring.adaptive import AdaptiveRules, Selector, simulate
from ninthcell.scoring.adaptive.simulation import Design
from ninthcell.scoring.assembly import assemble
from ninthcell.scoring.parameters import read_parameters, to_catr
from ninthcell.scoring.planning import read_bank

CALIBRATION = STATS.parents[1] / "mars-calibration"

PEER = """
import json, sys, time
import numpy as np
from catsim.estimation import NumericalSearchEstimator
from catsim.initialization import FixedPointInitializer
from catsim.item_bank import ItemBank
from catsim.selection import MaxInfoSelector
from catsim.simulation import Simulator
from catsim.stopping import TestLengthStopper

items, theta = map(np.array, json.load(sys.stdin))
parts = FixedPointInitializer(0), MaxInfoSelector(), NumericalSearchEstimator()
simulator = Simulator(ItemBank(items), theta, *parts, TestLengthStopper(max_items=16))
started = time.perf_counter()
simulator.simulate()
seconds = time.perf_counter() - started
print(json.dumps([seconds, np.corrcoef(theta, simulator.latest_estimations)[0, 1] ** 2]))
"""


def precision() -> None:
    bank = read_bank(STATS, CALIBRATION / "responses.csv").calibrated
    errors = pd.read_csv(CALIBRATION / "model5-posterior.csv", index_col="name")["StdDev"]
    for name in ("alpha", "beta"):
        bank[f"{name}_se"] = [errors[f"{name}[{item}]"] for item in bank["item_id"]]
    designs: dict[str, Design] = {
        "16 items, no exposure control": AdaptiveRules(max_items=16, exposure_control=False),
        "18 items, the default": AdaptiveRules(),
        "18 items, per second": AdaptiveRules(criterion="variance-per-second"),
        "18 items, maximum information": AdaptiveRules(criterion="information"),
        "To an SE of 0.45, in at most 30": AdaptiveRules(max_items=30, target_se=0.45),
        "The 24-item long forms above": assemble(bank, forms=2, length=24, max_accuracy=0.6).forms,
    }
    print("| Design | r² | With parameter error | Items | Seconds | Top exposure |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, design in designs.items():
        exact, erring = (
            simulate(bank, design, participants=40_000, parameter_error=error).summary
            for error in (False, True)
        )
        print(
            f"| {name} | {exact['r2']:.3f} | {erring['r2']:.3f} | {exact['mean_items']:.1f} "
            f"| {exact['mean_seconds']:.0f} | {exact['max_exposure']:.2f} |",
            flush=True,
        )


def against_catsim(mars: pd.DataFrame, large: pd.DataFrame) -> None:
    rules = AdaptiveRules(max_items=16, criterion="information", exposure_control=False)
    print("| Items | People | catsim | `simulate` | Ratio | catsim's r² | Our r² |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for bank, people in ((mars, 200), (mars, 2000), (large, 500)):
        started = time.perf_counter()
        ours = simulate(bank.drop(columns="family"), rules, participants=people)
        r2, seconds = ours.summary["r2"], time.perf_counter() - started
        problem = [to_catr(bank)[list("abcd")].to_numpy(), ours.people["true_theta"]]
        command = [os.environ.get("CATSIM_PYTHON", sys.executable), "-c", PEER]
        given = json.dumps([part.tolist() for part in problem])
        peer, peer_r2 = json.loads(subprocess.check_output(command, input=given, text=True))
        print(
            f"| {len(bank):,} | {people:,} | {peer:.2f} s | {seconds:.3f} s "
            f"| {peer / seconds:.0f}× | {peer_r2:.3f} | {r2:.3f} |",
            flush=True,
        )


def microseconds_a_choice(bank: pd.DataFrame) -> float:
    selector, rng = Selector(bank, AdaptiveRules()), np.random.default_rng(0)
    given, correct = list(range(0, 90, 10)), [True, False, True] * 3
    runs = timeit.repeat(lambda: selector.next_item(given, correct, rng=rng), number=500)
    return float(np.median(runs)) / 500 * 1e6


def main() -> None:
    mars, large = read_parameters(STATS), read_parameters(large_bank())
    precision()
    print()
    against_catsim(mars, large)
    print("\n| Items | One live choice |\n|--:|--:|")
    for bank in (mars, large):
        print(f"| {len(bank):,} | {microseconds_a_choice(bank):.0f} µs |")


if __name__ == "__main__":
    main()
