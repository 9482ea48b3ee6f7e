"""The published and simulated data that the calibration benchmarks share."""

from pathlib import Path

import numpy as np
import pandas as pd

from ninthcell.scoring.checks.recovery import simulate_trials
from ninthcell.scoring.irt import Items
from ninthcell.scoring.trials import Trials

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
MARS = DATA / "mars-calibration"
SPM_KEY = [7, 6, 8, 2, 1, 5, 1, 6, 3, 2, 4, 5]
MODEL_5 = {
    "item_features": MARS / "item-covariates.csv",
    "person_covariates": MARS / "person-covariates.csv",
}


def spm() -> pd.DataFrame:
    """Wide, and scored."""
    return (pd.read_csv(DATA / "spm-ls" / "responses.csv") == SPM_KEY).astype(int)


def mars() -> pd.DataFrame:
    """The retained people's responses, long, with timeouts scored wrong."""
    responses = pd.read_csv(MARS / "responses.csv")
    retained = pd.read_csv(MARS / "exclusions.csv").query("reject == 0")["subject"]
    responses = responses[responses["subject"].isin(retained)]
    return responses[["subject", "item_id", "accuracy"]].fillna(0).astype({"accuracy": int})


def simulated(people: int, n_items: int, length: int = 0, guessing: float = 0.0) -> Trials:
    rng = np.random.default_rng(people + n_items)
    items = Items.of(rng.lognormal(0.2, 0.3, n_items), rng.normal(0, 1.2, n_items), guessing)
    shown = np.array([rng.choice(n_items, length or n_items, replace=False) for _ in range(people)])
    return simulate_trials(items, rng.standard_normal(people), np.sort(shown, axis=1), rng)


def wide(trials: Trials) -> pd.DataFrame:
    table = np.full((len(trials.people), len(trials.item_ids)), np.nan)
    table[trials.person, trials.item] = trials.correct
    return pd.DataFrame(table, columns=[f"i{item_id}" for item_id in trials.item_ids])


def markdown(rows: list[dict[str, object]]) -> str:
    """Text columns to the left, and figures to the right."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[str(row.get(name, "")) for name in names] for row in rows]
    figures = [
        all(not cell or cell[0] in "−-+>0123456789" for cell in column)
        for column in zip(*cells, strict=True)
    ]
    rule = ["--:" if numeric else "---" for numeric in figures]
    return "\n".join(f"| {' | '.join(line)} |" for line in (names, rule, *cells))
