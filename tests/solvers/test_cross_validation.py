import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from tnframe import TensorRegressor, metrics
from tnframe.decompositions import CP, TT
from tnframe.engine import Problem, Response
from tnframe.features import Legendre, Power
from tnframe.solvers import ALS, GaussNewton, penalized
from tnframe.solvers.cross_validation import core_balance
from tnframe.solvers.neutral import initial_state
from tnframe.tables import Rows
from tnframe.testing import dense
from tnframe.testing.problems import random_rows, simple_function, small_problem


def regularization_of(problem, solution):
    strength = float(solution.priors[0].by_feature[0])
    return strength * solution.state.noise.variance / problem.total_weight


@pytest.mark.parametrize("few_rows", [False, True])
@pytest.mark.parametrize("decomposition", [CP(2), TT(2)], ids=str)
def test_the_balance_is_its_dense_formula(backend, decomposition, few_rows, monkeypatch):
    monkeypatch.setattr(Problem, "has_few_rows", lambda self, size: few_rows)
    rows = random_rows(20, 3, weighted=True)
    problem = small_problem(
        rows, decomposition=decomposition, features=Legendre(3), backend=backend
    )
    state = initial_state(problem)
    found = core_balance(problem, Response(state), 1, ALS(0.1).priors(problem, state)[1])

    C = dense.design(state.network, problem.bases(rows), 1)
    S = (C.T * rows.weight) @ C
    P = 0.1 * rows.total_weight * np.kron(np.eye(3), dense.norm_matrix(state.network, 1))
    inverse, pull = np.linalg.inv(S + P), P @ np.asarray(state.network.cores[1]).ravel()
    expected = np.trace(inverse @ S), np.trace(inverse @ S @ inverse @ P), pull @ inverse @ pull
    np.testing.assert_allclose(list(vars(found).values()), expected, rtol=1e-8)


@pytest.mark.parametrize("solver", [ALS(), GaussNewton()], ids=str)
def test_in_a_linear_regression_it_finds_the_least_score(solver, monkeypatch):
    monkeypatch.setattr(penalized, "_LEAST_FACTOR", 1.001)
    rows = random_rows(40, columns=1, noise=0.5)
    problem = small_problem(rows, decomposition=CP(1), features=Power(8))
    (Z,) = problem.bases(rows)

    def score(log_weight):
        hat = Z.T @ np.linalg.solve(Z @ Z.T + 40 * np.exp(log_weight) * np.eye(8), Z)
        return ((rows.y - hat @ rows.y) ** 2).sum() / (40 - 1.4 * np.trace(hat)) ** 2

    best = np.exp(minimize_scalar(score, bounds=(-12, 0)).x)
    assert regularization_of(problem, solver.solve(problem)) == pytest.approx(best, rel=0.05)


@pytest.mark.parametrize("solver", ["als", "gauss_newton"])
def test_the_defaults_cover_a_planted_product_of_quadratics(solver):
    covered = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.uniform(-1, 1, size=(2500, 3))
        f = (X.T[:, :, None] ** np.arange(3) @ rng.normal(size=(3, 3, 2))).prod(0).sum(1)
        y = f + 0.1 * f.std() * rng.normal(size=len(f))
        model = TensorRegressor(CP(4), Power(3), solver=solver, uncertainty="delta", random_state=0)
        band = model.fit(X[:2000], y[:2000]).predict_interval(X[2000:], noise=False)
        covered.append(metrics.cicp(f[2000:], band))
    assert np.mean(covered) >= 0.9


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("solver", [ALS, GaussNewton])
def test_a_small_noisy_table_is_overfitted_less(solver):
    rows, new = random_rows(60, noise=0.7), random_rows(300, seed=1).X
    learnt, fixed = (
        TensorRegressor(CP(4), Legendre(8), solver=solver(weight, 20), random_state=0)
        .fit(rows.X, rows.y)
        .predict(new)
        for weight in ("auto", 1e-4)
    )
    assert np.std(learnt - simple_function(new)) < 0.8 * np.std(fixed - simple_function(new))


def test_a_warm_start_finds_the_weight_again():
    rows = random_rows(200, noise=0.01)
    problem = small_problem(rows, decomposition=CP(3), features=Power(5))
    first = ALS().solve(problem)
    second = ALS(sweeps=1).solve(problem.starting_from(first.run))
    assert regularization_of(problem, first) < 1e-5
    assert problem.loss(second.state) < 1.1 * problem.loss(first.state)


@pytest.mark.parametrize("solver", [ALS(), GaussNewton()], ids=str)
def test_a_target_of_zeros_gives_zeros_and_leaves_the_setting(solver):
    rows = random_rows(30)
    problem = small_problem(Rows(rows.X, 0 * rows.y, rows.weight))
    assert problem.loss(solver.solve(problem).state) < 0.01
    assert solver.regularization == "auto"


def test_an_unknown_word_is_refused():
    with pytest.raises(ValueError, match="must be a number >= 0, or 'auto'; got 'gcv'"):
        ALS("gcv").check_settings()
