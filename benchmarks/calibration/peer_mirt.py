"""Fits one case with PyPI's mirt, in its own environment. Arguments as in peers.R."""

import sys
import time
import warnings

import mirt
import numpy as np
from mirt.estimation.priors import BetaPrior, LogNormalPrior, NormalPrior

variant, path, model, method, guessing = sys.argv[1:]
responses = np.nan_to_num(np.genfromtxt(path, delimiter=",", skip_header=1), nan=-1).astype(int)
n_items = responses.shape[1]
options = {"accelerate": variant}
if guessing != "NA":
    options |= {"start_values": {"guessing": np.full(n_items, float(guessing))}}
    options |= {"fixed": {"guessing": True}}
if method == "map":
    # Its priors are on the classical difficulty and on γ itself, so these are the nearest.
    options["priors"] = {"discrimination": LogNormalPrior(0, 2), "difficulty": NormalPrior(0, 5)}
    if model == "3pl" and guessing == "NA":
        options["priors"]["guessing"] = BetaPrior(2, 8)

warnings.simplefilter("ignore")
times = []
while len(times) < 20 and sum(times) < 1:
    started = time.perf_counter()
    fitted = mirt.fit_mirt(responses, model.upper(), **options).model.parameters
    times.append(time.perf_counter() - started)

alpha, zero = fitted["discrimination"], np.zeros(n_items)
columns = (alpha, alpha * fitted["difficulty"], fitted.get("guessing", zero))
print(min(times), *np.concatenate([*columns, 1 - fitted.get("upper", 1 - zero)]))
