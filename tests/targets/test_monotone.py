import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import isotonic_regression

from tnframe import SparseTensorClassifier, SparseTensorRegressor
from tnframe.learners.sparse.monotone import Monotone, project

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SMALL = {"terms": 12, "sweeps": 24, "chains": 1, "random_state": 0}
PATH = np.r_[-1e4, -3, np.linspace(-0.2, 1.2, 40), 4, 1e4]


def least_rise(function, rng, column, sign):
    """Along lines through points in and outside the training range, some with a missing value."""
    X = np.repeat(rng.uniform(-0.3, 1.3, (12, 1, 3)), len(PATH), 1)
    X[0, :, column - 1], X[..., column] = np.nan, PATH
    values = function(X.reshape(-1, 3)).reshape(12, -1)
    return (sign * np.diff(values) / (1 + abs(values[:, 1:]))).min()


@settings(max_examples=20)
@given(
    st.integers(0, 999),
    st.dictionaries(st.integers(0, 2), st.sampled_from([-1, 1]), min_size=1),
    st.sampled_from(["warped_t", "gaussian", "poisson", "lognormal", "hurdle", "ordinal", "class"]),
    st.booleans(),
)
def test_nothing_violates_it_whatever_the_rows_say(seed, monotone, likelihood, continued):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(150, 3))
    f = np.sin(X @ rng.normal(0, 4, 3)) + rng.normal(0, 3) * X.prod(1) + X @ rng.normal(size=3)
    y = rng.poisson(np.exp(2 + f.clip(-3, 2))) + 1.0 * (likelihood == "lognormal")
    X[rng.random(X.shape) < 0.05] = np.nan
    if likelihood == "class":
        model, y = SparseTensorClassifier(**SMALL), y > np.median(y)
    else:
        model = SparseTensorRegressor(**SMALL, likelihood=likelihood)
    model.set_params(monotone=monotone, warm_start=True)
    for _ in range(1 + continued):
        model.fit(X, y.clip(0, 12) if likelihood == "ordinal" else y)
    functions = (
        [lambda rows: model.predict_proba(rows)[:, 1]]
        if likelihood == "class"
        else [model.predict, *model.sample_functions(4, seed)]
    )
    for column, sign in monotone.items():
        assert min(least_rise(each, rng, column, sign) for each in functions) > -1e-9


def test_the_check_finds_the_violations_of_a_free_model():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(150, 3))
    model = SparseTensorRegressor(**SMALL).fit(
        X, np.sin(2.5 * X[:, 0]) + 0.3 * rng.normal(size=150)
    )
    assert least_rise(model.predict, rng, 0, 1) < -1e-4


@given(st.integers(0, 99), st.sampled_from([-1, 1]))
def test_the_projection_is_isotonic_regression(seed, sign):
    rng = np.random.default_rng(seed)
    table, weights = rng.normal(size=9).astype(np.float32), rng.exponential(9, 9)
    expected = isotonic_regression(table[:8], weights=weights[:8] + 1, increasing=sign > 0).x
    expected = np.r_[expected, table[8]]
    project(Monotone(np.array([sign]), np.zeros(1, int)), 0, 0, np.zeros(1, int), 8, weights, table)
    assert_allclose(table, expected, atol=1e-6)


def test_two_monotone_columns_interact():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(size=(1000, 2)), columns=["a", "b"])
    truth = 4 * X.a * (1 - X.b)
    model = SparseTensorRegressor(chains=1, monotone={"a": 1, "b": -1}, random_state=0)
    assert np.std(model.fit(X, truth + 0.2 * rng.normal(size=1000)).predict(X) - truth) < 0.07


@pytest.mark.parametrize(
    ("monotone", "message"),
    [
        ({"town": 1}, "'town', whose categories have no order"),
        ({"size": 1}, "no column 'size'"),
        ({"area": 2}, "1 or -1"),
        ([1, 0], "must be a dict"),
    ],
)
def test_a_bad_constraint_is_named(monotone, message):
    X = pd.DataFrame({"area": np.arange(30.0), "town": list("abc") * 10})
    with pytest.raises(ValueError, match=message):
        SparseTensorRegressor(monotone=monotone).fit(X, X.area + 0.5)


def test_classes_without_an_order_are_refused():
    with pytest.raises(ValueError, match="order of the classes"):
        SparseTensorClassifier(monotone={0: 1}).fit(np.c_[:30], list("abc") * 10)


def test_a_switch_can_be_monotone_and_two_classes_keep_their_declared_order():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(size=300), "on": rng.random(300) < 0.5})
    y = pd.cut(X.x - X.on + 0.1 * rng.normal(size=300), [-9, 0.4, 9], labels=["low", "high"])
    model = SparseTensorClassifier(**SMALL, monotone={"x": 1, "on": 1}).fit(X, y)
    high = model.predict_proba(pd.DataFrame({"x": [0.1, 0.9, 0.9], "on": [False, False, True]}))
    assert high[0, 0] + 0.4 < high[1, 0] <= high[2, 0] + 1e-12
