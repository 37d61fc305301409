"""Summaries, plots and messages that must say what a person would expect."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tnframe import (
    SparseTensorClassifier,
    SparseTensorRegressor,
    TensorRegressor,
    inspection,
    plots,
)
from tnframe.learners.sparse.sampling import Sampling
from tnframe.records import record
from tnframe.solvers import ALS


def sparse(kind=SparseTensorRegressor, chains=1):
    return kind(12, sweeps=40, chains=chains, n_jobs=1, random_state=0)


@pytest.mark.parametrize("low", [0.2, 0.9])
def test_a_column_that_is_mostly_zero_shows_its_effect(low):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.uniform(size=2000), "rare": rng.uniform(low, 1, 2000)})
    X["rare"] *= rng.random(2000) < 0.03
    row = sparse().fit(X, rng.normal(X.a + 5 * X.rare, 0.2)).summary().loc["rare"]
    assert_allclose(row.effect, 5, atol=0.5)


@pytest.fixture(scope="module")
def timed():
    rng = np.random.default_rng(0)
    hours, days = rng.uniform(0, 30, 200), rng.integers(0, 900, 200)
    X = pd.DataFrame({"wait": pd.to_timedelta(hours, "h"), "x": rng.uniform(size=200)})
    return X.assign(day=pd.Timestamp("2021") + pd.to_timedelta(days, "D")), rng.normal(hours / 5)


def test_a_duration_is_drawn_in_a_readable_unit(timed):
    X, y = timed
    model, classifier = sparse().fit(X, y), sparse(SparseTensorClassifier).fit(X, y > 3)
    for display in (
        plots.EffectDisplay.from_estimator(model, "wait"),
        plots.PairDisplay.from_estimator(model, ("wait", "x")),
        plots.BandDisplay.from_estimator(model, X, y, column="wait"),
        plots.BoundaryDisplay.from_estimator(classifier, X, y > 3, columns=("wait", "x")),
    ):
        assert display.ax_.get_xlabel() == "wait (hours)"
        assert 25 < display.ax_.get_xlim()[1] < 45
    plt.close("all")


def test_shap_can_plot_times(timed):
    shap, (X, y) = pytest.importorskip("shap"), timed
    explanation = inspection.shapley_values(sparse().fit(X, y), X[:30], draws=2).to_shap()
    assert_allclose(explanation.data[:, 0], X.wait[:30] / pd.Timedelta(hours=1))
    assert_allclose(explanation.data[:, 2], X.day.dt.year[:30] + 0.5, atol=0.51)
    shap.plots.beeswarm(explanation, show=False)
    shap.plots.waterfall(explanation[0], show=False)
    shap.plots.scatter(explanation[:, "day"], show=False)
    plt.close("all")


def test_a_chain_that_lags_runs_again(timed, monkeypatch):
    (X, y), run = timed, Sampling.run

    def misled(self, key, start, rows, *tick):
        wrong = key[-2:] == ("sparse", 1)
        return run(self, key, start, rows.scaled(0, 0.2) if wrong else rows, *tick)

    monkeypatch.setattr(Sampling, "run", misled)
    model = sparse(chains=3).set_params(likelihood="gaussian").fit(X, y)
    assert np.ptp(model.history_[:, 20:].mean(1)) < 0.3
    assert model.score(X, y) > 0.7


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_solver_may_name_one_uncertainty_method(timed):
    class Plain(ALS):
        uncertainty = "laplace"

    X, y = timed
    assert TensorRegressor(solver=Plain(sweeps=3)).fit(X[["wait"]], y).uncertainty_ == "laplace"


def test_a_record_without_a_name_is_told_what_to_write():
    with pytest.raises(TypeError, match=r'as in @record\("'):
        record(type("Model", (), {}))
