"""Warm starts, fill values, warnings and joint draws, for every estimator."""

import copy
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import is_classifier

from tnframe import LearntNothingWarning, TensorClassifier, TensorRegressor
from tnframe.decompositions import CP
from tnframe.features import Cosine
from tnframe.solvers import ALS, Gibbs
from tnframe.tables import Column
from tnframe.tables.fill_values import ValidRanges
from tnframe.uncertainty import Calibration

pytestmark = pytest.mark.filterwarnings("ignore:The solver had not converged")


def table(count=120, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.uniform(size=count), "b": rng.uniform(size=count)})
    return X, np.sin(5 * X.a) + 0.3 * X.b + 0.05 * rng.normal(size=count)


def targets(model, y):
    return y > 0.3 if is_classifier(model) else y


def continuing(estimator):
    if "warm_start" not in estimator().get_params():
        pytest.skip("it has no warm start")
    return estimator(warm_start=True)


@pytest.mark.slow
@pytest.mark.parametrize("new", ["range", "category", "missing", "column"])
def test_a_warm_start_on_new_ground_is_as_good_as_a_cold_one(estimator, new):
    (X, y), model = table(200), continuing(estimator)
    late = X.a > 0.55
    X["a"] = {
        "range": X.a,
        "category": pd.cut(X.a, np.linspace(0, 1, 12)).astype(str),
        "missing": X.a.mask(late),
        "column": X.a.where(late),
    }[new]
    y = targets(model, y + (2 * late if new == "missing" else 0) - 0.5 * (new == "missing"))
    with warnings.catch_warnings(action="ignore"):
        model.fit(X[~late], y[~late]).fit(X, y)
    assert model.score(X[late], y[late]) > estimator().fit(X, y).score(X[late], y[late]) - 0.25
    assert model.score(X, y) > estimator().fit(X, y).score(X, y) - 0.05


def test_ranges_that_creep_outwards_are_noticed_in_the_end():
    model, x = TensorRegressor(CP(1), solver=ALS(), warm_start=True), np.linspace(0, 1, 50)
    encoders = [model.fit(x[:, None] * 1.03**n, np.sin(x)).encoder_ for n in range(3)]
    assert [each.maps[0].width_ for each in encoders] == pytest.approx([1, 1, 1.03**2])


@pytest.mark.parametrize("change", [("heteroscedastic", "student_t"), ("student_t", "gaussian")])
def test_a_warm_start_under_another_likelihood_is_right(regressor, change):
    (X, y), model = table(), continuing(regressor)
    if "likelihood" not in model.get_params():
        pytest.skip("its likelihood is fixed")
    for likelihood in change:
        model.set_params(likelihood=likelihood).fit(X, y)
    X, y = table(400, 1)
    low, high = model.predict_interval(X).T
    assert model.score(X, y) > 0.9
    assert y.between(low, high).mean() > 0.88


@pytest.mark.parametrize(
    "fills",
    [[-9999], *(pytest.param(v, marks=pytest.mark.slow) for v in ([1e20], [9.97e36, -3.4e38] * 3))],
    ids=str,
)
def test_a_fill_value_leaves_the_other_rows_unharmed(estimator, fills):
    (X, y), (X_new, y_new), model = table(), table(300, 1), estimator()
    y, y_new = targets(model, y), targets(model, y_new)
    X.loc[: len(fills) - 1, "a"] = fills
    with pytest.warns(UserWarning, match="Column 'a' holds .* taken for a missing value"):
        model.fit(X, y)
    clean = estimator().fit(X.mask(abs(X) > 2), y)
    assert model.score(X_new, y_new) == pytest.approx(clean.score(X_new, y_new))
    assert_allclose(model.predict(X), clean.predict(X.mask(abs(X) > 2)))


@pytest.mark.parametrize(
    "values",
    [[0, 1, 5000, 10_000], [1e-12, 1e-8, 1e-4, 1], np.geomspace(1e-8, 1e8, 12), [*range(50), 9000]],
)
def test_a_long_tail_is_no_fill_value(values):
    assert ValidRanges.of([Column.of(np.array(values))], ["number"]) is None


def test_fitted_attributes_are_plain(estimator):
    (X, y), model = table(40), estimator()
    other = copy.deepcopy(model.fit(X, targets(model, y)))
    other.feature_names_in_ = None  # as shap's explainers do
    assert_allclose(other.predict(X), model.predict(X))
    assert not hasattr(model.fit(X.to_numpy(), targets(model, y)), "feature_names_in_")


def test_rows_drawn_together_have_the_covariances_total(regressor):
    (X, y), new = table(40), table(28, 1)[0] / 10 + 0.3
    model = regressor().fit(X, y + 0.3 * np.random.default_rng(0).normal(size=40))
    samples, (mean, covariance) = model.sample_y(new, 400, 0), model.predict(new, return_cov=True)
    assert samples.sum(0).std() == pytest.approx(covariance.sum() ** 0.5, rel=0.2)
    assert_allclose(samples.std(1).mean(), (covariance.diagonal() ** 0.5).mean(), rtol=0.15)
    assert_allclose(samples.mean(), mean.mean(), atol=0.05)
    assert "sample_y" in type(model).predict_distribution.__doc__


def claims(count):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(count, 2))
    return X, rng.poisson(0.05 * np.exp(1.6 * X[:, 0])) * rng.lognormal(0, 0.7, count)


def test_a_weak_signal_gets_no_warning():
    X, y = claims(5000)
    model = TensorRegressor(CP(2), Cosine(4), solver=Gibbs(30, 1), random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("error", LearntNothingWarning)
        assert 0 < model.fit(X, y).score(X, y) < 0.02


@pytest.mark.filterwarnings("error::tnframe.LearntNothingWarning")
def test_a_class_of_one_row_is_no_reason_to_say_that_nothing_was_learnt(classifier):
    X, y = table()
    labels = np.where(X.index == 7, "rare", np.where(y > 0.3, "high", "low"))
    assert classifier().fit(X, labels).score(X, labels) > 0.8


@pytest.mark.parametrize("count", [2, 3, 5])
def test_a_point_solver_on_a_few_rows_says_that_it_meets_them_all(count):
    with pytest.warns(UserWarning, match="passes through all"):
        TensorRegressor(solver="als").fit(*table(count))


@pytest.mark.parametrize(("burn_in", "kept"), [(0, 15), (0.1, 15), (0.5, 10)])
def test_draws_of_the_warm_up_are_never_kept(burn_in, kept):
    model = TensorRegressor(CP(1), solver=Gibbs(20, 1, burn_in)).fit(*table(30))
    assert model.fit_.details(0).traces.shape[1] == kept


@pytest.mark.parametrize("level", [0.6, np.float32(0.6)])
def test_the_conformal_rank_does_not_follow_the_dtype(level):
    ranks = np.arange(1, 25, dtype=np.float32)
    assert Calibration(ranks, ranks).multiplier(level) == 15


def test_conformal_costs_a_classifier_no_rows():
    (X, y), settings = table(), {"solver": ALS(), "random_state": 0}
    models = (TensorClassifier(uncertainty=each, **settings) for each in ("auto", "conformal"))
    assert_allclose(*(model.fit(X, y > 0.3).predict_proba(X) for model in models))
