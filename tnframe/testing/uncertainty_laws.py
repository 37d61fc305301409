"""The laws of an uncertainty method, which either reads a dense network or refits it."""

from typing import Any

import numpy as np

from tnframe.decompositions import CP
from tnframe.features import Legendre
from tnframe.fitting.path import fit_output
from tnframe.fitting.refitting import with_uncertainty
from tnframe.fitting.target import Scales
from tnframe.learners import Learner, SingleNetwork, Task
from tnframe.likelihoods import Gaussian
from tnframe.models import FittedModel
from tnframe.solvers import ALS, Gibbs
from tnframe.tables import Rows
from tnframe.tables.table import Reader
from tnframe.testing.contract import Contract, law
from tnframe.testing.expect import assert_close, require
from tnframe.testing.linear_gaussian import NOISE, SIZE, check_moments, linear_rows
from tnframe.testing.problems import random_rows, small_problem
from tnframe.uncertainty import Refitting

_ROWS, _NEW = linear_rows(), 0.1 + 0.8 * random_rows(12, columns=1, seed=1).X


class _Unbalanced(Gaussian):
    """Balancing the total would hide a method that shifts the mean."""

    predicts_mean = False


class UncertaintyContract(Contract):
    """Give `part` 50 effective draws, if it takes any."""

    kind = "uncertainty"

    def fitted(self, solver: Any = None) -> FittedModel:
        """A polynomial regression on 400 rows, by default after ALS."""
        return self._fit(solver)[0]

    def _fit(self, solver: Any) -> tuple[FittedModel, Rows]:
        """With the rows of the method's first fit, since it may hold some out."""
        learner = SingleNetwork(CP(1), Legendre(SIZE), solver or ALS(1e-8, sweeps=2), self.fresh())
        whole, seen = Task.of(Reader("The contract", "number").read(_ROWS.X, _ROWS.y)), []

        def fit(learner: Learner, task: Task) -> FittedModel:
            seen.append(task.rows)
            return fit_output(learner, task, _Unbalanced(), Scales(whole))

        return with_uncertainty(fit, learner, whole), seen[0]

    @law
    def test_linear_regression_is_exact(self) -> None:
        """With one column, f has the known mean and covariance, after ALS and after Gibbs."""
        for name, solver in ("ALS", None), ("Gibbs", Gibbs(sweeps=60, chains=1)):
            model, rows = self._fit(solver)
            problem = small_problem(rows, decomposition=CP(1), features=Legendre(SIZE))
            function, covariance = model.forecast(rows.X).function, model.covariance(rows.X)
            check_moments(function.mean(), function.var(), covariance, problem, f"after {name}")

    @law
    def test_posterior_is_exact(self) -> None:
        """On a saturated table, f has the exact mean, and deviation or else its formula's."""
        for solver in ALS(), Gibbs(260, 1, 0.25):
            parts = self.combination(solver=solver)
            parts.check_posterior()
            parts.with_settings(sweeps=4).check_formula()

    @law
    def test_the_prior_narrows_the_posterior(self) -> None:
        """Under a heavy penalty, a linearised variance is at most the exact posterior's."""
        if isinstance(method := self.fresh(), Refitting) or method.approximation:
            return
        parts = {"decomposition": CP(1), "features": Legendre(SIZE), "likelihood": Gaussian(1.0)}
        problem, solver = small_problem(_ROWS[:40], **parts), ALS(3.0, sweeps=2)
        predictor = method.fit(problem, solver)
        if not predictor.run.sampled:  # a sampler learns a prior of its own
            (Z,) = problem.bases(problem.rows)
            exact = np.trace(Z.T @ np.linalg.solve(Z @ Z.T + 3.0 * 40 * np.eye(SIZE), Z))
            ratio = predictor.posterior.moments([Z])[1].sum() / exact
            require(ratio < 1.5, f"it is {ratio:.2g} times that")

    @law
    def test_noise_is_estimated(self) -> None:
        """The forecasts hold about the true noise variance."""
        ratio = self.fitted().forecast(_NEW).noise_variance().mean() / NOISE**2
        require(0.75 < ratio < 1.3, f"the noise variance is {ratio:.2f} times the true one")

    @law
    def test_moments_and_covariance_agree(self) -> None:
        """The mean, the variance and the covariance describe one distribution, for any rows."""
        model = self.fitted()
        whole, first = (model.forecast(X).function for X in (_NEW, _NEW[:1]))
        covariance = model.covariance(_NEW)
        ratio = covariance.diagonal() / whole.var()
        assert_close(model.predict(_NEW), whole.mean(), "the mean")
        assert_close(ratio, np.ones(len(_NEW)), "the diagonal's ratio")
        assert_close(covariance, covariance.T, "the transpose")
        require(np.linalg.eigvalsh(covariance)[0] > -1e-12, "an eigenvalue is negative")
        assert_close((first.mean(), first.var()), (whole.mean()[:1], whole.var()[:1]), "one row")

    @law
    def test_draws_follow_the_moments(self) -> None:
        """`draw` gives a fixed function, and many such have the posterior's mean and variance."""
        model, rng = self.fitted(), np.random.default_rng(0)
        functions, own = [model.draw(rng) for _ in range(400)], model.forecast(_NEW).function
        scores = (np.array([function(_NEW) for function in functions]) - own.mean()) / own.std()
        assert_close(functions[0](_NEW[:3]), functions[0](_NEW)[:3], "a second call")
        assert_close(scores.mean(0), np.zeros(len(_NEW)), "the draws' mean, in deviations", 0.25)
        assert_close(scores.var(0).mean(), 1.0, "the ratio of variances", 0.2)

    @law
    def test_a_seed_fixes_the_predictor(self) -> None:
        """All randomness comes from the `rng` and `subset` of the problem or the task."""
        first, second = (self.fitted().forecast(_NEW).function for _ in range(2))
        assert_close((first.mean(), first.var()), (second.mean(), second.var()), tol=0)
