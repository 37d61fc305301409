import numpy as np
import pytest
from hypothesis import given

from tnframe import TensorRegressor
from tnframe.decompositions import CP
from tnframe.features import Legendre
from tnframe.solvers import GaussNewton
from tnframe.tables import Rows
from tnframe.testing import dense, strategies
from tnframe.testing.problems import random_rows, small_problem


@given(strategies.problems())
def test_the_objective_never_rises(problem):
    (history,) = GaussNewton(1e-4, sweeps=5, tol=0).solve(problem).run.history
    assert np.all(np.diff(history) <= 1e-12)


@pytest.mark.parametrize("decomposition", ["cp", "tt"])
def test_no_single_core_can_improve_on_its_result(decomposition):
    problem = small_problem(random_rows(80, weighted=True), decomposition=decomposition)
    network = GaussNewton(1e-2, sweeps=200, tol=1e-12).solve(problem).state.network
    rows, bases = problem.rows, problem.bases(problem.rows)
    for index in range(network.n_modes):
        best = dense.ridge_core(network, bases, index, rows.y, 1e-2, rows.weight)
        found = dense.weights(network.with_core(index, best))
        np.testing.assert_allclose(found, dense.weights(network), atol=1e-4)


def test_an_exact_model_is_fitted_to_rounding():
    X = random_rows(100, columns=3).X
    rows = Rows(X, (1 + X).prod(1) + (X**2).prod(1), np.ones(100))
    problem = small_problem(rows, decomposition=CP(2), features=Legendre(3))
    assert problem.loss(GaussNewton(0, sweeps=60, tol=0).solve(problem).state) < 1e-18


def test_too_many_coefficients_are_refused():
    rows = random_rows(columns=20)
    with pytest.raises(ValueError, match=r"gauss_newton needs .* 8,000 coefficients.*'als'"):
        TensorRegressor(CP(20), Legendre(20), solver="gauss_newton").fit(rows.X, rows.y)
