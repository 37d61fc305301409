"""The four methods that linearise, against dense references."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm

from tnframe.backend import get_backend, to_numpy
from tnframe.decompositions import CP, TT
from tnframe.engine import Response, State
from tnframe.features import Legendre
from tnframe.likelihoods import Gaussian, Noise
from tnframe.solvers import ALS, BayesianALS, Gibbs
from tnframe.testing import dense, dense_uncertainty, strategies
from tnframe.testing.problems import random_network, random_rows, small_problem
from tnframe.uncertainty import Delta, Laplace, SingleCore, Unscented

few = settings(max_examples=8)
both = pytest.mark.parametrize("decomposition", [CP(2), TT(2)], ids=["cp", "tt"])
NEW_ROWS = random_rows(7, 3, seed=99)


def problem_of(decomposition, backend, seed=0, count=50, **parts):
    rows = random_rows(count, 3, noise=0.5, weighted=True, seed=seed)
    return small_problem(
        rows, decomposition=decomposition, features=Legendre(3), backend=backend, seed=seed, **parts
    )


def fitted(method, problem, solver):
    """The NumPy network, the noise variance, and the function's covariance at the new rows."""
    predictor = method.fit(problem, solver)
    network = predictor.run.ends[-1].network.on(get_backend("numpy"))
    covariance = to_numpy(predictor.posterior.covariance(problem.bases(NEW_ROWS)))
    return network, predictor.noises[-1].variance, covariance


def jacobians(network, problem):
    return (dense.jacobian(network, problem.bases(rows)) for rows in (problem.rows, NEW_ROWS))


@both
def test_the_jacobian_and_its_gram_matrix_equal_autograd(decomposition, backend):
    torch = pytest.importorskip("torch")
    # More rows than one tile of the Jacobian, and than one block.
    problem = problem_of(decomposition, backend, count=4200)
    network = random_network(decomposition, [3, 3, 3])
    on_torch = get_backend("torch")
    moved, bases = network.on(on_torch), list(map(on_torch.asarray, problem.bases(problem.rows)))
    J = torch.func.jacfwd(lambda v: moved.with_vector(v).predict(bases))(moved.to_vector()).numpy()
    gram = problem.joint_gram(Response(State(network.on(backend), Noise(0.5))))
    assert_allclose(dense.jacobian(network, bases), J, atol=1e-10)
    assert_allclose(to_numpy(gram), (J.T * problem.rows.weight) @ J / 0.5, rtol=1e-9, atol=1e-7)


@both
@pytest.mark.parametrize(
    ("method", "reference"),
    [(Delta, dense_uncertainty.sandwich), (Laplace, dense_uncertainty.laplace)],
)
@few
@given(seed=strategies.seeds(), regularization=st.sampled_from([1e-3, 1e-1]))
def test_joint_methods_equal_the_dense_formulas(
    method, reference, decomposition, backend, seed, regularization
):
    problem = problem_of(decomposition, backend, seed)
    network, noise, covariance = fitted(method(False), problem, ALS(regularization, 3))
    J, g = jacobians(network, problem)
    strength = problem.total_weight * regularization / noise
    cores = reference(
        J, problem.rows.weight / noise, dense_uncertainty.norm_precision(network, strength)
    )
    assert_allclose(covariance, g @ cores @ g.T, rtol=1e-5, atol=1e-7)


@both
def test_probit_rows_carry_their_fisher_weight(decomposition, backend):
    problem = problem_of(decomposition, backend, likelihood="probit")
    network, noise, covariance = fitted(Delta(), problem, ALS(0.01, 3))
    J, g = jacobians(network, problem)
    f = dense.predict(network, problem.bases(problem.rows))
    weight = problem.rows.weight * norm.pdf(f) ** 2 / (norm.cdf(f) * norm.sf(f))
    precision = dense_uncertainty.norm_precision(network, problem.total_weight * 0.01)
    assert noise == 1
    assert_allclose(covariance, g @ dense_uncertainty.sandwich(J, weight, precision) @ g.T, 1e-5)


@both
@few
@given(
    seed=strategies.seeds(),
    constants=st.tuples(st.floats(0.05, 1), st.floats(0, 3), st.floats(0, 3)),
)
def test_unscented_equals_the_literal_transform(decomposition, backend, seed, constants):
    problem = problem_of(decomposition, backend, seed, likelihood=Gaussian(0.3))
    network, _, covariance = fitted(Unscented(), problem, BayesianALS(0.5, sweeps=2))
    designs = (dense.design(network, problem.bases(problem.rows), d) for d in range(3))
    cores = [
        dense_uncertainty.laplace(C, problem.rows.weight / 0.3, np.eye(C.shape[1]) / 0.5)
        for C in designs
    ]
    mean, of_weights = dense_uncertainty.unscented_transform(network, cores, *constants)
    Z = dense.features(problem.bases(NEW_ROWS))
    assert_allclose(mean, dense.weights(network).ravel(), atol=1e-9)
    assert_allclose(covariance, Z @ of_weights @ Z.T, atol=1e-9)


@both
@pytest.mark.parametrize("core", [0, 1, -1])
def test_single_core_is_linear_regression_on_that_core(decomposition, backend, core):
    problem = problem_of(decomposition, backend)
    network, noise, covariance = fitted(SingleCore(2.0, core), problem, ALS(1e-3, 3))
    C, c = (dense.design(network, problem.bases(r), core % 3) for r in (problem.rows, NEW_ROWS))
    P = dense_uncertainty.laplace(C, problem.rows.weight / noise, np.eye(C.shape[1]) / 2)
    assert_allclose(covariance, c @ P @ c.T, atol=1e-9)


@pytest.mark.parametrize("method", [Delta, Laplace, Unscented, SingleCore])
def test_corrected_noise_is_the_unbiased_estimate_of_a_linear_model(method, backend):
    rows = random_rows(20, 1)
    problem = small_problem(rows, decomposition=CP(1), features=Legendre(5), backend=backend)
    squares = np.polyfit(rows.X[:, 0], rows.y, 4, full=True)[1][0]
    for correct, freedom in ((True, 5), (False, 0)):
        (noise,) = method(correct_noise=correct).fit(problem, ALS(0.0, 2)).noises
        assert noise.variance == pytest.approx(squares / (20 - freedom))


def test_a_declared_noise_is_not_corrected():
    problem = problem_of(CP(2), "numpy", likelihood=Gaussian(0.3))
    assert Delta().fit(problem, ALS(sweeps=2)).noises[0].variance == 0.3


@pytest.mark.parametrize("method", [Delta(), Laplace(), Unscented(), SingleCore()], ids=repr)
@settings(max_examples=12)
@given(
    decomposition=st.builds(CP, st.integers(1, 30)) | st.builds(TT, st.integers(1, 6)),
    rows=strategies.rows(min_rows=1, max_rows=12),
    solver=st.sampled_from([ALS(0.0, 3), ALS(1e-12, 3), BayesianALS(1e6, sweeps=3), Gibbs(2, 1)]),
    likelihood=st.sampled_from(["gaussian", "probit"]),
    dtype=st.sampled_from(["float64", "float32"]),
)
def test_no_variance_is_negative_or_nan(
    method, backend, decomposition, rows, solver, likelihood, dtype
):
    problem = small_problem(
        rows,
        decomposition=decomposition,
        features=Legendre(3),
        likelihood=likelihood,
        backend=replace(backend, dtype=dtype),
    )
    predictor = method.fit(problem, solver)
    bases = problem.bases(random_rows(9, rows.X.shape[1], seed=1))
    variance = to_numpy(predictor.posterior.moments(bases)[1])
    assert np.isfinite(variance).all()
    assert (variance >= 0).all()
    assert 0 < predictor.noises[0].variance < math.inf


def test_after_a_sampler_the_mean_is_still_the_chains(backend):
    problem, solver = problem_of(CP(2), backend), Gibbs(6, 2)
    bases = problem.bases(NEW_ROWS)
    draws = [dense.predict(state.network, bases) for state in solver.solve(problem).draws]
    mean = Laplace().fit(problem, solver).posterior.mean(bases)
    assert_allclose(to_numpy(mean), np.mean(draws, 0), atol=1e-9)


def test_drawn_functions_have_the_posteriors_covariance(backend):
    problem, rng = problem_of(CP(2), backend), np.random.default_rng(0)
    posterior, bases = Delta().fit(problem, ALS(sweeps=3)).posterior, problem.bases(NEW_ROWS)
    draws = np.array([to_numpy(posterior.draw(rng)(bases)) for _ in range(500)])
    mean, variance = map(to_numpy, posterior.moments(bases))
    assert_allclose((draws.mean(0) - mean) / variance**0.5, 0, atol=0.2)
    assert_allclose(draws.var(0), variance, rtol=0.25)
