import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy.integrate import quad
from scipy.stats import norm
from sklearn.metrics import log_loss, mean_pinball_loss
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tnframe import TensorClassifier, TensorRegressor, metrics
from tnframe.distributions import Mixture
from tnframe.solvers import ALS
from tnframe.testing.problems import random_rows
from tnframe.testing.strategies import seeds

Y, INTERVAL = [0, 1, 2, 5], [[-1, 1], [1, 2], [0, 2], [0, 3]]
ROWS = random_rows(120, noise=0.3)


def model(kind=TensorRegressor):
    return kind(solver=ALS(1e-2, 5, tol=0), n_jobs=1, random_state=0)


def test_coverage_width_and_their_criterion():
    assert metrics.picp(Y, INTERVAL) == metrics.cicp(Y, INTERVAL) == 0.75
    assert metrics.mpiw(INTERVAL) == metrics.mciw(INTERVAL) == 2
    assert metrics.cwc(Y, INTERVAL, coverage=0.75) == 2
    assert metrics.cwc(Y, INTERVAL, 0.8, 20) == pytest.approx(2 + np.e)


def test_the_criterion_of_a_run_in_the_thesis():
    y, interval = np.arange(400) >= 377, np.tile([-0.045, 0.045], (400, 1))
    assert metrics.cwc(y, interval) == pytest.approx(1.5450, abs=1e-4)  # table 6-1, run 2


def test_classes_count_only_confident_rows():
    verdicts = list("aabb"), list("abbb"), [True, True, True, False]
    assert metrics.classification_cicp(*verdicts) == pytest.approx(2 / 3)
    assert metrics.classification_cicp(*verdicts, sample_weight=[2, 1, 1, 9]) == 0.75
    assert metrics.classification_cwc(*verdicts, INTERVAL, 0.6) == 2
    doubtful = *verdicts[:2], [False] * 4
    assert np.isnan(metrics.classification_cicp(*doubtful))
    assert metrics.classification_cwc(*doubtful, INTERVAL, 0.5, 2) == pytest.approx(2 + np.e)


@given(seeds())
def test_the_interval_score_is_two_pinball_losses(seed):
    rng = np.random.default_rng(seed)
    y, interval, weight = rng.normal(size=9), np.sort(rng.normal(size=(9, 2))), rng.random(9)
    losses = [
        mean_pinball_loss(y, end, alpha=quantile, sample_weight=weight)
        for end, quantile in zip(interval.T, (0.1, 0.9), strict=True)
    ]
    score = metrics.interval_score(y, interval, 0.8, sample_weight=weight)
    assert score == pytest.approx(10 * sum(losses))


@pytest.mark.parametrize("y", [-3.0, 0.4])
def test_scores_of_a_mixture_equal_their_definitions(backend, y):
    weights, means, stds = np.array([0.3, 0.7]), np.array([-1.0, 1.0]), np.array([0.5, 2.0])
    mixture = Mixture(weights, means[:, None], stds[:, None] ** 2).on(backend)
    below = quad(lambda x: (weights @ norm.cdf(x, means, stds)) ** 2, -30, y)[0]
    above = quad(lambda x: (weights @ norm.sf(x, means, stds)) ** 2, y, 30)[0]
    assert metrics.crps([y], mixture) == pytest.approx(below + above)
    assert metrics.nll([y], mixture) == pytest.approx(-np.log(weights @ norm.pdf(y, means, stds)))


@pytest.mark.parametrize("rows", [2, 3])  # as many as there are components, and more
def test_the_crps_takes_each_rows_own_weights(rows):
    rng = np.random.default_rng(0)
    weights, (means, logs) = rng.dirichlet([1, 1], rows).T, rng.normal(size=(2, 2, rows))
    y, parts = rng.normal(size=rows), (means, np.exp(logs))
    each = [
        metrics.crps(y[[row]], Mixture(weights[:, row], *(own[:, [row]] for own in parts)))
        for row in range(rows)
    ]
    assert metrics.crps(y, Mixture(weights, *parts)) == pytest.approx(np.mean(each))


def test_the_crps_of_a_point_is_the_absolute_error():
    assert metrics.crps([1, 3], Mixture.normal(np.ones(2), np.zeros(2))) == 1


def test_nll_takes_scipys_distributions():
    assert metrics.nll([0, 0], norm()) == pytest.approx(np.log(2 * np.pi) / 2)


def test_series_columns_tensors_and_several_outputs(backend):
    assert metrics.picp(pd.Series(Y, index=[3, 2, 1, 0]), backend.asarray(INTERVAL)) == 0.75
    assert metrics.picp(np.c_[Y], INTERVAL) == 0.75
    assert metrics.picp(np.c_[Y, np.ones(4)], np.stack([INTERVAL, INTERVAL], 1)) == 0.875


@pytest.mark.parametrize(
    ("y", "interval", "message"),
    [
        (Y[:3], INTERVAL, "should have"),
        ([1], INTERVAL, "should have"),
        (Y, np.transpose(INTERVAL), r"shape \(n, 2\)"),
        (Y, np.fliplr(INTERVAL), "lower <= upper"),
        ([0, 1, 2, np.nan], INTERVAL, "NaN"),
    ],
)
def test_bad_input_is_named(y, interval, message):
    with pytest.raises(ValueError, match=message):
        metrics.picp(y, interval)


def test_a_regressors_scorers_equal_the_measures():
    X, y = ROWS.X, ROWS.y
    fitted = model().fit(X, y)
    interval, band = (fitted.predict_interval(X, 0.8, noise=noise) for noise in (True, False))
    expected = {
        "picp": metrics.picp(y, interval),
        "neg_mpiw": -metrics.mpiw(interval),
        "neg_cwc": -metrics.cwc(y / y.std(), interval / y.std(), 0.8),
        "neg_interval_score": -metrics.interval_score(y, interval, 0.8),
        "neg_nll": -metrics.nll(y, fitted.predict_distribution(X)),
        "neg_crps": -metrics.crps(y, fitted.predict_distribution(X)),
        "cicp": metrics.cicp(y, band),
        "neg_mciw": -metrics.mciw(band),
        "neg_confidence_cwc": -metrics.cwc(y / y.std(), band / y.std(), 0.8),
    }
    scores = {name: metrics.get_scorer(name, 0.8)(fitted, X, y) for name in expected}
    assert scores == pytest.approx(expected)


def test_a_classifiers_scorers_equal_the_measures():
    X, y = ROWS.X, ROWS.y > 0
    fitted = model(TensorClassifier).fit(X, y)
    verdicts = y, fitted.predict(X), fitted.is_confident(X)
    band = fitted.decision_interval(X, latent=True)
    expected = {
        "cicp": metrics.classification_cicp(*verdicts),
        "neg_mciw": -metrics.mciw(band),
        "neg_cwc": -metrics.classification_cwc(*verdicts, band),
        "neg_nll": -log_loss(y, fitted.predict_proba(X)),
    }
    assert {n: metrics.get_scorer(n)(fitted, X, y) for n in expected} == pytest.approx(expected)
    with pytest.raises(ValueError, match="scores a regressor"):
        metrics.get_scorer("picp")(fitted, X, y)


def test_scorers_pickle_and_see_through_pipelines():
    scorer = pickle.loads(pickle.dumps(metrics.get_scorer("neg_crps")))
    plain, piped = (
        cross_val_score(each, ROWS.X, ROWS.y, scoring=scorer, cv=2, error_score="raise")
        for each in (model(), make_pipeline(StandardScaler(), model()))
    )
    assert piped == pytest.approx(plain)


def test_an_unknown_scorer_lists_the_known():
    with pytest.raises(ValueError, match="neg_mpiw"):
        metrics.get_scorer("mpiw")
