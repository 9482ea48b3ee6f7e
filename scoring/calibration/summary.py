"""Turns an estimate into a calibration's tables, figures of fit and warnings."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ninthcell.scoring.calibration import effects, functioning
from ninthcell.scoring.calibration.estimate import Estimate
from ninthcell.scoring.calibration.item_frame import item_frame
from ninthcell.scoring.calibration.notes import Notes, item_notes, note_warnings
from ninthcell.scoring.calibration.options import Specification
from ninthcell.scoring.calibration.result import Calibration
from ninthcell.scoring.calibration.sample import Sample
from ninthcell.scoring.errors import listing
from ninthcell.scoring.progress import Progress

_NEAR_CAP = 0.95
_ROUGH_ASYMPTOTES = (
    "With so few responses to each item, the Laplace approximation understates guessing and its "
    "uncertainty. Fix guessing at 1 / the number of options, or use mcmc."
)


def summarise(
    sample: Sample,
    specification: Specification,
    estimate: Estimate,
    sample_warnings: list[str],
    method_was_chosen: bool,
    seed: int,
    progress: Progress,
) -> Calibration:
    table = estimate.items()
    notes = item_notes(sample, estimate, table[:, 0])
    converged = not estimate.problems
    description = f"{specification}."
    if method_was_chosen and specification.method == "laplace":
        description += " This default method pools the items, so it is stable on small samples."
    findings = _findings(sample, estimate, progress)
    held = any(s.held and s.term.kind in ("gamma", "psi") for s in estimate.structure.spreads)
    warnings = (
        *_not_converged(specification, estimate),
        *note_warnings(notes, sample.item_ids),
        *sample_warnings,
        *_finding_warnings(findings, sample),
        *([_ROUGH_ASYMPTOTES] if specification.method == "laplace" and held else []),
    )
    fit = {
        "converged": converged,
        "warnings": list(warnings),
        "description": description,
        "model": specification.model,
        "method": specification.method,
        "priors": specification.priors,
        "item_priors": {kind: list(prior) for kind, prior in specification.item_priors.items()},
        "guessing": specification.guessing,
        "seed": seed,
        "n_people": len(sample.trials.people),
        "n_excluded": sum(map(bool, sample.reasons)),
        "n_items": len(sample.item_ids),
        "n_anchors": int(sample.anchored.sum()),
        "n_responses": len(sample.trials.item),
        "n_nodes": len(estimate.posterior.likelihood.grid),
        "log_likelihood": estimate.log_likelihood,
        **(_criteria(sample, estimate, notes) if specification.method == "ml" else {}),
        "singular": bool(estimate.singular.any()),
        **estimate.diagnostics,
        **findings,
    }
    items = item_frame(sample, table, notes, converged)
    return Calibration(items, fit, converged, warnings, sample, estimate.posterior)


def _criteria(sample: Sample, estimate: Estimate, notes: Notes) -> dict[str, Any]:
    # An item with one outcome has its β at infinity, which is an estimate all the same.
    n = len(estimate.structure.start) + int((notes["all right"] | notes["all wrong"]).sum())
    deviance = -2 * estimate.log_likelihood
    bic = deviance + n * float(np.log(len(sample.trials.people)))
    return {"n_parameters": n, "aic": deviance + 2 * n, "bic": bic}


def _findings(sample: Sample, estimate: Estimate, progress: Progress) -> dict[str, Any]:
    findings = {
        "effects": effects.effects(estimate, sample),
        "variance_explained": effects.variance_explained(estimate, sample),
        "drift": [],
        "dif": [],
    }
    if sample.anchored.any() or sample.group_names:
        point = estimate.posterior.mean()
        findings["drift"] = functioning.drift(sample, point, progress)
        findings["dif"] = functioning.differential(sample, point, progress)
    return {**findings, "reference_group": sample.group_names[0] if sample.group_names else None}


def _not_converged(specification: Specification, estimate: Estimate) -> Iterator[str]:
    if estimate.problems:
        remedy = (
            "Take more draws, raise the target acceptance rate, or fit a simpler model."
            if specification.method == "mcmc"
            else "Fit a simpler model, or use mcmc."
        )
        yield (
            f"The fit has not converged: {'; '.join(estimate.problems)}. "
            f"Do not use these estimates. {remedy}"
        )


def _finding_warnings(findings: dict[str, Any], sample: Sample) -> Iterator[str]:
    if drifted := [row["item_id"] for row in findings["drift"] if row["flagged"]]:
        yield (
            f"These anchors have drifted, or fit this sample badly: {listing(drifted)}. "
            "Remove them from the anchors to estimate them afresh."
        )
    if unequal := {row["item_id"]: None for row in findings["dif"] if row["flagged"]}:
        yield f"These items function differently between the groups (DIF): {listing(unequal)}."
    for row in findings["effects"]:
        if row["parameter"] != "theta":
            continue
        if row["se"] is None:
            yield f"θ's {row['effect']} is on its boundary or undetermined, and has no interval."
        elif row["effect"].startswith("rho "):
            cap = len(sample.covariates.names) ** -0.5
            if abs(row["estimate"]) > _NEAR_CAP * cap:
                yield (
                    f"{row['effect']} is near ±{cap:.2f}, the most that the model allows with this "
                    "many covariates, so it may be understated. Use fewer covariates."
                )
