"""Bürkner (2020): the 1PL to 4PL on the SPM-LS."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.calibration import data
from benchmarks.validation.table import Table, number
from ninthcell.scoring.calibration import Calibration, Sampling, calibrate
from ninthcell.scoring.checks import compare

ELPD = {"1pl": -2655.0, "2pl": -2588.7, "3pl": -2547.8, "4pl": -2544.7}
ELPD_SE = {"1pl": 43.8, "2pl": 42.9, "3pl": 42.8, "4pl": 42.6}
MIRT = {"1pl": -2848.11, "2pl": -2791.77, "3pl": -2756.78, "4pl": -2746.33}
METHODS = {
    "ML": {"method": "ml"},
    "MAP": {"method": "map"},
    "MCMC-H": {"method": "mcmc"},
    "MCMC-NH": {"method": "mcmc", "priors": "plain"},
}
OURS = {"location": "beta", "slope": "alpha", "guessing": "gamma", "lapse": "psi"}
WIDER = "MCMC-NH, N(−2, 3)"
MISFIT = 191
"""The position of the paper's person 192."""


def tables(*, short: bool) -> Iterator[Table]:
    responses = data.spm()
    fits = {
        (model, name): calibrate(responses, model=model, **options)
        for model in ELPD
        for name, options in METHODS.items()
        if not short or "MCMC" not in name or (model, name) == ("3pl", "MCMC-H")
    }
    if not short:
        wider = {
            "item_priors": {"gamma": (-2, 3)},
            "sampling": Sampling(target_accept=0.95),
            **METHODS["MCMC-NH"],
        }
        fits["3pl", WIDER] = calibrate(responses, model="3pl", **wider)
    published = pd.read_csv(data.DATA / "spm-ls" / "published-item-parameters.csv")
    yield comparison(fits)
    yield agreement(fits, published)
    yield three_pl(fits["3pl", "MCMC-H"], published)
    yield people(fits)


def comparison(fits: dict[tuple[str, str], Calibration]) -> Table:
    table = Table("spm-comparison")
    sampled = {model: fit for (model, name), fit in fits.items() if name == "MCMC-H"}
    for row in compare(sampled).itertuples():
        likelihood = fits[row.name, "ML"].fit["log_likelihood"]
        table.rows.append(
            {
                "Model": row.name.upper(),
                "Paper's ELPD (SE)": f"{number(ELPD[row.name], 1)} ({ELPD_SE[row.name]})",
                "Ours": f"{number(row.elpd_response, 1)} ({row.elpd_response_se:.1f})",
                "Largest k": number(row.max_k_response, 2),
                "Ours, by person": number(row.elpd_person, 1),
                "mirt's log-likelihood": number(MIRT[row.name], 2),
                "Ours, by ML": number(likelihood, 2),
            }
        )
        table.near(row.elpd_response, ELPD[row.name], 8, f"the {row.name}'s ELPD")
        table.near(likelihood, MIRT[row.name], 0.15, f"the {row.name}'s log-likelihood")
    return table


def agreement(fits: dict[tuple[str, str], Calibration], published: pd.DataFrame) -> Table:
    table = Table("spm-agreement")
    for (model, name), fit in fits.items():
        table.expect(fit.converged, f"{model} by {name} has not converged")
        row: dict[str, object] = {"Model": model.upper(), "Method": name}
        theirs = published[
            (published["model"] == model) & (published["method"] == name.split(",")[0])
        ]
        for parameter, kind in OURS.items():
            rows = theirs[theirs["parameter"] == parameter].sort_values("item")
            if len(rows):
                ours = fit.items[kind].to_numpy() * (-1 if kind == "beta" else 1)
                gaps = np.abs(ours - rows["estimate"].to_numpy())
                row[parameter.capitalize()] = f"{np.median(gaps):.3f} ({gaps.max():.3f})"
                if name != "MCMC-NH" or model in ("1pl", "2pl"):
                    limit = 0.01 if kind in ("gamma", "psi") else 0.1
                    table.near(np.median(gaps), 0, limit, f"{model} {name}: the gap in {parameter}")
        table.rows.append(row)
    return table


def three_pl(fit: Calibration, published: pd.DataFrame) -> Table:
    table = Table("spm-3pl")
    theirs = published.query("model == '3pl' and method == 'MCMC-H'").set_index(
        ["item", "parameter"]
    )
    for item, ours in enumerate(fit.items.to_dict("records"), start=1):
        row: dict[str, object] = {"Item": item}
        for parameter, kind in list(OURS.items())[:3]:
            found = np.array([ours[kind + part] for part in ("", "_lower", "_upper")])
            found = -found[[0, 2, 1]] if kind == "beta" else found
            expected = theirs.loc[(item, parameter), ["estimate", "lower", "upper"]].to_numpy(float)
            for heading, values in (
                (f"{parameter.capitalize()}, paper", expected),
                (f"Our {parameter}", found),
            ):
                row[heading] = "{} [{}, {}]".format(*(number(value, 2) for value in values))
            table.near(found[0], expected[0], np.ptp(expected) / 10, f"item {item}'s {parameter}")
        table.rows.append(row)
    return table


def people(fits: dict[tuple[str, str], Calibration]) -> Table:
    table = Table("spm-people")
    least = np.corrcoef([fit.persons["theta"] for fit in fits.values()]).min()
    ppp = fits["3pl", "MCMC-H"].checks().persons["fit_ppp"]
    rank = int((ppp < ppp[MISFIT]).sum()) + 1
    table.rows += [
        {"Finding": "Least r between two fits' θ", "Paper": "> 0.97", "Ours": number(least)},
        {
            "Finding": "Person 192 under the 3PL",
            "Paper": "the example of misfit",
            "Ours": f"ppp {ppp[MISFIT]:.3f}, rank {rank} of {len(ppp)}",
        },
    ]
    table.expect(least > 0.97, f"two fits' θ correlate only {least:.3f}")
    table.expect(ppp[MISFIT] < 0.05, "person 192 does not misfit")
    return table
