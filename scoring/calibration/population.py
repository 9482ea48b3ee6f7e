"""The normal distribution of θ before a person's responses are seen.

In group g with covariates x, θ ~ N(mean_g + sd_g · Σρx, sd_g² · (1 − Σρ²)). Its parameters are the
means of the estimated groups, their log SDs, and atanh(ρ·√P) for each of the P covariates.
"""

from dataclasses import dataclass

import numpy as np

from ninthcell.scoring.irt import Floats, Ints


@dataclass(frozen=True, eq=False)
class Population:
    group: Ints
    """Of each stratum: a position among the estimated groups, or −1 for a fixed N(0, 1)."""
    covariates: Floats
    """Strata × P, standardised."""
    n_groups: int
    """How many are estimated."""

    @property
    def size(self) -> int:
        return 2 * self.n_groups + int(self.covariates.shape[1])

    def unpack(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """The groups' means and SDs, and ρ. Leading axes hold draws."""
        n = self.n_groups
        rho = np.tanh(values[..., 2 * n :]) / np.sqrt(max(self.covariates.shape[1], 1))
        return values[..., :n], np.exp(values[..., n : 2 * n]), rho

    def moments(self, values: Floats) -> tuple[Floats, Floats]:
        """The mean and SD of each stratum."""
        if not len(values):
            return np.zeros(1), np.ones(1)
        means, sds, rho = self.unpack(values)
        mean, sd = np.append(means, 0.0)[self.group], np.append(sds, 1.0)[self.group]
        return mean + sd * (self.covariates @ rho), sd * np.sqrt(_unexplained(rho))

    def jacobians(self, values: Floats) -> tuple[Floats, Floats]:
        """Of each stratum's mean and log SD, as strata × parameters."""
        _, sds, rho = self.unpack(values)
        sd = np.append(sds, 1.0)[self.group, None]
        member = (self.group[:, None] == np.arange(self.n_groups)).astype(float)
        rho_slope = (1 - len(rho) * rho**2) / np.sqrt(max(len(rho), 1))
        shift = sd * (self.covariates @ rho)[:, None]
        shrink = np.broadcast_to(-rho * rho_slope / _unexplained(rho), self.covariates.shape)
        return (
            np.hstack([member, member * shift, sd * self.covariates * rho_slope]),
            np.hstack([0 * member, member, shrink]),
        )

    def scores(self, values: Floats) -> Floats:
        """The log density's derivatives, as strata × parameters × their terms in 1, θ and θ²."""
        mean, sd = (moment[:, None] for moment in self.moments(values))
        of_mean, of_log_sd = self.jacobians(values)
        linear, square = of_mean / sd**2, of_log_sd / sd**2
        constant = (square * mean - linear) * mean - of_log_sd
        return np.stack([constant, linear - 2 * square * mean, square], axis=2)


def _unexplained(rho: Floats) -> float:
    return max(1 - float(rho @ rho), 1e-6)
