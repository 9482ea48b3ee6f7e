"""How often 95% intervals hold the simulated truth."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.validation.table import Table
from ninthcell.scoring.calibration import Sampling
from ninthcell.scoring.checks import recover

SAMPLED = {"method": "mcmc", "sampling": Sampling(draws=400, warmup=200, chains=2)}
FIXED = {"model": "3pl", "guessing": 0.25}
# Title, people, items, items each, true guessing (None: varying), replications, options.
DESIGNS = (
    ("2PL, ML", 1000, 20, 20, 0.0, 100, {"model": "2pl", "method": "ml"}),
    ("2PL, MAP", 1000, 20, 20, 0.0, 100, {"model": "2pl", "method": "map"}),
    ("2PL, the default", 1000, 20, 20, 0.0, 50, {}),
    ("2PL, the default", 50, 20, 20, 0.0, 100, {}),
    ("3PL, γ fixed, Laplace", 1000, 200, 16, 0.25, 10, FIXED),
    ("3PL, MAP", 2000, 20, 20, None, 50, {"model": "3pl", "method": "map"}),
    ("3PL, Laplace", 2000, 20, 20, None, 30, {"model": "3pl"}),
    ("2PL, MCMC", 200, 15, 15, 0.0, 30, SAMPLED),
    ("3PL, MCMC", 500, 12, 12, None, 24, {"model": "3pl", **SAMPLED}),
)
SYMBOLS = {"alpha": "α", "beta": "β", "gamma": "γ", "theta": "θ"}


def tables(*, short: bool) -> Iterator[Table]:
    table = Table("coverage")
    for title, people, n_items, length, guessing, replications, options in DESIGNS[
        : 4 if short else None
    ]:
        replications //= 4 if short else 1
        results = pd.concat(
            recover(
                _bank(n_items, guessing, seed),
                people=people,
                length=length,
                replications=1,
                seed=seed,
                **options,
            )
            for seed in range(replications)
        )
        row: dict[str, object] = {
            "Fit": title,
            "People × items": f"{people:,} × {length}" + f" of {n_items}" * (length < n_items),
            "Data sets": replications,
        }
        covered = results.groupby("parameter")["coverage"].mean()
        for kind, symbol in SYMBOLS.items():
            row[symbol] = f"{covered[kind]:.1%}" if kind in covered else ""
        for kind, share in covered.items():
            table.near(share, 0.95, 0.045, f"{title} with {people} people: {kind}'s coverage")
        table.rows.append(row)
    yield table


def _bank(n_items: int, guessing: float | None, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng([seed, n_items])
    return pd.DataFrame(
        {
            "item_id": np.arange(n_items),
            "alpha": rng.lognormal(0.3, 0.3, n_items),
            "beta": rng.normal(0, 1.2, n_items),
            "gamma": 1 / (1 + rng.lognormal(1.7, 0.5, n_items)) if guessing is None else guessing,
        }
    )
