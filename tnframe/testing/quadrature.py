"""What a likelihood's `log_density` alone implies, by quadrature over the targets."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from tnframe.backend import get_backend
from tnframe.distributions import Distribution, Mixture
from tnframe.features import Mode
from tnframe.likelihoods import Likelihood, NewRows, Noise, Observations, RowRandom

MODES = (Mode(np.ones_like, np.ones(1), np.zeros(1)),)
# Residuals that are dense near 0, where a density may have a kink, and reach far into the tails.
_RESIDUALS = np.sinh(np.linspace(-9, 9, 6000)) / 20


@dataclass(frozen=True, eq=False)
class Density:
    """p(y | f) at one f, with a value for each function. Classes are ±1."""

    likelihood: Likelihood
    noise: Noise
    f: np.ndarray
    censored: float = 0.0

    @classmethod
    def of(cls, likelihood: Likelihood, f: float, variance: float) -> Self:
        """With all functions at f, and the first parameters, but for a variance that is learnt."""
        noise = likelihood.start()
        noise = replace(noise, variance=variance) if likelihood.learns_variance else noise
        return cls(likelihood, noise, np.full(likelihood.count_functions(0), f))

    @property
    def of_numbers(self) -> bool:
        """Whether the targets are numbers, and not classes."""
        return "number" in self.likelihood.target_types

    def moved(self, step: np.ndarray | float) -> Self:
        """The density at f + step."""
        return replace(self, f=self.f + step)

    def rows(
        self, y: np.ndarray, weight: np.ndarray | float = 1.0, seed: int | None = None
    ) -> Observations:
        """Targets in a table whose one feature is constant."""
        ones = np.ones(len(y))
        random = None if seed is None else RowRandom((seed,), 0, len(y), get_backend())
        f = np.outer(self.f, ones) if len(self.f) > 1 else self.f * ones
        facts = {"censored": self.censored * ones} if self.censored else {}
        return Observations(y, f, weight * ones, MODES, [ones[None]], random, facts=facts)

    def logs(self, y: np.ndarray) -> np.ndarray:
        """log p(y | f)."""
        return self.likelihood.log_density(self.rows(y), self.noise)

    def scores(self, y: np.ndarray) -> np.ndarray:
        """(functions, n): ∂ log p / ∂f, by central differences."""
        steps = 1e-6 * np.eye(len(self.f))
        return np.array([self.moved(s).logs(y) - self.moved(-s).logs(y) for s in steps]) / 2e-6

    def new_rows(self, variance: float = 0.0) -> NewRows:
        """One row to predict, each of whose functions is normal around f."""
        mean = self.rows(np.zeros(1)).f.T
        f, target_type = Mixture.normal(mean, 0 * mean + variance), "class"
        target_type = "number" if self.of_numbers else target_type
        return NewRows(f, [self.noise] * 2, MODES, [np.ones((1, 1))], target_type)

    def predictive(self, variance: float = 0.0) -> Distribution:
        """The likelihood's own forecast of that row."""
        return self.likelihood.predictive_distribution(self.new_rows(variance))

    def cells(self, variance: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """A grid of targets, and the width of each one's cell. The forecast only places it."""
        if not self.of_numbers:
            return np.array([-1.0, 1.0]), np.ones(2)
        distribution = self.predictive(variance)
        if distribution.discrete:
            y = np.arange(distribution.ppf(1e-12)[0], distribution.ppf(1 - 1e-12)[0] + 1)
            return y, np.ones(len(y))
        low, high = distribution.support()
        y = _grid(low, high, self.f[0])
        if low > -np.inf and distribution.cdf(low)[0] > 1e-9:  # a mass at the bound
            return np.r_[low, y], np.r_[1.0, np.gradient(y)]
        return y, np.gradient(y)

    @cached_property
    def outcomes(self) -> tuple[np.ndarray, np.ndarray]:
        """The grid of targets, and the probability of each one's cell."""
        y, widths = self.cells()
        return y, widths * np.exp(self.logs(y))

    @property
    def information(self) -> np.ndarray:
        """E[(∂ log p / ∂f)²] of each function."""
        y, masses = self.outcomes
        return self.scores(y[masses > 0]) ** 2 @ masses[masses > 0]

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        """The targets at these levels of probability."""
        y, masses = self.outcomes
        return y[np.searchsorted(np.cumsum(masses / masses.sum()), levels)]

    def typical(self, count: int) -> np.ndarray:
        """Evenly spaced quantiles: a sample without sampling error."""
        return self.quantiles((np.arange(count) + 0.5) / count)


def _grid(low: float, high: float, centre: float) -> np.ndarray:
    """Dense near a bound, where a density may have a pole, or else near the centre."""
    if low == -np.inf:
        return centre + _RESIDUALS if high == np.inf else -_grid(-high, np.inf, centre)[::-1]
    if high == np.inf:
        return low + np.geomspace(1e-14, 1e5, 12000)
    return low + (high - low) * special.expit(np.linspace(-30, 30, 9000))
