import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tnframe.backend import to_numpy
from tnframe.decompositions import CP, TT
from tnframe.features import Power
from tnframe.likelihoods import Gaussian
from tnframe.solvers import BayesianALS
from tnframe.testing import dense, strategies
from tnframe.testing.problems import random_rows, small_problem
from tnframe.uncertainty import Unscented


@pytest.mark.parametrize("decomposition", [CP(1), TT(1)], ids=["cp", "tt"])
@settings(max_examples=10)
@given(rows=strategies.rows(max_columns=1), prior=st.floats(0.01, 100), noise=st.floats(0.01, 10))
def test_one_mode_of_rank_one_is_bayesian_linear_regression(
    decomposition, backend, rows, prior, noise
):
    problem = small_problem(
        rows,
        decomposition=decomposition,
        features=Power(4, bounds=(0, 1)),
        likelihood=Gaussian(noise),
        backend=backend,
    )
    posterior = Unscented().fit(problem, BayesianALS(prior, recenter=False, sweeps=2)).posterior
    Z = np.vander(rows.X[:, 0], 4, increasing=True)
    covariance = np.linalg.inv((Z.T * rows.weight) @ Z / noise + np.eye(4) / prior)
    mean = covariance @ (Z.T @ (rows.weight * rows.y) / noise + np.eye(4)[0] / prior)
    bases = problem.bases(rows)
    assert_allclose(to_numpy(posterior.mean(bases)), Z @ mean, atol=1e-8)
    assert_allclose(to_numpy(posterior.covariance(bases)), Z @ covariance @ Z.T, atol=1e-8)


@pytest.mark.parametrize("decomposition", [CP(3), TT(2)], ids=["cp", "tt"])
@pytest.mark.parametrize("random_start", [False, True])
def test_a_sweep_is_the_thesis_algorithm(decomposition, backend, random_start):
    rows = random_rows(columns=3)
    problem = small_problem(
        rows, decomposition=decomposition, likelihood=Gaussian(0.2), backend=backend
    )
    solver = BayesianALS(0.5, sweeps=1, random_start=random_start)
    first = solver.solve(problem)
    network, bases = first.state.network, problem.bases(rows)
    for index in range(3):
        C, core = dense.design(network, bases, index), to_numpy(network.cores[index]).ravel()
        precision = C.T @ C / 0.2 + np.eye(len(core)) / 0.5
        core = np.linalg.solve(precision, C.T @ rows.y / 0.2 + core / 0.5)
        network = network.with_core(index, backend.asarray(core))
    second = solver.solve(problem.starting_from(first.run)).state.network
    assert_allclose(to_numpy(second.to_vector()), to_numpy(network.to_vector()), atol=1e-9)


@settings(max_examples=10)
@given(problem=strategies.problems(), random_start=st.booleans())
def test_with_a_moving_prior_the_loss_never_rises(problem, random_start):
    (history,) = BayesianALS(random_start=random_start).solve(problem).run.history
    assert (np.diff(history) <= 1e-12).all()


def test_a_random_start_has_cores_of_norm_one():
    frozen = BayesianALS(1e-14, sweeps=1, random_start=True)
    network = frozen.solve(small_problem(decomposition=CP(3))).state.network
    assert_allclose([np.linalg.norm(core, 2) for core in network.cores[:-1]], 1)
