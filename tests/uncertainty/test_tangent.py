import numpy as np
import pytest
from numpy.testing import assert_allclose

from tnframe import TensorRegressor
from tnframe.decompositions import CP, TT
from tnframe.engine import State
from tnframe.features import Legendre
from tnframe.likelihoods import Noise
from tnframe.posteriors import tangent
from tnframe.solvers import Gibbs
from tnframe.solvers.hyperprior import LearntPrior
from tnframe.solvers.neutral import initial_state
from tnframe.testing import dense
from tnframe.testing.problems import random_rows, small_problem


@pytest.mark.parametrize("decomposition", [CP(2), TT(2)], ids=str)
def test_the_steps_follow_the_linearised_posterior(backend, decomposition, monkeypatch):
    monkeypatch.setattr(tangent, "_PAIRS", 4000)
    monkeypatch.setattr(LearntPrior, "settled", lambda self, core, rng: self)
    rows = random_rows(10, weighted=True)
    problem = small_problem(
        rows, decomposition=decomposition, features=Legendre(3), backend=backend
    )
    network, bases = initial_state(problem).network, problem.bases(rows)
    process = tangent._process(problem, rows, State(network, Noise(0.05)), np.random.default_rng(0))
    steps = process.steps

    priors = LearntPrior.of(problem, network)
    jacobian = np.hstack([dense.design(network, bases, index) for index in range(3)])
    prior = 1 / np.concatenate([each.variances.ravel() for each in priors])
    offset = np.concatenate(
        [(p.mean - c).ravel() for p, c in zip(priors, network.cores, strict=True)]
    )
    weighted = jacobian.T * rows.weight / 0.05
    precision = weighted @ jacobian + np.diag(prior)
    shift = weighted @ (rows.y - dense.predict(network, bases)) + prior * offset
    white = (np.hstack(steps) - np.linalg.solve(precision, shift)) @ np.linalg.cholesky(precision)
    assert_allclose(white.mean(0), 0, atol=1e-8)
    assert_allclose(np.cov(white.T), np.eye(len(prior)), atol=0.1)

    # Each row's error, from a refit without it.
    residuals = rows.y - dense.predict(network, bases)
    for row, (slope, own) in enumerate(zip(jacobian, weighted.T, strict=True)):
        others = np.linalg.inv(precision - np.outer(own, slope))
        error = residuals[row] - slope @ others @ (shift - own * residuals[row])
        variance = slope @ others @ slope + 0.05 / rows.weight[row]
        assert_allclose([process.errors[row], process.variances[row]], [error, variance])


def test_a_small_table_without_noise_is_covered():
    X = np.random.default_rng(0).uniform(size=(1100, 4))
    y = X @ [1, 2, 3, 4]
    model = TensorRegressor(solver=Gibbs(60, chains=2), random_state=0).fit(X[:100], y[:100])
    low, high = model.predict_interval(X[100:]).T
    assert np.mean((low < y[100:]) & (y[100:] < high)) >= 0.92
    assert np.mean(high - low) < 0.2 * y.std()
    mean, std = model.predict(X[100:], return_std=True, noise=False)
    assert np.mean(std**2) < 2**2 * np.mean((mean - y[100:]) ** 2)
