"""Each command on a small, a usual and a ten-times input: `python -m benchmarks.commands`.

Every figure is the wall time of one new process, start-up and files included. Inputs are simulated,
in a scratch folder, and `rehearse` talks to a `serve` on loopback. The responses that are scored
and calibrated cover at most 384 items, since one calibration takes no more than 3,000.
"""

import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.eap import Case, simulate
from ninthcell.scoring.writing import write_csv
from tests.servers import Server, fresh_environment, ninthcell


class Size(NamedTuple):
    name: str
    people: int
    templates: int

    @property
    def items(self) -> int:
        return _CLONES * self.templates


SIZES = (Size("Small", 100, 16), Size("Usual", 1_500, 64), Size("Ten times", 15_000, 640))
_CLONES, _LENGTH = 6, 16
_MOST_ANSWERED = 384


class Bench:
    """One size's files and installation."""

    def __init__(self, size: Size, folder: Path) -> None:
        self.size, self.folder = size, folder
        self.environment = fresh_environment(folder / "data")
        self.seconds: dict[str, float] = {}

    def time(self, label: str, arguments: str, **variables: str) -> None:
        """A word such as `@items.csv` stands for that path in the scratch folder."""
        words = [self.folder / w[1:] if w.startswith("@") else w for w in arguments.split()]
        start = time.perf_counter()
        ninthcell(*words, environment=self.environment | variables)
        self.seconds[label] = time.perf_counter() - start
        print(f"{self.size.name}: {label}: {self.seconds[label]:.2f} s", file=sys.stderr)

    def write_files(self) -> None:
        items = simulate(Case(1, _LENGTH, self.size.items))[1]
        trials = simulate(Case(self.size.people, _LENGTH, min(self.size.items, _MOST_ANSWERED)))[0]
        responses = {
            "participant": pd.array(trials.people).take(trials.person),
            "item_id": trials.item + 1,
            "correct": trials.correct,
            "rt": trials.rt,
        }
        parameters = {
            "item_id": items.ids,
            "family": np.arange(len(items)) // _CLONES,
            "alpha": items.alpha,
            "beta": items.beta,
            "gamma": items.gamma,
        }
        write_csv(pd.DataFrame(responses), self.folder / "responses.csv")
        write_csv(pd.DataFrame(parameters), self.folder / "items.csv")

    def on_files(self) -> None:
        people = f"--participants {self.size.people}"
        self.time("`--help`", "--help")
        self.time("`score`", "score @responses.csv --items @items.csv")
        self.time("`calibrate`, 3PL", "calibrate @responses.csv --guessing 0.25 --out @fit")
        self.time(
            "`calibrate`, 1PL by MAP",
            "calibrate @responses.csv --model 1pl --method map --out @1pl",
        )
        self.time("`compare`", "compare @fit @1pl")
        self.time(
            "`assemble`, 3 × 12", "assemble --items @items.csv --forms 3 --length 12 --out @a"
        )
        self.time(
            "`simulate --forms`", f"simulate --items @items.csv --forms @a/forms.csv {people}"
        )
        self.time("`simulate --adaptive`", f"simulate --items @items.csv --adaptive {people}")

    def on_a_study(self) -> None:
        self.time("`upgrade`, from nothing", "upgrade")
        templates = f"--templates {self.size.templates} --minimal-difference"
        self.time("`bank generate`", f"bank generate --seed 1 {templates}")
        self.time("`bank list`", "bank list")
        self.time("`study create`", "study create study --preset demo --bank generated")
        start = time.perf_counter()
        with Server(self.environment) as server:
            self.seconds["`serve`, until it answers"] = time.perf_counter() - start
            self.time(
                "`rehearse`", f"rehearse study --url {server.url} --participants {self.size.people}"
            )
        self.time("`study list`", "study list")
        self.time("`export`", "export study --out @export --simulated")
        self.time("`backup`", "backup @backup.zip")
        self.time("`restore`", "restore @backup.zip", NINTHCELL_DATA=str(self.folder / "restored"))


def main() -> None:
    rows = defaultdict(list)
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(size, Path(folder))
            bench.write_files()
            bench.on_files()
            bench.on_a_study()
        for label, seconds in bench.seconds.items():
            rows[label].append(f"{seconds:.2f}")
    heads = (f"{size.name}: {size.people:,} people, {size.items:,} items" for size in SIZES)
    print(f"| Command, seconds | {' | '.join(heads)} |\n|---|{'--:|' * len(SIZES)}")
    for label, cells in rows.items():
        print(f"| {label} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
