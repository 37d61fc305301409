"""The laws of a likelihood. Each compares one method with `log_density`, by quadrature."""

from dataclasses import replace

import numpy as np
from scipy import special

from tnframe.backend import get_backend
from tnframe.distributions import Distribution, Mixture
from tnframe.features import Mode
from tnframe.likelihoods import NewRows, Noise, Observations, RowRandom, RowSums
from tnframe.testing.contract import Contract, law
from tnframe.testing.expect import assert_close, require

_MODES = (Mode(np.ones_like, np.ones(1), np.zeros(1)),)
_F = 0.3
# Residuals that are dense near 0, where a density may have a kink, and reach far into the tails.
_RESIDUALS = np.sinh(np.linspace(-9, 9, 6000)) / 20


class LikelihoodContract(Contract):
    """A likelihood that models numbers is checked on numbers, and any other on the classes ±1."""

    kind = "likelihood"

    @property
    def functions(self) -> int:
        """How many a number has. The laws hold for each, with all at one value."""
        return self.part.count_functions(0)

    def rows(
        self, y: np.ndarray, weight: np.ndarray | float = 1.0, seed: int | None = None
    ) -> Observations:
        """Targets around one value of f, in a table whose one feature is constant."""
        ones = np.ones(len(y))
        random = None if seed is None else RowRandom((seed,), 0, len(y), get_backend())
        f = np.tile(_F * ones, (self.functions, 1) if self.functions > 1 else 1)
        return Observations(y, f, weight * ones, _MODES, [ones[None]], random)

    @property
    def noise(self) -> Noise:
        """The first parameters, with a variance other than 1 if it is learnt."""
        start = self.part.start()
        return replace(start, variance=0.4) if self.part.learns_variance else start

    def distribution(self) -> Distribution:
        """The part's predictive distribution where f is known."""
        known, kind = self.rows(np.zeros(1)).f.T, self.part.target_types
        f = Mixture.normal(known, 0 * known)
        bases, target_type = [np.ones((1, 1))], "number" if "number" in kind else "class"
        rows = NewRows(f, [self.noise] * 2, _MODES, bases, target_type)
        return self.part.predictive_distribution(rows)

    def outcomes(self) -> tuple[np.ndarray, np.ndarray]:
        """A grid of targets, and the probability that `log_density` gives to each one's cell."""
        y, widths = np.array([-1.0, 1.0]), np.ones(2)
        if "number" in self.part.target_types:
            distribution = self.distribution()
            low, high = distribution.support()
            if distribution.discrete:
                y = np.arange(distribution.ppf(1e-12)[0], distribution.ppf(1 - 1e-12)[0] + 1)
                widths = np.ones(len(y))
            else:
                y = _grid(low, high)
                widths = np.gradient(y)
                if low > -np.inf and distribution.cdf(low)[0] > 1e-9:  # a mass at the bound
                    y, widths = np.r_[low, y], np.r_[1.0, widths]
        return y, widths * np.exp(self.part.log_density(self.rows(y), self.noise))

    def typical(self, count: int) -> np.ndarray:
        """Evenly spaced quantiles of the targets."""
        y, masses = self.outcomes()
        return y[
            np.searchsorted(np.cumsum(masses / masses.sum()), (np.arange(count) + 0.5) / count)
        ]

    def score(self, y: np.ndarray, function: int = 0) -> np.ndarray:
        """∂ log p / ∂f, by central differences."""
        rows = self.rows(y)
        own = np.c_[: self.functions] == function if self.functions > 1 else 1.0
        ahead, behind = (
            self.part.log_density(replace(rows, f=rows.f + step * own), self.noise)
            for step in (1e-6, -1e-6)
        )
        return (ahead - behind) / 2e-6

    def working_score(self, rows: Observations) -> np.ndarray:
        """weight·(target − f) / variance."""
        working, f = self.part.working(rows, self.noise), np.atleast_2d(rows.f)[rows.function]
        require(np.all(working.weight > 0), "a weight is not positive")
        return working.weight * (working.target - f) / self.noise.variance

    def updated(self, rows: Observations, noise: Noise, seed: int | None = None) -> Noise:
        """One `update` on these rows."""
        rng = None if seed is None else np.random.default_rng(seed)
        return self.part.update(RowSums(lambda function: function(rows), _MODES), noise, rng)

    @law
    def test_density_sums_to_one(self) -> None:
        """exp(`log_density`) integrates to 1 over y."""
        assert_close(self.outcomes()[1].sum(), 1.0, "the total", 1e-4)

    @law
    def test_deviance_follows_the_density(self) -> None:
        """`deviance` is −2·`log_density`, plus a term that does not depend on f."""
        rows = self.rows(self.typical(10))
        here, there = (
            self.part.deviance(each, self.noise) + 2 * self.part.log_density(each, self.noise)
            for each in (rows, replace(rows, f=rows.f - 0.7))
        )
        assert_close(here, there, "deviance + 2 log p")

    @law
    def test_working_values_give_the_score(self) -> None:
        """The expectation from `working` has weight·(target − f) / variance = ∂ log p / ∂f."""
        y = self.typical(10)
        for function in range(self.functions):
            found = self.working_score(replace(self.rows(y), function=function))
            assert_close(found, self.score(y, function), "the score", 1e-5)

    @law
    def test_working_draws_average_to_the_score(self) -> None:
        """So do draws on average, and a row of weight 4 scatters like the mean of 4 rows."""
        y = self.typical(10)
        single, heavy = (
            self.working_score(self.rows(np.repeat(y, 4000), weight, seed=0)).reshape(len(y), -1)
            for weight in (1.0, 4.0)
        )
        for draws in (single, heavy):
            errors = abs(draws.mean(1) - self.score(y))
            require(np.all(errors < 0.08 * draws.std(1) + 1e-5), f"the means are off by {errors}")
        assert_close(2 * heavy.std(1).mean(), single.std(1).mean(), "twice the scatter", 0.1)

    @law
    def test_fisher_weight_is_the_information(self) -> None:
        """`fisher_weight` is variance × E[(∂ log p / ∂f)²]."""
        y, masses = self.outcomes()
        for function in range(self.functions):
            expected = self.noise.variance * masses @ self.score(y, function) ** 2
            rows = replace(self.rows(y[:2]), function=function)
            found = self.part.fisher_weight(rows, self.noise)
            assert_close(found, np.full(2, expected), "the weight", 1e-3)

    @law
    def test_predictive_follows_the_density(self) -> None:
        """`predictive_distribution` has the probabilities of `log_density`, where f is known."""
        (y, masses), distribution = self.outcomes(), self.distribution()
        edges = (y[1:] + y[:-1]) / 2
        assert_close(distribution.cdf(edges), np.cumsum(masses)[:-1], "the cdf", 2e-3)

    @law
    def test_update_finds_the_variance(self) -> None:
        """Repeated, `update` recovers the variance that the targets came from, and so do draws."""
        y, noise = self.typical(2000), self.part.start()
        for _ in range(40):
            noise = self.updated(self.rows(y), noise)
        assert_close(noise.variance / self.noise.variance, 1.0, "the estimate's ratio", 0.05)
        ratios = []
        for seed in range(40):
            noise = self.updated(self.rows(y, seed=seed), noise, seed)
            ratios.append(noise.variance / self.noise.variance)
        assert_close(np.mean(ratios), 1.0, "the draws' ratio", 0.1)

    @law
    def test_a_weight_counts_as_copies(self) -> None:
        """In `update`, a row of sample weight k counts as k copies of it."""
        y, counts = self.typical(10), np.arange(1, 11) ** 2
        weighted = self.updated(self.rows(y, counts), self.noise)
        repeated = self.updated(self.rows(np.repeat(y, counts)), self.noise)
        assert_close(weighted.variance, repeated.variance, "the variance")


def _grid(low: float, high: float) -> np.ndarray:
    """Dense near a bound, where a density may have a pole, or else near f."""
    if low == -np.inf:
        return _F + _RESIDUALS if high == np.inf else -_grid(-high, np.inf)[::-1]
    if high == np.inf:
        return low + np.geomspace(1e-14, 400, 9000)
    return low + (high - low) * special.expit(np.linspace(-30, 30, 9000))
