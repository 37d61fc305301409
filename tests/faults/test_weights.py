"""Weights of any scale, and rows that repeat."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.metrics import mean_poisson_deviance, roc_auc_score

from tnframe import TensorClassifier, TensorRegressor
from tnframe.solvers import Gibbs
from tnframe.tables.table import Reader

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def table(count=60, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(count, 2))
    return X, np.sin(3 * X[:, 0]) + X[:, 1] + 0.2 * rng.normal(size=count)


def answers(model, X, y, weight=None):
    if is_classifier(model):
        return model.fit(X, y > 1.1, sample_weight=weight).predict_proba(X)
    return model.fit(X, y, sample_weight=weight).predict_interval(X)


def weights_read(y, weight, **settings):
    reader = Reader("", "number", **settings)
    return reader.read(np.arange(len(y))[:, None], y, weight).outputs[0].weight


def test_equal_weights_that_sum_to_one_give_the_unweighted_fit(estimator):
    X, y = table()
    assert_array_equal(answers(estimator(), X, y, np.full(60, 1 / 60)), answers(estimator(), X, y))


def test_exposure_in_any_unit_gives_one_model(estimator):
    (X, y), days = table(), np.random.default_rng(1).integers(30, 2000, 60)
    in_days = answers(estimator(weighting="relative"), X, y, days)
    assert_array_equal(answers(estimator(), X, y, days / 365.25), in_days)


def test_relative_weights_add_up_to_their_effective_sample_size():
    rng = np.random.default_rng(0)
    weight, noise = rng.lognormal(0, 1.5, 400), rng.normal(size=400)
    kish = weight.sum() ** 2 / (weight @ weight)
    assert weights_read(noise, weight).sum() == pytest.approx(kish)
    assert weights_read(noise, 1e300 * weight, weighting="relative").sum() == pytest.approx(kish)
    assert weights_read(noise / weight**0.5, weight).sum() == pytest.approx(400)
    assert_array_equal(weights_read(noise, weight, weighting="frequency"), weight)


def test_an_unknown_weighting_is_named(estimator):
    with pytest.raises(ValueError, match="weighting must be one of"):
        answers(estimator(weighting="analytic"), *table())


def test_rates_weighted_by_exposure_beat_a_constant():
    rng, X = np.random.default_rng(0), np.indices((4, 4, 4)).reshape(3, -1).T
    rate, holders = (
        0.1 * np.exp(0.2 * X[:, 0] - 0.18 * X[:, 1]),
        rng.lognormal(5, 1.5, 64).round() + 1,
    )
    claims, later = rng.poisson(rate * holders, (2, 64))
    model = TensorRegressor(solver=Gibbs(100, 1), weighting="relative", random_state=0)
    predicted = model.fit(X, claims / holders, sample_weight=holders).predict(X)
    ours, truth = (mean_poisson_deviance(later, each * holders) for each in (predicted, rate))
    assert ours < 1.5 * truth


def test_a_weight_on_the_rare_class_shifts_probabilities_and_keeps_their_order():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3800, 2))
    y = 2 * X[:, 0] + rng.normal(size=3800) > 3.8
    model = TensorClassifier(solver=Gibbs(60, 1), weighting="relative", random_state=0)
    plain, shifted = (
        model.fit(X[:800], y[:800], sample_weight=np.where(y[:800], w, 1)).predict_proba(X[800:])
        for w in (1, 22)
    )
    assert shifted[:, 1].mean() > 2 * plain[:, 1].mean()
    assert_allclose(*(roc_auc_score(y[800:], each[:, 1]) for each in (plain, shifted)), atol=0.015)


@pytest.mark.parametrize("copies", [2, 4])
def test_repeated_rows_give_the_fit_of_the_rows_alone(estimator, copies):
    X, y = table(30)
    repeated = answers(estimator(), np.tile(X, (copies, 1)), np.tile(y, copies))
    assert_allclose(repeated[:30], answers(estimator(), X, y), rtol=1e-12)


def test_large_whole_weights_are_relative(estimator):
    (X, y), weight = table(30), np.full(30, 512)
    assert_array_equal(answers(estimator(), X, y, weight), answers(estimator(), X, y))


def suspects():
    (X, y), rng = table(300), np.random.default_rng(0)
    joined, far = np.repeat(np.arange(300), rng.integers(1, 5, 300)), table(50_000)
    yield "number", X[joined], y[joined], None
    yield "number", X[joined], y[joined], rng.uniform(size=len(joined))
    yield "number", np.tile(X.round(), (2, 1)), np.tile(y, 2), None
    yield "number", np.tile(far[0], (2, 1)), np.tile(far[1], 2), None
    yield "number", X.round(), y, rng.integers(1, 365, 300)
    yield "class", X, y > 1.9, np.where(y > 1.9, 29, 1)
    yield "number", X, y, rng.integers(1, 4, 300)
    yield "class", (3 * X).round(), y > 1.1, rng.integers(100, 900, 300)
    cells = np.indices((10, 30)).reshape(2, -1).T
    yield "number", cells[joined], y[joined], None


@pytest.mark.parametrize("case", range(9))
def test_copies_are_no_evidence_unless_they_are_confirmed(case):
    target_type, X, y, weight = list(suspects())[case]
    distinct = len(np.unique(np.c_[X, y], axis=0))
    default, confirmed = (
        Reader("", target_type, weighting=each).read(X, y, weight).outputs[0].total_weight
        for each in ("auto", "frequency")
    )
    assert default <= distinct * (1 + 1e-6)
    assert confirmed == pytest.approx(len(y) if weight is None else weight.sum())


def test_rows_that_coincide_by_chance_keep_their_weight():
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(3000, 3))
    counts = rng.poisson(np.exp(X[:, 0] - 1))
    cells, frequencies = np.unique(np.c_[X, counts], axis=0, return_counts=True)
    tables = [
        Reader("", "number").read(X, counts),
        Reader("", "number").read(cells[:, :3], cells[:, 3], frequencies),
        Reader("", "class").read(X, counts > 1),
        Reader("", "class").read(rng.integers(10, size=(3000, 3)), rng.random(3000) < 0.02),
        Reader("", "class").read(X, X.sum(1) % 2),
        Reader("", "class").read([[0], [0], [1], [1]], [0, 1, 0, 1], [400, 600, 1200, 800]),
    ]
    assert [each.outputs[0].total_weight for each in tables] == [3000] * 6


def test_conformal_intervals_are_not_calibrated_on_copies_of_fitted_rows():
    X, y = table(200)
    model = TensorRegressor(solver=Gibbs(20, 1), uncertainty="conformal", random_state=0)
    twice = model.fit(np.tile(X, (2, 1)), np.tile(y, 2)).fit_.model.model.model.calibration
    assert (len(twice.scores), twice.cumulative[-1]) == (50, 50)
