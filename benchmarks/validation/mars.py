"""Zorowitz et al. (2023): the explanatory models of the MaRs-IB."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.calibration.data import DATA, MARS
from benchmarks.validation.table import Table, number
from ninthcell.scoring.calibration import Calibration, calibrate
from ninthcell.scoring.calibration.likelihood import Likelihood
from ninthcell.scoring.calibration.population import Population
from ninthcell.scoring.calibration.posterior import Posterior
from ninthcell.scoring.checks import compare, recover, response_time_model
from ninthcell.scoring.checks.predictive import check
from ninthcell.scoring.progress import silent

STATS = DATA / "mars-ib" / "stats.csv"
FEATURES = ("n_elements", "n_rules", "distractor", "mean_rt")
STAN_NAMES = {
    **{
        ("theta", f"rho {name}"): f"rho[{n}]"
        for n, name in enumerate(("age", "gender", "mean_rt", "delta_rt"), start=1)
    },
    **{
        (kind, effect): f"{kind}_mu[{n}]"
        for kind in ("beta", "alpha")
        for n, effect in enumerate(("intercept", *(f"{f}, per SD" for f in FEATURES)), start=1)
    },
    ("beta", "SD by template"): "sigma[1]",
    ("beta", "SD by clone"): "sigma[2]",
    ("alpha", "SD by template"): "sigma[3]",
}
IN_THE_TEXT = {
    ("beta", "n_elements, per unit"): 0.579,
    ("beta", "n_rules, per unit"): 0.514,
    ("beta", "distractor, per unit"): 1.105,
    ("theta", "all covariates"): 0.503,
    ("beta", "template features, between templates"): 0.676,
}
DEVIANCES = (27741.4, 26962.1, 26585.5, 26419.6, 26414.5, 26417.8)
TABLE_1 = (
    (0.039, 5.367),
    (0.167, 19.204),
    (0.073, 13.292),
    (-0.064, -8.764),
    (0.097, 14.351),
    (0.032, 6.549),
    (0.012, 1.955),
)
SHORT_FORMS = ((13.6, 0.284), (6.6, 0.811), (7.1, 0.778))
SYMBOLS = {"theta": "θ", "beta": "β", "alpha": "α"}


def predictors() -> dict[str, pd.DataFrame]:
    """Without the published RT columns, which we derive from the responses."""
    return {
        "item_features": pd.read_csv(MARS / "item-covariates.csv").drop(columns="mean_rt"),
        "person_covariates": pd.read_csv(MARS / "person-covariates.csv").iloc[:, :3],
    }


def fit(model: int, method: str) -> Calibration:
    options = {"model": f"amis{model}", "method": method, "rt_covariates": True}
    return calibrate(MARS / "responses.csv", **options, **predictors())


def tables(*, short: bool) -> Iterator[Table]:
    fits = {"Laplace": fit(5, "laplace")}
    if not short:
        fits = {"MCMC": fit(5, "mcmc")} | fits
    stan = pd.read_csv(MARS / "model5-posterior.csv", index_col="name")
    yield effects(fits, stan)
    yield clones(fits, stan)
    if not short:
        yield ranking({m: fits["MCMC"] if m == 5 else fit(m, "mcmc") for m in range(1, 7)})
    yield predictive(next(iter(fits.values())))
    yield recovery(next(iter(fits.values())))
    yield response_times()


def effects(fits: dict[str, Calibration], stan: pd.DataFrame) -> Table:
    table = Table("effects")
    found = {
        method: pd.DataFrame(f.fit["effects"] + f.fit["variance_explained"]).set_index(
            ["parameter", "effect"]
        )
        for method, f in fits.items()
    }
    for key in (*STAN_NAMES, *IN_THE_TEXT):
        mean, sd = IN_THE_TEXT.get(key), np.nan
        if key in STAN_NAMES:
            mean, sd = stan.loc[STAN_NAMES[key], ["Mean", "StdDev"]]
        name = f"{SYMBOLS[key[0]]}: {key[1]}"
        name += " (variance explained)" * (key in IN_THE_TEXT and "unit" not in name)
        row = {"Effect": name, "Paper": number(mean) + ("" if np.isnan(sd) else f" ({number(sd)})")}
        for method, rows in found.items():
            estimate, se = rows.loc[key, ["estimate", "se"]]
            row[method] = f"{number(estimate)} ({number(se)})"
            table.near(estimate, mean, se * (0.2 if method == "MCMC" else 0.7), f"{method} {name}")
        table.rows.append(row)
    return table


def clones(fits: dict[str, Calibration], stan: pd.DataFrame) -> Table:
    table = Table("clones")
    for method, calibration in fits.items():
        table.expect(calibration.converged, f"{method} has not converged")
        persons = calibration.persons.dropna(subset="theta").sort_values("participant")
        ours = {kind: calibration.items[[kind, f"{kind}_se"]] for kind in ("beta", "alpha")}
        for kind, frame in (ours | {"theta": persons[["theta", "se"]]}).items():
            estimate, se = frame.to_numpy().T
            mean, sd = stan.filter(regex=rf"^{kind}\[", axis=0)[["Mean", "StdDev"]].to_numpy().T
            gaps = np.abs(estimate - mean)
            table.rows.append(
                {
                    "Method": method,
                    "Parameter": SYMBOLS[kind],
                    "Paper's mean": number(mean.mean()),
                    "Our mean": number(estimate.mean()),
                    "Mean gap": number(gaps.mean()),
                    "Largest gap": number(gaps.max()),
                    "r": number(np.corrcoef(estimate, mean)[0, 1], 4),
                    "Our SD ÷ theirs": number(np.median(se / sd), 2),
                }
            )
            table.near(gaps.max(), 0, 0.04 if method == "MCMC" else 0.15, f"{method} gap in {kind}")
    return table


def ranking(fits: dict[int, Calibration]) -> Table:
    table = Table("ranking")
    compared = compare({f"Model {model}": f for model, f in fits.items()})
    deviance = -2 * compared["elpd_person"].to_numpy()
    for row, published, calibration in zip(
        compared.itertuples(), DEVIANCES, fits.values(), strict=True
    ):
        diagnostics = calibration.fit
        behind, error = -2 * row.elpd_person_diff, 2 * row.elpd_person_diff_se
        table.expect(row.converged, f"{row.name} has not converged")
        table.rows.append(
            {
                "Model": row.name,
                "Paper": number(published, 1),
                "Paper − best": number(published - min(DEVIANCES), 1),
                "By person": number(-2 * row.elpd_person, 1),
                "− best (SE)": f"{number(behind, 1)} ({number(error, 1)})",
                "By response": number(-2 * row.elpd_response, 1),
                "High k, by person": int(row.high_k_person),
                "R-hat": number(diagnostics["r_hat"]),
                "Least ESS": number(diagnostics["ess_bulk"], 0),
                "Divergences": diagnostics["divergences"],
            }
        )
    table.expect(deviance[0] - deviance[1] > 200, "Model 1 is not far worse than Model 2")
    table.expect(deviance[1] - deviance[2] > 100, "Model 2 is not far worse than Model 3")
    table.expect(np.ptp(deviance[3:]) < 15, "Models 4 to 6 are not close together")
    table.near(deviance[4], 27085, 15, "Model 5's deviance")
    return table


def predictive(calibration: Calibration) -> Table:
    table, ours = Table("predictive"), calibration.checks().summary

    def add(name: str, paper: str, statistic: str, ppp: float) -> None:
        table.rows.append({"Check": name, "Paper": paper, "Ours": f"{statistic} ({ppp:.3f})"})
        table.expect(ppp > 0.01, f"{name} has a ppp of {ppp}")

    add("Model 5, score χ²", "15.9 (0.297)", f"{ours['score_chi_square']:.1f}", ours["score_ppp"])
    scores = calibration.checks().scores[2:]
    chi_square = ((scores["observed"] - scores["expected"]) ** 2 / scores["expected"]).sum()
    table.rows.append(
        {
            "Check": "The same, ignoring scores of 0 and 1",
            "Paper": "15.9",
            "Ours": f"{chi_square:.1f}",
        }
    )
    sgddm = f"{ours['sgddm']:.4f} against {ours['sgddm_predicted']:.4f}"
    add("Model 5, SGDDM", "0.0180 against 0.0175 (0.019)", sgddm, ours["sgddm_ppp"])
    table.near(ours["sgddm"], 5 * 0.0180, 0.005, "SGDDM")
    folder = DATA / "mars-short-forms"
    responses = pd.read_csv(folder / "responses.csv")
    retained = pd.read_csv(folder / "exclusions.csv").query("reject == 0")["subject"]
    forms = responses[responses["subject"].isin(retained)].groupby("short_form")
    for (form, rows), (chi_square, ppp) in zip(forms, SHORT_FORMS, strict=True):
        found = check(_with_standard_theta(rows), None, 1, silent).summary
        statistic = f"{found['score_chi_square']:.1f}"
        add(f"Short form {form}, score χ²", f"{chi_square} ({ppp})", statistic, found["score_ppp"])
    return table


def _with_standard_theta(responses: pd.DataFrame) -> Posterior:
    """The published parameters and θ ~ N(0, 1), as in the paper's validation study."""
    anchored = calibrate(responses, anchors=STATS, method="ml").posterior
    standard = Population(np.array([-1]), np.empty((1, 0)), 0)
    likelihood = Likelihood(anchored.likelihood.patterns, standard, np.linspace(-5, 5, 41))
    return replace(anchored, likelihood=likelihood, population=np.empty((1, 0)))


def recovery(calibration: Calibration) -> Table:
    """Each study's truth is a draw from Model 5's posterior."""
    table, features = Table("recovery"), predictors()["item_features"]
    design = {"people": 1500, "length": 16, "explained": 0.5, "replications": 1}
    studies = [
        recover(
            calibration.items[["item_id", "family"]].assign(alpha=alpha, beta=beta, gamma=gamma),
            seed=seed,
            item_features=features,
            **design,
        )
        for seed, (alpha, beta, gamma, _) in enumerate(calibration.posterior.items[::50])
    ]
    found = pd.concat(studies).groupby("parameter").mean()
    for kind, published in (("theta", 0.87), ("beta", 0.96), ("alpha", 0.67)):
        r = found.loc[kind, "r"]
        table.rows.append(
            {"Parameter": SYMBOLS[kind], "Paper's r": published, "Our r": number(r, 2)}
        )
        table.near(r, published, 0.2 if kind == "alpha" else 0.025, f"r of {kind}")
    return table


def response_times() -> Table:
    table = Table("response-times")
    found = response_time_model(MARS / "responses.csv").iloc[1:]
    for row, (estimate, z) in zip(found.itertuples(), TABLE_1, strict=True):
        table.rows.append(
            {
                "Predictor": row.predictor,
                "Paper": number(estimate),
                "Ours": number(row.estimate),
                "Paper's z": number(z, 2),
                "Our z": number(row.z, 2),
            }
        )
        table.near(row.estimate, estimate, 0.001, row.predictor)
    return table
