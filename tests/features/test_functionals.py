"""Rows that observe derivatives and integrals, against polynomials' own calculus."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial import Legendre as Polynomial
from scipy.linalg import block_diag
from sklearn.exceptions import ConvergenceWarning

from tnframe import Functional, SparseTensorRegressor, TensorRegressor, available, load
from tnframe.decompositions import NO_LOOPS, SQUARES, TT
from tnframe.engine import Expectations, MeanField, Pair, Response
from tnframe.features import Legendre
from tnframe.learners import Task
from tnframe.learners.network.functionals import with_kinds
from tnframe.solvers import ALS
from tnframe.tables.functionals import INTEGRAL, Terms, read_functionals
from tnframe.tables.table import Reader
from tnframe.testing import dense, strategies
from tnframe.testing.combination import Combination
from tnframe.testing.dense_uncertainty import laplace
from tnframe.testing.expect import assert_close
from tnframe.testing.problems import random_rows, small_problem
from tnframe.uncertainty import Laplace

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
SIZE = 4


@st.composite
def problems(draw, backend):
    columns, rng = draw(st.integers(1, 3)), np.random.default_rng(draw(strategies.seeds()))

    def term():
        X, column = rng.random((7, columns)), draw(st.integers(0, columns - 1))
        orders = dict(enumerate(draw(st.tuples(*[st.integers(0, 2)] * columns))))
        own = Functional.derivative(X, orders), Functional.integral(X, {column: (0.1, X[:, 0])})
        return rng.normal(size=7) * draw(st.sampled_from(own))

    counts = draw(st.lists(st.integers(1, 3), min_size=1, max_size=2))
    pairs = [(sum(term() for _ in range(count)), rng.normal(size=7)) for count in counts]
    rows = random_rows(9, columns)
    rows.X[:2] = [[0], [1]]
    task = Task.of(Reader("", "number").read(rows.X, rows.y))
    parts = {"decomposition": draw(strategies.decompositions(2)), "features": Legendre(SIZE)}
    problem = small_problem(rows, **parts, backend=backend)
    return with_kinds(problem, task, read_functionals(pairs, task.schema, ""))


def features(problem):
    """(n, M₁⋯M_D), by NumPy's derivatives and integrals of the polynomials."""

    def applied(degree, x, order, upper):
        own = Polynomial.basis(degree, [0, 1]) * (2 * degree + 1) ** 0.5
        return own.integ()(upper) - own.integ()(x) if order == INTEGRAL else own.deriv(order)(x)

    terms = Terms.unpacked(problem.rows.X, len(problem.encoder.maps))
    each = np.vectorize(applied)(
        np.c_[:SIZE][..., None, None], terms.x, terms.orders.astype(int), terms.upper
    )
    by_term = (dense.features(list(own.transpose(2, 0, 1))) for own in each.transpose(2, 0, 1, 3))
    return sum(weight[:, None] * own for weight, own in zip(terms.weights.T, by_term, strict=True))


@settings(max_examples=15)
@given(data=st.data())
def test_designs_and_sums_are_the_dense_ones(backend, data):
    problem = data.draw(problems(backend))
    state = data.draw(strategies.states(problem))
    shares = np.linspace(0.5, 2, problem.likelihood.kinds)
    state = replace(state, noise=replace(state.noise, coefficients=shares))
    network, response, Z = state.network, Response(state), features(problem)
    weight = 1 / (state.noise.variance * shares[problem.rows.facts["kind"].astype(int)])
    residual = problem.rows.y - Z @ dense.weights(network).ravel()
    designs = [Z @ dense.embedding(network, index) for index in range(len(network.cores))]
    for index, C in enumerate(designs):
        sums = problem.core_sums(network, index, response)
        assert_close(problem.messages(problem.rows).design(network, index).T, C, "C", 1e-6)
        assert_close(sums.gram, (C.T * weight) @ C, "the Gram matrix", 1e-6)
        assert_close(sums.gradient, (weight * residual) @ C, "the gradient", 1e-6)
    J = np.hstack(designs[:-1])
    assert_close(problem.joint_gram(response), (J.T * weight) @ J, "JᵀWJ", 1e-6)
    halves = [problem.gradient(state, batch) * len(batch) for batch in problem.batches(12)]
    assert_close(sum(halves) / problem.n_rows, (weight * residual) @ J, "by batches", 1e-6)
    if SQUARES in problem.decomposition.offers():
        sums = Expectations(problem).core_sums(MeanField.at(network), 0, response)
        assert_close(sums.gram, (designs[0].T * weight) @ designs[0], "expected", 1e-6)
    if NO_LOOPS in problem.decomposition.offers():
        first, second = (pair := Pair(problem, network, 0, response)).factors()
        found = (pair.gradient(first @ second.T) @ second).reshape(-1)
        assert_close(found, (weight * residual) @ designs[0], "of a pair", 1e-6)


@settings(max_examples=10)
@given(data=st.data())
def test_the_posterior_is_the_dense_one(backend, data):
    problem, solver = data.draw(problems(backend)), ALS(1e-2, 2)
    solution, posterior = solver.solve(problem), Laplace(False).fit(problem, solver).posterior
    network, noise = solution.state.network, solution.state.noise
    lifts = np.hstack([dense.embedding(network, index) for index in range(network.n_modes)])
    shares = problem.likelihood.shares(noise)[problem.rows.facts["kind"].astype(int)]
    prior = block_diag(*(np.kron(np.diag(p.by_feature), p.by_bond) for p in solution.priors))
    covariance = laplace(features(problem) @ lifts, 1 / (noise.variance * shares), prior)
    new = np.random.default_rng(0).random((5, len(problem.encoder.maps)))
    bases = [mode.basis(backend.asarray(x)) for mode, x in zip(problem.modes, new.T, strict=False)]
    g = dense.features(bases) @ lifts
    assert_close(posterior.covariance(bases), g @ covariance @ g.T, "the covariance", 1e-4)


def simulator(count, seed=0):
    """In raw units, far from those of the network."""
    X = np.random.default_rng(seed).uniform([10, -0.01], [30, 0.01], (count, 2))
    a, b = X[:, 0] / 10, 100 * X[:, 1]
    return X, 500 + 50 * np.sin(a) * (1 + b), np.c_[5 * np.cos(a) * (1 + b), 5000 * np.sin(a)]


@pytest.mark.parametrize(
    "part",
    [{"solver": name} for name in available("solver")]
    + [{"solver": "als", "uncertainty": name} for name in available("uncertainty")],
    ids=lambda part: "-".join(part.values()),
)
def test_every_solver_and_method_learns_a_column_from_its_gradients(part):
    """The values are all at b = 0, but for two that set the range."""
    (X, y, _), (at, _, G), (new, truth, _) = simulator(30), simulator(80, 1), simulator(200, 2)
    X[:, 1] = np.r_[-0.01, 0.01, np.zeros(28)]
    y = 500 + 50 * np.sin(X[:, 0] / 10) * (1 + 100 * X[:, 1])
    step = Functional.value(at + np.array([0, 1e-4])) - Functional.value(at)
    rows = [(Functional.derivative(at, {1: 1}), G[:, 1]), (step, 1e-4 * G[:, 1])]
    own = Combination(TT(2), Legendre(5), **{"uncertainty": "auto"} | part)
    own = own.with_settings(chains=1, resamples=3, sweeps=40, learning_rate=0.1)
    model = TensorRegressor(TT(2), Legendre(5), solver=own.solver, uncertainty=own.uncertainty)
    model.set_params(random_state=0).fit(X, y, functionals=rows)
    assert model.score(new, truth) > 0.97
    assert (model.predict(new, return_std=True)[1] > 0).all()


def test_each_kind_has_its_own_noise_and_the_file_holds_a_plain_model(tmp_path):
    (X, y, G), rng = simulator(200), np.random.default_rng(1)
    G = G + rng.normal(size=G.shape) * [10, 5]
    G[::3, 1] = np.nan
    model = TensorRegressor(random_state=0).fit(X, y + 3 * rng.normal(size=200), gradients=G)
    assert model.noise_variance_**0.5 == pytest.approx(3, rel=4 / 400**0.5)
    new, truth, slopes = simulator(300, 2)
    found = model.mean_function().gradient(new)
    assert np.median(abs(found - slopes)[:, 1]) < 50 < np.median(abs(slopes[:, 1])) / 50
    model.save(tmp_path / "model.tnf")
    assert load(tmp_path / "model.tnf").score(new, truth) > 0.999


def test_integrals_set_the_level_in_raw_units():
    X, y, G = simulator(40)
    frame = pd.DataFrame(X, columns=["a", "b"])
    areas = 500 * 20 + 500 * (np.cos(1) - np.cos(3)) * (1 + 100 * X[:, 1])
    rows = [(Functional.integral(frame, {"a": (10, 30)}), areas)]
    slopes = pd.DataFrame({"b": G[:, 1], "a": G[:, 0]})
    model = TensorRegressor(features=Legendre(7), random_state=0)
    model.fit(frame, y, gradients=slopes, functionals=rows)
    line = model.mean_function().integrate("a", (10, 30))
    assert_close(20 * line(frame[["b"]]), areas, "the integrals", 1e-4)


@pytest.mark.parametrize(
    ("model", "change", "cause"),
    [
        (SparseTensorRegressor(), {}, "need TensorRegressor"),
        (TensorRegressor(likelihood="student_t"), {}, "cannot use gradients"),
        (TensorRegressor(features="quantized_power"), {}, "one column and one mode"),
        (TensorRegressor(), {"gradients": np.zeros((20, 3))}, "shape of X"),
        (TensorRegressor(), {"gradients": np.full((20, 2), np.inf)}, "infinity"),
        (TensorRegressor(), {"X": pd.DataFrame({"a": range(20), "b": [*"xy" * 10]})}, "category"),
        (TensorRegressor(), {"functionals": [Functional.value([[1, 2]])]}, "list of pairs"),
        (TensorRegressor(), {"functionals": [(Functional.value([[1, 2]]), [1, 2])]}, "for each"),
    ],
)
def test_what_cannot_work_is_named(model, change, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(**dict(zip(("X", "y", "gradients"), simulator(20), strict=True)) | change)


@pytest.mark.parametrize("solver", ["als", "gibbs"])
def test_the_defaults_solve_an_equation_that_zero_solves_too(solver):
    x = np.linspace(0, 1, 40)[:, None]
    equation = [(Functional.derivative(x, {0: 2}) + Functional.value(x), 0.0)]
    model = TensorRegressor(solver=solver, random_state=0)
    model.fit([[0.0], [1.0]], [0.0, 1.0], functionals=equation)
    assert_close(model.predict(x), np.sin(x[:, 0]) / np.sin(1), tol=1e-3)
    with pytest.warns(ConvergenceWarning, match="takes most of y for noise"):
        model.set_params(solver="als", features="rbf").fit([[0], [1]], [0, 1], functionals=equation)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_an_equation_sets_the_scale_where_the_boundary_is_zero(unit):
    x, model = np.linspace(0, 1, 40)[:, None], TensorRegressor(solver="als", random_state=0)
    model.fit([[0], [1]], [0, 0], functionals=[(Functional.derivative(x, {0: 2}), -2 * unit)])
    assert_close(model.predict(x) / unit, x[:, 0] * (1 - x[:, 0]), tol=1e-4)
