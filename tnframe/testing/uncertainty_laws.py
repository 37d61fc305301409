"""The laws of an uncertainty method.

With one column, a network is a linear regression, whose uncertainty is known in closed form.
"""

from typing import Any

import numpy as np

from tnframe.decompositions import CP
from tnframe.engine import Problem
from tnframe.features import Legendre
from tnframe.likelihoods import mean_variance
from tnframe.solvers import ALS, Gibbs
from tnframe.testing.contract import Contract, law
from tnframe.testing.expect import assert_close, require
from tnframe.testing.problems import random_rows, small_problem
from tnframe.uncertainty import Predictor

_NOISE = 0.3


class UncertaintyContract(Contract):
    """Give `part` enough draws, if it takes any, to estimate a variance within a third."""

    kind = "uncertainty"

    def problem(self) -> Problem:
        """A cubic regression on 400 rows."""
        rows = random_rows(400, columns=1, noise=_NOISE)
        return small_problem(rows, decomposition=CP(1), features=Legendre(4))

    def fitted(self, solver: Any = None) -> tuple[Predictor, list[np.ndarray]]:
        """The predictor, after ALS by default, and the features of 12 new rows."""
        problem, method, solver = self.problem(), self.fresh(), solver or ALS(1e-8, sweeps=2)
        method.check_problem(problem, solver)
        return method.fit(problem, solver), problem.bases(random_rows(12, columns=1, seed=1))

    @law
    def test_linear_regression_is_exact(self) -> None:
        """With one column, the variance of f is about σ²·z(ZᵀZ)⁻¹zᵀ, after ALS or after Gibbs."""
        problem = self.problem()
        (Z,) = problem.bases(problem.rows)
        coefficients = np.linalg.solve(Z @ Z.T, Z @ problem.rows.y)
        for solver in (None, Gibbs(sweeps=40, chains=1)):
            mean, variance = self.fitted(solver)[0].posterior.moments([Z])
            exact = _NOISE**2 * (Z * np.linalg.solve(Z @ Z.T, Z)).sum(0)
            ratio = np.mean(variance / exact)
            require(0.65 < ratio < 1.6, f"the variance is {ratio:.2f} times that of least squares")
            offset = np.mean((mean - coefficients @ Z) ** 2 / exact) ** 0.5
            require(offset < 1.5, f"the mean is {offset:.1f} deviations from least squares")

    @law
    def test_noise_is_estimated(self) -> None:
        """The predictor's `noises` hold about the true noise variance."""
        ratio = mean_variance(self.fitted()[0].noises) / _NOISE**2
        require(0.75 < ratio < 1.3, f"the noise variance is {ratio:.2f} times the true one")

    @law
    def test_moments_and_covariance_agree(self) -> None:
        """`mean`, `moments` and `covariance` describe one distribution, for any set of rows."""
        predictor, bases = self.fitted()
        posterior = predictor.posterior
        (mean, variance), covariance = posterior.moments(bases), posterior.covariance(bases)
        assert_close(posterior.mean(bases), mean, "the mean")
        assert_close(covariance.diagonal() / variance, np.ones(len(mean)), "the diagonal's ratio")
        assert_close(covariance, covariance.T, "the transpose")
        require(np.linalg.eigvalsh(covariance)[0] > -1e-12, "an eigenvalue is negative")
        assert_close(posterior.moments([bases[0][:, :1]]), (mean[:1], variance[:1]), "one row")

    @law
    def test_draws_follow_the_moments(self) -> None:
        """`draw` gives a fixed function, and many such have the posterior's mean and variance."""
        predictor, bases = self.fitted()
        rng, (mean, variance) = np.random.default_rng(0), predictor.posterior.moments(bases)
        functions = [predictor.posterior.draw(rng) for _ in range(400)]
        scores = (np.array([function(bases) for function in functions]) - mean) / variance**0.5
        assert_close(functions[0]([bases[0][:, :3]]), functions[0](bases)[:3], "a second call")
        assert_close(scores.mean(0), 0 * mean, "the draws' mean, in deviations", 0.25)
        assert_close(scores.var(0).mean(), 1.0, "the ratio of variances", 0.2)

    @law
    def test_a_seed_fixes_the_predictor(self) -> None:
        """All randomness comes from `problem.rng` or `problem.subset`."""
        (first, bases), (second, _) = self.fitted(), self.fitted()
        assert_close(first.posterior.moments(bases), second.posterior.moments(bases), tol=0)
