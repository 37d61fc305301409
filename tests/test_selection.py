import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from tnframe import TensorClassifier, TensorRegressor
from tnframe.decompositions import CP
from tnframe.features import Legendre
from tnframe.selection import CoverageSearchCV, lowest_cwc, thesis_grid
from tnframe.solvers import ALS
from tnframe.testing.problems import random_rows

ROWS = random_rows(200)
NOISES = {"likelihood__noise_variance": [1e-4, 0.03, 1.0]}


def model(kind=TensorRegressor):
    solver = ALS(1e-5, 4, tol=0)
    return kind(CP(2), Legendre(4), solver=solver, likelihood="gaussian", n_jobs=1, random_state=0)


@pytest.mark.parametrize(
    ("errors", "tolerance", "expected"),
    [
        ([1, 1.4, 1.6], 0.5, 1),
        ([1, 1.4, 1.6], 0.1, 0),
        ([1, 1.5, 1.6], 0.5, 1),
        ([0, 0, 0.1], 0.5, 1),
        ([1, 1, np.nan], 0.5, 1),
    ],
)
def test_the_lowest_cwc_among_the_low_errors_wins(errors, tolerance, expected):
    results = {"mean_test_neg_error": -np.array(errors), "mean_test_neg_cwc": [-3, -2, -1]}
    assert lowest_cwc(results, tolerance) == expected


def test_no_scored_candidate_is_an_error():
    with pytest.raises(ValueError, match="No candidate"):
        lowest_cwc({"mean_test_neg_error": [np.nan], "mean_test_neg_cwc": [np.nan]})


@pytest.mark.parametrize("unit", [1e-4, 1e8])
def test_the_search_takes_the_narrowest_intervals_that_cover_in_any_unit(unit):
    search = clone(CoverageSearchCV(model(), NOISES, cv=2)).fit(ROWS.X, unit * ROWS.y)
    assert search.best_params_ == {"likelihood__noise_variance": 0.03}


@pytest.mark.filterwarnings("error")
def test_the_search_answers_as_its_best_regressor():
    X, y = ROWS.X, ROWS.y
    search = CoverageSearchCV(model(), NOISES, cv=2).fit(X, y, sample_weight=1 + X[:, 0])
    search, best = pickle.loads(pickle.dumps(search)), search.best_estimator_
    assert_allclose(search.predict_interval(X, 0.5), best.predict_interval(X, 0.5))
    assert_allclose(search.predict(X, return_std=True), best.predict(X, return_std=True))
    assert_allclose(search.predict_distribution(X).cdf(y), best.predict_distribution(X).cdf(y))
    assert search.score(X, y) == best.score(X, y)


def test_the_search_answers_as_its_best_classifier():
    X, y = ROWS.X, np.where(ROWS.y > 0, "up", "down")
    search = CoverageSearchCV(model(TensorClassifier), NOISES, cv=2).fit(X, y)
    assert -0.2 < search.cv_results_["mean_test_neg_error"].min() < 0
    assert_array_equal(search.is_confident(X), search.best_estimator_.is_confident(X))
    assert_allclose(search.decision_interval(X), search.best_estimator_.decision_interval(X))


@pytest.mark.parametrize(
    ("method", "classes", "count"),
    [
        ("delta", False, 7),
        ("single_core", False, 63),
        ("bayesian", False, 54),
        ("delta", True, 56),
        ("single_core", True, 504),
        ("bayesian", True, 72),
    ],
)
def test_the_thesis_grids_fit_a_default_estimator(method, classes, count):
    grid = ParameterGrid(thesis_grid(method, 200, classes))
    estimator = (TensorClassifier if classes else TensorRegressor)(CP(3), random_state=0)
    y = ROWS.y > 0 if classes else ROWS.y
    estimator.set_params(**grid[count - 1]).fit(ROWS.X, y)
    assert len(grid) == count
    assert estimator.history_.shape == (1, 10)
    assert estimator.score(ROWS.X, y) > 0.8


def test_the_thesis_penalty_is_on_the_sum_of_squares():
    assert max(thesis_grid("delta", 1000)["solver__regularization"]) == pytest.approx(1e-5)


def test_bad_settings_are_named():
    with pytest.raises(ValueError, match="tolerance must be"):
        CoverageSearchCV(model(), NOISES, tolerance=-1).fit(ROWS.X, ROWS.y)
    with pytest.raises(ValueError, match="delta, single_core, bayesian"):
        thesis_grid("sbc", 100)
