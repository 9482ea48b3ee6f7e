"""MCMC against CmdStan: `python -m benchmarks.calibration.sampling [spm] [model5]`.

CMDSTAN names CmdStan's folder, and `make` and a C++ compiler must be on PATH. Stan's models are
compiled with --O1 and without range checks. Both sides run one chain on each of two cores, with the
same target acceptance rate. The measure is the least bulk ESS, over the item parameters, effects
and SDs, per second of warm-up and sampling. Ours includes the Laplace fit that guides the sampler.
The least ESS varies severalfold with the seed, so each side's ESS and time are means over seeds.
Stan's Model 5 has 500 warm-up draws and 1,000 kept, as in its other model; ours are the defaults.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.calibration import data
from ninthcell.scoring.calibration import Calibration, Sampling, calibrate
from ninthcell.scoring.calibration.mcmc import diagnose
from ninthcell.scoring.progress import silent

CHAINS, STAN_WARMUP, DRAWS = 2, 500, 1000
SEEDS = (1, 2, 3, 4, 5)
REPORTED = r"^(alpha|beta|gamma|rho|sigma|beta_effects|alpha_effects)\."
COMPILE = """
import time, numpy as np
from benchmarks.calibration import data
from ninthcell.scoring.calibration import Sampling, calibrate, mcmc
for _ in range(2):
    started = time.perf_counter()
    calibrate(data.spm(), model="1pl", method="mcmc", sampling=Sampling(20, 20))
    print(time.perf_counter() - started)
"""


def stan_data(fit: Calibration) -> dict[str, Any]:
    """The very responses and predictors that we were given."""
    sample, trials = fit.sample, fit.sample.trials
    given: dict[str, Any] = {"n_people": len(trials.people), "n_items": len(trials.item_ids)}
    for name, chosen in (("right", trials.right), ("wrong", ~trials.right)):
        given[f"n_{name}"] = int(chosen.sum())
        given[f"{name}_person"] = (trials.person[chosen] + 1).tolist()
        given[f"{name}_item"] = (trials.item[chosen] + 1).tolist()
    if features := sample.features:
        given["n_templates"] = len(features.template_names)
        given["template_of"] = (features.template + 1).tolist()
        given["features"] = np.insert(features.predictors.values, 0, 1.0, axis=1).tolist()
        given["covariates"] = sample.covariates.values.tolist()
    return given


def compile_stan(program: Path) -> float:
    """Returns the seconds that it took."""
    shutil.copy(Path(__file__).with_name(f"{program.name}.stan"), program.parent)
    flags = ["STANCFLAGS=--O1", "STAN_NO_RANGE_CHECKS=true"]
    started = time.perf_counter()
    make = ["make", "-s", "-C", os.environ["CMDSTAN"], *flags, str(program)]
    subprocess.run(make, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def run_stan(
    program: Path, given: dict[str, Any], accept: float, seed: int
) -> tuple[float, pd.DataFrame]:
    """Seconds to sample, and the draws."""
    folder = program.parent
    (folder / "data.json").write_text(json.dumps(given))
    started = time.perf_counter()
    settings = f"sample num_warmup={STAN_WARMUP} num_samples={DRAWS} adapt delta={accept} init=0.5"
    files = f"random seed={seed} data file=data.json"
    chains = [
        subprocess.Popen(
            [program, *f"{settings} id={n + 1} {files} output file={n}.csv refresh=0".split()],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        for n in range(CHAINS)
    ]
    if any([chain.wait() for chain in chains]):  # noqa: C419 (wait for all)
        raise RuntimeError(f"CmdStan failed on {program.name}")
    seconds = time.perf_counter() - started
    draws = pd.concat(pd.read_csv(folder / f"{n}.csv", comment="#") for n in range(CHAINS))
    return seconds, draws.filter(regex=REPORTED)


def our_compile_time(folder: Path) -> float:
    """A first fit with an empty cache, less the same fit again. One kernel serves every model."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "numba")}
    output = subprocess.check_output([sys.executable, "-c", COMPILE], env=environment)
    first, second = map(float, output.split())
    return first - second


def run_both(
    program: Path, responses: pd.DataFrame, accept: float, seed: int, **options: Any
) -> list[float]:
    """Our ESS and seconds, Stan's, and the largest gap between the two means of a β."""
    started = time.perf_counter()
    calibrate(responses, method="laplace", **options)
    guide = time.perf_counter() - started
    sampling = Sampling(DRAWS, chains=CHAINS, cores=CHAINS, target_accept=accept)
    fit = calibrate(responses, method="mcmc", sampling=sampling, seed=seed, **options)
    stan_seconds, draws = run_stan(program, stan_data(fit), accept, seed)
    stan_ess = diagnose(draws.to_numpy().reshape(CHAINS, DRAWS, -1), silent)["ess_bulk"]
    beta = draws.filter(regex=r"^beta\.")
    gap = np.abs((beta.mean().to_numpy() - fit.items["beta"]) / beta.std().to_numpy()).max()
    return [fit.fit["ess_bulk"], guide + fit.fit["sampling_seconds"], stan_ess, stan_seconds, gap]


def measure(title: str, name: str, responses: pd.DataFrame, accept: float, **options: Any) -> dict:
    calibrate(data.spm(), model="1pl", method="mcmc", sampling=Sampling(20, 20))
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, name)
        compiling = compile_stan(program)
        runs = np.array([run_both(program, responses, accept, seed, **options) for seed in SEEDS])
    ess, seconds, stan_ess, stan_seconds, _ = runs.mean(axis=0)
    gap = runs[:, -1].max()
    return {
        "Model": title,
        "Stan compile": f"{compiling:.0f} s",
        "Stan ESS": f"{stan_ess:.0f} in {stan_seconds:.1f} s",
        "Our ESS": f"{ess:.0f} in {seconds:.1f} s",
        "Stan per second": f"{stan_ess / stan_seconds:.1f}",
        "Ours per second": f"{ess / seconds:.1f}",
        "Ratio": f"{ess / seconds / (stan_ess / stan_seconds):.1f}×",
        "Largest gap in β, in SDs": f"{gap:.2f}",
    }


def main() -> None:
    chosen, rows = sys.argv[1:] or ["spm", "model5"], []
    if "spm" in chosen:
        rows.append(
            measure("SPM-LS hierarchical 3PL", "hierarchical_3pl", data.spm(), 0.9, model="3pl")
        )
    if "model5" in chosen:
        rows.append(measure("MaRs-IB Model 5", "model5", data.mars(), 0.8, **data.MODEL_5))
    print(data.markdown(rows))
    with tempfile.TemporaryDirectory() as folder:
        print(
            f"\nWe compile in {our_compile_time(Path(folder)):.0f} s, once for each installation."
        )


if __name__ == "__main__":
    main()
