"""Runs nutpie's NUTS on a density, with progress and cancellation."""

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import numpy as np

from ninthcell.scoring.calibration.density import Density
from ninthcell.scoring.calibration.options import Sampling
from ninthcell.scoring.irt import Floats
from ninthcell.scoring.progress import Progress

with warnings.catch_warnings():
    # ArviZ 0.23, which nutpie imports, announces its next version once a day.
    warnings.simplefilter("ignore", FutureWarning)
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

_POLL_SECONDS = 0.25


class Run(NamedTuple):
    positions: Floats
    """Chains × draws × dimensions."""
    divergences: int
    gradients_per_draw: float


def load(density: Density, progress: Progress) -> None:
    """Compile the kernel, or load it from Numba's cache. A first run takes some seconds."""
    pool = ThreadPoolExecutor(1)
    try:
        compiling = pool.submit(density.function(), np.zeros(density.size))
        while not wait([compiling], _POLL_SECONDS).done:
            progress("Compiling the sampler", 0, 1)
        compiling.result()
    finally:
        pool.shutdown(wait=False)


def run(density: Density, settings: Sampling, seed: int, progress: Progress) -> Run:
    assert settings.draws
    done = [0] * settings.chains

    def recorder(_seed: int, _other_seed: int, chain: int) -> Callable[[Floats], dict[str, Any]]:
        def record(position: Floats) -> dict[str, Any]:
            done[chain] += 1
            return {"position": position.copy()}

        return record

    compiled = from_pyfunc(
        density.size,
        density.function,
        recorder,
        [np.dtype(float)],
        [(density.size,)],
        ["position"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(-2, 2, density.size),
    )
    sampler = nutpie.sample(
        compiled,
        draws=settings.draws,
        tune=settings.warmup,
        chains=settings.chains,
        cores=settings.cores,
        seed=seed,
        target_accept=settings.target_accept,
        save_warmup=False,
        progress_bar=False,
        blocking=False,
    )
    try:
        while True:
            progress("Sampling", sum(done), settings.chains * (settings.warmup + settings.draws))
            try:
                trace = sampler.wait(timeout=_POLL_SECONDS)
                break
            except TimeoutError:
                continue
    except BaseException:
        sampler.cancel()
        raise
    statistics = trace.sample_stats
    return Run(
        np.asarray(trace.posterior["position"]),
        int(np.sum(np.asarray(statistics["diverging"]))),
        float(np.mean(np.asarray(statistics["n_steps"]))),
    )
