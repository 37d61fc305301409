import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tnframe import TensorRegressor
from tnframe.decompositions import CP, TT
from tnframe.engine import Response
from tnframe.features import H1, Legendre
from tnframe.solvers import ALS
from tnframe.solvers.neutral import initial_state
from tnframe.solvers.penalized import norm_prior
from tnframe.solvers.priors import Conditional
from tnframe.testing import dense
from tnframe.testing.problems import random_rows, small_problem
from tnframe.testing.strategies import problems, states


def updated_and_dense_core(problem, state, index, regularization):
    network, rows = state.network, problem.rows
    sums = problem.core_sums(network, index, Response(state))
    core, norm_matrix = network.cores[index], network.norm_matrix(index)
    prior = norm_prior(problem, state.noise, core, norm_matrix, regularization)
    core = Conditional.of(core, sums, prior).mode()
    bases = problem.bases(rows)
    return core, dense.ridge_core(
        network, bases, index, rows.y, regularization, rows.weight
    ).ravel()


@given(st.data(), st.sampled_from([1e-4, 1e-2, 1.0]))
def test_a_core_update_is_dense_ridge_regression(backend, data, regularization):
    problem = data.draw(problems(backend))
    state, index = data.draw(states(problem)), data.draw(st.integers(0, len(problem.modes)))
    core, expected = updated_and_dense_core(problem, state, index, regularization)
    assert_allclose(core, expected, atol=1e-6 * abs(expected).max())


@pytest.mark.parametrize("regularization", [0.0, 0.1])
def test_a_singular_system_gives_the_solution_of_least_norm(backend, regularization):
    problem = small_problem(decomposition=CP(7), features=Legendre(3), backend=backend)
    core, expected = updated_and_dense_core(problem, initial_state(problem), 0, regularization)
    assert_allclose(core, expected, atol=1e-8)


@given(st.data(), st.sampled_from([0.0, 1e-6, 1e-2]))
def test_the_objective_never_rises(backend, data, regularization):
    problem = data.draw(problems(backend))
    solution = ALS(regularization, sweeps=6, tol=0).solve(problem)
    (history,), network, rows = solution.run.history, solution.state.network, problem.rows
    assert len(history) == 6
    assert (np.diff(history) <= 1e-9).all()
    error = np.average(
        (rows.y - dense.predict(network, problem.bases(rows))) ** 2, weights=rows.weight
    )
    assert_allclose(history[-1], error + regularization * dense.squared_norm(network), atol=1e-8)


def test_tol_stops_early_and_says_so():
    problem = small_problem(random_rows(200))
    assert ALS(1e-2, sweeps=200, tol=1e-3).solve(problem).run.history.shape[1] < 200
    assert not ALS(1e-2, sweeps=2, tol=1e-12).solve(problem).run.converged


@pytest.mark.parametrize("decomposition", [CP(3), TT(2)], ids=str)
def test_thirty_modes_do_not_collapse_to_the_mean(decomposition):
    X = np.random.default_rng(0).uniform(size=(4000, 30))
    y = np.sin(np.pi * X).sum(1)
    solver = ALS(1e-8, sweeps=12, tol=0)
    model = TensorRegressor(decomposition, H1(4), solver=solver, uncertainty=None, random_state=0)
    assert model.fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.98
